//! One claimed job, from fetching its commits to handing in its result.

use super::{Message, WorkerHandle, runs::Runs};
use crate::{
    error::{Error, Result},
    journal::json,
    team::{Cache, Team, Ticket, Tidings, mirror::Shipped, news},
    worker::{Report, Rules, Worker},
};
use greenrail_core::job::{Job, Outcome};
use greenrail_store::queue::{Claim, Lease, Signals, Standing};
use greenrail_types::{config::Config, ids::Oid, snapshot::Snapshot, text, time::Timestamp};
use std::{
    fmt,
    path::PathBuf,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};

/// How far a log that is read elsewhere lags behind.
const LOG_PAUSE: Duration = Duration::from_millis(500);

pub(super) enum Event {
    Report(Report),
    Signals(Signals),
    /// It is in the exchange.
    Draft(Box<Snapshot>),
}

#[derive(PartialEq, Eq)]
pub(super) enum End {
    Done,
    Late,
    /// Nothing was started, and the job is to be handed back.
    NoExchange(String),
    Dropped,
}

impl End {
    pub(super) fn may_be_late(&self) -> bool {
        matches!(self, Self::Late | Self::NoExchange(_))
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done => f.write_str("done"),
            Self::Late => f.write_str("its lease had run out, so its result is saved and not used"),
            Self::NoExchange(why) => write!(f, "handed back, and no job is taken until this is mended: {why}"),
            Self::Dropped => f.write_str("its run was deleted"),
        }
    }
}

pub(super) struct Errand {
    team: Team,
    lease: Lease,
    ticket: Ticket,
    rules: Arc<Rules>,
    created: Timestamp,
    cache: Cache,
    worker: Worker,
    dir: PathBuf,
    handle: WorkerHandle,
    events: (Sender<Event>, Receiver<Event>),
    signals: Signals,
    tidings: Tidings,
    shipped: Shipped,
    /// Claims that still use the task's workspace.
    waits_for: Vec<PathBuf>,
}

impl Errand {
    /// `None` if the job is over already: its run is gone, or this worker cannot do it and has said so.
    pub(super) fn new(
        team: &Team,
        runs: &mut Runs,
        own: &Config,
        claim: Claim,
        handle: WorkerHandle,
    ) -> Result<Option<Self>> {
        let queue = team.queue()?;
        let lease = claim.lease.clone();
        let Some(rules) = queue.rules(claim.rules)? else { return Ok(None) };
        let dir = runs.home.job(&lease.run, lease.job);
        let name = handle.state().name;
        // After a restart, what was said before must not be taken back.
        let earlier = if dir.exists() { queue.attempts(&lease.run, lease.job)?.pop() } else { None };
        let mut read = || {
            let unreadable = |cause| Error::Failed(format!("{cause}; run the same greenrail everywhere"));
            let ticket: Ticket = serde_json::from_str(&claim.order).map_err(unreadable)?;
            let Rules { config, roles } = serde_json::from_str(&rules).map_err(unreadable)?;
            let Some(followed) = runs.follow(&lease.run)? else { return Ok(None) };
            let events = mpsc::channel();
            followed.route(lease.job, events.0.clone());
            let task = if let Job::Call(call) = &ticket.order.job { Some(call.task.clone()) } else { None };
            let errand = Self {
                team: team.clone(),
                lease: lease.clone(),
                rules: Arc::new(Rules { config: config.on_worker(own), roles }),
                created: followed.created,
                cache: followed.cache.clone(),
                worker: followed.worker.clone(),
                dir: dir.clone(),
                handle: handle.clone(),
                signals: claim.signals,
                tidings: earlier.as_ref().map(news::tidings).unwrap_or_default(),
                shipped: Shipped::default(),
                waits_for: Vec::new(),
                ticket,
                events,
            };
            runs.keep(claim.clone(), task).map(|waits_for| Some(Self { waits_for, ..errand }))
        };
        match read() {
            Err(error) if !dir.exists() => {
                let reason = format!("worker {name} cannot take a job: {error}");
                queue.finish(&lease, &json(&Outcome::Broken { reason })?)?;
                Err(error)
            }
            read => read,
        }
    }

    pub(super) fn title(&self) -> String {
        let (tasks, title) = self.ticket.order.job.heading().unwrap_or_default();
        if tasks.is_empty() { title } else { format!("{title}, for {}", text::list(tasks)) }
    }

    pub(super) fn start(mut self) -> Sender<Event> {
        let events = self.events.0.clone();
        thread::spawn(move || {
            let end = match self.bring() {
                Ok(None) => {
                    let outcome = self.attend();
                    self.hand_in(outcome)
                }
                Ok(Some(outcome)) => self.hand_in(outcome),
                Err(error) => End::NoExchange(error.to_string()),
            };
            self.handle.send(Message::Ended(self.lease, end));
        });
        events
    }

    /// Gets what the job starts from, or gives the outcome of one that is not to start. An error is the exchange's.
    fn bring(&self) -> Result<Option<Outcome>> {
        if self.worker.has_begun(self.lease.job) {
            return Ok(None);
        } else if self.signals.stop {
            return Ok(Some(Outcome::Stopped));
        }
        let fetch =
            || self.cache.bring(&self.team, &self.lease.run, &self.ticket.commits()).map_err(|it| it.to_string());
        let mut brought = fetch();
        if brought.is_err() {
            self.team.reach_exchange()?;
            brought = fetch().map_err(|why| format!("{why}. It must be the coordinator's exchange"));
        }
        let hooks =
            |()| self.ticket.hooks.iter().try_for_each(|packed| self.worker.bring_hooks(self.lease.job, packed));
        Ok(brought.and_then(hooks).err().map(|why| Outcome::Broken { reason: why }))
    }

    /// Runs the job, and passes on what it and the coordinator have to say to each other.
    fn attend(&mut self) -> Outcome {
        while self.waits_for.iter().any(|claim| claim.exists()) {
            thread::sleep(LOG_PAUSE);
        }
        let _drafting = self.take_drafts();
        self.order();
        let mut shipped_at = Instant::now();
        let mut retried_at = Instant::now();
        loop {
            let first = self.events.1.recv_timeout(LOG_PAUSE).ok();
            let mut has_news = false;
            let mut replaced = Vec::new();
            for event in first.into_iter().chain(self.events.1.try_iter()).collect::<Vec<_>>() {
                match event {
                    Event::Report(Report::Reading(_, reading)) => {
                        self.tidings.reading = Some(reading);
                        has_news = true;
                    }
                    Event::Report(Report::HeldUp(_, reason)) => {
                        self.tidings.held_up = reason;
                        has_news = true;
                    }
                    // Only this worker has the files, so it keeps the job until they are saved.
                    Event::Report(Report::Ended(_, Outcome::Stalled { reason })) => {
                        self.pause_for(reason);
                        self.order();
                        retried_at = Instant::now();
                    }
                    Event::Report(Report::Ended(_, outcome)) => return outcome,
                    Event::Signals(signals) => self.obey(signals),
                    Event::Draft(draft) => {
                        has_news = true;
                        replaced.extend(self.tidings.draft.replace(*draft).map(|old| old.commit));
                    }
                }
            }
            // A retry that has not stalled again within a beat has got past the trouble.
            if retried_at.elapsed() >= self.team.beat() {
                has_news |= self.tidings.trouble.take().is_some();
            }
            if has_news && self.report() == Some(Standing::Current) {
                self.drop_drafts(&replaced);
            }
            if shipped_at.elapsed() >= LOG_PAUSE {
                self.ship_logs();
                shipped_at = Instant::now();
            }
        }
    }

    fn order(&mut self) {
        let mut order = self.ticket.order.clone();
        let signals = std::mem::take(&mut self.signals);
        if let (Job::Call(call), Some(grant)) = (&mut order.job, signals.grant) {
            call.grant = grant;
        }
        self.worker.start(order, self.rules.clone());
        self.obey(signals);
    }

    fn obey(&mut self, now: Signals) {
        let job = self.lease.job;
        let was = self.signals;
        self.signals = Signals { stop: now.stop || was.stop, grant: now.grant.or(was.grant), ..now };
        if let Some(grant) = now.grant.filter(|_| now.grant != was.grant) {
            self.worker.grant(job, grant);
        }
        if now.stop && !was.stop {
            self.worker.stop(job);
        } else if now.grant_refused && !was.grant_refused {
            self.worker.refuse_grant(job);
        }
    }

    /// `None` if the store cannot be told. A call that then runs out of its grant ends, which is safe.
    fn report(&self) -> Option<Standing> {
        self.team.queue().ok()?.report(&self.lease, &json(&self.tidings).ok()?).ok()
    }

    /// A log is no reason to hold a job up, and what was not sent is sent next time.
    fn ship_logs(&mut self) {
        let _ = self.team.queue().and_then(|queue| self.shipped.catch_up(queue, &self.lease, &self.dir));
    }

    /// Pushes the agent's files once in each lease, if they have changed, until what this gives is dropped.
    fn take_drafts(&self) -> Option<Sender<()>> {
        if !matches!(&self.ticket.order.job, Job::Call(call) if call.save_as.is_some()) {
            return None;
        }
        let team = self.team.clone();
        let worker = self.worker.clone();
        let repo = self.cache.repo.clone();
        let order = self.ticket.order.clone();
        let rules = self.rules.clone();
        let run = self.lease.run.clone();
        let (drafting, ended) = mpsc::channel();
        let events = self.events.0.clone();
        thread::spawn(move || {
            let mut last = None;
            while ended.recv_timeout(team.lease.into()) == Err(RecvTimeoutError::Timeout) {
                let Some(draft) = worker.draft(&order, &rules, last.as_ref()) else { continue };
                let pushed = [(run.draft_ref(order.id, &draft.commit), Some(draft.commit.clone()))];
                if team.exchange.push(&repo, &pushed).is_ok() {
                    last = Some(draft.tree.clone());
                    let _ = events.send(Event::Draft(Box::new(draft)));
                }
            }
        });
        Some(drafting)
    }

    /// Only for drafts that the store no longer names. What this leaves goes with the run.
    fn drop_drafts(&self, commits: &[Oid]) {
        let refs: Vec<_> = commits.iter().map(|it| (self.lease.run.draft_ref(self.lease.job, it), None)).collect();
        if !refs.is_empty() {
            let exchange = self.team.exchange.clone();
            let repo = self.cache.repo.clone();
            thread::spawn(move || exchange.push(&repo, &refs));
        }
    }

    /// Tries for as long as it takes: the result has been paid for.
    fn hand_in(&mut self, outcome: Outcome) -> End {
        let outcome = match outcome {
            Outcome::Broken { reason } => Outcome::Broken { reason: self.blame(&reason) },
            outcome => outcome,
        };
        loop {
            match self.try_to_hand_in(&outcome) {
                Ok(end) => return end,
                Err(error) => self.pause_for(error.to_string()),
            }
        }
    }

    fn try_to_hand_in(&mut self, outcome: &Outcome) -> Result<End> {
        if self.team.store.run(&self.lease.run)?.map(|row| row.created) != Some(self.created) {
            return Ok(End::Dropped);
        }
        self.ship_logs();
        if let Some(work) = outcome.snapshot() {
            let pushed = [(self.lease.run.shared_ref(&work.commit), Some(work.commit.clone()))];
            self.team.exchange.push(&self.cache.repo, &pushed)?;
        }
        Ok(match self.team.queue()?.finish(&self.lease, &json(outcome)?)? {
            Standing::Current => End::Done,
            Standing::Late => End::Late,
        })
    }

    /// Tells the coordinator and this worker's user what is in the way, and waits before another try.
    fn pause_for(&mut self, trouble: String) {
        if self.tidings.trouble.as_ref() != Some(&trouble) {
            self.handle.send(Message::Say(format!("{} job {}: {trouble}", self.lease.run, self.lease.job)));
            self.tidings.trouble = Some(trouble);
            self.report();
        }
        if let Ok(Event::Signals(signals)) = self.events.1.recv_timeout(self.team.beat()) {
            self.obey(signals);
        }
        // A run that wants the job stopped must not wait for this. The result then comes late, as after a lost lease.
        if self.signals.stop && self.report() == Some(Standing::Current) {
            let _ = self.team.queue().map(|queue| queue.release(&self.lease));
        }
    }

    fn blame(&self, reason: &str) -> String {
        format!("on worker {}: {reason}", self.handle.state().name)
    }
}

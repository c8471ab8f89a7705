//! The coordinator: the loop of the process that holds a run. It collects what has happened, lets the rules decide,
//! writes the result to the journal, and only then acts on it.
//!
//! Recovery is the same loop, started again. It orders every open job once more, and each job finds out how far it had
//! come.

use crate::{
    answers,
    branch_changes::BranchInspector,
    cluster::{Cluster, Dispatcher},
    environment::StoreKind,
    error::{Error, Kind, OrRefuse, Result},
    home::Home,
    journal::{Extras, Journal, now},
    log::{OrLog, variant_name, variant_names},
    measure,
    notify::Notifier,
    panes::Panes,
    pool::Pool,
    pull_request_body::pull_request_body,
    request::{Remember, Reply, ReplyFormat, Request},
    shared_cooldowns, sharing, threads, user_text,
    worker::{JobUpdate, RunConfig, Worker},
};
use greenrail_core::{
    brief::Feedback,
    decisions::Remembered,
    job::{Job, Outcome},
    run::{BranchChanges, Command, Event, Input, Record, Run, Share, Status, World, rules},
};
use greenrail_exec::env::Variables;
use greenrail_git::Repo;
use greenrail_store::{EntryId, Store, StoreGuard};
use greenrail_types::{
    ids::{JobId, RunId},
    time::Millis,
};
use greenrail_view::{Progress, ProgressFormatter, WaitView};
use std::{
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::{Duration, Instant},
};
use tracing::{debug, info, warn};

/// A timer does not advance while the machine sleeps. So a wait for a time of day is worked out again at least this
/// often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// Watches a run from the process that holds it.
pub trait Observer {
    fn progress(&mut self, line: &Progress);

    /// Called when what the run waits for has changed. An approval must carry `version`. Returning true keeps this
    /// process holding the run, even when it is idle, until a [`Handle`] or another process answers, or
    /// [`Handle::leave`] is called.
    fn attend(&mut self, _waits: &[WaitView], _version: u64) -> bool {
        false
    }
}

enum Message {
    Job(JobUpdate),
    Inbox,
    Request(Request, Sender<Result<()>>),
    Interrupt,
    Leave,
}

/// Lets other threads send commands to a session.
#[derive(Clone)]
pub struct Handle(Sender<Message>);

impl Handle {
    /// Blocks until the command is recorded or refused.
    pub fn command(&self, command: Command, remember: Option<Remember>) -> Result<()> {
        let (reply, replied) = mpsc::channel();
        self.send(Message::Request(Request { commands: vec![command], remember }, reply));
        replied.recv().unwrap_or_else(|_| {
            Err(Error::refused(Kind::Refused, "this process no longer holds the run; see greenrail status"))
        })
    }

    /// Stops the agents, saves their work, and ends the session. The run can be resumed.
    pub fn interrupt(&self) {
        self.send(Message::Interrupt);
    }

    /// Says that nobody will answer through this process, so the session ends as soon as the run is idle.
    pub fn leave(&self) {
        self.send(Message::Leave);
    }

    fn send(&self, message: Message) {
        self.0.send(message).or_log("reach the coordinator, which has ended");
    }
}

/// Counts the time that a run has worked. It is reset whenever the run is idle, so that waiting does not count.
struct WorkClock {
    worked: Millis,
    since: Instant,
}

impl WorkClock {
    fn starting_at(worked: Millis) -> Self {
        Self { worked, since: Instant::now() }
    }

    fn read(&self) -> Millis {
        self.worked + self.since.elapsed().into()
    }
}

pub(crate) struct Coordinator {
    pub run: Run,
    pub repo: Repo,
    store: Arc<dyn Store>,
    journal: Journal,
    home: Home,
    guard: StoreGuard,
    worker: Worker,
    /// With a shared store, the dispatcher sends calls, checks and hooks to other machines, and `worker` does the other
    /// jobs.
    dispatcher: Option<Dispatcher>,
    run_config: Arc<RunConfig>,
    formatter: ProgressFormatter,
    /// Lines that no observer has seen yet.
    pub pending_progress: Vec<Progress>,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    clock: WorkClock,
    /// The open jobs that the worker has been given.
    ordered: Vec<JobId>,
    /// Whether a signal ended the session.
    pub interrupted: bool,
}

impl Coordinator {
    pub(crate) fn new(
        home: Home,
        store: Arc<dyn Store>,
        guard: StoreGuard,
        journal: Journal,
        repo: Repo,
        run: Run,
        variables: Variables,
    ) -> Self {
        let (sender, messages) = mpsc::channel();
        let handle = Handle(sender.clone());
        let report = Arc::new(move |update| handle.send(Message::Job(update)));
        Self {
            worker: Worker::with_variables(
                home.clone(),
                repo.clone(),
                run.id().clone(),
                StoreKind::of(&*store),
                report,
                variables,
            ),
            dispatcher: None,
            run_config: run_config_of(&run),
            formatter: ProgressFormatter::after(&run),
            pending_progress: Vec::new(),
            clock: WorkClock::starting_at(run.clock().worked),
            ordered: Vec::new(),
            interrupted: false,
            run,
            repo,
            store,
            home,
            journal,
            guard,
            sender,
            messages,
        }
    }

    /// Adds secrets to mask in all that the jobs on this machine print.
    pub(crate) fn add_secrets(&self, secrets: Vec<String>) {
        self.worker.add_secrets(secrets);
    }

    pub(crate) fn use_cluster(&mut self, cluster: Cluster) -> Result<()> {
        let handle = self.handle();
        let wake = Arc::new(move || handle.send(Message::Inbox));
        self.dispatcher = Some(Dispatcher::new(cluster, self.home.clone(), self.repo.clone(), &self.run, wake)?);
        Ok(())
    }

    pub(crate) fn id(&self) -> &RunId {
        &self.run.spec().id
    }

    pub(crate) fn handle(&self) -> Handle {
        Handle(self.sender.clone())
    }

    /// Lets the next process hold the run.
    pub(crate) fn release(self) -> (Run, Repo) {
        (self.run, self.repo)
    }

    pub(crate) fn queue_progress(&mut self, records: &[Record]) {
        self.pending_progress.extend(records.iter().filter_map(|record| self.formatter.format(record)));
    }

    /// Records a request in the journal, or refuses it. No job starts until [`Self::drive`] is called.
    pub(crate) fn apply_request(&mut self, mut request: Request, entry: Option<(EntryId, ReplyFormat)>) -> Result<()> {
        info!(commands = %variant_names(&request.commands), from_inbox = entry.is_some(), "received commands");
        let texts = user_text::in_commands(&mut request.commands);
        if !texts.is_empty() {
            user_text::mask(texts, &user_text::masker(&self.repo, self.run.config()));
        }
        let memories = answers::from_answers(&*self.store, &self.run, &request)?;
        let before = entry.map(|_| self.run.clone());
        let received = match self.branch_changes(&request.commands) {
            Ok(changes) => {
                let commands = changes.map(Command::Reconcile).into_iter().chain(request.commands).collect();
                self.with_world(&[], Share::default(), |run, world| run.receive(Input::Commands(commands), world))?
                    .or_refuse(self.id())
            }
            // If the user's changes to a branch cannot be accepted, the command is refused, but the run goes on.
            Err(error) => Err(Error::before_any_change(error)),
        };
        let reply = match &received {
            Ok(_) => Reply::Accepted,
            Err(error) => {
                info!(code = error.code(), reason = %error, "refused the commands");
                Reply::refused(error)
            }
        };
        let handled = entry.map(|(entry, format)| reply.encode(format).map(|reply| (entry, reply))).transpose()?;
        let memories = if received.is_ok() { memories } else { Vec::new() };
        if let Err(error) = self.commit(received.as_deref().unwrap_or_default(), Extras { handled, memories }) {
            // The store refuses the write if the sender has withdrawn the request meanwhile. The run goes on without
            // it.
            if let Some(before) = before {
                self.run = before;
            }
            return Err(error);
        }
        received.map(drop)
    }

    /// The user's changes to the branches, if there are any that the rules must know of before these commands.
    fn branch_changes(&self, commands: &[Command]) -> Result<Option<BranchChanges>> {
        // Nothing may keep a run from being stopped or dismissed.
        let only_stops = |command: &Command| {
            use Command::{Abort, Dismiss, Interrupt, Once, Stop};
            matches!(command, Abort { .. } | Stop { .. } | Dismiss { .. } | Once { .. } | Interrupt)
        };
        if commands.iter().all(only_stops) {
            return Ok(None);
        }
        let onto = commands.iter().find_map(|command| match command {
            Command::Land(request) => request.onto.as_deref(),
            _ => None,
        });
        let branches = BranchInspector::of(&self.run, &self.repo, &*self.store).landing_on(onto);
        let mut changes = branches.changes()?;
        if commands.contains(&Command::Undo) {
            changes.own_commits = None;
        }
        if let Some(commits) = &mut changes.own_commits {
            branches.save_commits(commits, &self.worker, &self.run_config)?;
        }
        Ok(if changes == BranchChanges::default() { None } else { Some(changes) })
    }

    /// Runs the loop until the run is idle and nobody here will answer it. If this returns an error, the agents keep
    /// running, and `resume` adopts them.
    pub(crate) fn drive(
        &mut self,
        observer: &mut dyn Observer,
        notifier: &mut Notifier,
        panes: &mut Panes,
    ) -> Result<()> {
        let wakeups = self.guard.wakeups();
        let inbox = self.sender.clone();
        threads::spawn_or_panic("inbox", move || while wakeups.recv() && inbox.send(Message::Inbox).is_ok() {});
        let mut received_messages = vec![Message::Inbox];
        let mut shown_waits = Vec::new();
        let mut shown_version = 0;
        let mut is_attended = false;
        let mut has_left = false;
        loop {
            received_messages.extend(self.messages.try_iter());
            has_left |= received_messages.iter().any(|message| matches!(message, Message::Leave));
            self.step(std::mem::take(&mut received_messages))?;
            for line in self.pending_progress.drain(..) {
                observer.progress(&line);
            }
            notifier.observe(&self.run);
            panes.observe(&self.run);
            let waits = WaitView::all(&self.run);
            if waits != shown_waits || (!waits.is_empty() && self.run.version() != shown_version) {
                shown_waits = waits;
                shown_version = self.run.version();
                is_attended = observer.attend(&shown_waits, shown_version);
            }
            let deadline = self.with_world(&[], Share::default(), |run, world| run.next_deadline(world))?;
            let has_reason_to_stay =
                deadline.is_some() || (is_attended && !has_left && self.run.status() == Status::Waiting);
            if self.run.lifecycle().is_at_rest() && (self.interrupted || !has_reason_to_stay) {
                if self.run.status() != Status::Running && !self.run.jobs().any_stalled() {
                    self.worker.clean_up();
                }
                if !matches!(self.run.status(), Status::Running | Status::Waiting) {
                    self.worker.unpin();
                }
                return Ok(());
            }
            let message = match deadline {
                Some(deadline) => self.messages.recv_timeout(Duration::from(deadline).min(LONGEST_SLEEP)),
                None => self.messages.recv().map_err(RecvTimeoutError::from),
            };
            received_messages.extend(message);
        }
    }

    /// Handles all messages that have arrived, in one transaction where possible, and then starts the jobs that are
    /// due.
    fn step(&mut self, received_messages: Vec<Message>) -> Result<()> {
        let mut inputs = Vec::new();
        let mut has_read_inbox = false;
        for message in received_messages {
            match message {
                Message::Job(JobUpdate::Reading(job, reading)) => inputs.push(Input::Reading(job, reading)),
                Message::Job(JobUpdate::HeldUp(job, reason)) => inputs.push(Input::HeldUp(job, reason)),
                Message::Job(JobUpdate::Warned(_, warning)) => inputs.push(Input::Warned(warning)),
                Message::Job(JobUpdate::Ended(job, outcome)) => inputs.push(Input::Ended(job, outcome)),
                Message::Interrupt => {
                    info!("interrupted by a signal");
                    self.interrupted = true;
                }
                Message::Inbox if has_read_inbox => {}
                Message::Inbox => {
                    has_read_inbox = true;
                    self.read_inbox()?;
                }
                Message::Request(request, reply) => match self.apply_request(request, None) {
                    Err(error) if !error.is_refusal() => return Err(error),
                    applied => {
                        reply.send(applied).or_log("reply to a command");
                    }
                },
                Message::Leave => {}
            }
        }
        // If an abort came while this process was suspended, its sender has stopped the jobs. The wake-up for that
        // abort may arrive after their outcomes, so read the inbox before the outcomes are handled.
        if !has_read_inbox && inputs.iter().any(|input| matches!(input, Input::Ended(..))) {
            self.read_inbox()?;
        }
        // The interrupt is repeated on every step, because a command from another process may have restarted the run.
        if self.interrupted {
            inputs.push(Input::Commands(vec![Command::Interrupt]));
        }
        if let Some(dispatcher) = &mut self.dispatcher {
            inputs = dispatcher.gather(&self.run, inputs)?;
        }
        self.ordered.retain(|job| !inputs.iter().any(|input| matches!(input, Input::Ended(ended, _) if ended == job)));
        let may_ask = inputs.iter().any(|input| matches!(input, Input::Ended(_, Outcome::Call(_))));
        let memory = if may_ask { answers::in_scope(&*self.store, &self.run)? } else { Vec::new() };
        let (others, turn) = sharing::lock_others(&*self.store, &Pool::of(&self.home, &self.repo), &self.run)?.unzip();
        let repo = self.repo.clone();
        let records = self.with_world(&memory, others.unwrap_or_default(), |run, world| {
            let mut records = Vec::new();
            for input in inputs {
                let kind = variant_name(&input);
                match run.receive(input, world) {
                    Ok(received) => records.extend(received),
                    Err(refusal) => debug!(input = kind, ?refusal, "the rules refused an input"),
                }
            }
            records.extend(run.decide(world));
            records.extend(measure::at_rest(&repo, run, world));
            records
        })?;
        self.commit(&records, Extras::default())?;
        drop(turn);
        // The sender of an abort can only stop calls that are in the journal. So look for an abort again before a new
        // call starts.
        if records.iter().any(|record| matches!(&record.event, Event::JobStarted { job: Job::Call(_), .. })) {
            self.read_inbox()?;
        }
        self.dispatch();
        if let Some(dispatcher) = &mut self.dispatcher {
            dispatcher.dispatch(&self.run, &self.run_config)?;
        }
        Ok(())
    }

    fn read_inbox(&mut self) -> Result<()> {
        for entry in self.store.pending(self.id())? {
            let format = ReplyFormat::of(&entry.command);
            let applied = match serde_json::from_str(&entry.command) {
                Ok(request) => self.apply_request(request, Some((entry.id, format))),
                Err(cause) => {
                    warn!(%cause, "cannot read a command in the inbox");
                    let message = format!(
                        "the run is held by an older greenrail, which cannot read this command ({cause}); stop that \
                         process, and try again"
                    );
                    let reply = Reply::refused(&Error::refused(Kind::NewerFormat, message)).encode(format)?;
                    self.commit(&[], Extras { handled: Some((entry.id, reply)), ..Extras::default() })
                }
            };
            match applied {
                Err(error) if error.is_refusal() => debug!(%error, "a command in the inbox did not take effect"),
                other => other?,
            }
        }
        Ok(())
    }

    fn with_world<T>(
        &mut self,
        memory: &[Remembered],
        others: Share,
        rule: impl FnOnce(&mut Run, &World) -> T,
    ) -> Result<T> {
        let now = now();
        let cooldowns = shared_cooldowns::current(&*self.store, now)?;
        if self.run.lifecycle().is_at_rest() {
            self.clock = WorkClock::starting_at(self.run.clock().worked);
        }
        let worked = self.clock.read();
        Ok(rule(&mut self.run, &World { now, worked, cooldowns: &cooldowns, memory, others }))
    }

    /// Writes records, and passes on what they mean for jobs that are already with the worker.
    fn commit(&mut self, records: &[Record], extras: Extras) -> Result<()> {
        self.journal.append(&self.run, records, extras)?;
        self.queue_progress(records);
        for record in records {
            match &record.event {
                Event::JobStopping { id } if self.ordered.contains(id) => self.worker.stop(*id),
                Event::Granted { id, grant } if self.ordered.contains(id) => self.worker.grant(*id, *grant),
                Event::GrantRefused { id } if self.ordered.contains(id) => self.worker.refuse_grant(*id),
                Event::RulesChanged { .. }
                | Event::SecretsDecided { .. }
                | Event::OpenNetworkAllowed { .. }
                | Event::FeedbackQueued { feedback: Feedback::Review { .. }, .. } => {
                    self.run_config = run_config_of(&self.run)
                }
                Event::CooldownsLifted { keys } => self.store.clear_health(keys)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Frees what the run no longer needs, and gives the worker every open job that it does not have.
    fn dispatch(&mut self) {
        self.worker.release_except(&|task| rules::needs_workspace(&self.run, task));
        if !self.run.delivery().is_landing() {
            self.worker.release_landing_lock();
        }
        let is_local = |job: &Job| self.dispatcher.is_none() || job.needed_offer(&self.run.spec().config).is_none();
        let local = self
            .run
            .jobs()
            .active()
            .map(|(id, open)| (id, &open.job))
            .filter(|(_, job)| is_local(job))
            .map(|(id, _)| id);
        let fresh: Vec<_> = local.filter(|job| !self.ordered.contains(job)).collect();
        for mut order in fresh.into_iter().filter_map(|job| rules::order(&self.run, job)) {
            if matches!(order.job, Job::Propose(_)) {
                order.pull_request_body = Some(pull_request_body(&self.repo, &self.run));
            }
            let id = order.id;
            let is_call = matches!(order.job, Job::Call(_));
            self.ordered.push(id);
            self.worker.start(order, self.run_config.clone());
            // The worker only acknowledges a grant that is sent to it, and this grant changed before the worker had the
            // job.
            if let Some(grant) = self.run.jobs().unacknowledged_grant(id) {
                self.worker.grant(id, grant);
            }
            if self.run.jobs().is_stopping(id) {
                self.worker.stop(id);
            } else if is_call && self.run.jobs().is_refused_more(id) {
                self.worker.refuse_grant(id);
            }
        }
    }
}

pub(crate) fn run_config_of(run: &Run) -> Arc<RunConfig> {
    Arc::new(RunConfig {
        config: rules::config_for_jobs(run),
        roles: run.spec().roles.clone(),
        base: Some(run.spec().base.clone()),
    })
}

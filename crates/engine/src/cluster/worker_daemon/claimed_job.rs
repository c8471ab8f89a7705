//! One claimed job, from fetching its commits to handing in its result.

use super::{
    heartbeat::WorkerHandle,
    messages::{JobEnd, JobEvent, Message},
    tracked_runs::TrackedRuns,
};
use crate::{
    cluster::{Cache, Cluster, JobProgress, QueuedJob, attempts, log_mirror::LogUploader},
    error::{Error, Result},
    home::Home,
    journal::json,
    log::{self, OrLog, RunLog},
    threads,
    worker::{JobUpdate, RunConfig, Worker},
};
use greenrail_core::job::{Job, Outcome};
use greenrail_store::queue::{JobClaim, JobSignals, Lease, LeaseStatus};
use greenrail_types::{config::Config, ids::Oid, text, time::Timestamp};
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};
use tracing::{debug, info, info_span, warn};

/// How far a log that is read elsewhere lags behind.
const LOG_PAUSE: Duration = Duration::from_millis(500);
/// How much of the end of the run's log is searched for the lines of a broken job.
const UPLOADED_LOG_BYTES: usize = 64 << 10;

pub(super) struct ClaimedJob {
    cluster: Cluster,
    lease: Lease,
    queued: QueuedJob,
    run_config: Arc<RunConfig>,
    created: Timestamp,
    cache: Cache,
    worker: Worker,
    log: RunLog,
    /// The worker's home, which holds the run's log.
    home: Home,
    dir: PathBuf,
    handle: WorkerHandle,
    events: (Sender<JobEvent>, Receiver<JobEvent>),
    signals: JobSignals,
    progress: JobProgress,
    shipped: LogUploader,
    /// Claims that still use the task's workspace.
    waits_for: Vec<PathBuf>,
}

impl ClaimedJob {
    /// `None` if the job is over already: its run is gone, or this worker cannot do it and has said so.
    pub(super) fn new(
        cluster: &Cluster,
        runs: &mut TrackedRuns,
        own: &Config,
        claim: JobClaim,
        handle: WorkerHandle,
    ) -> Result<Option<Self>> {
        let queue = cluster.queue()?;
        let lease = claim.lease.clone();
        let Some(run_config) = queue.rules(claim.rules)? else { return Ok(None) };
        let dir = runs.home.job(&lease.run, lease.job);
        let name = handle.state().name;
        // After a restart, what was said before must not be taken back.
        let earlier = if dir.exists() { queue.attempts(&lease.run, lease.job)?.pop() } else { None };
        let mut read = || {
            let unreadable = |cause| Error::Failed(format!("{cause}; run the same greenrail everywhere"));
            let queued: QueuedJob = serde_json::from_str(&claim.order).map_err(unreadable)?;
            let RunConfig { config, roles } = serde_json::from_str(&run_config).map_err(unreadable)?;
            let Some(followed) = runs.follow(&lease.run)? else { return Ok(None) };
            let events = mpsc::channel();
            followed.route(lease.job, events.0.clone());
            let task = if let Job::Call(call) = &queued.order.job { Some(call.task.clone()) } else { None };
            let claimed_job = Self {
                cluster: cluster.clone(),
                lease: lease.clone(),
                run_config: Arc::new(RunConfig { config: config.on_worker(own), roles }),
                created: followed.created,
                cache: followed.cache.clone(),
                worker: followed.worker.clone(),
                log: followed.log.clone(),
                home: runs.home.clone(),
                dir: dir.clone(),
                handle: handle.clone(),
                signals: claim.signals,
                progress: earlier.as_ref().map(attempts::progress).unwrap_or_default(),
                shipped: LogUploader::default(),
                waits_for: Vec::new(),
                queued,
                events,
            };
            runs.keep(claim.clone(), task).map(|waits_for| Some(Self { waits_for, ..claimed_job }))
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
        let (tasks, title) = self.queued.order.job.heading().unwrap_or_default();
        if tasks.is_empty() { title } else { format!("{title}, for {}", text::list(tasks)) }
    }

    pub(super) fn start(mut self) -> Sender<JobEvent> {
        let events = self.events.0.clone();
        let _in_claim = info_span!(parent: self.log.span(), "claim", job = %self.lease.job).entered();
        info!(fence = self.lease.fence.0, "took the lease of a job");
        threads::spawn(&format!("claim-{}", self.lease.job), move || {
            // The heartbeat renews the lease until `Ended` is sent, so that must happen even after a panic.
            let end = catch_unwind(AssertUnwindSafe(|| self.carry_out())).unwrap_or_else(|_| {
                self.worker.stop(self.lease.job);
                JobEnd::Panicked
            });
            info!(%end, "gave up the lease");
            self.handle.send(Message::Ended(self.lease, end));
        });
        events
    }

    fn carry_out(&mut self) -> JobEnd {
        let outcome = match self.bring() {
            Ok(None) => self.attend(),
            Ok(Some(outcome)) => outcome,
            Err(error) => return JobEnd::NoExchange(error.to_string()),
        };
        self.hand_in(outcome)
    }

    /// Gets what the job starts from, or gives the outcome of one that is not to start. An error is the exchange's.
    fn bring(&self) -> Result<Option<Outcome>> {
        if self.worker.has_begun(self.lease.job) {
            return Ok(None);
        } else if self.signals.stop {
            return Ok(Some(Outcome::Stopped));
        }
        let fetch =
            || self.cache.bring(&self.cluster, &self.lease.run, &self.queued.commits()).map_err(|it| it.to_string());
        let mut brought = fetch();
        if let Err(error) = &brought {
            debug!(error, "cannot fetch the job's commits, so the fetch is tried once more");
            self.cluster.reach_exchange()?;
            brought = fetch().map_err(|why| format!("{why}. It must be the coordinator's exchange"));
        }
        let hooks =
            |()| self.queued.hooks.iter().try_for_each(|packed| self.worker.bring_hooks(self.lease.job, packed));
        Ok(brought.and_then(hooks).err().map(|why| Outcome::Broken { reason: why }))
    }

    /// Runs the job, and passes on what it and the coordinator have to say to each other.
    fn attend(&mut self) -> Outcome {
        while self.waits_for.iter().any(|claim| claim.exists()) {
            thread::sleep(LOG_PAUSE);
        }
        let _checkpointing = self.start_checkpoints();
        self.order();
        let mut shipped_at = Instant::now();
        let mut retried_at = Instant::now();
        loop {
            let first = self.events.1.recv_timeout(LOG_PAUSE).ok();
            let mut has_news = false;
            let mut replaced = Vec::new();
            for event in first.into_iter().chain(self.events.1.try_iter()).collect::<Vec<_>>() {
                match event {
                    JobEvent::Job(JobUpdate::Reading(_, reading)) => {
                        self.progress.reading = Some(reading);
                        has_news = true;
                    }
                    JobEvent::Job(JobUpdate::HeldUp(_, reason)) => {
                        self.progress.held_up = reason;
                        has_news = true;
                    }
                    // Only this worker has the files, so it keeps the job until they are saved.
                    JobEvent::Job(JobUpdate::Ended(_, Outcome::Stalled { reason })) => {
                        self.pause_for(reason);
                        self.order();
                        retried_at = Instant::now();
                    }
                    JobEvent::Job(JobUpdate::Ended(_, outcome)) => return outcome,
                    JobEvent::Signals(signals) => self.apply_signals(signals),
                    JobEvent::Checkpoint(checkpoint) => {
                        has_news = true;
                        replaced.extend(self.progress.checkpoint.replace(*checkpoint).map(|old| old.commit));
                    }
                }
            }
            // A retry that has not stalled again within a beat has got past the trouble.
            if retried_at.elapsed() >= self.cluster.beat() {
                has_news |= self.progress.trouble.take().is_some();
            }
            if has_news && self.report() == Some(LeaseStatus::Current) {
                self.delete_checkpoints(&replaced);
            }
            if shipped_at.elapsed() >= LOG_PAUSE {
                self.ship_logs();
                shipped_at = Instant::now();
            }
        }
    }

    fn order(&mut self) {
        let mut order = self.queued.order.clone();
        let signals = std::mem::take(&mut self.signals);
        if let (Job::Call(call), Some(grant)) = (&mut order.job, signals.grant) {
            call.grant = grant;
        }
        self.worker.start(order, self.run_config.clone());
        self.apply_signals(signals);
    }

    fn apply_signals(&mut self, now: JobSignals) {
        let job = self.lease.job;
        let was = self.signals;
        self.signals = JobSignals { stop: now.stop || was.stop, grant: now.grant.or(was.grant), ..now };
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
    fn report(&self) -> Option<LeaseStatus> {
        let reported = self.cluster.queue().and_then(|queue| Ok(queue.report(&self.lease, &json(&self.progress)?)?));
        reported.or_log("report the job's progress")
    }

    /// A log is no reason to hold a job up, and what was not sent is sent next time.
    fn ship_logs(&mut self) {
        self.cluster
            .queue()
            .and_then(|queue| self.shipped.catch_up(queue, &self.lease, &self.dir))
            .or_log("upload the job's output");
    }

    /// Uploads what this worker has logged about the job, for `bug-report`. The worker's own copy is removed with its
    /// other files when the run ends.
    fn upload_own_log(&self) -> Result<()> {
        let log = RunLog::tail(&self.home, &self.lease.run, UPLOADED_LOG_BYTES).map_err(Error::failed)?;
        let span = format!(" claim{{job={}}} ", self.lease.job);
        let lines: String = log.split_inclusive('\n').filter(|line| line.contains(&span)).collect();
        Ok(self.cluster.queue()?.write_log(&self.lease, log::WORKER_LOG, 0, lines.as_bytes())?)
    }

    /// Pushes the agent's files once in each lease, if they have changed, until what this gives is dropped.
    fn start_checkpoints(&self) -> Option<Sender<()>> {
        if !matches!(&self.queued.order.job, Job::Call(call) if call.save_as.is_some()) {
            return None;
        }
        let cluster = self.cluster.clone();
        let worker = self.worker.clone();
        let repo = self.cache.repo.clone();
        let order = self.queued.order.clone();
        let run_config = self.run_config.clone();
        let run = self.lease.run.clone();
        let (checkpointing, ended) = mpsc::channel();
        let events = self.events.0.clone();
        threads::spawn("checkpoints", move || {
            let mut last = None;
            while ended.recv_timeout(cluster.lease.into()) == Err(RecvTimeoutError::Timeout) {
                let Some(checkpoint) = worker.checkpoint(&order, &run_config, last.as_ref()) else { continue };
                let pushed = [(run.draft_ref(order.id, &checkpoint.commit), Some(checkpoint.commit.clone()))];
                if cluster.exchange.push(&repo, &pushed).or_log("push a checkpoint").is_some() {
                    last = Some(checkpoint.tree.clone());
                    events.send(JobEvent::Checkpoint(Box::new(checkpoint))).or_log("report a checkpoint");
                }
            }
        });
        Some(checkpointing)
    }

    /// Only for drafts that the store no longer names. What this leaves goes with the run.
    fn delete_checkpoints(&self, commits: &[Oid]) {
        let refs: Vec<_> = commits.iter().map(|it| (self.lease.run.draft_ref(self.lease.job, it), None)).collect();
        if !refs.is_empty() {
            let exchange = self.cluster.exchange.clone();
            let repo = self.cache.repo.clone();
            threads::spawn("delete-checkpoints", move || exchange.push(&repo, &refs).or_log("delete old checkpoints"));
        }
    }

    /// Tries for as long as it takes: the result has been paid for.
    fn hand_in(&mut self, outcome: Outcome) -> JobEnd {
        let outcome = match outcome {
            Outcome::Broken { reason } => {
                self.upload_own_log().or_log("upload the log of a broken job");
                Outcome::Broken { reason: self.blame(&reason) }
            }
            outcome => outcome,
        };
        loop {
            match self.try_to_hand_in(&outcome) {
                Ok(end) => return end,
                Err(error) => self.pause_for(error.to_string()),
            }
        }
    }

    fn try_to_hand_in(&mut self, outcome: &Outcome) -> Result<JobEnd> {
        if self.cluster.store.run(&self.lease.run)?.map(|row| row.created) != Some(self.created) {
            return Ok(JobEnd::Dropped);
        }
        self.ship_logs();
        if let Some(work) = outcome.snapshot() {
            let pushed = [(self.lease.run.shared_ref(&work.commit), Some(work.commit.clone()))];
            self.cluster.exchange.push(&self.cache.repo, &pushed)?;
        }
        Ok(match self.cluster.queue()?.finish(&self.lease, &json(outcome)?)? {
            LeaseStatus::Current => JobEnd::Done,
            LeaseStatus::Late => JobEnd::Late,
        })
    }

    /// Tells the coordinator and this worker's user what is in the way, and waits before another try.
    fn pause_for(&mut self, trouble: String) {
        if self.progress.trouble.as_ref() != Some(&trouble) {
            warn!(trouble, "the job cannot go on, and will be tried again");
            self.handle.send(Message::Say(format!("{} job {}: {trouble}", self.lease.run, self.lease.job)));
            self.progress.trouble = Some(trouble);
            self.report();
        }
        if let Ok(JobEvent::Signals(signals)) = self.events.1.recv_timeout(self.cluster.beat()) {
            self.apply_signals(signals);
        }
        // A run that wants the job stopped must not wait for this. The result then comes late, as after a lost lease.
        if self.signals.stop && self.report() == Some(LeaseStatus::Current) {
            self.cluster.queue().and_then(|queue| Ok(queue.release(&self.lease)?)).or_log("release the lease");
        }
    }

    fn blame(&self, reason: &str) -> String {
        format!("on worker {}: {reason}", self.handle.state().name)
    }
}

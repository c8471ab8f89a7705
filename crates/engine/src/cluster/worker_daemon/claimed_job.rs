//! One job that a worker daemon has claimed, from fetching its commits to submitting its result.

use super::{
    heartbeat::WorkerHandle,
    messages::{JobEnd, JobEvent, Message},
    tracked_runs::TrackedRuns,
};
use crate::{
    cluster::{Cache, Cluster, JobProgress, QueuedJob, attempts, log_mirror::LogUploader},
    error::{Error, Kind, Result},
    home::Home,
    journal::json,
    log::{self, OrLog, RunLog},
    problems::ToProblem,
    threads,
    worker::{JobUpdate, RunConfig, Worker},
};
use greenrail_core::{
    cause::{Problem, Warning},
    job::{Job, Outcome},
};
use greenrail_messages::Describe;
use greenrail_store::queue::{JobClaim, JobSignals, Lease, LeaseStatus};
use greenrail_types::{config::Config, ids::Oid, text, time::Timestamp};
use greenrail_view::job_heading;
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

/// How often a job's output is uploaded, and so how far readers on other machines lag behind.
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
    sender: Sender<JobEvent>,
    events: Receiver<JobEvent>,
    signals: JobSignals,
    progress: JobProgress,
    uploader: LogUploader,
    /// The files of earlier claims that still use the task's workspace. The job starts when they are gone.
    waits_for: Vec<PathBuf>,
}

impl ClaimedJob {
    /// Returns `None` if the job's run is gone. If this worker cannot do the job, it reports the job as broken and
    /// returns the error.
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
        // After a restart, continue from the progress that was last reported. A new report replaces the old one.
        let earlier = if dir.exists() { queue.attempts(&lease.run, lease.job)?.pop() } else { None };
        let mut read = || {
            let unreadable = |cause| {
                Error::failed_because(Kind::NewerFormat, format!("{cause}; run the same greenrail everywhere"), cause)
            };
            let queued: QueuedJob = serde_json::from_str(&claim.order).map_err(unreadable)?;
            let RunConfig { config, roles, base } = serde_json::from_str(&run_config).map_err(unreadable)?;
            let Some(tracked) = runs.follow(&lease.run)? else { return Ok(None) };
            let (sender, events) = mpsc::channel();
            tracked.route(lease.job, sender.clone());
            let task = if let Job::Call(call) = &queued.order.job { Some(call.task.clone()) } else { None };
            let claimed_job = Self {
                cluster: cluster.clone(),
                lease: lease.clone(),
                run_config: Arc::new(RunConfig { config: config.on_worker(own), roles, base }),
                created: tracked.created,
                cache: tracked.cache.clone(),
                worker: tracked.worker.clone(),
                log: tracked.log.clone(),
                home: runs.home.clone(),
                dir: dir.clone(),
                handle: handle.clone(),
                signals: claim.signals,
                progress: earlier.as_ref().map(attempts::progress).unwrap_or_default(),
                uploader: LogUploader::default(),
                waits_for: Vec::new(),
                queued,
                sender,
                events,
            };
            runs.save_claim(claim.clone(), task).map(|waits_for| Some(Self { waits_for, ..claimed_job }))
        };
        match read() {
            Err(error) if !dir.exists() => {
                let problem = Problem::WorkerCannotTakeJob { worker: name, problem: Box::new(error.to_problem()) };
                queue.finish(&lease, &json(&Outcome::Broken { problem })?)?;
                Err(error)
            }
            read => read,
        }
    }

    pub(super) fn title(&self) -> String {
        let (tasks, title) = job_heading(&self.queued.order.job).unwrap_or_default();
        if tasks.is_empty() { title } else { format!("{title}, for {}", text::list(tasks)) }
    }

    pub(super) fn start(mut self) -> Sender<JobEvent> {
        let events = self.sender.clone();
        let _in_claim = info_span!(parent: self.log.span(), "claim", job = %self.lease.job).entered();
        info!(fence = self.lease.fence.0, "took the lease of a job");
        threads::spawn_or_panic(&format!("claim-{}", self.lease.job), move || {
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
        let outcome = match self.fetch_inputs() {
            Ok(None) => self.run_to_end(),
            Ok(Some(outcome)) => outcome,
            Err(error) => return JobEnd::NoExchange(error.to_string()),
        };
        self.submit(outcome)
    }

    /// Fetches the commits and hooks that the job needs. Returns an outcome if the job must not start. An error means
    /// that the exchange cannot be reached.
    fn fetch_inputs(&self) -> Result<Option<Outcome>> {
        self.cache.repo.adopt_user_refs(&self.queued.user_refs);
        if self.worker.has_started_program(self.lease.job) {
            return Ok(None);
        } else if self.signals.stop {
            return Ok(Some(Outcome::Stopped));
        }
        let broken = |problem| Ok(Some(Outcome::Broken { problem }));
        let fetch = || self.cache.fetch(&self.cluster, &self.lease.run, &self.queued.commits());
        if let Err(error) = fetch() {
            debug!(%error, "cannot fetch the job's commits, so the fetch is tried once more");
            self.cluster.test_exchange_connection()?;
            if let Err(error) = fetch() {
                return broken(Problem::CommitsNotInExchange { problem: Box::new(error.to_problem()) });
            }
        }
        if let Some(brief) = &self.queued.order.brief
            && let Err(error) =
                crate::attachments::unpack(&self.home, &self.lease.run, &brief.attachments, &self.queued.attachments)
        {
            return broken(error.to_problem());
        }
        if let Some(packed) = &self.queued.hooks
            && let Err(error) = self.worker.unpack_job_hooks(self.lease.job, packed)
        {
            return broken(error.to_problem());
        }
        Ok(None)
    }

    /// Runs the job to its end. Meanwhile it reports the job's progress to the coordinator, and passes the
    /// coordinator's signals to the job.
    fn run_to_end(&mut self) -> Outcome {
        while self.waits_for.iter().any(|claim| claim.exists()) {
            thread::sleep(LOG_PAUSE);
        }
        let _checkpointing = self.start_checkpoints();
        self.order();
        let mut uploaded_at = Instant::now();
        let mut retried_at = Instant::now();
        loop {
            let first = self.events.recv_timeout(LOG_PAUSE).ok();
            let mut has_changed = false;
            let mut replaced = Vec::new();
            for event in first.into_iter().chain(self.events.try_iter()).collect::<Vec<_>>() {
                match event {
                    JobEvent::Job(JobUpdate::Reading(_, reading)) => {
                        self.progress.reading = Some(reading);
                        has_changed = true;
                    }
                    JobEvent::Job(JobUpdate::HeldUp(_, reason)) => {
                        self.progress.held_up = reason;
                        has_changed = true;
                    }
                    // The job may end next, so this is reported at once.
                    JobEvent::Job(JobUpdate::Warned(_, warning @ Warning::HostRefused { .. })) => {
                        self.progress.warnings.push(warning);
                        self.report();
                    }
                    // It is about this machine, and is in this worker's log.
                    JobEvent::Job(JobUpdate::Warned(..)) => {}
                    // Only this worker has the files, so it keeps the job until they are saved.
                    JobEvent::Job(JobUpdate::Ended(_, Outcome::Stalled { problem })) => {
                        self.report_trouble_and_wait(problem);
                        self.order();
                        retried_at = Instant::now();
                    }
                    JobEvent::Job(JobUpdate::Ended(_, outcome)) => return outcome,
                    JobEvent::Signals(signals) => self.apply_signals(signals),
                    JobEvent::Checkpoint(checkpoint) => {
                        has_changed = true;
                        replaced.extend(self.progress.checkpoint.replace(*checkpoint).map(|old| old.commit));
                    }
                }
            }
            // If a retry has not stalled again within one heartbeat, the trouble is over.
            if retried_at.elapsed() >= self.cluster.heartbeat_interval() {
                has_changed |= self.progress.trouble.take().is_some();
            }
            if has_changed && self.report() == Some(LeaseStatus::Current) {
                self.delete_checkpoints(&replaced);
            }
            if uploaded_at.elapsed() >= LOG_PAUSE {
                self.upload_output();
                uploaded_at = Instant::now();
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
        if now.grant != was.grant
            && let Some(grant) = now.grant
        {
            self.worker.grant(job, grant);
        }
        if now.stop && !was.stop {
            self.worker.stop(job);
        } else if now.grant_refused && !was.grant_refused {
            self.worker.refuse_grant(job);
        }
    }

    /// Writes the job's progress to the store. Returns `None` if that fails. That is safe: a call that gets no new
    /// grant ends when its grant is spent.
    fn report(&self) -> Option<LeaseStatus> {
        let reported = self.cluster.queue().and_then(|queue| Ok(queue.report(&self.lease, &json(&self.progress)?)?));
        reported.or_log("report the job's progress")
    }

    /// Uploads the job's new output. A failure does not delay the job, and the rest is sent next time.
    fn upload_output(&mut self) {
        self.cluster
            .queue()
            .and_then(|queue| self.uploader.upload_new(queue, &self.lease, &self.dir))
            .or_log("upload the job's output");
    }

    /// Uploads what this worker has logged about the job, for `bug-report`. The worker's own copy is removed with its
    /// other files when the run ends.
    fn upload_own_log(&self) -> Result<()> {
        let log = RunLog::tail(&self.home, &self.lease.run, UPLOADED_LOG_BYTES).map_err(Error::Files)?;
        let span = format!(" claim{{job={}}} ", self.lease.job);
        let lines: String = log.split_inclusive('\n').filter(|line| line.contains(&span)).collect();
        Ok(self.cluster.queue()?.write_log(&self.lease, log::WORKER_LOG, 0, lines.as_bytes())?)
    }

    /// Starts a checkpoint thread, which pushes the agent's files once in each lease period if they have changed. Drop
    /// the returned sender to stop it.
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
        let events = self.sender.clone();
        threads::spawn_or_panic("checkpoints", move || {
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

    /// Deletes checkpoints that the store no longer refers to. Any that are left over are deleted with the run.
    fn delete_checkpoints(&self, commits: &[Oid]) {
        let refs: Vec<_> = commits.iter().map(|it| (self.lease.run.draft_ref(self.lease.job, it), None)).collect();
        if !refs.is_empty() {
            let exchange = self.cluster.exchange.clone();
            let repo = self.cache.repo.clone();
            threads::spawn_or_panic("delete-checkpoints", move || {
                exchange.push(&repo, &refs).or_log("delete old checkpoints")
            });
        }
    }

    /// Submits the job's result. It retries for as long as that takes, because the result has been paid for.
    fn submit(&mut self, outcome: Outcome) -> JobEnd {
        let outcome = match outcome {
            Outcome::Broken { problem } => {
                self.upload_own_log().or_log("upload the log of a broken job");
                Outcome::Broken {
                    problem: Problem::OnWorker { worker: self.handle.state().name, problem: Box::new(problem) },
                }
            }
            outcome => outcome,
        };
        loop {
            match self.try_to_submit(&outcome) {
                Ok(end) => return end,
                Err(error) => self.report_trouble_and_wait(error.to_problem()),
            }
        }
    }

    fn try_to_submit(&mut self, outcome: &Outcome) -> Result<JobEnd> {
        if self.cluster.store.run(&self.lease.run)?.map(|row| row.created) != Some(self.created) {
            return Ok(JobEnd::Dropped);
        }
        self.upload_output();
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
    fn report_trouble_and_wait(&mut self, problem: Problem) {
        if self.progress.trouble.as_ref() != Some(&problem) {
            let trouble = problem.in_english();
            warn!(trouble, "the job cannot go on, and will be tried again");
            self.handle.send(Message::Print(format!("{} job {}: {trouble}", self.lease.run, self.lease.job)));
            self.progress.trouble = Some(problem);
            self.report();
        }
        if let Ok(JobEvent::Signals(signals)) = self.events.recv_timeout(self.cluster.heartbeat_interval()) {
            self.apply_signals(signals);
        }
        // If the run wants the job stopped, it must not have to wait for the retries. Release the lease; the result
        // then arrives late, as after a lost lease.
        if self.signals.stop && self.report() == Some(LeaseStatus::Current) {
            self.cluster.queue().and_then(|queue| Ok(queue.release(&self.lease)?)).or_log("release the lease");
        }
    }
}

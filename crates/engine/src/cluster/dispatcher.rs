//! The coordinator's side of the job queue. All its state can be rebuilt from the run and the queue, so a new
//! coordinator needs nothing from the old one.

use super::{
    Cluster, QueuedJob, attempts,
    commit_sync::{CommitSync, Transfer, TransferState},
};
use crate::{
    attachments,
    error::Result,
    home::Home,
    journal::json,
    log::variant_name,
    threads,
    worker::{RunConfig, log_outcome},
};
use greenrail_core::{
    cause::HoldUp,
    job::{AdvanceOutcome, Job, MergeOutcome, Outcome, StageOutcome},
    run::{Input, Run, rules},
};
use greenrail_git::Repo;
use greenrail_store::queue::{JobAttempt, JobSignals, LeaseStatus, NewJob, RulesId, Signal, WorkerPreference};
use greenrail_types::{
    checkout::UserRefs,
    config::workers::offered_agent,
    ids::{JobId, Oid},
    money::Amount,
};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::{Duration, Instant},
};
use tracing::{debug, info, info_span};

/// How soon a run notices that no worker fits, or that one has come.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(crate) struct Dispatcher {
    cluster: Cluster,
    home: Home,
    repo: Repo,
    commit_sync: CommitSync,
    wake: Arc<dyn Fn() + Send + Sync>,
    /// The open jobs that are in the queue, each with what its worker has been told.
    queued: HashMap<JobId, JobSignals>,
    /// The jobs that are not queued yet, because their commits have not reached the exchange.
    unsent: HashMap<JobId, Vec<Oid>>,
    /// Results of the coordinator's own jobs that wait for their commits to reach the exchange.
    withheld: Vec<(JobId, Outcome)>,
    /// The attempts that this step has handled. They are acknowledged once the step is in the journal.
    handled: Vec<JobAttempt>,
    /// The jobs that no worker can take, each with the reason. `troubled` has those whose worker reports a problem.
    unserved: HashMap<JobId, HoldUp>,
    troubled: HashMap<JobId, HoldUp>,
    run_config: Option<(Arc<RunConfig>, RulesId)>,
    hooks: Option<Oid>,
    user_refs: UserRefs,
    /// When the unclaimed jobs were last checked. `None` makes a check due at once.
    checked_at: Option<Instant>,
    /// Dropping this stops the timer thread.
    _timer: Sender<()>,
}

impl Dispatcher {
    /// `wake` must make the coordinator take a step.
    pub(crate) fn new(
        cluster: Cluster,
        home: Home,
        repo: Repo,
        run: &Run,
        wake: Arc<dyn Fn() + Send + Sync>,
    ) -> Result<Self> {
        let id = &run.spec().id;
        let queue = cluster.queue()?;
        // Read the open jobs before the changed attempts. A job that ends in between then shows up as a changed
        // attempt.
        let open = queue.open_jobs(Some(id))?.into_iter().map(|open| open.job);
        let queued = open.chain(queue.changed_attempts(id)?.into_iter().map(|attempt| attempt.job));
        let queued = queued.map(|job| (job, JobSignals::default())).collect();
        let (_timer, ended) = mpsc::channel();
        let tick = wake.clone();
        let pause = pause(&cluster);
        threads::spawn_or_panic("dispatch-timer", move || {
            while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        });
        let delivered = wake.clone();
        let commit_sync = CommitSync::start(cluster.exchange.clone(), repo.clone(), id.clone(), move || delivered());

        Ok(Self {
            home,
            user_refs: repo.refs_for_workers(&run.spec().base)?,
            cluster,
            repo,
            commit_sync,
            wake,
            queued,
            unsent: HashMap::new(),
            withheld: Vec::new(),
            handled: Vec::new(),
            unserved: HashMap::new(),
            troubled: HashMap::new(),
            run_config: None,
            hooks: None,
            checked_at: None,
            _timer,
        })
    }

    /// The inputs of a step: those from this machine that are ready, and what workers have said.
    pub(crate) fn gather(&mut self, run: &Run, local: Vec<Input>) -> Result<Vec<Input>> {
        let mut inputs = self.share_results(local);
        let mut jobs: BTreeMap<_, _> = for_workers(run).collect();
        let mut held_up = HashMap::new();
        let mut ended = self.check_unclaimed(run, &jobs)?;
        for (job, commits) in &self.unsent {
            if let TransferState::Failed(problem) =
                self.commit_sync.request(commits.iter().cloned().map(Transfer::Push))
            {
                held_up.insert(*job, HoldUp::Problem { problem: *problem });
            }
        }
        ended.extend(jobs.keys().filter(|job| run.jobs().is_stopping(**job) && !self.queued.contains_key(job)));
        for job in ended {
            if jobs.remove(&job).is_some() {
                inputs.push(Input::Ended(job, Outcome::Stopped));
            }
        }
        for attempt in self.cluster.queue()?.changed_attempts(&run.spec().id)? {
            let id = attempt.job;
            inputs.extend(attempts::progress(&attempt).warnings.into_iter().map(Input::Warned));
            let is_handled = match jobs.get(&id).map(|job| (*job, attempts::outcome_for_job(&attempt, job))) {
                // The attempt of a stalled job is left unacknowledged until the job is ordered again.
                None => !run.jobs().is_open(id),
                Some((_, None)) => {
                    let progress = attempts::progress(&attempt);
                    inputs.extend(progress.reading.map(|reading| Input::Reading(id, reading)));
                    self.troubled.remove(&id);
                    let trouble = progress.trouble.map(|problem| HoldUp::Problem { problem }).or(progress.held_up);
                    if let Some(hold_up) = trouble.map(Box::new) {
                        self.troubled.insert(id, HoldUp::OnWorker { worker: attempt.worker.clone(), hold_up });
                    }
                    true
                }
                Some((job, Some(outcome))) => match self.fetch_work(run, &attempt, &outcome) {
                    TransferState::Done => {
                        let _in_job = info_span!("job", %id, worker = attempt.worker).entered();
                        debug!(lease = ?attempt.standing, "a worker's attempt has ended");
                        log_outcome(&outcome);
                        inputs.push(Input::Ended(id, outcome));
                        true
                    }
                    TransferState::Failed(problem) if run.jobs().is_stopping(id) => {
                        let is_call = matches!(job, Job::Call(_));
                        inputs.push(Input::Ended(
                            id,
                            if is_call { Outcome::Stalled { problem: *problem } } else { Outcome::Stopped },
                        ));
                        false
                    }
                    TransferState::Failed(problem) => {
                        held_up.insert(id, HoldUp::Problem { problem: *problem });
                        false
                    }
                    TransferState::Underway => false,
                },
            };
            if is_handled {
                inputs.extend(attempts::late_result(&attempt));
                self.handled.push(attempt);
            }
        }
        let reason = |job| held_up.get(job).or(self.troubled.get(job)).or(self.unserved.get(job)).cloned();
        inputs.extend(jobs.keys().map(|job| Input::HeldUp(*job, reason(job))));
        Ok(inputs)
    }

    /// Once a step is in the journal: queues the run's new jobs, and tells workers what has changed for theirs.
    pub(crate) fn dispatch(&mut self, run: &Run, run_config: &Arc<RunConfig>) -> Result<()> {
        let cluster = self.cluster.clone();
        let id = &run.spec().id;
        let queue = cluster.queue()?;
        if !self.handled.is_empty() {
            queue.acknowledge(id, &std::mem::take(&mut self.handled))?;
        }
        self.queued.retain(|job, _| run.jobs().is_open(*job));
        self.unsent.retain(|job, _| run.jobs().is_open(*job));
        self.troubled.retain(|job, _| run.jobs().is_open(*job));
        let mut ready = Vec::new();
        for (job, what) in for_workers(run) {
            if self.queued.contains_key(&job) {
                continue;
            } else if run.jobs().is_stopping(job) {
                (self.wake)();
            } else if let Some(new) = self.prepare_for_queue(run, job, run_config)? {
                let grant = if run.jobs().unacknowledged_grant(job).is_none() { grant_of(what) } else { None };
                self.queued.insert(job, JobSignals { grant, ..JobSignals::default() });
                info!(%job, kind = variant_name(what), need = new.need, "queueing a job for the workers");
                ready.push(new);
            }
        }
        if !ready.is_empty() {
            queue.enqueue(id, &ready)?;
        }
        for (job, what) in for_workers(run) {
            let Some(told) = self.queued.get_mut(&job) else { continue };
            let now = JobSignals {
                stop: run.jobs().is_stopping(job),
                grant: grant_of(what),
                grant_refused: run.jobs().is_refused_more(job),
            };
            let was = std::mem::replace(told, now);
            if now.grant != was.grant
                && let Some(grant) = now.grant
            {
                queue.signal(id, job, Signal::Grant(grant))?;
            }
            if now.grant_refused && !was.grant_refused {
                queue.signal(id, job, Signal::RefuseGrant)?;
            }
            if now.stop && !was.stop {
                queue.signal(id, job, Signal::Stop)?;
                self.checked_at = None;
                (self.wake)();
            }
        }
        Ok(())
    }

    /// Holds back a result that names new commits until they are pushed, so that another machine can take the run over.
    /// If the push fails the run goes on, and the next job that needs them says so.
    fn share_results(&mut self, local: Vec<Input>) -> Vec<Input> {
        let mut inputs = Vec::new();
        let earlier = std::mem::take(&mut self.withheld).into_iter().map(|(job, outcome)| Input::Ended(job, outcome));
        for input in earlier.chain(local) {
            match input {
                Input::Ended(job, outcome)
                    if self.commit_sync.request(push_of_result(&outcome)) == TransferState::Underway =>
                {
                    self.withheld.push((job, outcome));
                }
                input => inputs.push(input),
            }
        }
        inputs
    }

    fn fetch_work(&mut self, run: &Run, attempt: &JobAttempt, outcome: &Outcome) -> TransferState {
        let Some(work) = outcome.snapshot() else { return TransferState::Done };
        let id = &run.spec().id;
        let is_checkpoint = attempt.standing == LeaseStatus::Late;
        let from = if is_checkpoint { id.draft_ref(attempt.job, &work.commit) } else { id.shared_ref(&work.commit) };
        if !is_checkpoint {
            self.commit_sync.mark_as_pushed(work.commit.clone());
        }
        self.commit_sync.request([Transfer::Fetch { from, to: work.saved.clone() }])
    }

    /// The job as the queue takes it, or `None` while its commits have not reached the exchange.
    fn prepare_for_queue(&mut self, run: &Run, job: JobId, run_config: &Arc<RunConfig>) -> Result<Option<NewJob>> {
        let mut is_sent = |commits: &[Oid]| {
            self.commit_sync.request(commits.iter().cloned().map(Transfer::Push)) == TransferState::Done
        };
        if self.unsent.get(&job).is_some_and(|commits| !is_sent(commits)) {
            return Ok(None);
        }
        let Some(order) = rules::order(run, job) else { return Ok(None) };
        let spec = run.spec();
        let queue = self.cluster.queue()?;
        let has_hooks = matches!(order.job, Job::Hooks(_));
        if has_hooks && self.hooks.is_none() {
            self.hooks = Some(self.repo.pack_hooks(&spec.base)?);
        }
        let attached = order.brief.as_ref().map(|brief| &brief.attachments[..]).unwrap_or_default();
        let queued = QueuedJob {
            attachments: attachments::pack(&self.home, &spec.id, attached).map_err(crate::Error::Files)?,
            order,
            hooks: if has_hooks { self.hooks.clone() } else { None },
            user_refs: self.user_refs.clone(),
        };
        if !is_sent(&queued.commits()) {
            self.unsent.insert(job, queued.commits());
            return Ok(None);
        }
        self.unsent.remove(&job);
        let rules_id = match &self.run_config {
            Some((known, id)) if Arc::ptr_eq(known, run_config) => *id,
            _ => self.run_config.insert((run_config.clone(), queue.put_rules(&spec.id, &json(&**run_config)?)?)).1,
        };
        // Prefer the worker of the task's previous call. It has the agent's session, and a workspace that is built
        // already.
        let corrected = match &queued.order.job {
            Job::Call(call) if call.session.is_some() || call.carry.is_some() => {
                run.ledger().calls_before(job, &call.task).next().map(|(id, _)| id)
            }
            _ => None,
        };
        let last = corrected.map(|call| queue.attempts(&spec.id, call)).transpose()?.and_then(|mut all| all.pop());
        let holder = last.filter(|attempt| attempt.standing == LeaseStatus::Current);
        Ok(Some(NewJob {
            id: job,
            need: queued.order.job.needed_offer(&spec.config).unwrap_or_default(),
            order: json(&queued)?,
            rules: rules_id,
            preferred: holder.map(|attempt| WorkerPreference { worker: attempt.worker, wait: self.cluster.lease }),
        }))
    }

    /// Checks the queued jobs that no worker holds. Returns those that were asked to stop, and were cancelled before
    /// any worker took them.
    fn check_unclaimed(&mut self, run: &Run, jobs: &BTreeMap<JobId, &Job>) -> Result<Vec<JobId>> {
        if self.queued.is_empty() || self.checked_at.is_some_and(|at| at.elapsed() < pause(&self.cluster) / 2) {
            return Ok(Vec::new());
        }
        self.checked_at = Some(Instant::now());
        let id = &run.spec().id;
        let queue = self.cluster.queue()?;
        let mut ended = Vec::new();
        let mut waiting = Vec::new();
        let unleased =
            queue.open_jobs(Some(id))?.into_iter().filter(|it| it.worker.is_none() && jobs.contains_key(&it.job));
        for open in unleased {
            // Normally another worker frees an expired lease. The coordinator does it too, because there may be no
            // worker left.
            if open.attempts == 0 && !run.jobs().is_stopping(open.job) {
                waiting.push(open);
            } else if queue.cancel(id, open.job)? && queue.attempts(id, open.job)?.is_empty() {
                debug!(job = %open.job, "cancelled a job that no worker had taken");
                ended.push(open.job);
            }
        }
        let workers = if waiting.is_empty() { Vec::new() } else { queue.workers()? };
        let willing = workers.iter().filter(|worker| worker.alive && !worker.info.draining);
        let offers: HashSet<_> = willing.flat_map(|worker| &worker.info.offers).collect();
        let unserved = waiting.iter().filter(|open| !offers.contains(&open.need));
        self.unserved = unserved.map(|open| (open.job, lack_of_worker(&open.need, &offers))).collect();
        Ok(ended)
    }
}

fn pause(cluster: &Cluster) -> Duration {
    cluster.heartbeat_interval().min(LONGEST_PAUSE)
}

fn for_workers(run: &Run) -> impl Iterator<Item = (JobId, &Job)> {
    run.jobs()
        .active()
        .map(|(id, open)| (id, &open.job))
        .filter(|(_, job)| job.needed_offer(&run.spec().config).is_some())
}

fn grant_of(job: &Job) -> Option<Amount> {
    if let Job::Call(call) = job { Some(call.grant) } else { None }
}

/// The push of the last commit that one of the coordinator's own jobs made. The job's other commits are its ancestors.
fn push_of_result(outcome: &Outcome) -> Option<Transfer> {
    let commit = match outcome {
        Outcome::Merge(MergeOutcome { merged, .. }) => &merged.last()?.commit,
        Outcome::Advance(AdvanceOutcome { commits }) => commits.last()?,
        Outcome::Stage(StageOutcome::Staged { to, .. }) => to,
        _ => return None,
    };
    Some(Transfer::Push(commit.clone()))
}

fn lack_of_worker(need: &str, offers: &HashSet<&String>) -> HoldUp {
    match offered_agent(need) {
        Some(agent) if !offers.is_empty() => HoldUp::NoWorkerHasAgent { agent: agent.to_string() },
        _ => HoldUp::NoWorker,
    }
}

//! A coordinator's side of the queue. It keeps nothing that the run and the queue could not tell it again.

use super::{
    Cluster, QueuedJob, attempts,
    commit_sync::{CommitSync, Transfer, TransferState},
};
use crate::{
    error::Result,
    journal::json,
    log::variant_name,
    threads,
    worker::{RunConfig, log_outcome},
};
use greenrail_core::{
    job::{Job, Outcome},
    run::{Input, Run},
};
use greenrail_git::Repo;
use greenrail_store::queue::{JobAttempt, JobSignals, LeaseStatus, NewJob, RulesId, Signal, WorkerPreference};
use greenrail_types::{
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
    repo: Repo,
    commit_sync: CommitSync,
    wake: Arc<dyn Fn() + Send + Sync>,
    /// The open jobs that are in the queue, each with what its worker has been told.
    queued: HashMap<JobId, JobSignals>,
    /// Those that wait for their commits to reach the exchange.
    unsent: HashMap<JobId, Vec<Oid>>,
    /// Results of the coordinator's own jobs, which wait for the same.
    withheld: Vec<(JobId, Outcome)>,
    /// To acknowledge once the step is in the journal.
    heard: Vec<JobAttempt>,
    /// Jobs that no worker fits, and those whose worker cannot hand them in.
    unserved: HashMap<JobId, String>,
    troubled: HashMap<JobId, String>,
    run_config: Option<(Arc<RunConfig>, RulesId)>,
    hooks: Option<Oid>,
    /// `None` makes a survey due.
    surveyed: Option<Instant>,
    /// Dropping it ends the ticking.
    _ticking: Sender<()>,
}

impl Dispatcher {
    /// `wake` has the coordinator take a step.
    pub(crate) fn new(cluster: Cluster, repo: Repo, run: &Run, wake: Arc<dyn Fn() + Send + Sync>) -> Result<Self> {
        let id = &run.spec().id;
        let queue = cluster.queue()?;
        // In this order: a job that ends in between is news.
        let open = queue.open_jobs(Some(id))?.into_iter().map(|open| open.job);
        let queued = open.chain(queue.changed_attempts(id)?.into_iter().map(|attempt| attempt.job));
        let queued = queued.map(|job| (job, JobSignals::default())).collect();
        let (_ticking, ended) = mpsc::channel();
        let tick = wake.clone();
        let pause = pause(&cluster);
        threads::spawn("dispatch-timer", move || {
            while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        });
        let delivered = wake.clone();
        let commit_sync = CommitSync::start(cluster.exchange.clone(), repo.clone(), id.clone(), move || delivered());
        let (unsent, withheld, heard, unserved, troubled, run_config, hooks, surveyed) = Default::default();
        Ok(Self {
            cluster,
            repo,
            commit_sync,
            wake,
            queued,
            unsent,
            withheld,
            heard,
            unserved,
            troubled,
            run_config,
            hooks,
            surveyed,
            _ticking,
        })
    }

    /// The inputs of a step: those from this machine that are ready, and what workers have said.
    pub(crate) fn gather(&mut self, run: &Run, local: Vec<Input>) -> Result<Vec<Input>> {
        let mut inputs = self.share_results(local);
        let mut jobs: BTreeMap<_, _> = for_workers(run).collect();
        let mut held_up = HashMap::new();
        let mut ended = self.survey(run, &jobs)?;
        for (job, commits) in &self.unsent {
            if let TransferState::Failed(reason) = self.commit_sync.want(commits.iter().cloned().map(Transfer::Out)) {
                held_up.insert(*job, reason);
            }
        }
        ended.extend(jobs.keys().filter(|job| run.is_stopping(**job) && !self.queued.contains_key(job)));
        for job in ended {
            inputs.extend(jobs.remove(&job).map(|_| Input::Ended(job, Outcome::Stopped)));
        }
        for attempt in self.cluster.queue()?.changed_attempts(&run.spec().id)? {
            let id = attempt.job;
            let is_heard = match jobs.get(&id).map(|job| (*job, attempts::ending(&attempt, job))) {
                // A stalled job's news keeps until it is ordered again.
                None => !run.is_open(id),
                Some((_, None)) => {
                    let progress = attempts::progress(&attempt);
                    inputs.extend(progress.reading.map(|reading| Input::Reading(id, reading)));
                    self.troubled.remove(&id);
                    let trouble = progress.trouble.or(progress.held_up);
                    self.troubled.extend(trouble.map(|it| (id, format!("worker {}: {it}", attempt.worker))));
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
                    TransferState::Failed(reason) if run.is_stopping(id) => {
                        let is_call = matches!(job, Job::Call(_));
                        inputs.push(Input::Ended(
                            id,
                            if is_call { Outcome::Stalled { reason } } else { Outcome::Stopped },
                        ));
                        false
                    }
                    TransferState::Failed(reason) => {
                        held_up.insert(id, reason);
                        false
                    }
                    TransferState::Underway => false,
                },
            };
            if is_heard {
                inputs.extend(attempts::late_result(&attempt));
                self.heard.push(attempt);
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
        if !self.heard.is_empty() {
            queue.acknowledge(id, &std::mem::take(&mut self.heard))?;
        }
        self.queued.retain(|job, _| run.is_open(*job));
        self.unsent.retain(|job, _| run.is_open(*job));
        self.troubled.retain(|job, _| run.is_open(*job));
        let mut ready = Vec::new();
        for (job, what) in for_workers(run) {
            if self.queued.contains_key(&job) {
                continue;
            } else if run.is_stopping(job) {
                (self.wake)();
            } else if let Some(new) = self.when_sent(run, job, run_config)? {
                let grant = grant_of(what).filter(|_| run.unacknowledged_grant(job).is_none());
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
                stop: run.is_stopping(job),
                grant: grant_of(what),
                grant_refused: run.is_refused_more(job),
            };
            let was = std::mem::replace(told, now);
            if let Some(grant) = now.grant.filter(|_| now.grant != was.grant) {
                queue.signal(id, job, Signal::Grant(grant))?;
            }
            if now.grant_refused && !was.grant_refused {
                queue.signal(id, job, Signal::RefuseGrant)?;
            }
            if now.stop && !was.stop {
                queue.signal(id, job, Signal::Stop)?;
                self.surveyed = None;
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
                Input::Ended(job, outcome) if self.commit_sync.want(made(&outcome)) == TransferState::Underway => {
                    self.withheld.push((job, outcome));
                }
                input => inputs.push(input),
            }
        }
        inputs
    }

    fn fetch_work(&mut self, run: &Run, attempt: &JobAttempt, outcome: &Outcome) -> TransferState {
        let (Some(work), id) = (outcome.snapshot(), &run.spec().id) else { return TransferState::Done };
        let is_checkpoint = attempt.standing == LeaseStatus::Late;
        let from = if is_checkpoint { id.draft_ref(attempt.job, &work.commit) } else { id.shared_ref(&work.commit) };
        if !is_checkpoint {
            self.commit_sync.note_shared(work.commit.clone());
        }
        self.commit_sync.want([Transfer::In { from, to: work.saved.clone() }])
    }

    /// The job for the queue, once its commits are in the exchange.
    fn when_sent(&mut self, run: &Run, job: JobId, run_config: &Arc<RunConfig>) -> Result<Option<NewJob>> {
        let mut is_sent =
            |commits: &[Oid]| self.commit_sync.want(commits.iter().cloned().map(Transfer::Out)) == TransferState::Done;
        if self.unsent.get(&job).is_some_and(|commits| !is_sent(commits)) {
            return Ok(None);
        }
        let Some(order) = run.order(job) else { return Ok(None) };
        let spec = run.spec();
        let queue = self.cluster.queue()?;
        let has_hooks = matches!(order.job, Job::Hooks { .. });
        if has_hooks && self.hooks.is_none() {
            self.hooks = Some(self.repo.pack_hooks(&spec.base)?);
        }
        let queued = QueuedJob { order, hooks: self.hooks.clone().filter(|_| has_hooks) };
        if !is_sent(&queued.commits()) {
            self.unsent.insert(job, queued.commits());
            return Ok(None);
        }
        self.unsent.remove(&job);
        let rules_id = match &self.run_config {
            Some((known, id)) if Arc::ptr_eq(known, run_config) => *id,
            _ => self.run_config.insert((run_config.clone(), queue.put_rules(&spec.id, &json(&**run_config)?)?)).1,
        };
        // Its worker has the session, and a workspace whose build is warm.
        let corrected = match &queued.order.job {
            Job::Call(call) if call.session.is_some() || call.carry.is_some() => run.call_before(job, &call.task),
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

    /// Looks at the jobs that no worker has. Gives those that were to stop, and have ended without a worker's word.
    fn survey(&mut self, run: &Run, jobs: &BTreeMap<JobId, &Job>) -> Result<Vec<JobId>> {
        if self.queued.is_empty() || self.surveyed.is_some_and(|at| at.elapsed() < pause(&self.cluster) / 2) {
            return Ok(Vec::new());
        }
        self.surveyed = Some(Instant::now());
        let id = &run.spec().id;
        let queue = self.cluster.queue()?;
        let mut ended = Vec::new();
        let mut waiting = Vec::new();
        let unleased =
            queue.open_jobs(Some(id))?.into_iter().filter(|it| it.worker.is_none() && jobs.contains_key(&it.job));
        for open in unleased {
            // Other workers free a lease that has run out, but there may be none left.
            if open.attempts == 0 && !run.is_stopping(open.job) {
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
        self.unserved = unserved.map(|open| (open.job, lack_of_worker(&open.need, offers.is_empty()))).collect();
        Ok(ended)
    }
}

fn pause(cluster: &Cluster) -> Duration {
    cluster.beat().min(LONGEST_PAUSE)
}

fn for_workers(run: &Run) -> impl Iterator<Item = (JobId, &Job)> {
    run.jobs_under_way().filter(|(_, job)| job.needed_offer(&run.spec().config).is_some())
}

fn grant_of(job: &Job) -> Option<Amount> {
    if let Job::Call(call) = job { Some(call.grant) } else { None }
}

/// The last commit that one of the coordinator's own jobs made. It reaches the others.
fn made(outcome: &Outcome) -> Option<Transfer> {
    let commit = match outcome {
        Outcome::Merged { merged, .. } => &merged.last()?.commit,
        Outcome::Advanced { commits } => commits.last()?,
        Outcome::Staged { to, .. } => to,
        _ => return None,
    };
    Some(Transfer::Out(commit.clone()))
}

fn lack_of_worker(need: &str, there_is_none: bool) -> String {
    match offered_agent(need).filter(|_| !there_is_none) {
        Some(agent) => format!("no worker has the agent {agent}; start greenrail worker on a machine that has it"),
        None => "no worker takes jobs; start one with greenrail worker".to_owned(),
    }
}

//! Carries out jobs, each on a thread of its own. It makes no decisions: those are the rules' in `greenrail_core`.
//!
//! Every job may be ordered again after a kill at any instant. It then adopts a running supervisor, reads a finished
//! one's outcome, or does the step again. No job calls its agent twice, and no unsaved work is reset.

mod agent_launch;
mod branches;
mod call;
mod carry_over;
mod check;
mod checkout;
mod checkpoint;
mod control;
mod diagnosis;
mod error;
mod file_reader;
mod filters;
mod fingerprint;
mod folder;
mod grants;
mod hooks;
mod litter;
pub(crate) mod logs;
mod manual;
mod migrations;
pub(crate) mod monitor;
mod network;
mod prove;
mod publishing;
mod python_path;
mod redact;
mod relock;
mod remembered_passes;
mod runner;
mod sandbox;
mod secrets;
mod setup;
mod setup_products;
mod setup_record;
mod setup_sharing;
mod setup_sources;
pub(crate) mod sign_in;
mod snapshot;
mod suite;
mod takeover;
mod teardown;
mod test_trees;
#[cfg(test)]
mod tests;
mod visibility;
mod workspace_leases;

use self::{
    control::JobControl,
    error::{JobError, Result},
    folder::{AGENT, JobFolder},
    grants::Grants,
    runner::JobContext,
    workspace_leases::WorkspaceLeases,
};
use crate::{
    environment::{self, StoreKind},
    files::{entries, remove},
    home::Home,
    log::{self, OrLog, variant_name},
    pool::{self, Pool},
    problems::os_error,
    threads::{self, lock},
};
use greenrail_core::{
    cause::{HoldUp, Problem, Warning},
    job::{
        AdvanceJob, HooksJob, Inspection, Job, LandJob, LandOutcome, MergeJob, Order, Outcome, ProposeOutcome, PushJob,
        PushOutcome, Reading, StageOutcome,
    },
    run::read_outcome,
};
use greenrail_exec::{CallState, env::Variables};
use greenrail_git::{Repo, Sign};
use greenrail_messages::Describe;
use greenrail_types::{
    check::Check,
    config::Config,
    ids::{JobId, Oid, RunId, TaskId},
    money::{Amount, Money},
    role::Roles,
    snapshot::{Inspected, Snapshot},
    text,
};
use greenrail_view::job_heading;
use std::{
    collections::{HashMap, hash_map::Entry},
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, RwLock},
    time::Duration,
};
use tracing::{debug, info, info_span, warn};

pub(crate) use manual::{Source, opened_at, opened_trees};
pub(crate) use takeover::Takeover;

/// The configuration and the roles of a run.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct RunConfig {
    pub config: Config,
    pub roles: Roles,
    /// The commit that the run started from. It alone is known to hold no code of an agent's.
    #[serde(default)]
    pub base: Option<Oid>,
}

#[derive(Debug)]
pub(crate) enum JobUpdate {
    Reading(JobId, Reading),
    /// Why a call is making no progress, or `None` when it makes progress again.
    HeldUp(JobId, Option<HoldUp>),
    Warned(JobId, Warning),
    Ended(JobId, Outcome),
}

/// Receives updates about jobs. It may be called on any thread, including one that is inside [`Worker::grant`], so it
/// must not call the worker.
pub(crate) type UpdateSink = Arc<dyn Fn(JobUpdate) + Send + Sync>;

/// The worker of one run.
#[derive(Clone)]
pub(crate) struct Worker(Arc<WorkerInner>);

struct WorkerInner {
    home: Home,
    repo: Repo,
    run: RunId,
    store: StoreKind,
    report: UpdateSink,
    /// The user's variables.
    user: Variables,
    /// The secrets in this machine's settings.
    secrets: OnceLock<Vec<String>>,
    dotenv_files: Mutex<Option<secrets::DotenvFiles>>,
    has_views: OnceLock<bool>,
    has_own_networks: OnceLock<bool>,
    /// The `.env` files around the checkout, and the start-up files of shells that hold a secret.
    files_with_variables: OnceLock<Vec<PathBuf>>,
    pool: Pool,
    leases: WorkspaceLeases,
    open_jobs: Mutex<HashMap<JobId, Arc<OpenJob>>>,
    /// Each job holds this while it tidies up, so that the process can wait for all of them.
    ending_jobs: RwLock<()>,
    landing_lock: Mutex<Option<branches::LandingLock>>,
}

struct OpenJob {
    control: JobControl,
    /// `None` unless the job is a call.
    grants: Option<Grants>,
}

/// The step under which a job that used a workspace records its end.
const OUTCOME: &str = "outcome";

/// The prefixes of the temporary pins, whose commits the journal never refers to.
const HOOKS_PIN: &str = "hooks-";
const CHECKPOINT_PIN: &str = "draft-";

impl Worker {
    pub(crate) fn new(home: Home, repo: Repo, run: RunId, store: StoreKind, report: UpdateSink) -> Self {
        Self::with_variables(home, repo, run, store, report, environment::user_variables())
    }

    pub(crate) fn with_variables(
        home: Home,
        repo: Repo,
        run: RunId,
        store: StoreKind,
        report: UpdateSink,
        user: Variables,
    ) -> Self {
        let pool = Pool::of(&home, &repo);
        let leases = WorkspaceLeases::new(pool.clone(), run.clone());
        Self(Arc::new(WorkerInner {
            home,
            repo,
            run,
            store,
            report,
            user,
            secrets: OnceLock::new(),
            dotenv_files: Mutex::default(),
            has_views: OnceLock::new(),
            has_own_networks: OnceLock::new(),
            files_with_variables: OnceLock::new(),
            pool,
            leases,
            open_jobs: Mutex::default(),
            ending_jobs: RwLock::default(),
            landing_lock: Mutex::default(),
        }))
    }

    /// Adds secrets to mask in all that a job prints. Only the first call has an effect on jobs.
    pub(crate) fn add_secrets(&self, secrets: Vec<String>) {
        log::add_secrets(&secrets);
        self.0.secrets.get_or_init(|| secrets);
    }

    /// Returns at once. Exactly one [`JobUpdate::Ended`] follows; a job that is already under way is not started again.
    pub(crate) fn start(&self, order: Order, run_config: Arc<RunConfig>) {
        let id = order.id;
        let folder = self.0.folder(id);
        let _in_job = info_span!("job", %id).entered();
        let grants = match &order.job {
            Job::Call(call) => Some(Grants::new(id, folder.call(AGENT), call.grant, self.0.report.clone())),
            _ => None,
        };
        let open = Arc::new(OpenJob { control: JobControl::default(), grants });
        match lock(&self.0.open_jobs).entry(id) {
            Entry::Occupied(_) => return,
            Entry::Vacant(entry) => {
                entry.insert(open.clone());
            }
        }
        let title = job_heading(&order.job).map(|(tasks, title)| format!("{title} [{}]", text::list(tasks)));
        info!(kind = variant_name(&order.job), title, "the job starts");
        let shared = self.0.clone();
        let work = move || {
            let job = JobContext { shared: &shared, run_config: &run_config, control: &open.control, folder: &folder };
            let had_broken = has_broken(&folder);
            let done = catch_unwind(AssertUnwindSafe(|| carry_out(job, &order, open.grants.as_ref())));
            let done = done.unwrap_or_else(|panic| Err(bug_error(&*panic)));
            shared.report_refused_hosts(id, &run_config);
            let outcome = shared.outcome_of(id, done.map_err(|error| shared.mask_error(error, &run_config)));
            shared.end(id, if had_broken { outcome.stopped_if_broken() } else { outcome });
        };
        if let Err(error) = threads::spawn(&format!("job-{id}"), work) {
            self.0.end(id, self.0.outcome_of(id, Err(Problem::NoThread { error: os_error(&error) }.into())));
        }
    }

    /// Asks a job to end early, and does not wait for it. Jobs that only take a few calls of git run to their end.
    pub(crate) fn stop(&self, job: JobId) {
        if let Some(open) = self.0.open_job(job) {
            debug!(%job, "asking a job to stop");
            open.control.stop();
        }
    }

    /// A [`JobUpdate::Reading`] with this grant follows once it is in force, unless the call ends first.
    pub(crate) fn grant(&self, job: JobId, grant: Amount) {
        debug!(%job, ?grant, "passing on a grant");
        self.with_grants(job, |grants| grants.set(grant));
    }

    /// Ends a call as over its grant, unless it has already finished.
    pub(crate) fn refuse_grant(&self, job: JobId) {
        debug!(%job, "refusing a larger grant");
        self.with_grants(job, Grants::refuse);
    }

    fn with_grants(&self, job: JobId, act: impl FnOnce(&Grants)) {
        if let Some(grants) = self.0.open_job(job).as_ref().and_then(|open| open.grants.as_ref()) {
            act(grants);
        }
    }

    /// Frees the workspaces of this run's other tasks, but none that may hold unsaved work.
    pub(crate) fn release_except(&self, keep: &dyn Fn(&TaskId) -> bool) {
        self.0.leases.release_tasks_except(keep);
    }

    /// Releases the landing lock that a `Stage` job took.
    pub(crate) fn release_landing_lock(&self) {
        lock(&self.0.landing_lock).take();
    }

    /// Lets git drop the commits that only open jobs needed. The other pins stay until the run is deleted.
    pub(crate) fn unpin(&self) {
        let WorkerInner { repo, run, .. } = &*self.0;
        let pins =
            repo.list_refs(&run.pin("")).or_log("list the pins").unwrap_or_default().into_iter().map(|(name, _)| name);
        let is_temporary =
            |name: &String| [HOOKS_PIN, CHECKPOINT_PIN].iter().any(|start| name.starts_with(&run.pin(start)));
        repo.delete_refs(&pins.filter(is_temporary).collect::<Vec<_>>()).or_log("delete the temporary pins");
    }

    /// Frees the check workspaces and temporary folders of jobs that are no longer running. What cannot be freed now is
    /// tried again next time.
    pub(crate) fn clean_up(&self) {
        let WorkerInner { home, run, leases, ending_jobs, .. } = &*self.0;
        drop(ending_jobs.write());
        leases.release_checks_except(|job| is_running(&home.job(run, job)));
        for dir in entries(&home.run(run).join("jobs")) {
            let folder = JobFolder::at(dir.clone());
            if folder.has_temp_dir() && !is_running(&dir) {
                folder.remove_temp_dir().or_log("remove a job's temporary folder");
            }
        }
    }

    /// Saves a person's work as one change on `base`. Their files and their index stay as they are.
    pub(crate) fn capture(
        &self,
        source: Source,
        base: &Oid,
        save_as: &str,
        inspection: &Inspection,
        run_config: &RunConfig,
    ) -> std::result::Result<Snapshot, String> {
        self.0
            .capture(source, base, save_as, inspection, run_config)
            .map_err(|error| self.0.mask_error(error, run_config).to_string())
    }

    /// Runs the tamper guard again on saved work, with this configuration.
    pub(crate) fn inspect_again(
        &self,
        work: &Snapshot,
        guarded: &[Check],
        run_config: &RunConfig,
    ) -> std::result::Result<Inspected, String> {
        snapshot::inspect_again(&self.0.repo, run_config, work, guarded)
            .map_err(|error| self.0.mask_error(error, run_config).to_string())
    }

    /// A directory outside the pool that holds `commit`, set up. Asking again gives the same one, edits and all.
    pub(crate) fn open(
        &self,
        label: &str,
        commit: &Oid,
        run_config: &RunConfig,
    ) -> std::result::Result<PathBuf, String> {
        self.0.open(label, commit, run_config).map_err(|error| self.0.mask_error(error, run_config).to_string())
    }
}

/// Whether a job that is ordered again has already met a fault of the machine. The user may have mended that since, so
/// it is no reason to stop the run: the job ends as stopped, and the next one shows whether the fault is still there.
fn has_broken(folder: &JobFolder) -> bool {
    matches!(folder.read_step(OUTCOME), Some(Outcome::Broken { .. }))
        || logs::parts(folder.dir()).iter().any(logs::Part::is_broken)
}

fn carry_out(job: JobContext<'_>, order: &Order, grants: Option<&Grants>) -> Result<Outcome> {
    let recorded = job.folder.read_step(OUTCOME).map(|outcome| read_outcome(Some(&order.job), outcome));
    if let Some(outcome) = recorded.and_then(|outcome| outcome.or_log("read a job's recorded outcome")) {
        debug!("the job has ended before, so its recorded outcome is used");
        return Ok(outcome);
    }
    let shared = job.shared;
    let id = order.id;
    let inspection = &order.inspection.clone().unwrap_or_default();
    let sign = Sign::AsUser { timeout: Duration::from_secs(job.run_config.config.limits.signing_seconds) };
    if order.job.program().is_some() {
        // A person may have to be asked first, and then no workspace is made ready.
        shared.limits_network(job.run_config)?;
    }
    match &order.job {
        Job::Call(call) => {
            let (brief, grants) =
                order.brief.as_ref().zip(grants).ok_or_else(|| bug_error(&"a call came with no brief"))?;
            let slot = shared.leases.for_task(&call.task, id, |other| shared.has_unsaved_work(other))?;
            let order = call::CallOrder { id, call, brief, inspection, grants };
            teardown::after(job, id, slot, |runner| call::run(runner, &order))
        }
        Job::Check(check) => teardown::after(job, id, shared.leases.for_check(id, &check.commit)?, |runner| {
            check::run(runner, check).map(Outcome::Check)
        }),
        Job::Hooks(HooksJob { work, message, save_as, .. }) => {
            let pin = shared.run.pin(format_args!("{HOOKS_PIN}{id}"));
            let candidate = hooks::Candidate { work, message, save_as, inspection, pin };
            let slot = shared.leases.for_check(id, &work.to)?;
            teardown::after(job, id, slot, |runner| hooks::run(runner, &candidate).map(Outcome::Hooks))
        }
        Job::Relock(relock) => teardown::after(job, id, shared.leases.for_check(id, &relock.onto)?, |runner| {
            relock::run(runner, relock, inspection).map(Outcome::Relock)
        }),
        Job::Prove(proof) => teardown::after(job, id, shared.leases.for_check(id, &proof.work.to)?, |runner| {
            prove::run(runner, proof).map(Outcome::Prove)
        }),
        Job::Merge(MergeJob { onto, changes }) => {
            shared.merge(id, onto, changes, job.run_config.config.run.on_conflict).map(Outcome::Merge)
        }
        Job::Advance(AdvanceJob { from, parent, commits }) => {
            let commits = secrets::masked_commits(commits, &shared.masker(job.run_config)?);
            shared.advance(from, parent, &commits, sign).map(Outcome::Advance)
        }
        Job::Stage(stage) => {
            let stage = secrets::masked_stage(stage, &shared.masker(job.run_config)?);
            let outcome = shared.stage(id, job.control, &stage, sign)?;
            // A task may merge this commit in after the user's branch has left it.
            if let StageOutcome::Conflict { tip, .. } = &outcome {
                shared.repo.set_refs(&[(&shared.run.commit_pin(tip), tip)])?;
            }
            Ok(Outcome::Stage(outcome))
        }
        Job::Land(LandJob { branch, from, to }) => shared.land(branch, from, to).map(Outcome::Land),
        Job::Push(PushJob { remote, commit }) => publishing::push(job, remote, commit).map(Outcome::Push),
        Job::Propose(proposal) => {
            let body = order.pull_request_body.clone().ok_or_else(|| bug_error(&"a pull request came with no body"))?;
            publishing::propose(job, proposal, body).map(Outcome::Propose)
        }
    }
}

impl WorkerInner {
    fn folder(&self, job: JobId) -> JobFolder {
        JobFolder::at(self.home.job(&self.run, job))
    }

    fn open_job(&self, job: JobId) -> Option<Arc<OpenJob>> {
        lock(&self.open_jobs).get(&job).cloned()
    }

    /// Whether the job's agent has started, and what it wrote has not been dealt with.
    fn has_unsaved_work(&self, job: JobId) -> bool {
        let folder = self.folder(job);
        !matches!(folder.call(AGENT).state(), Ok(CallState::NotStarted))
            && folder.read_step::<Outcome>(OUTCOME).is_none()
    }

    fn outcome_of(&self, job: JobId, done: Result<Outcome>) -> Outcome {
        match done {
            Ok(outcome) => outcome,
            Err(error) if self.has_unsaved_work(job) => Outcome::Stalled { problem: error.into_problem() },
            Err(JobError::Stopped) => Outcome::Stopped,
            Err(JobError::Failed(problem)) => Outcome::Broken { problem: *problem },
        }
    }

    fn end(&self, job: JobId, outcome: Outcome) {
        log_outcome(&outcome);
        let _ending = self.ending_jobs.read();
        let is_stalled = matches!(outcome, Outcome::Stalled { .. });
        let thrown_away = if is_stalled { None } else { self.leave_workspace(job, &outcome) };
        lock(&self.open_jobs).remove(&job);
        (self.report)(JobUpdate::Ended(job, outcome));
        // This may be a whole build cache, and no verdict has to wait for it.
        if let Some(folder) = thrown_away {
            remove(&folder).or_log("throw away what a call wrote outside its workspace");
        }
    }

    /// Records the outcome, and frees the job's workspace. A failure here does not change the outcome; `clean_up` frees
    /// what is left over. Returns the same as [`WorkspaceLeases::finish`].
    fn leave_workspace(&self, job: JobId, outcome: &Outcome) -> Option<PathBuf> {
        let folder = self.folder(job);
        let dir = self.home.job(&self.run, job);
        // The recorded steps are only valid for this workspace, so the outcome must be recorded before the workspace is
        // released. A call is exempt, because its task keeps the workspace anyway.
        let recorded = !dir.is_dir()
            || folder.record(OUTCOME, outcome).or_log("record the outcome").is_some()
            || matches!(outcome, Outcome::Call(_));
        if !recorded || is_running(&dir) {
            return None;
        }
        folder.remove_temp_dir().or_log("remove a job's temporary folder");
        self.leases.finish(job)
    }
}

/// Ends a run's programs, frees its workspaces, saved or not, and removes its files.
pub(crate) fn abandon(home: &Home, run: &RunId) -> std::io::Result<()> {
    for dir in entries(&home.run(run).join("jobs")).chain(entries(&home.takeovers(run))) {
        for part in logs::parts(&dir) {
            part.end().map_err(std::io::Error::other)?;
        }
        JobFolder::at(dir).remove_temp_dir()?;
    }
    pool::release_run(home, run)?;
    remove(&home.backlog_request(run))?;
    remove(&home.run(run))
}

/// Asks the programs of the job in `dir` to stop, from outside its worker. An agent that has yet to start never does.
pub(crate) fn ask_to_stop(dir: &Path, job: &Job) -> std::result::Result<(), greenrail_exec::Error> {
    let can_stop = |part: &logs::Part| part.is_running() && part.kind != logs::PartKind::Teardown;
    let mut parts: Vec<_> = logs::parts(dir).into_iter().filter(can_stop).map(|part| part.name).collect();
    if matches!(job, Job::Call(_)) {
        parts.push(AGENT.to_owned());
    }
    for part in &parts {
        JobFolder::at(dir.to_owned()).call(part).stop(serde_json::Value::Null)?;
    }
    Ok(())
}

/// Whether a supervisor of the job in `dir` is alive.
pub(crate) fn is_running(dir: &Path) -> bool {
    logs::parts(dir).iter().any(logs::Part::is_running)
}

pub(crate) fn log_outcome(outcome: &Outcome) {
    let name = variant_name(outcome);
    let warn_of = |cause: &dyn Describe| warn!(outcome = name, reason = %cause.in_english(), "the job ended");
    match outcome {
        Outcome::Broken { problem } | Outcome::Stalled { problem } => warn_of(problem),
        Outcome::Stage(StageOutcome::Obstructed { obstacle }) | Outcome::Land(LandOutcome::Obstructed { obstacle }) => {
            warn_of(obstacle)
        }
        Outcome::Push(PushOutcome::Failed { failure }) | Outcome::Propose(ProposeOutcome::Failed { failure }) => {
            warn_of(failure)
        }
        Outcome::Call(call) => {
            info!(outcome = name, end = ?call.end, cost_usd = call.usage.cost.map(Money::usd), "the job ended")
        }
        Outcome::Check(check) => info!(outcome = name, end = ?check.end, took = %check.took, "the job ended"),
        Outcome::Prove(proof) => info!(outcome = name, tests = proof.tests.len(), took = %proof.took, "the job ended"),
        Outcome::Merge(merge) => info!(outcome = name, conflict = ?merge.conflict, "the job ended"),
        Outcome::Stage(end) => info!(outcome = name, ?end, "the job ended"),
        Outcome::Land(end) => info!(outcome = name, ?end, "the job ended"),
        Outcome::Hooks(_)
        | Outcome::Relock(_)
        | Outcome::Advance(_)
        | Outcome::Push(_)
        | Outcome::Propose(_)
        | Outcome::Stopped => {
            info!(outcome = name, "the job ended")
        }
    }
}

fn bug_error(panic: &(dyn std::any::Any + Send)) -> JobError {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Problem::Bug { detail: text.unwrap_or("a job panicked").to_owned() }.into()
}

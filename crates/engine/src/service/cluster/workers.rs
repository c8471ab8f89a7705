//! Workers on other machines: starting one, listing them, and preparing a run for them.

use crate::{
    cluster::{
        Cache, Cluster, log_mirror,
        worker_daemon::{OwnSettings, WorkerDaemon},
    },
    confinement::{Confinement, sandbox_required},
    error::{Error, Kind, Result},
    files::remove,
    log::{OrLog, RunLog},
    nested_run::refuse_inside_a_run,
    open_files,
    options::Effect,
    run_tools::Tools,
    service::{
        Service,
        config::{
            problem,
            secrets::{literal_secrets, passwords_in},
        },
        reports::listing::idle_summary,
        repositories::Reach,
        runs::background::detach_silently,
    },
};
use greenrail_core::{
    brief::CommitRange,
    run::{Run, RunSpec, rules},
};
use greenrail_git::Repo;
use greenrail_input::Problem;
use greenrail_store::queue::{Lease, WorkerRow};
use greenrail_types::{
    config::{Overrides, StoreSettings, workers::offered_agent},
    ids::{JobId, RunId},
};
use greenrail_view::job_heading;
use serde::Serialize;
use std::{collections::HashMap, path::PathBuf, time::Duration};

#[derive(Clone, Debug, Serialize)]
pub struct WorkerView {
    pub name: String,
    pub state: WorkerStatus,
    pub version: String,
    pub slots: u32,
    pub agents: Vec<String>,
    /// The time since its last heartbeat.
    pub silent_ms: u64,
    pub jobs: Vec<WorkerJob>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkerStatus {
    Ready,
    /// It takes no jobs: it is leaving, or cannot reach the exchange.
    Draining,
    /// It has sent no heartbeat for longer than its lease.
    Silent,
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkerJob {
    pub run: String,
    pub job: u32,
    pub tasks: Vec<String>,
    pub title: String,
}

impl std::fmt::Display for WorkerStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Service {
    /// Checks everything that a worker needs, and locks this machine's worker name. No job is claimed until
    /// [`WorkerDaemon::work`] is called.
    pub fn worker(&self, slots: u32) -> Result<WorkerDaemon> {
        refuse_inside_a_run()?;
        let settings = self.settings(None, Overrides::default())?;
        let slots = slots.min(u32::try_from(open_files::max_jobs()).unwrap_or(u32::MAX));
        let store = settings.host.store;
        store.url.as_ref().ok_or_else(no_shared_store)?;
        let cluster = Cluster::of(self.store()?, &store)?.ok_or_else(no_shared_store)?;
        Confinement::here(&settings.config.sandbox, &self.home)
            .map_err(|lack| Error::refused(Kind::InvalidConfiguration, sandbox_required(lack)))?;
        cluster.test_exchange_connection().map_err(Error::before_any_change)?;
        let secrets = passwords_in(&store);
        let own = OwnSettings { config: settings.config, secrets, pool_bytes: settings.host.pool.max_bytes };
        WorkerDaemon::new(cluster, &self.home, own, slots)
    }

    /// The workers that the store knows, sorted by name.
    pub fn workers(&self) -> Result<Vec<WorkerView>> {
        let store = self.existing_store()?.ok_or_else(no_shared_store)?;
        let rows = store.queue().ok_or_else(no_shared_store)?.workers()?;
        let mut runs = HashMap::new();
        let mut views = Vec::new();
        for row in rows {
            let job = |lease: &Lease| {
                let run = runs
                    .entry(lease.run.clone())
                    .or_insert_with(|| self.load(&lease.run).or_log("read the run of a leased job"));
                let (tasks, title) =
                    job_heading(&run.as_ref()?.jobs().active().find(|(id, _)| *id == lease.job)?.1.job)?;
                let tasks = tasks.iter().map(ToString::to_string).collect();
                Some(WorkerJob { run: lease.run.to_string(), job: lease.job.0, tasks, title })
            };
            views.push(WorkerView {
                state: worker_status(&row),
                jobs: row.jobs.iter().filter_map(job).collect(),
                agents: row.info.offers.iter().filter_map(|offer| offered_agent(offer)).map(str::to_owned).collect(),
                silent_ms: row.silent_for.0,
                name: row.info.name,
                version: row.info.version,
                slots: row.info.slots,
            });
        }
        Ok(views)
    }

    /// Removes from a new run's configuration what must not go into a shared store. Returns the problems that would
    /// stop the run on workers.
    pub(crate) fn adapt_for_workers(
        &self,
        repo: &Repo,
        spec: &mut RunSpec,
        store: &StoreSettings,
    ) -> Result<Vec<Problem>> {
        spec.config = std::mem::take(&mut spec.config).for_workers();
        let mut problems = literal_secrets(spec)?;
        problems.extend(repo.needs_beyond_commits(&spec.base)?.map(|what| {
            problem(
                "[store]",
                format!("the repository has {what}, which the exchange does not carry; run it without a shared store"),
            )
        }));
        let reached = Cluster::of(self.store()?, store)?.map(|cluster| cluster.test_exchange_connection());
        problems.extend(reached.and_then(Result::err).map(|error| problem("[store]", error.to_string())));
        Ok(problems)
    }

    /// Removes a run's refs from the exchange, and gives their names.
    pub(crate) fn clear_exchange(&self, run: &Run, repo: Option<&Repo>, effect: Effect) -> Result<Vec<String>> {
        let Some(cluster) = self.cluster(run, repo)? else { return Ok(Vec::new()) };
        let id = &run.spec().id;
        let copies = log_mirror::copies(&self.home);
        let refs = cluster.exchange.list(&id.refs())?;
        if effect == Effect::Apply {
            let cache = Cache::open(&copies, run)?;
            cluster.exchange.push(&cache.repo, &refs.iter().map(|name| (name.clone(), None)).collect::<Vec<_>>())?;
            cache.forget(id)?;
            remove(&copies.run(id)).map_err(Error::Files)?;
        }
        Ok(refs)
    }

    /// `None` unless the store is shared. The exchange is the one that this machine's files name.
    pub(crate) fn cluster(&self, run: &Run, repo: Option<&Repo>) -> Result<Option<Cluster>> {
        let store = self.store()?;
        if store.queue().is_none() {
            return Ok(None);
        }
        let host = match repo {
            Some(repo) => self.host_settings(run, repo)?,
            None => self.settings(None, Overrides::default())?.host,
        };
        Cluster::of(store, &host.store)
    }

    /// A repository that has both ends of a change: the run's own, or else a cache filled from the exchange.
    pub(crate) fn repo_with(&self, run: &Run, CommitRange { from, to }: &CommitRange) -> Result<Repo> {
        let repo = self.repo_of(run);
        let is_enough = |repo: &Repo| Ok::<_, Error>(repo.has_complete_commits(&[from.clone(), to.clone()])?);
        if self.store()?.queue().is_none() || repo.as_ref().map_or(Ok(false), is_enough)? {
            return repo;
        }
        let Some(cluster) = self.cluster(run, repo.as_ref().ok())? else { return repo };
        let cache = Cache::open(&log_mirror::copies(&self.home), run)?;
        if !cache.fetch_all(&cluster, &run.spec().id, &[from.clone(), to.clone()])? {
            let id = &run.spec().id;
            let clone = &run.spec().repository;
            return Err(Error::refused(
                Kind::RepositoryMissing,
                format!(
                    "the exchange lacks the commits of {id}, as after store copy; ask in the clone that made it, {clone}"
                ),
            ));
        }
        Ok(cache.repo)
    }

    /// The folder with a job's logs: its own, or a copy of its worker's that is at most `fresh_for` old.
    pub(crate) fn job_dir(&self, id: &RunId, job: JobId, fresh_for: Duration) -> Result<PathBuf> {
        let own = self.home.job(id, job);
        let store = self.store()?;
        let Some(queue) = store.queue() else { return Ok(own) };
        if own.exists() {
            return Ok(own);
        }
        let row = store.run(id)?.ok_or_else(|| greenrail_store::Error::NoSuchRun(id.clone()))?;
        log_mirror::refresh(queue, &self.home, (id, row.created), job, fresh_for)
    }

    /// Starts a coordinator for each run of a registered repository that has lost its own. A run is only taken over if
    /// it also had no holder at the previous call, because every run briefly has none while it is being detached.
    /// `suspects` remembers those runs between calls.
    pub fn adopt_orphans(&self, suspects: &mut Vec<RunId>) -> Result<Vec<(RunId, Result<()>)>> {
        let Some(store) = self.existing_store()?.filter(|store| store.queue().is_some()) else { return Ok(Vec::new()) };
        let earlier = std::mem::take(suspects);
        let mut adopted = Vec::new();
        for repository in self.repositories(Reach::Registered)? {
            for row in store.list(Some(repository.key()))? {
                if idle_summary(&row).is_some() || store.is_held(&row.id)? {
                    continue;
                }
                // A run that cannot be read, such as one from a newer release, must not keep the others from being
                // taken over.
                let Some(run) = self.load(&row.id).or_log("read a run that has no coordinator") else { continue };
                let lands_elsewhere = (run.delivery().lands_when_verified() || run.delivery().is_landing())
                    && run.spec().repository != repository.path;
                if !rules::wants_coordinator(&run) || lands_elsewhere {
                    continue;
                }
                let Some(service) = self.in_repository(&repository).or_log("open a registered repository") else {
                    continue;
                };
                if !earlier.contains(&row.id) {
                    suspects.push(row.id);
                } else if let Some(guard) = store.hold(&row.id)? {
                    let session = service.take_over(&row.id, guard, RunLog::of(&self.home, &row.id), Tools::OfRun);
                    adopted.push((row.id, session.and_then(detach_silently).map(drop)));
                }
            }
        }
        Ok(adopted)
    }
}

pub(crate) fn worker_status(row: &WorkerRow) -> WorkerStatus {
    match (row.alive, row.info.draining) {
        (false, _) => WorkerStatus::Silent,
        (true, true) => WorkerStatus::Draining,
        (true, false) => WorkerStatus::Ready,
    }
}

fn no_shared_store() -> Error {
    Error::refused(
        Kind::InvalidConfiguration,
        "workers need a PostgreSQL store; set `url` and `exchange` in [store], as docs/team.md describes",
    )
}

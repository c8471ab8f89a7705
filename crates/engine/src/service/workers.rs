//! Workers on other machines: being one, listing them, and what a run that uses them must and must not hold.

use super::{
    Service,
    settings::problem,
    survey::{Remarks, inspect_agents, serving_agents},
};
use crate::{
    error::{Error, Result},
    journal,
    team::{
        Cache, Team,
        crew::{OwnSettings, WorkerProcess},
        mirror,
    },
    worker::environment,
};
use greenrail_core::{
    brief::Range,
    run::{Run, RunSpec},
};
use greenrail_exec::env::secrets_of;
use greenrail_git::{Exchange, Repo};
use greenrail_input::Problem;
use greenrail_store::PgStore;
use greenrail_types::{
    config::{Config, Overrides, StoreSettings, workers::offered_agent},
    ids::{JobId, RunId},
};
use serde::Serialize;
use serde_json::Value;
use std::{collections::HashMap, path::PathBuf, time::Duration};

#[derive(Clone, Debug, Serialize)]
pub struct WorkerView {
    pub name: String,
    pub state: WorkerStanding,
    pub version: String,
    pub slots: u32,
    pub agents: Vec<String>,
    /// Since its last heartbeat.
    pub silent_ms: u64,
    pub jobs: Vec<WorkerJob>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkerStanding {
    Ready,
    /// It takes no jobs: it is leaving, or cannot reach the exchange.
    Draining,
    /// For longer than its lease.
    Silent,
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkerJob {
    pub run: String,
    pub job: u32,
    pub tasks: Vec<String>,
    pub title: String,
}

impl std::fmt::Display for WorkerStanding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Service {
    /// Checks all that a worker needs, and takes this machine's name. It claims nothing until it is told to work.
    pub fn worker(&self, slots: u32) -> Result<WorkerProcess> {
        super::refuse_inside_a_run()?;
        let settings = self.settings(None, Overrides::default())?;
        let slots = slots.min(u32::try_from(crate::descriptors::most_jobs()).unwrap_or(u32::MAX));
        let store = settings.host.store;
        store.url.as_ref().ok_or_else(no_shared_store)?;
        let team = Team::of(self.store()?, &store)?.ok_or_else(no_shared_store)?;
        environment::confinement(settings.config.sandbox.mode).map_err(Error::Refused)?;
        team.reach_exchange().map_err(Error::refused)?;
        let secrets = passwords_in(&store);
        let own = OwnSettings { config: settings.config, secrets, pool_bytes: settings.host.pool.max_bytes };
        WorkerProcess::new(team, &self.home, own, slots)
    }

    /// By name.
    pub fn workers(&self) -> Result<Vec<WorkerView>> {
        let store = self.existing_store()?.ok_or_else(no_shared_store)?;
        let rows = store.queue().ok_or_else(no_shared_store)?.workers()?;
        let mut runs = HashMap::new();
        let mut views = Vec::new();
        for row in rows {
            let job = |lease: &greenrail_store::queue::Lease| {
                let run = runs.entry(lease.run.clone()).or_insert_with(|| self.load(&lease.run).ok());
                let (tasks, title) = run.as_ref()?.jobs_under_way().find(|(id, _)| *id == lease.job)?.1.heading()?;
                let tasks = tasks.iter().map(ToString::to_string).collect();
                Some(WorkerJob { run: lease.run.to_string(), job: lease.job.0, tasks, title })
            };
            views.push(WorkerView {
                state: standing(&row),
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

    /// Takes out of a new run what must not go into a shared store, and finds what would stop it on workers.
    pub(super) fn fit_for_workers(
        &self,
        repo: &Repo,
        spec: &mut RunSpec,
        store: &StoreSettings,
    ) -> Result<Vec<Problem>> {
        spec.config = std::mem::take(&mut spec.config).for_workers();
        let mut problems = literal_secrets(spec)?;
        problems.extend(repo.lies_outside_commits(&spec.base)?.map(|what| {
            problem(
                "[store]",
                format!("the repository has {what}, which the exchange does not carry; run it without a shared store"),
            )
        }));
        let reached = Team::of(self.store()?, store)?.map(|team| team.reach_exchange());
        problems.extend(reached.and_then(Result::err).map(|error| problem("[store]", error.to_string())));
        Ok(problems)
    }

    /// Removes a run's refs from the exchange, and gives their names.
    pub(super) fn clear_exchange(&self, run: &Run, repo: Option<&Repo>, force: bool) -> Result<Vec<String>> {
        let Some(team) = self.team(run, repo)? else { return Ok(Vec::new()) };
        let id = &run.spec().id;
        let copies = mirror::copies(&self.home);
        let refs = team.exchange.list(&id.refs())?;
        if force {
            let cache = Cache::open(&copies, run)?;
            team.exchange.push(&cache.repo, &refs.iter().map(|name| (name.clone(), None)).collect::<Vec<_>>())?;
            cache.forget(id)?;
            crate::pool::remove(&copies.run(id)).map_err(Error::failed)?;
        }
        Ok(refs)
    }

    /// `None` unless the store is shared. The exchange is the one that this machine's files name.
    pub(super) fn team(&self, run: &Run, repo: Option<&Repo>) -> Result<Option<Team>> {
        let store = self.store()?;
        if store.queue().is_none() {
            return Ok(None);
        }
        let host = match repo {
            Some(repo) => self.host_settings(run, repo)?,
            None => self.settings(None, Overrides::default())?.host,
        };
        Team::of(store, &host.store)
    }

    /// A repository that has both ends of a change: the run's own, or else a cache filled from the exchange.
    pub(super) fn repo_with(&self, run: &Run, Range { from, to }: &Range) -> Result<Repo> {
        let repo = self.repo_of(run);
        let is_enough = |repo: &Repo| Ok::<_, Error>(repo.has_whole(&[from.clone(), to.clone()])?);
        if self.store()?.queue().is_none() || repo.as_ref().map_or(Ok(false), is_enough)? {
            return repo;
        }
        let Some(team) = self.team(run, repo.as_ref().ok())? else { return repo };
        let cache = Cache::open(&mirror::copies(&self.home), run)?;
        if !cache.bring_all(&team, &run.spec().id, &[from.clone(), to.clone()])? {
            let id = &run.spec().id;
            let clone = &run.spec().repository;
            return Err(Error::Refused(format!(
                "the exchange lacks the commits of {id}, as after store copy; ask in the clone that made it, {clone}"
            )));
        }
        Ok(cache.repo)
    }

    /// The folder with a job's logs: its own, or a copy of its worker's that is at most `fresh_for` old.
    pub(super) fn job_dir(&self, id: &RunId, job: JobId, fresh_for: Duration) -> Result<PathBuf> {
        let own = self.home.job(id, job);
        let store = self.store()?;
        let Some(queue) = store.queue().filter(|_| !own.exists()) else { return Ok(own) };
        let row = store.run(id)?.ok_or_else(|| greenrail_store::Error::NoSuchRun(id.clone()))?;
        mirror::refresh(queue, &self.home, (id, row.created), job, fresh_for)
    }

    /// Gives each run of a registered repository that has lost its coordinator a new one. `suspects` are those that
    /// were unheld at the last call, since a run is so for a moment whenever it passes to a process of its own.
    pub fn adopt_orphans(&self, suspects: &mut Vec<RunId>) -> Result<Vec<(RunId, Result<()>)>> {
        let Some(store) = self.existing_store()?.filter(|store| store.queue().is_some()) else { return Ok(Vec::new()) };
        let earlier = std::mem::take(suspects);
        let mut adopted = Vec::new();
        for repository in self.repositories(super::Reach::Registered)? {
            for row in store.list(Some(repository.key()))? {
                if super::listing::resting(&row).is_some() || store.is_held(&row.id)? {
                    continue;
                }
                // One that a newer release wrote must not keep the others from being taken over.
                let Ok(run) = self.load(&row.id) else { continue };
                let lands_elsewhere =
                    (run.spec().options.land || run.is_landing()) && run.spec().repository != repository.path;
                let Some(service) =
                    self.inside(&repository).ok().filter(|_| run.wants_coordinator() && !lands_elsewhere)
                else {
                    continue;
                };
                if !earlier.contains(&row.id) {
                    suspects.push(row.id);
                } else if let Some(guard) = store.hold(&row.id)? {
                    let session = service.take_over(&row.id, guard);
                    adopted.push((row.id, session.and_then(super::background::leave).map(drop)));
                }
            }
        }
        Ok(adopted)
    }
}

pub(super) fn standing(row: &greenrail_store::queue::WorkerRow) -> WorkerStanding {
    match (row.alive, row.info.draining) {
        (false, _) => WorkerStanding::Silent,
        (true, true) => WorkerStanding::Draining,
        (true, false) => WorkerStanding::Ready,
    }
}

fn no_shared_store() -> Error {
    Error::refused("workers need a PostgreSQL store; set `url` and `exchange` in [store], as docs/team.md describes")
}

/// This machine's agents and sandbox matter only if the run is not for workers.
pub(super) fn inspect_where_it_runs(
    repo: &Repo,
    config: &Config,
    store: &StoreSettings,
    remarks: &mut Remarks,
) -> Vec<Problem> {
    if store.url.is_none() {
        return inspect_agents(repo, config, remarks);
    }
    remarks.warnings.extend(serving_agents(repo.root(), config).into_iter().filter_map(|agent| agent.cap_warning));
    remarks.notes.push("Agents and checks run on workers, with the workers' own keys.".into());
    if !config.workspace.copy.is_empty() {
        remarks.notes.push("`copy` files stay on this machine; each worker brings its own.".into());
    }
    let lack = "no running worker has codex, claude, pi, opencode or gemini; start one first, or declare the workers' agent under [agents]";
    config.agents.is_empty().then(|| problem("[store]", lack)).into_iter().collect()
}

/// What to mask, should an agent print the file that these settings are in.
pub(super) fn passwords_in(store: &StoreSettings) -> Vec<String> {
    let of_exchange = store.exchange.as_deref().and_then(|address| Exchange::at(address).password().map(str::to_owned));
    let passwords = store.url.as_deref().and_then(PgStore::password_in).into_iter().chain(of_exchange);
    let as_written = store.url.iter().flat_map(|url| secrets_of("", url));
    passwords.flat_map(|password| secrets_of("PASSWORD", &password)).chain(as_written).collect()
}

/// The variables and addresses, anywhere in `stored`, that spell a secret out.
pub(super) fn literal_secrets(stored: &impl Serialize) -> Result<Vec<Problem>> {
    fn search(value: &Value, found: &mut Vec<String>) {
        let variables = value.get("env").and_then(Value::as_object).into_iter().flatten();
        for (name, value) in variables.chain(value.as_object().and_then(|it| it.get_key_value("url"))) {
            let is_secret = value.as_str().is_some_and(|value| !secrets_of(name, value).is_empty());
            found.extend((is_secret && !found.contains(name)).then(|| name.clone()));
        }
        let inner = value.as_object().into_iter().flat_map(|fields| fields.values());
        inner.chain(value.as_array().into_iter().flatten()).for_each(|value| search(value, found));
    }
    let mut found = Vec::new();
    search(&serde_json::from_str(&journal::json(stored)?).map_err(Error::failed)?, &mut found);
    let refuse = |name| {
        let why = "holds a secret, which must not go into a shared store; write ${NAME} in its place, and set NAME on the workers";
        problem("configuration", format!("`{name}` {why}"))
    };
    Ok(found.into_iter().map(refuse).collect())
}

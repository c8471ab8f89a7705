//! `doctor`: what would stop a run here, and how to mend it.

mod checks;
mod sign_in;
mod trials;
mod version;

use self::trials::TrialRunner;
use crate::{
    cluster::Cluster,
    environment::{self, Confinement, Environment, StoreKind},
    error::{Error, Result},
    nested_run::refuse_inside_a_run,
    service::{
        Service,
        config::{
            settings::Settings,
            survey::{Remarks, ServingAgent, adopt_inference, dirty_warning, serving_agents},
        },
    },
};
use greenrail_exec::{Masker, env::Removed};
use greenrail_git::Repo;
use greenrail_input::graph::require_tier;
use greenrail_store::Store;
use greenrail_types::{
    config::{Config, Overrides, StoreSettings},
    ids::{Oid, Tier},
};
use serde::Serialize;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};
use std::{fmt, path::Path};

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub topic: Topic,
    #[serde(rename = "standing")]
    pub severity: Severity,
    /// For a problem, the cause and the next step.
    pub text: String,
    /// The end of what a program printed.
    pub output: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Git,
    Configuration,
    Store,
    Sandbox,
    Environment,
    Agent,
    SignIn,
    Setup,
    Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Ok,
    Note,
    Warning,
    /// It would stop a run, or keep it from being verified.
    Problem,
}

/// How to learn whether an agent is signed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignIn {
    /// One short call of its cheapest model, which the provider charges for.
    Call,
    /// Only look for a credential.
    Look,
}

/// Hears of an examination as it goes on.
pub trait DoctorObserver {
    fn found(&mut self, finding: Finding);
    /// Something that takes time or money is about to be tried.
    fn trying(&mut self, what: &str);
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

struct Findings<'a> {
    observer: &'a mut dyn DoctorObserver,
    masker: Masker,
}

impl Findings<'_> {
    fn add(&mut self, topic: Topic, severity: Severity, text: impl ToString) {
        self.with_output(topic, severity, text, "");
    }

    fn with_output(&mut self, topic: Topic, severity: Severity, text: impl ToString, output: &str) {
        let output = (!output.trim().is_empty()).then(|| self.masker.mask(output));
        self.observer.found(Finding { topic, severity, text: self.masker.mask(&text.to_string()), output });
    }

    /// Notes an error as a problem, a line at a time.
    fn need<T>(&mut self, topic: Topic, result: Result<T, impl ToString>) -> Option<T> {
        result.map_err(|why| why.to_string().lines().for_each(|line| self.add(topic, Severity::Problem, line))).ok()
    }

    fn remarks(&mut self, topic: Topic, Remarks { notes, warnings }: Remarks) {
        notes.into_iter().for_each(|note| self.add(topic, Severity::Note, note));
        warnings.into_iter().for_each(|warning| self.add(topic, Severity::Warning, warning));
    }
}

impl Service {
    /// Looks at all that it can, whatever is wrong. Gives false if SIGINT or SIGTERM cut it short.
    pub fn doctor(&self, sign_in: SignIn, observer: &mut dyn DoctorObserver) -> Result<bool> {
        refuse_inside_a_run()?;
        let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(Error::failed)?;
        let mut notes = Findings { observer, masker: Masker::default() };
        let repo = self.examine_git(&mut notes);
        let base = repo.as_ref().and_then(|repo| self.examine_checkout(repo, &mut notes));
        let Some(mut settings) = self.examine_settings(repo.as_ref(), &mut notes) else { return Ok(true) };
        self.examine_shared_store(&settings.host.store, &mut notes);
        let mut inference = Remarks::default();
        if let Some((repo, base)) = repo.as_ref().zip(base.as_ref()).filter(|_| !settings.declares_checks) {
            adopt_inference(repo, base, &mut settings.config, &Overrides::default(), &mut inference)?;
        }
        let config = &settings.config;
        let checkout = repo.as_ref().map_or(&*self.dir, Repo::root);
        let may_run = examine_sandbox(config, &mut notes);
        let store = StoreKind::named_in(&settings.host.store);
        let environment = Environment::of_process(checkout, config, store);
        examine_environment(&environment, &mut notes);
        let agents = examine_agents(checkout, config, &environment, &mut notes);
        let Some((repo, base)) = repo.as_ref().zip(base).filter(|_| may_run) else {
            notes.add(Topic::Check, Severity::Note, "Sign-in, set-up and checks are not tried until that is mended.");
            return Ok(true);
        };
        notes.remarks(Topic::Configuration, inference);
        if signals.pending().next().is_some() {
            return Ok(false);
        }
        let trials = TrialRunner::begin(&self.home, repo, &base, config, store, signals)?;
        let went_on = agents.iter().try_for_each(|agent| trials.sign_in(agent, sign_in, &mut notes));
        Ok(went_on.and_then(|()| trials.setup_and_checks(&mut notes)).is_some())
    }

    fn examine_git(&self, notes: &mut Findings) -> Option<Repo> {
        let version = notes.need(Topic::Git, greenrail_git::git_version())?;
        notes.add(Topic::Git, Severity::Ok, version);
        notes.need(Topic::Git, self.repo())
    }

    /// The commit that a run would start from, if a workspace can be made of it.
    fn examine_checkout(&self, repo: &Repo, notes: &mut Findings) -> Option<Oid> {
        notes.need(Topic::Git, repo.require_identity());
        let has_home =
            notes.need(Topic::Configuration, self.home.require_outside(repo.root()).and_then(|()| self.local_store()));
        let base = notes.need(Topic::Git, repo.head())?;
        notes.need(Topic::Git, repo.require_complete_tree(&base))?;
        match notes.need(Topic::Git, repo.current_branch())? {
            Some(branch) => {
                notes.add(Topic::Git, Severity::Ok, format!("runs start from {branch}, at {}", base.short()))
            }
            None => notes.add(Topic::Git, Severity::Warning, "HEAD is detached, so a run has no branch to land on"),
        }
        let warnings = notes.need(Topic::Git, dirty_warning(repo)).flatten().into_iter().collect();
        notes.remarks(Topic::Git, Remarks { warnings, ..Remarks::default() });
        has_home.map(|_| base)
    }

    fn examine_shared_store(&self, settings: &StoreSettings, notes: &mut Findings) {
        let Some(store) = notes.need(Topic::Store, self.shared_store()).flatten() else { return };
        notes.add(Topic::Store, Severity::Ok, format!("runs are kept in {}", store.name()));
        match Cluster::of(store.clone(), settings) {
            Err(lack) => notes.add(Topic::Store, Severity::Warning, lack.to_string()),
            Ok(cluster)
                if cluster
                    .as_ref()
                    .and_then(|cluster| notes.need(Topic::Store, cluster.reach_exchange()))
                    .is_some() =>
            {
                notes.add(Topic::Store, Severity::Ok, "the exchange answers");
            }
            Ok(_) => {}
        }
        let Some(workers) = store.queue().and_then(|queue| notes.need(Topic::Store, queue.workers())) else { return };
        match workers.iter().filter(|worker| worker.alive && !worker.info.draining).count() {
            0 => notes.add(
                Topic::Store,
                Severity::Warning,
                "no worker is there, so jobs would wait; start greenrail worker",
            ),
            count => notes.add(Topic::Store, Severity::Ok, format!("workers that take jobs: {count}")),
        }
    }

    fn examine_settings(&self, repo: Option<&Repo>, notes: &mut Findings) -> Option<Settings> {
        let settings = notes.need(Topic::Configuration, self.settings(repo, Overrides::default()));
        let roles = notes.need(Topic::Configuration, repo.map(|repo| self.roles(repo)).transpose());
        let mut settings = settings?;
        let mut warnings = std::mem::take(&mut settings.warnings);
        if roles.is_some() {
            notes.add(Topic::Configuration, Severity::Ok, "configuration and roles are valid");
        }
        warnings.extend(roles.flatten().into_iter().flat_map(|(_, warnings)| warnings));
        notes.remarks(Topic::Configuration, Remarks { warnings, ..Remarks::default() });
        Some(settings)
    }
}

/// Whether programs may be started.
fn examine_sandbox(config: &Config, notes: &mut Findings) -> bool {
    let Some(confinement) = notes.need(Topic::Sandbox, environment::confinement(config.sandbox.mode)) else {
        return false;
    };
    let (severity, text) = match confinement {
        Confinement::Sandbox { mechanism, caveat: None } => {
            (Severity::Ok, format!("{mechanism} confines agents, set-up and checks"))
        }
        Confinement::Sandbox { mechanism, caveat: Some(caveat) } => {
            (Severity::Warning, format!("{mechanism}: {caveat}"))
        }
        Confinement::Off => (Severity::Warning, "turned off, so agents and checks can write wherever you can".into()),
        Confinement::Unavailable { reason } => (Severity::Warning, format!("there is none here: {reason}")),
    };
    notes.add(Topic::Sandbox, severity, text);
    true
}

fn examine_environment(environment: &Environment, notes: &mut Findings) {
    notes.masker = environment.masker();
    for Removed { name, reason } in &environment.removed {
        let is_trimmed = environment.variables.contains_key(std::ffi::OsStr::new(name));
        let what = if is_trimmed { "shortened" } else { "removed" };
        notes.add(Topic::Environment, Severity::Note, format!("{name} is {what}: {reason}"));
    }
    if environment.removed.is_empty() {
        notes.add(Topic::Environment, Severity::Ok, "none of your variables is removed");
    } else {
        notes.add(Topic::Environment, Severity::Note, "`pass_env` in [workspace] lets a variable through.");
    }
}

/// The agents whose programs are there.
fn examine_agents<'a>(
    checkout: &Path,
    config: &'a Config,
    environment: &Environment,
    notes: &mut Findings,
) -> Vec<ServingAgent<'a>> {
    notes.need(Topic::Agent, require_tier(&Tier::balanced(), config));
    let mut agents = serving_agents(checkout, config);
    agents.retain(|serving| {
        let Some(program) = notes.need(Topic::Agent, serving.program.as_ref()) else { return false };
        notes.add(Topic::Agent, Severity::Ok, format!("{} is {}", serving.name, program.display()));
        version::examine(serving.agent, program, environment.clone(), notes);
        let payer = serving.payer.clone();
        let cap = serving.cap_warning.clone();
        notes.remarks(Topic::Agent, Remarks { notes: Vec::from_iter(payer), warnings: Vec::from_iter(cap) });
        true
    });
    agents
}

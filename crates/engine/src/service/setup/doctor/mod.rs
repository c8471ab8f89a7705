//! `doctor`: finds what would stop a run here, and says how to fix it.

mod checks;
mod hooks;
mod sign_in;
mod trials;
mod version;

use self::trials::TrialRunner;
use crate::{
    answers,
    cluster::Cluster,
    confinement::{Confinement, sandbox_required, try_view},
    environment::{Environment, StoreKind, user_variables},
    error::{Error, Result},
    home::Home,
    journal::now,
    nested_run::refuse_inside_a_run,
    service::{
        Service,
        config::{
            inference::apply_inferred_checks,
            settings::Settings,
            survey::{ServingAgent, StartNotes, dirty_warning, serving_agents},
        },
    },
    withheld::needs,
};
use greenrail_core::{cause::MachineFault, run::rules};
use greenrail_exec::{
    Masker,
    env::{RemovalReason, Removed},
};
use greenrail_git::Repo;
use greenrail_input::graph::require_tier;
use greenrail_messages::Describe;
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
    Hooks,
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

/// Is told what `doctor` does and finds, while it works.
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

    fn diagnosis(&mut self, topic: Topic, fault: &MachineFault) {
        self.add(topic, Severity::Note, format!("The likely cause: {}.", fault.in_english()));
    }

    /// Returns the value, or else reports each line of the error as a problem.
    fn report_if_error<T>(&mut self, topic: Topic, result: Result<T, impl ToString>) -> Option<T> {
        if let Err(error) = &result {
            for line in error.to_string().lines() {
                self.add(topic, Severity::Problem, line);
            }
        }
        result.ok()
    }

    fn start_notes(&mut self, topic: Topic, StartNotes { notes, warnings }: StartNotes) {
        for note in notes {
            self.add(topic, Severity::Note, note.in_english());
        }
        for warning in warnings {
            self.add(topic, Severity::Warning, warning.in_english());
        }
    }
}

impl Service {
    /// Checks as much as it can, even after it has found a problem. Returns false if SIGINT or SIGTERM cut it short.
    pub fn doctor(&self, sign_in: SignIn, observer: &mut dyn DoctorObserver) -> Result<bool> {
        refuse_inside_a_run()?;
        let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(Error::signals)?;
        let mut findings = Findings { observer, masker: Masker::default() };
        let repo = self.examine_git(&mut findings);
        let base = repo.as_ref().and_then(|repo| self.examine_checkout(repo, &mut findings));
        let Some(mut settings) = self.examine_settings(repo.as_ref(), &mut findings) else { return Ok(true) };
        self.examine_shared_store(&settings.host.store, &mut findings);
        let mut inference = StartNotes::default();
        if !settings.declares_checks
            && let (Some(repo), Some(base)) = (&repo, &base)
        {
            let flags = Overrides { folder: self.subfolder(repo, base, &[]), ..Overrides::default() };
            apply_inferred_checks(repo, base, &mut settings.config, &settings.host.store, &flags, &mut inference)?;
        }
        if let (Some(repo), Some(base)) = (&repo, &base) {
            crate::service::config::containers::decide(repo, Some(base), &mut settings.config)?;
        }
        if let (Some(repo), Ok(Some(store))) = (&repo, self.existing_store()) {
            let memory = answers::of_repository(&*store, &self.key_in_store(repo)?)?;
            let answers = rules::remembered_secrets(&memory, now()).into_iter();
            settings.config =
                settings.config.allowing(answers.filter(|(_, allowed)| *allowed).map(|(secret, _)| secret));
        }
        let config = &settings.config;
        let checkout = repo.as_ref().map_or(&*self.dir, Repo::root);
        let may_run = examine_sandbox(config, &self.home, &mut findings);
        let store = StoreKind::named_in(&settings.host.store);
        let environment = Environment::of_process(checkout, config, store);
        examine_environment(&environment, &mut findings);
        let agents = examine_agents(checkout, config, &environment, &mut findings);
        let (Some(repo), Some(base), true) = (&repo, base, may_run) else {
            findings.add(Topic::Check, Severity::Note, "Sign-in, set-up and checks are not tried until that is fixed.");
            return Ok(true);
        };
        findings.start_notes(Topic::Configuration, inference);
        for need in needs::before_running(repo, &base, config, &environment.for_commands().candidates(repo, config)) {
            let text = format!("it seems that {}; a run asks once whether to let that through", need.in_english());
            findings.add(Topic::Environment, Severity::Warning, text);
        }
        if signals.pending().next().is_some() {
            return Ok(false);
        }
        let trials = TrialRunner::begin(&self.home, repo, &base, config, store, signals)?;
        for agent in &agents {
            if trials.sign_in(agent, sign_in, &mut findings).is_none() {
                return Ok(false);
            }
        }
        Ok(trials.setup_and_checks(&mut findings).is_some() && trials.hooks(repo, &mut findings)?)
    }

    fn examine_git(&self, findings: &mut Findings) -> Option<Repo> {
        let version = findings.report_if_error(Topic::Git, greenrail_git::git_version())?;
        findings.add(Topic::Git, Severity::Ok, version);
        findings.report_if_error(Topic::Git, self.repo())
    }

    /// The commit that a run would start from, if a workspace can be made of it.
    fn examine_checkout(&self, repo: &Repo, findings: &mut Findings) -> Option<Oid> {
        findings.report_if_error(Topic::Git, repo.require_identity());
        let has_home = findings.report_if_error(
            Topic::Configuration,
            self.home.require_outside(repo.root()).and_then(|()| self.local_store()),
        );
        let base = findings.report_if_error(Topic::Git, repo.head())?;
        findings.report_if_error(Topic::Git, repo.require_complete_tree(&base))?;
        match findings.report_if_error(Topic::Git, repo.current_branch())? {
            Some(branch) => {
                findings.add(Topic::Git, Severity::Ok, format!("runs start from {branch}, at {}", base.short()))
            }
            None => findings.add(Topic::Git, Severity::Warning, "HEAD is detached, so a run has no branch to land on"),
        }
        let dirty = findings.report_if_error(Topic::Git, repo.dirty_paths()).unwrap_or_default();
        let warnings = dirty_warning(dirty, &[]).into_iter().collect();
        findings.start_notes(Topic::Git, StartNotes { warnings, ..StartNotes::default() });
        has_home.map(|_| base)
    }

    fn examine_shared_store(&self, settings: &StoreSettings, findings: &mut Findings) {
        let Some(store) = findings.report_if_error(Topic::Store, self.shared_store()).flatten() else { return };
        findings.add(Topic::Store, Severity::Ok, format!("runs are kept in {}", store.name()));
        match Cluster::of(store.clone(), settings) {
            Err(lack) => findings.add(Topic::Store, Severity::Warning, lack.to_string()),
            Ok(cluster)
                if cluster
                    .as_ref()
                    .and_then(|cluster| findings.report_if_error(Topic::Store, cluster.test_exchange_connection()))
                    .is_some() =>
            {
                findings.add(Topic::Store, Severity::Ok, "the exchange answers");
            }
            Ok(_) => {}
        }
        let Some(workers) = store.queue().and_then(|queue| findings.report_if_error(Topic::Store, queue.workers()))
        else {
            return;
        };
        match workers.iter().filter(|worker| worker.alive && !worker.info.draining).count() {
            0 => findings.add(
                Topic::Store,
                Severity::Warning,
                "no worker is there, so jobs would wait; start greenrail worker",
            ),
            count => findings.add(Topic::Store, Severity::Ok, format!("workers that take jobs: {count}")),
        }
    }

    fn examine_settings(&self, repo: Option<&Repo>, findings: &mut Findings) -> Option<Settings> {
        let settings = findings.report_if_error(Topic::Configuration, self.settings(repo, Overrides::default()));
        let roles = findings.report_if_error(Topic::Configuration, repo.map(|repo| self.roles(repo)).transpose());
        let mut settings = settings?;
        let mut warnings = std::mem::take(&mut settings.warnings);
        if roles.is_some() {
            findings.add(Topic::Configuration, Severity::Ok, "configuration and roles are valid");
        }
        warnings.extend(roles.flatten().into_iter().flat_map(|(_, warnings)| warnings));
        findings.start_notes(Topic::Configuration, StartNotes { warnings, ..StartNotes::default() });
        Some(settings)
    }
}

/// Reports on the sandbox. Returns whether programs may be started.
fn examine_sandbox(config: &Config, home: &Home, findings: &mut Findings) -> bool {
    let mut why_no_view = "`sandbox.namespaces` is false".to_owned();
    let has_views = || try_view(home, &user_variables()).map_err(|error| why_no_view = error.to_string()).is_ok();
    let confinement = Confinement::of(&config.sandbox, has_views).map_err(sandbox_required);
    let Some(confinement) = findings.report_if_error(Topic::Sandbox, confinement) else {
        return false;
    };
    let has_only_limits = matches!(confinement, Confinement::Limits { .. });
    let (severity, text) = match confinement {
        Confinement::View => {
            (Severity::Ok, "namespaces: a private view of the machine confines agents, set-up and checks".into())
        }
        Confinement::Limits { mechanism, caveat: None } => {
            (Severity::Ok, format!("{mechanism} confines agents, set-up and checks"))
        }
        Confinement::Limits { mechanism, caveat: Some(caveat) } => {
            (Severity::Warning, format!("{mechanism}: {}", caveat.in_english()))
        }
        Confinement::Off => (Severity::Warning, "turned off, so agents and checks can write wherever you can".into()),
        Confinement::Unavailable { lack } => (Severity::Warning, format!("there is none here: {}", lack.in_english())),
    };
    findings.add(Topic::Sandbox, severity, text);
    if has_only_limits {
        let text =
            format!("calls have no private view, so they cannot write to /tmp or your home folder: {why_no_view}");
        findings.add(Topic::Sandbox, Severity::Note, text);
    }
    if config.sandbox.containers == Some(true) {
        let text = "calls may use your container engine, and can reach through it all that it can";
        findings.add(Topic::Sandbox, Severity::Note, text);
    }
    true
}

fn examine_environment(environment: &Environment, findings: &mut Findings) {
    findings.masker = environment.masker();
    for Removed { name, reason } in &environment.removed {
        let is_trimmed = environment.variables.contains_key(std::ffi::OsStr::new(name));
        let what = if is_trimmed && *reason != RemovalReason::RegistryCredential { "shortened" } else { "removed" };
        findings.add(Topic::Environment, Severity::Note, format!("{name} is {what}: {reason}"));
    }
    if environment.removed.is_empty() {
        findings.add(Topic::Environment, Severity::Ok, "none of your variables is removed");
    } else {
        findings.add(Topic::Environment, Severity::Note, "`pass_env` in [workspace] lets a variable through.");
    }
}

/// Reports on each agent, and returns those whose program is installed.
fn examine_agents<'a>(
    checkout: &Path,
    config: &'a Config,
    environment: &Environment,
    findings: &mut Findings,
) -> Vec<ServingAgent<'a>> {
    findings.report_if_error(Topic::Agent, require_tier(&Tier::balanced(), config).map_err(|lack| lack.message));
    let mut agents = serving_agents(checkout, config);
    agents.retain(|serving| {
        let Some(program) = findings.report_if_error(Topic::Agent, serving.program.as_ref()) else { return false };
        findings.add(Topic::Agent, Severity::Ok, format!("{} is {}", serving.name, program.display()));
        version::examine(serving.agent, program, environment.clone(), findings);
        let payer = serving.payer.clone();
        let cap = serving.cap_warning.clone();
        findings.start_notes(Topic::Agent, StartNotes { notes: Vec::from_iter(payer), warnings: Vec::from_iter(cap) });
        true
    });
    agents
}

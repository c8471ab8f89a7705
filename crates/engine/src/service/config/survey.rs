//! Checks this machine and checkout for a run: agents, sandbox and uncommitted changes. A run's first
//! lines and `doctor` show the results.

use super::{agent_settings, problem};
use crate::home::REPOSITORY_FILE;
use crate::{
    confinement::{Confinement, sandbox_required},
    environment::Environment,
    error::Result,
    home::Home,
};
use greenrail_agents::adapter::{self, Metering};
use greenrail_core::cause::{Note, Warning};
use greenrail_exec::diagnose_program;
use greenrail_git::Repo;
use greenrail_input::{Problem, ProblemKind};
use greenrail_types::{
    attachment::Attachment,
    config::{Agent, Config, StoreSettings},
    ids::{AgentName, ModelName},
    money::Price,
    text::ShortList,
};
use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

/// The notes and warnings that are shown when a run starts.
#[derive(Clone, Default)]
pub(crate) struct StartNotes {
    pub notes: Vec<Note>,
    pub warnings: Vec<Warning>,
}

/// An agent that has a model in at least one tier.
pub(crate) struct ServingAgent<'a> {
    pub name: &'a AgentName,
    pub agent: &'a Agent,
    /// Its model on the lowest tier.
    pub cheapest: &'a ModelName,
    pub program: Result<PathBuf, Problem>,
    /// Who pays, and which model its own settings chose.
    pub payer: Option<Note>,
    /// Why the cap may not hold.
    pub cap_warning: Option<Warning>,
}

pub(crate) fn dirty_warning(mut dirty: Vec<PathBuf>, attached: &[Attachment]) -> Option<Warning> {
    dirty.retain(|path| !attached.iter().any(|attachment| attachment.place() == path.to_str()));
    // `greenrail.toml` and the roles are read from the checkout even if they are not committed, so they need no
    // warning. For a new folder, git reports the folder and not the files in it.
    let roles = Path::new(greenrail_agents::roles::REPO_DIR);
    let is_role = |path: &Path| path.starts_with(roles) || roles.starts_with(path);
    dirty.retain(|path| path != Path::new(REPOSITORY_FILE) && !is_role(path));
    let paths = ShortList::of(dirty.iter().map(|path| path.display()));
    (!dirty.is_empty()).then_some(Warning::UncommittedChanges { paths })
}

pub(crate) fn serving_agents<'a>(checkout: &Path, config: &'a Config) -> Vec<ServingAgent<'a>> {
    let environment = Environment::for_lookups(checkout, config);
    let serving = config.agents.iter().filter_map(|(name, agent)| {
        let in_a_tier = config.tiers.values().flatten().filter_map(|model| config.models.get_key_value(model));
        let models: Vec<_> = in_a_tier.filter(|(_, model)| model.agent == *name).collect();
        let cheapest = models.first()?.0;
        let program = agent.command.0.first()?;
        let mut environment = environment.clone();
        environment.extend(&agent.env, None);
        let path = environment.variables.get(OsStr::new("PATH")).map(AsRef::as_ref);
        let absent = || format!("the program {program:?} was not found; install it, or set `command`");
        let program = diagnose_program(program, checkout, path)
            .map_or_else(|| environment.find_program(program, checkout).ok_or_else(absent), Err)
            .map_err(|why| Problem { kind: ProblemKind::NoAgent, ..problem(&format!("[agents.{name}]"), why) });
        let names: Vec<_> = models.iter().map(|(name, _)| *name).collect();
        let payers = agent_settings::payers(config, &names);
        let own_model = agent_settings::choice(models.first()?.1);
        let has_note = !payers.is_empty() || own_model.is_some();
        let payer = has_note.then(|| Note::AgentSettings { agent: name.clone(), payers, own_model });
        let assumed =
            models.iter().filter(|(_, model)| model.price.is_none()).find_map(|(_, model)| model.assumed_price);
        let cap_warning = match adapter::for_kind(agent.kind).metering(agent) {
            Metering::AtEnd => Some(Warning::UsageOnlyAtEnd { agent: name.clone() }),
            Metering::LiveCost | Metering::LiveTokens => {
                assumed.map(|Price { input, output, .. }| Warning::AssumedPrice { agent: name.clone(), input, output })
            }
            Metering::Unknown => None,
        };
        Some(ServingAgent { name, agent, cheapest, program, payer, cap_warning })
    });
    serving.collect()
}

/// Finds each agent's program, and says what will pay for it and whether the cap and the sandbox can hold.
pub(crate) fn inspect_agents(repo: &Repo, config: &Config, start_notes: &mut StartNotes) -> Vec<Problem> {
    let mut problems = Vec::new();
    for ServingAgent { program, payer, cap_warning, .. } in serving_agents(repo.root(), config) {
        problems.extend(program.err());
        start_notes.notes.extend(payer);
        start_notes.warnings.extend(cap_warning);
    }
    // A view is tried only if the other sandbox leaves something to say.
    let confinement = match (Confinement::without_view(config.sandbox.mode), Home::from_environment()) {
        (sound @ Ok(Confinement::Limits { caveat: None, .. }), _) | (sound, Err(_)) => sound,
        (_, Ok(home)) => Confinement::here(&config.sandbox, &home),
    };
    match confinement {
        Err(lack) => problems.push(problem("[sandbox]", sandbox_required(lack))),
        Ok(Confinement::Unavailable { lack }) => start_notes.warnings.push(Warning::NoSandbox { lack }),
        Ok(Confinement::Limits { caveat, .. }) => {
            start_notes.notes.extend(caveat.map(|caveat| Note::Sandbox { caveat }))
        }
        Ok(Confinement::View | Confinement::Off) => {}
    }
    problems
}

/// Checks the agents and the sandbox. This machine's own are checked only if the run will not use workers.
pub(crate) fn inspect_agents_and_sandbox(
    repo: &Repo,
    config: &Config,
    store: &StoreSettings,
    start_notes: &mut StartNotes,
) -> Vec<Problem> {
    if store.url.is_none() {
        return inspect_agents(repo, config, start_notes);
    }
    start_notes.warnings.extend(serving_agents(repo.root(), config).into_iter().filter_map(|agent| agent.cap_warning));
    start_notes.notes.push(Note::RunsOnWorkers);
    if !config.workspace.copy.is_empty() {
        start_notes.notes.push(Note::CopyFilesStayHere);
    }
    let lack = "no running worker has codex, claude, pi, opencode or gemini; start one first, or declare the workers' agent under [agents]";
    if config.agents.is_empty() {
        vec![Problem { kind: ProblemKind::NoAgent, ..problem("[store]", lack) }]
    } else {
        Vec::new()
    }
}

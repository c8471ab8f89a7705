//! Decides at a run's start whether its calls may reach a container engine.

use super::inference::with_files_of;
use crate::{environment::user_variables, error::Result};
use greenrail_exec::sandbox::ContainerEngines;
use greenrail_git::Repo;
use greenrail_languages::containers::uses_container_engine;
use greenrail_types::{config::Config, ids::Oid};

/// Fills in `sandbox.containers` unless the user has set it. Only the user's own commit is looked at, so no agent can
/// give itself an engine. Without `base`, that is the checkout's.
pub(crate) fn decide(repo: &Repo, base: Option<&Oid>, config: &mut Config) -> Result<()> {
    if config.sandbox.containers.is_some() || !ContainerEngines::any_here(&user_variables()) {
        return Ok(());
    }
    let Some(commit) = base.cloned().or_else(|| repo.head().ok()) else { return Ok(()) };
    let workspace = config.workspace.setup.iter().chain(&config.workspace.teardown).map(|it| &it.command);
    let commands = config.checks.iter().map(|check| &check.command).chain(workspace);
    let commands: Vec<String> = commands.map(|command| command.0.join(" ")).collect();
    let is_used = with_files_of(repo, &commit, |read, files| uses_container_engine(&commands, read, files))?;
    config.sandbox.containers = Some(is_used);
    Ok(())
}

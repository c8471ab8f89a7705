//! The settings of Codex Orchestrator, ludi-agent-kit and pi-orchestrator, as greenrail's configuration and roles.

mod builder;
mod codex;
mod field;
mod files;
mod ludi;
mod pi;
mod roles;
#[cfg(test)]
mod tests;

pub use files::is_dotenv;

use crate::{
    Problems, SourceFile, config,
    reader::{diagnostics::Diagnostics, parse},
};
use builder::ImportBuilder;
use greenrail_types::{check::Check, ids::RoleName};
use serde::Serialize;

/// Each assignment's offset, name and value.
type Dotenv = fn(&str) -> Vec<(usize, &str, &str)>;

/// What the rest of greenrail knows about variables.
#[derive(Clone, Copy)]
pub struct VariableHelpers<'a> {
    pub dotenv: Dotenv,
    /// Whether a value under a name, which may be empty, could be or hold a secret.
    pub is_secret: &'a dyn Fn(&str, &str) -> bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ImportedSettings {
    /// Those whose files were among the sources.
    pub systems: Vec<&'static str>,
    /// TOML tables, without the checks.
    pub config: String,
    pub models: Vec<String>,
    pub checks: Vec<Check>,
    pub roles: Vec<RoleFile>,
    pub dropped: Vec<DroppedSetting>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RoleFile {
    pub name: RoleName,
    pub content: String,
    /// Which of the sources it was made from, counted from 0.
    pub source: usize,
}

/// A setting that was not carried over. Its value is left out, since it may be a secret.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DroppedSetting {
    pub file: String,
    pub key: String,
    pub why: String,
}

/// Each file is known by its content. Of two of one kind, the later lies over the earlier, as in the system itself.
/// Where two systems set the same thing, ludi-agent-kit's stands, then pi-orchestrator's.
pub fn import(sources: &[SourceFile], variables: VariableHelpers) -> Result<ImportedSettings, Problems> {
    let mut builder = ImportBuilder::new(variables.is_secret);
    let files = files::sort(sources, variables.dotenv, &mut builder);
    let found = [
        ludi::import(&files.ludi, &mut builder).then_some("ludi-agent-kit"),
        pi::import(&files.pi, &mut builder).then_some("pi-orchestrator"),
        codex::import(&files.codex, &mut builder).then_some("Codex Orchestrator"),
    ];
    let imported = builder.finish(found.into_iter().flatten().collect())?;
    // Each value was held against its own rule; this holds them against each other.
    let whole = SourceFile { name: "the imported configuration", bytes: imported.config.as_bytes() };
    config::load(&config::ConfigSources { extra: Some(whole), ..Default::default() })?;
    Ok(imported)
}

/// What greenrail's own reader has against a configuration, if anything.
fn objection(config: &serde_json::Value) -> Option<String> {
    let mut diagnostics = Diagnostics::default();
    let root = parse::tree_from_json(config, diagnostics.open("", None));
    let examined = config::validate_layer(&root, &mut diagnostics);
    diagnostics.finish(examined).err()?.0.into_iter().next().map(|problem| problem.message)
}

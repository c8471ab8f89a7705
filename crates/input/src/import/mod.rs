//! Converts the settings of Codex Orchestrator, ludi-agent-kit and pi-orchestrator into greenrail's configuration and
//! roles.
//!
//! `files` sorts the given files by system. Then each system's module copies what it can into an `ImportBuilder`, and
//! lists every setting that it leaves out, with the reason.

mod builder;
mod codex;
mod field;
mod files;
mod imported;
mod ludi;
mod pi;
mod roles;
#[cfg(test)]
mod tests;

pub use files::is_dotenv;
pub use imported::{DroppedSetting, ImportedSettings, RoleFile};

use crate::{Problems, SourceFile, config};
use builder::ImportBuilder;
use files::ParseDotenv;

/// Functions for environment variables. They live in a crate that this one does not depend on, so the caller passes
/// them in.
#[derive(Clone, Copy)]
pub struct VariableHelpers<'a> {
    pub dotenv: ParseDotenv,
    /// Whether a value under a name, which may be empty, could be or hold a secret.
    pub is_secret: &'a dyn Fn(&str, &str) -> bool,
}

/// Imports the files, which are recognised by their content. Of two files of one kind, the later overrides the earlier,
/// as in the system itself. If two systems set the same thing, ludi-agent-kit wins, and then pi-orchestrator.
pub fn import(sources: &[SourceFile], variables: VariableHelpers) -> Result<ImportedSettings, Problems> {
    let mut builder = ImportBuilder::new(variables.is_secret);
    let files = files::sort_by_system(sources, variables.dotenv, &mut builder);
    let found = [
        ludi::import(&files.ludi, &mut builder).then_some("ludi-agent-kit"),
        pi::import(&files.pi, &mut builder).then_some("pi-orchestrator"),
        codex::import(&files.codex, &mut builder).then_some("Codex Orchestrator"),
    ];
    let imported = builder.finish(found.into_iter().flatten().collect())?;
    // So far each value was validated alone. Loading the whole result also checks that they fit together.
    let whole = SourceFile { name: "the imported configuration", bytes: imported.config.as_bytes() };
    config::load(&config::ConfigSources { extra: Some(whole), ..Default::default() })?;
    Ok(imported)
}

//! The result of an import: the configuration and roles that it produced, and the settings that it left out.

use greenrail_types::{check::Check, ids::RoleName};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq)]
pub struct ImportedSettings {
    /// The names of the systems whose files were among the sources.
    pub systems: Vec<&'static str>,
    /// The configuration as TOML, without the checks.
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

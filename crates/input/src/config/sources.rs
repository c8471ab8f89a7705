//! The files, flags and facts about the machine that a configuration is made from.

use crate::reader::parse::SourceFile;
use greenrail_types::{
    config::{AgentKind, Overrides, OwnModel},
    ids::AgentName,
};
use std::collections::{BTreeMap, BTreeSet};

/// Everything that decides a configuration. A file that does not exist is `None`.
#[derive(Clone, Debug, Default)]
pub struct ConfigSources<'a> {
    pub user: Option<SourceFile<'a>>,
    /// `greenrail.toml`. Its sensitive settings count only if `trusted` holds their digest.
    pub repository: Option<SourceFile<'a>>,
    /// `--config`.
    pub extra: Option<SourceFile<'a>>,
    pub overrides: Overrides,
    /// The digests of the sensitive settings that the user has accepted for this repository.
    pub trusted: BTreeSet<String>,
    /// The kinds whose [`AgentKind::program`] is on PATH.
    pub found: Vec<AgentKind>,
    /// The model that each agent's own settings choose. It replaces that agent's default models, unless the
    /// configuration declares models or tiers.
    pub own_models: BTreeMap<AgentName, OwnModel>,
    pub cores: usize,
}

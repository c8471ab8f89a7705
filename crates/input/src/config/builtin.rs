//! The defaults that are data: models, prices, lockfiles and caches.

use super::file::{Named, Price};
use crate::reader::{
    de,
    diagnostics::Diagnostics,
    parse::{self, SourceFile},
};
use greenrail_types::{config::AgentKind, ids::Tier};
use indexmap::IndexMap;
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Builtin {
    pub setup_inputs: Vec<String>,
    pub keep: Vec<String>,
    pub assumed_price: String,
    pub models: IndexMap<String, UsualModel>,
    pub prices: Named<Price>,
}

#[derive(Deserialize)]
pub(super) struct UsualModel {
    pub kind: AgentKind,
    pub tier: Tier,
    pub model: String,
    /// The id that `model` is taken to be an alias of.
    pub priced_as: Option<String>,
}

pub(super) fn read(diagnostics: &mut Diagnostics) -> Option<Builtin> {
    let source = SourceFile { name: "defaults.toml", bytes: include_bytes!("../../defaults.toml") };
    de::read(&parse::parse_file(source, diagnostics)?, diagnostics)
}

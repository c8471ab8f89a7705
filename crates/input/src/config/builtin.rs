//! Reads `defaults.toml`, which is compiled into the program. It holds the default models, prices and turn limits, and
//! the usual lockfiles and caches.

use super::file::{Named, Price};
use crate::{
    reader::{
        de,
        diagnostics::Diagnostics,
        parse::{self, SourceFile},
    },
    values::scalar::Usd,
};
use greenrail_types::{
    config::{AgentKind, Effort, Prefer, Published, TurnSettings},
    ids::Tier,
};
use indexmap::IndexMap;
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Builtin {
    pub setup_inputs: Vec<String>,
    pub keep: Vec<String>,
    /// The model whose price is assumed for one that has no known price.
    pub assumed_price: String,
    pub turns: TurnSettings,
    pub models: IndexMap<String, BuiltinModel>,
    pub prices: Named<Price>,
}

#[derive(Deserialize)]
pub(super) struct BuiltinModel {
    pub kind: AgentKind,
    pub tier: Tier,
    pub model: String,
    /// If `model` is an alias such as `sonnet`, the model whose price applies to it.
    pub priced_as: Option<String>,
    pub effort: Option<Effort>,
    pub first_for: Option<Prefer>,
    pub published: Option<Published>,
    pub reserve_usd: Option<Usd>,
}

pub(super) fn read(diagnostics: &mut Diagnostics) -> Option<Builtin> {
    let source = SourceFile { name: "defaults.toml", bytes: include_bytes!("../../defaults.toml") };
    de::read(&parse::parse_file(source, diagnostics)?, diagnostics)
}

pub fn default_turns() -> TurnSettings {
    read(&mut Diagnostics::default()).map(|builtin| builtin.turns).unwrap_or_default()
}

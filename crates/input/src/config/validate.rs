//! x

use super::{
    file::{ConfigFile, config_schema},
    ranges,
};
use crate::{
    reader::{
        de,
        diagnostics::Diagnostics,
        layout::Layout,
        parse::{self, SourceFile},
        tree::Node,
    },
    values::checks,
};
use greenrail_types::check::Check;
use std::sync::LazyLock;

static LAYOUT: LazyLock<Layout> = LazyLock::new(|| Layout::of(&config_schema()));

/// One file on its own, so that a mistake is found even where a later layer would hide it.
pub(super) fn read_layer(source: SourceFile, diagnostics: &mut Diagnostics) -> Option<(Node, Vec<Check>)> {
    let root = parse::parse_file(source, diagnostics)?;
    let checks = validate_layer(&root, diagnostics)?;
    Some((root, checks))
}

/// Notes every key and value that no layer may have, and gives the layer's checks.
pub(crate) fn validate_layer(root: &Node, diagnostics: &mut Diagnostics) -> Option<Vec<Check>> {
    let file: ConfigFile = de::read_file(root, &LAYOUT, diagnostics)?;
    ranges::check_file(root, diagnostics);
    Some(checks::resolve(file.checks, diagnostics))
}

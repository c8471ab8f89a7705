//! Validates one configuration file on its own, before it is merged with the others. So a mistake is found even if a
//! later layer replaces that value.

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

/// Parses and validates a file, and gives its tree and its checks. `None` if it is too broken to use.
pub(super) fn read_layer(source: SourceFile, diagnostics: &mut Diagnostics) -> Option<(Node, Vec<Check>)> {
    let root = parse::parse_file(source, diagnostics)?;
    let checks = validate_layer(&root, diagnostics)?;
    Some((root, checks))
}

/// Reports every unknown key and invalid value, and gives the layer's checks.
pub(crate) fn validate_layer(root: &Node, diagnostics: &mut Diagnostics) -> Option<Vec<Check>> {
    let file: ConfigFile = de::read_file(root, &LAYOUT, diagnostics)?;
    ranges::check_file(root, diagnostics);
    Some(checks::resolve(file.checks, diagnostics))
}

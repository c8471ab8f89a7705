//! Finds the address of the store that holds the runs, without loading the whole configuration. Every command needs the
//! store, and some commands must work while other settings are wrong.

use super::{settings::unless_local, sources::ConfigSources, trust};
use crate::{
    problem::Problems,
    reader::{
        diagnostics::Diagnostics,
        parse::{self, SourceFile},
        tree::{Node, Value},
    },
};

/// The same store `url` as [`super::load`] gives. A mistake in a file is an error here only if it may hide that
/// address.
pub fn store_address(sources: &ConfigSources) -> Result<Option<String>, Problems> {
    let mut address = sources.overrides.store_url.clone();
    let is_trusted = |root: &Node| {
        trust::split(root, sources.user).1.is_some_and(|sensitive| sources.trusted.contains(&sensitive.digest))
    };
    if address.is_none() {
        address = address_in(sources.extra, |_| true)?;
    }
    if address.is_none() {
        address = address_in(sources.repository, is_trusted)?;
    }
    if address.is_none() {
        address = address_in(sources.user, |_| true)?;
    }
    Ok(unless_local(address))
}

/// The store's `url` in one file, if `may_use` accepts that file.
fn address_in(source: Option<SourceFile>, may_use: impl Fn(&Node) -> bool) -> Result<Option<String>, Problems> {
    let Some(source) = source else { return Ok(None) };
    let mut diagnostics = Diagnostics::default();
    let Some(root) = parse::parse_file(source, &mut diagnostics) else {
        // The file cannot be parsed. If it mentions a store, fail rather than use the wrong one.
        let text = encoding_rs::UTF_8.decode(source.bytes).0;
        let may_name_one = text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "store");
        return if may_name_one { diagnostics.finish(None) } else { Ok(None) };
    };
    match root.get("store").and_then(|store| store.get("url")).map(|url| &url.value) {
        Some(Value::Text(address)) if may_use(&root) => Ok(Some(address.clone())),
        _ => Ok(None),
    }
}

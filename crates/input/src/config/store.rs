//! Which store holds the runs. Every command needs this, also those that must work while other settings are wrong.

use super::{ConfigSources, trust};
use crate::{
    problem::Problems,
    reader::{
        diagnostics::Diagnostics,
        parse::{self, SourceFile},
        tree::{Node, Value},
    },
};

/// As an address, this machine's own store. It overrides a shared one from a lower layer.
pub const LOCAL_STORE: &str = "sqlite";

pub(super) fn shared(address: Option<String>) -> Option<String> {
    address.filter(|address| !["", LOCAL_STORE].contains(&address.trim()))
}

/// What [`super::load`] would give as the store's `url`. Only a mistake that may hide that is a problem here.
pub fn store_address(inputs: &ConfigSources) -> Result<Option<String>, Problems> {
    let mut address = inputs.overrides.store_url.clone();
    let is_trusted = |root: &Node| {
        trust::split(root, inputs.user).1.is_some_and(|sensitive| inputs.trusted.contains(&sensitive.digest))
    };
    if address.is_none() {
        address = address_in(inputs.extra, |_| true)?;
    }
    if address.is_none() {
        address = address_in(inputs.repository, is_trusted)?;
    }
    if address.is_none() {
        address = address_in(inputs.user, |_| true)?;
    }
    Ok(shared(address))
}

fn address_in(source: Option<SourceFile>, counts: impl Fn(&Node) -> bool) -> Result<Option<String>, Problems> {
    let Some(source) = source else { return Ok(None) };
    let mut diagnostics = Diagnostics::default();
    let Some(root) = parse::parse_file(source, &mut diagnostics) else {
        let text = encoding_rs::UTF_8.decode(source.bytes).0;
        let may_name_one = text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "store");
        return if may_name_one { diagnostics.finish(None) } else { Ok(None) };
    };
    match root.get("store").and_then(|store| store.get("url")).map(|url| &url.value) {
        Some(Value::Text(address)) if counts(&root) => Ok(Some(address.clone())),
        _ => Ok(None),
    }
}

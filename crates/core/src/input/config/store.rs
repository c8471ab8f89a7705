//! Which store holds the runs. Every command needs this, also those that must work while other settings are wrong.

use super::{Inputs, trust::Sensitive};
use crate::input::{
    problem::{Notebook, Problems},
    tree::{self, Source, Value},
};
use std::collections::BTreeSet;

/// As an address, this machine's own store. It overrides a shared one from a lower layer.
pub const LOCAL_STORE: &str = "sqlite";

pub(super) fn shared(address: Option<String>) -> Option<String> {
    address.filter(|address| !["", LOCAL_STORE].contains(&address.trim()))
}

/// What [`super::load`] would give as the store's `url`. Only a mistake that may hide that is a problem here.
pub fn store_address(inputs: &Inputs) -> Result<Option<String>, Problems> {
    let mut address = inputs.overrides.store_url.clone();
    for (source, trusted) in [(inputs.extra, None), (inputs.repository, Some(&inputs.trusted)), (inputs.user, None)] {
        if let (None, Some(source)) = (&address, source) {
            address = address_in(source, trusted)?;
        }
    }
    Ok(shared(address))
}

fn address_in(source: Source, trusted: Option<&BTreeSet<String>>) -> Result<Option<String>, Problems> {
    let mut notebook = Notebook::default();
    let Some(root) = tree::parse(source, &mut notebook) else {
        let text = encoding_rs::UTF_8.decode(source.bytes).0;
        let may_name_one = text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "store");
        return if may_name_one { notebook.finish(None) } else { Ok(None) };
    };
    let counts = trusted.is_none_or(|trusted| Sensitive::of(&root).is_some_and(|it| trusted.contains(&it.digest)));
    match root.get("store").and_then(|store| store.get("url")).map(|url| &url.value) {
        Some(Value::Text(address)) if counts => Ok(Some(address.clone())),
        _ => Ok(None),
    }
}

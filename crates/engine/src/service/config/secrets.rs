//! Finds the secrets in settings: those to mask, and those that must not go into a shared store.

use super::problem;
use crate::{
    environment,
    error::{Error, Result},
    journal,
};
use greenrail_exec::env::secrets_of;
use greenrail_git::Exchange;
use greenrail_input::Problem;
use greenrail_store::PgStore;
use greenrail_types::config::{HostSettings, StoreSettings};
use serde::Serialize;
use serde_json::Value;

/// The passwords in the store's settings. They are masked in case an agent prints the file that holds them.
pub(crate) fn passwords_in(store: &StoreSettings) -> Vec<String> {
    let of_exchange = store.exchange.as_deref().and_then(|address| Exchange::at(address).password().map(str::to_owned));
    let passwords = store.url.as_deref().and_then(PgStore::password_in).into_iter().chain(of_exchange);
    let as_written = store.url.iter().flat_map(|url| secrets_of("", url));
    passwords.flat_map(|password| secrets_of("PASSWORD", &password)).chain(as_written).collect()
}

/// A problem for each variable or URL, anywhere in `stored`, that holds a secret itself and not a `${NAME}` for one.
pub(crate) fn literal_secrets(stored: &impl Serialize) -> Result<Vec<Problem>> {
    fn search(value: &Value, found: &mut Vec<String>) {
        let variables = value.get("env").and_then(Value::as_object).into_iter().flatten();
        for (name, value) in variables.chain(value.as_object().and_then(|it| it.get_key_value("url"))) {
            let is_secret = value.as_str().is_some_and(|value| !secrets_of(name, value).is_empty());
            if is_secret && !found.contains(name) {
                found.push(name.clone());
            }
        }
        let inner = value.as_object().into_iter().flat_map(|fields| fields.values());
        for child in inner.chain(value.as_array().into_iter().flatten()) {
            search(child, found);
        }
    }
    let mut found = Vec::new();
    search(&serde_json::from_str(&journal::json(stored)?).map_err(Error::internal)?, &mut found);
    let refuse = |name| {
        let why = "holds a secret, which must not go into a shared store; write ${NAME} in its place, and set NAME on the workers";
        problem("configuration", format!("`{name}` {why}"))
    };
    Ok(found.into_iter().map(refuse).collect())
}

/// The secrets in this machine's settings. They must not reach any log or commit.
pub(crate) fn secrets_in(settings: &HostSettings) -> Vec<String> {
    let webhook = settings.notify.webhook.iter().map(|url| environment::expand(url, &environment::user_variables()));
    webhook.chain(passwords_in(&settings.store)).collect()
}

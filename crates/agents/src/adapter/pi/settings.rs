//! Reads the user's own set-up of pi: its providers, their keys, and its stored sign-ins.

use crate::adapter::{
    LaunchError, RenewableToken, Renewal, SignInStore, StoredSignIn,
    environment::AgentEnv,
    hosts,
    providers::{common_keys, is_variable_name, uses_subscription, usual_key},
    sign_in::{RENEWAL_WINDOW, argv, copy_of_entries, millis, oauth_entries},
    stored_keys::keys_in,
    stream::{list_of, str_of},
    user_files::read_json,
};
use greenrail_types::config::{Credential, HostPattern};
use serde_json::{Map, Value};
use std::path::PathBuf;

pub(super) const AUTH_FILE: &str = "auth.json";

pub(super) struct PiSettings<'a> {
    vars: AgentEnv<'a>,
    pub(super) dir: PathBuf,
    pub(super) file: Value,
    auth: Value,
    models: Value,
}

impl<'a> PiSettings<'a> {
    pub(super) fn read(vars: AgentEnv<'a>) -> Result<Self, LaunchError> {
        let dir = vars.dir("PI_CODING_AGENT_DIR", ".pi/agent")?;
        let read = |name| read_json(&dir.join(name));
        Ok(Self { vars, file: read("settings.json"), auth: read(AUTH_FILE), models: read("models.json"), dir })
    }

    /// The provider and the id of `model`, or else of the user's default. `None` where pi would search for one.
    pub(super) fn resolve<'m>(&'m self, model: Option<&'m str>) -> Option<(&'m str, &'m str)> {
        match model {
            Some(model) => model.split_once('/'),
            // With such a list, pi may start with a model from it instead.
            None if !list_of(&self.file["enabledModels"]).is_empty() => None,
            None => self.file["defaultProvider"].as_str().zip(self.file["defaultModel"].as_str()),
        }
    }

    pub(super) fn stored_keys(&self) -> Vec<String> {
        [&self.auth, &self.models].into_iter().flat_map(keys_in).collect()
    }

    pub(super) fn hosts(&self, model: Option<&str>) -> Vec<HostPattern> {
        let chosen = self.resolve(model).map(|(provider, _)| provider);
        let named = hosts::names_in(&self.auth).chain(chosen);
        [hosts::of_providers(self.vars, named), hosts::in_settings(&self.models)].concat()
    }

    /// The environment variables that may hold a key.
    pub(super) fn key_variables(&self) -> Vec<String> {
        let mut keys = common_keys(self.vars, self.file["defaultProvider"].as_str());
        let tables = [&self.models["providers"], &self.auth].into_iter().filter_map(Value::as_object);
        let providers = tables.flat_map(Map::values);
        for entry in providers.flat_map(|provider| list_of(&provider["models"]).iter().chain([provider])) {
            let headers = entry["headers"].as_object().into_iter().flat_map(Map::values);
            let values = headers.chain([&entry["apiKey"], &entry["key"]]);
            keys.extend(values.flat_map(|value| self.variables_in(str_of(value))).map(str::to_owned));
        }
        keys
    }

    /// The variables that a value names as `$NAME` or `${NAME}`, and that are set.
    fn variables_in<'t>(&self, value: &'t str) -> Vec<&'t str> {
        // What follows `!` is a command, whose variables are no keys.
        if value.starts_with('!') {
            return Vec::new();
        }
        let after_dollars = value.split("$$").flat_map(|part| part.split('$').skip(1));
        let is_outside = |it: char| !it.is_ascii_alphanumeric() && it != '_';
        let names = after_dollars.filter_map(|rest| rest.trim_start_matches('{').split(is_outside).next());
        names.filter(|name| is_variable_name(name) && self.vars.has(name)).collect()
    }

    pub(super) fn credential(&self, model: Option<&str>) -> Credential {
        let Some((provider, _)) = self.resolve(model) else { return Credential::Unknown };
        let in_file = |name| Credential::ApiKey { source: self.dir.join(name).display().to_string() };
        match (str_of(&self.auth[provider]["type"]), self.models["providers"][provider]["apiKey"].as_str()) {
            ("oauth", _) if uses_subscription(provider) => Credential::Subscription,
            ("oauth", _) => Credential::Metered,
            ("api_key", _) => in_file(AUTH_FILE),
            (_, Some(key)) => match self.variables_in(key).first() {
                Some(&name) => Credential::ApiKey { source: name.to_owned() },
                None => in_file("models.json"),
            },
            _ if provider == "anthropic" && self.vars.has("ANTHROPIC_OAUTH_TOKEN") => Credential::Metered,
            _ if self.vars.has(&usual_key(provider)) => Credential::ApiKey { source: usual_key(provider) },
            _ => Credential::Unknown,
        }
    }

    /// Whether the user declared this model and gave it no `cost`.
    pub(super) fn lacks_price(&self, model: &str) -> bool {
        let mut providers = self.models["providers"].as_object().into_iter().flatten();
        providers.any(|(name, provider)| {
            let id = model.strip_prefix(&format!("{name}/")).unwrap_or(model);
            list_of(&provider["models"]).iter().any(|declared| declared["id"] == id && declared["cost"].is_null())
        })
    }

    pub(super) fn stored(&self, model: Option<&str>) -> PiSignIn {
        let provider = self.resolve(model).map(|(provider, _)| provider.to_owned());
        PiSignIn { dir: self.dir.clone(), command: self.vars.agent.command.0.clone(), provider }
    }
}

pub(super) struct PiSignIn {
    dir: PathBuf,
    command: Vec<String>,
    provider: Option<String>,
}

impl StoredSignIn for PiSignIn {
    fn store(&self) -> SignInStore {
        SignInStore::File(self.dir.join(AUTH_FILE))
    }

    fn folder(&self) -> PathBuf {
        self.dir.clone()
    }

    fn copy_name(&self) -> &'static str {
        AUTH_FILE
    }

    fn copy(&self, stored: &Value) -> Value {
        copy_of_entries(stored)
    }

    fn tokens(&self, stored: &Value) -> Vec<RenewableToken> {
        // pi takes `auth` only as its first argument.
        let program: Vec<_> = self.command.iter().take_while(|word| !word.starts_with("--")).cloned().collect();
        let token = |(provider, entry): (&str, &Value)| RenewableToken {
            expires: millis(&entry["expires"]),
            early: RENEWAL_WINDOW,
            renewal: Renewal { argv: argv(&program, &["auth", "check", "--provider", provider]), ..Renewal::default() },
        };
        oauth_entries(stored, self.provider.as_deref()).into_iter().map(token).collect()
    }
}

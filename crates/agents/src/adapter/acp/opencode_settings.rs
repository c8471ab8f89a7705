//! Reads the user's own set-up of OpenCode: its providers, their keys, and its stored sign-ins.

use crate::adapter::{
    EnvVars, LaunchError, RenewableToken, Renewal, SignInStore, StoredSignIn,
    environment::AgentEnv,
    hosts,
    providers::{common_keys, is_variable_name, uses_subscription},
    sign_in::{argv, copy_of_entries, millis, oauth_entries},
    stored_keys::keys_in,
    stream::{list_of, str_of},
    user_files::{merge, read_json},
};
use greenrail_types::{
    config::{Credential, HostPattern},
    time::Millis,
};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

pub(super) const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
/// Within `XDG_DATA_HOME`.
const AUTH_FILE: &str = "opencode/auth.json";

pub(super) struct OpenCodeSettings<'a> {
    vars: AgentEnv<'a>,
    pub(super) data_home: PathBuf,
    /// What [`CONFIG`] holds.
    pub(super) inline: Map<String, Value>,
    /// The user's files, merged with `inline`.
    config: Value,
}

impl<'a> OpenCodeSettings<'a> {
    pub(super) fn read(vars: AgentEnv<'a>) -> Result<Self, LaunchError> {
        let inline: Map<_, _> = match vars.get(CONFIG) {
            None => Map::new(),
            Some(text) => serde_json::from_slice(text.as_encoded_bytes())
                .map_err(|cause| LaunchError::settings(Path::new(&format!("${CONFIG}")), cause))?,
        };
        let in_folder = |dir: &Path| ["config.json", "opencode.json", "opencode.jsonc"].map(|name| dir.join(name));
        let mut files = in_folder(&vars.dir("XDG_CONFIG_HOME", ".config")?.join("opencode")).to_vec();
        files.extend(vars.get("OPENCODE_CONFIG").map(PathBuf::from));
        files.extend(vars.get("OPENCODE_CONFIG_DIR").into_iter().flat_map(|dir| in_folder(Path::new(dir))));
        let mut config = json!({});
        for layer in files.iter().map(|file| read_json(file)).chain([inline.clone().into()]) {
            merge(&mut config, layer);
        }
        Ok(Self { vars, data_home: vars.dir("XDG_DATA_HOME", ".local/share")?, inline, config })
    }

    pub(super) fn default_model(&self) -> Option<&str> {
        self.config["model"].as_str()
    }

    fn provider<'m>(&'m self, model: Option<&'m str>) -> Option<&'m str> {
        Some(model.or(self.default_model())?.split_once('/')?.0)
    }

    pub(super) fn stored_keys(&self) -> Vec<String> {
        [&self.config, &read_json(&self.data_home.join(AUTH_FILE))].into_iter().flat_map(keys_in).collect()
    }

    pub(super) fn hosts(&self, model: Option<&str>) -> Vec<HostPattern> {
        let auth = read_json(&self.data_home.join(AUTH_FILE));
        let providers = &self.config["provider"];
        // With no model chosen, OpenCode may fall back to its own provider.
        let named =
            hosts::names_in(&auth).chain(hosts::names_in(providers)).chain(self.provider(model).or(Some("opencode")));
        let catalogue = HostPattern::https("models.dev").collect();
        [hosts::of_providers(self.vars, named), hosts::in_settings(providers), catalogue].concat()
    }

    /// The environment variables that may hold a key.
    pub(super) fn key_variables(&self) -> Vec<String> {
        let mut keys = common_keys(self.vars, self.provider(None));
        for provider in self.config["provider"].as_object().into_iter().flat_map(Map::values) {
            let options = &provider["options"];
            let headers = options["headers"].as_object().into_iter().flat_map(Map::values);
            let texts = headers.chain([&options["apiKey"]]).map(str_of);
            let named = texts.flat_map(|text| text.split("{env:").skip(1)).filter_map(|rest| rest.split('}').next());
            let listed = list_of(&provider["env"]).iter().map(str_of);
            keys.extend(named.chain(listed).filter(|name| is_variable_name(name)).map(str::to_owned));
        }
        keys
    }

    pub(super) fn credential(&self, model: Option<&str>) -> Credential {
        let Some(provider) = self.provider(model) else { return Credential::Unknown };
        let file = self.data_home.join(AUTH_FILE);
        match str_of(&read_json(&file)[provider]["type"]) {
            "oauth" if uses_subscription(provider) => Credential::Subscription,
            "oauth" => Credential::Metered,
            "api" => Credential::ApiKey { source: file.display().to_string() },
            _ => Credential::Unknown,
        }
    }

    /// Whether the user declared this model and gave it no `cost`, or a plan pays, for which OpenCode reports none.
    pub(super) fn lacks_price(&self, model: &str) -> bool {
        let declared = model.split_once('/').map(|(provider, id)| &self.config["provider"][provider]["models"][id]);
        declared.is_some_and(|model| model.is_object() && model["cost"].is_null())
            || self.credential(Some(model)) == Credential::Subscription
    }

    pub(super) fn stored(&self, model: Option<&str>) -> OpenCodeSignIn {
        OpenCodeSignIn {
            data_home: self.data_home.clone(),
            program: self.vars.agent.command.0.iter().take_while(|word| *word != "acp").cloned().collect(),
            inline: self.inline.clone(),
            provider: self.provider(model).map(str::to_owned),
        }
    }
}

pub(super) struct OpenCodeSignIn {
    data_home: PathBuf,
    program: Vec<String>,
    inline: Map<String, Value>,
    provider: Option<String>,
}

impl StoredSignIn for OpenCodeSignIn {
    fn store(&self) -> SignInStore {
        SignInStore::File(self.data_home.join(AUTH_FILE))
    }

    fn folder(&self) -> PathBuf {
        self.data_home.join("opencode")
    }

    fn copy_name(&self) -> &'static str {
        AUTH_FILE
    }

    fn copy(&self, stored: &Value) -> Value {
        copy_of_entries(stored)
    }

    fn tokens(&self, stored: &Value) -> Vec<RenewableToken> {
        let token = |(provider, entry): (&str, &Value)| RenewableToken {
            expires: millis(&entry["expires"]),
            early: Millis(0),
            renewal: self.renewal(provider),
        };
        oauth_entries(stored, self.provider.as_deref()).into_iter().map(token).collect()
    }
}

impl OpenCodeSignIn {
    /// OpenCode renews a token only when it is about to call a model. So it is asked for a model that does not exist,
    /// which costs nothing.
    fn renewal(&self, provider: &str) -> Renewal {
        // With a ChatGPT sign-in, OpenCode ignores models whose names do not start with `gpt-`.
        const MODEL: &str = "gpt-99-no-such-model";
        let mut config = Value::from(self.inline.clone());
        let additions = json!({
            "provider": {provider: {"models": {MODEL: {}}}},
            "agent": {"greenrail": {"mode": "primary", "permission": {"*": "deny"}}, "title": {"disable": true}},
            "default_agent": "greenrail",
            "snapshot": false,
            "share": "disabled",
        });
        merge(&mut config, additions);
        let config = config.to_string();
        let variables = [
            (CONFIG, config.as_str()),
            ("OPENCODE_DB", ":memory:"),
            ("OPENCODE_DISABLE_PROJECT_CONFIG", "1"),
            ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        ];
        Renewal {
            argv: argv(&self.program, &["run", "--model", &format!("{provider}/{MODEL}"), "OK"]),
            env: EnvVars::from(variables.map(|(name, value)| (name.into(), value.into()))),
            ..Renewal::default()
        }
    }
}

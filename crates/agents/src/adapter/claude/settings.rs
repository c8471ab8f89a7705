//! Reads the user's own set-up of Claude Code, to learn which provider, model and credential it will use.

use super::sign_in::{self, ClaudeSignIn};
use crate::adapter::{
    LaunchError,
    environment::AgentEnv,
    hosts,
    providers::{AWS_KEYS, AZURE_KEYS, GOOGLE_CLOUD_KEY},
    stored_keys::keys_in,
    stream::str_of,
    user_files::read_json,
};
use greenrail_types::config::{Credential, HostPattern, OwnModel};
use serde_json::Value;
use std::{ffi::OsString, path::PathBuf};

/// In the order in which Claude Code prefers them. All come before a subscription.
const API_KEYS: [&str; 2] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"];
/// Each variable that switches to a cloud provider, with the secrets of the account that then pays.
const CLOUDS: [(&str, &[&str]); 7] = [
    ("CLAUDE_CODE_USE_BEDROCK", &AWS_KEYS),
    ("CLAUDE_CODE_USE_MANTLE", &AWS_KEYS),
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", &AWS_KEYS),
    ("CLAUDE_CODE_USE_VERTEX", &[GOOGLE_CLOUD_KEY]),
    ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", &[GOOGLE_CLOUD_KEY]),
    ("CLAUDE_CODE_USE_FOUNDRY", &AZURE_KEYS),
    ("CLAUDE_CODE_USE_GATEWAY", &[]),
];
const SUBSCRIPTION_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const OTHER_KEYS: [&str; 9] = [
    SUBSCRIPTION_TOKEN,
    "ANTHROPIC_FOUNDRY_API_KEY",
    "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
    "ANTHROPIC_AWS_API_KEY",
    "ANTHROPIC_IDENTITY_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_CLIENT_KEY",
    "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
];
const ALIASES: [&str; 3] = ["HAIKU", "SONNET", "OPUS"];

pub(super) struct ClaudeSettings<'a> {
    vars: AgentEnv<'a>,
    pub(super) dir: PathBuf,
    pub(super) account: PathBuf,
    sign_in_dir: PathBuf,
    /// The value for `CLAUDE_SECURESTORAGE_CONFIG_DIR` that keeps the sign-in where it is when greenrail moves the rest
    /// of the settings. Empty means the default place.
    pub(super) sign_in_setting: OsString,
    file: Value,
}

impl<'a> ClaudeSettings<'a> {
    pub(super) fn read(vars: AgentEnv<'a>) -> Result<Self, LaunchError> {
        let names = ["CLAUDE_SECURESTORAGE_CONFIG_DIR", "CLAUDE_CONFIG_DIR"];
        let sign_in = names.into_iter().find(|name| vars.has(name)).unwrap_or(names[1]);
        let dir = vars.dir("CLAUDE_CONFIG_DIR", ".claude")?;
        Ok(Self {
            vars,
            file: read_json(&dir.join("settings.json")),
            dir,
            account: vars.dir("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
            sign_in_dir: vars.dir(sign_in, ".claude")?,
            sign_in_setting: vars.get(sign_in).unwrap_or_default().to_owned(),
        })
    }

    /// A variable that is set and not switched off. The settings file outranks the shell.
    fn variable(&self, name: &str) -> Option<String> {
        let value = match &self.file["env"][name] {
            Value::Null => self.vars.get(name)?.to_string_lossy().into_owned(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Some(value).filter(|value| !matches!(value.as_str(), "" | "0" | "false"))
    }

    fn has(&self, name: &str) -> bool {
        self.variable(name).is_some()
    }

    pub(super) fn stored_keys(&self) -> Vec<String> {
        [&self.file, &read_json(&self.sign_in_dir.join(sign_in::FILE))].into_iter().flat_map(keys_in).collect()
    }

    pub(super) fn hosts(&self) -> Vec<HostPattern> {
        let cloud = |switch: &str| match switch {
            "CLAUDE_CODE_USE_VERTEX" | "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD" => "google",
            "CLAUDE_CODE_USE_FOUNDRY" => "azure",
            "CLAUDE_CODE_USE_GATEWAY" => "anthropic",
            _ => "amazon-bedrock",
        };
        let clouds = CLOUDS.iter().filter(|(switch, _)| self.has(switch)).map(|(switch, _)| cloud(switch));
        let providers = clouds.chain(["anthropic"]).flat_map(hosts::of_provider).collect();
        [providers, hosts::in_variables(self.vars), hosts::in_settings(&self.file["env"])].concat()
    }

    /// The environment variables that may hold a key.
    pub(super) fn key_variables(&self) -> Vec<String> {
        let of_clouds = CLOUDS.iter().filter(|(switch, _)| self.has(switch)).flat_map(|(_, keys)| *keys);
        API_KEYS.iter().chain(&OTHER_KEYS).chain(of_clouds).map(|&name| name.to_owned()).collect()
    }

    /// Where the key is that Claude Code will use in place of a sign-in, if there is one.
    fn key_source(&self) -> Option<String> {
        let in_file = |name| format!("{name} in {}", self.dir.join("settings.json").display());
        match CLOUDS.into_iter().map(|(switch, _)| switch).chain(API_KEYS).find(|name| self.has(name)) {
            Some(name) if self.file["env"][name].is_null() => Some(name.to_owned()),
            Some(name) => Some(in_file(name)),
            None => self.file["apiKeyHelper"].is_string().then(|| in_file("apiKeyHelper")),
        }
    }

    pub(super) fn credential(&self) -> Credential {
        let account = read_json(&self.account);
        let token = &read_json(&self.sign_in_dir.join(sign_in::FILE))["claudeAiOauth"];
        let billing = str_of(&account["oauthAccount"]["billingType"]);
        // A Console account signs in the same way and pays by the token, and an enterprise's seat may.
        let is_billed =
            !billing.is_empty() && !billing.contains("subscription") || token["subscriptionType"] == "enterprise";
        match self.key_source() {
            Some(source) => Credential::ApiKey { source },
            None if self.has(SUBSCRIPTION_TOKEN) => Credential::Subscription,
            None if token.is_object() && !is_billed => Credential::Subscription,
            None if account["primaryApiKey"].is_string() => {
                Credential::ApiKey { source: self.account.display().to_string() }
            }
            // On macOS the token itself is in the keychain.
            None if !billing.is_empty() && !is_billed => Credential::Subscription,
            None => Credential::Unknown,
        }
    }

    pub(super) fn has_sign_in(&self) -> bool {
        read_json(&self.sign_in_dir.join(sign_in::FILE))["claudeAiOauth"].is_object()
            || read_json(&self.account)["oauthAccount"].is_object()
    }

    pub(super) fn own_model(&self) -> Option<OwnModel> {
        let named = self.variable("ANTHROPIC_MODEL").or_else(|| self.file["model"].as_str().map(str::to_owned));
        let named = named.filter(|name| name != "default").or_else(|| self.variable("ANTHROPIC_DEFAULT_MODEL"));
        let meaning = |alias: &str| self.variable(&format!("ANTHROPIC_DEFAULT_{}_MODEL", alias.to_uppercase()));
        if let Some(name) = named {
            return Some(OwnModel { priced_as: meaning(&name), model: Some(name) });
        }
        // Another provider may serve only the models that the user has given an alias.
        let is_elsewhere = self.has("ANTHROPIC_BASE_URL") || CLOUDS.iter().any(|(switch, _)| self.has(switch));
        let mapped: Vec<_> = ALIASES.into_iter().filter_map(meaning).collect();
        if is_elsewhere && mapped.len() < ALIASES.len() {
            return mapped.into_iter().next_back().map(|model| OwnModel { model: Some(model), priced_as: None });
        }
        None
    }

    pub(super) fn stored(&self) -> ClaudeSignIn {
        let keychain = || sign_in::keychain_command(self.vars.get("USER"), &self.sign_in_setting);
        ClaudeSignIn {
            dir: self.sign_in_dir.clone(),
            keychain: cfg!(target_os = "macos").then(keychain),
            command: self.vars.agent.command.0.clone(),
            is_used: self.key_source().is_none() && !self.has(SUBSCRIPTION_TOKEN),
        }
    }
}

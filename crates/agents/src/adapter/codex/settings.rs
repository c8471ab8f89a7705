//! Reads the user's own `config.toml` for Codex, merged with the profile that the agent's command names.

use crate::adapter::{
    LaunchError,
    environment::AgentEnv,
    error::FileContext,
    hosts,
    providers::AWS_KEYS,
    stored_keys::keys_in,
    user_files::{merge, read_json},
};
use greenrail_types::config::HostPattern;
use serde_json::{Map, Value};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

#[derive(Default)]
pub(super) struct CodexSettings {
    pub(super) dir: PathBuf,
    pub(super) config: Value,
}

impl CodexSettings {
    pub(super) fn read(vars: AgentEnv<'_>) -> Result<Self, LaunchError> {
        let dir = vars.dir("CODEX_HOME", ".codex")?;
        let mut config = read_toml(&dir.join("config.toml"))?;
        if let Some(profile) = split_profile(&vars.agent.command.0).1 {
            merge(&mut config, read_toml(&dir.join(format!("{profile}.config.toml")))?);
        }
        Ok(Self { dir, config })
    }

    pub(super) fn error(&self, cause: impl ToString) -> LaunchError {
        LaunchError::settings(&self.dir.join("config.toml"), cause)
    }

    pub(super) fn model(&self) -> Option<&str> {
        self.config["model"].as_str()
    }

    pub(super) fn provider_name(&self) -> &str {
        self.config["model_provider"].as_str().unwrap_or("openai")
    }

    /// The table of the chosen provider. Null for a built-in provider that the user has not changed.
    pub(super) fn provider(&self) -> &Value {
        &self.config["model_providers"][self.provider_name()]
    }

    pub(super) fn signs_in_to_openai(&self) -> bool {
        self.provider_name() == "openai" || self.provider()["requires_openai_auth"] == true
    }

    pub(super) fn stored_keys(&self) -> Vec<String> {
        [&self.config, &read_json(&self.dir.join("auth.json"))].into_iter().flat_map(keys_in).collect()
    }

    pub(super) fn hosts(&self, vars: AgentEnv<'_>) -> Vec<HostPattern> {
        let mut found =
            [hosts::in_variables(vars), hosts::in_command(vars), hosts::in_settings(self.provider())].concat();
        found.extend(hosts::of_provider(self.provider_name()));
        if self.signs_in_to_openai() {
            found.extend(hosts::of_provider("openai"));
            let own =
                ["openai_base_url", "chatgpt_base_url"].map(|name| self.config[name].as_str().unwrap_or_default());
            found.extend(own.into_iter().flat_map(HostPattern::in_urls));
        }
        found
    }

    /// The environment variables that may hold a key.
    pub(super) fn key_variables(&self) -> Vec<String> {
        let provider = self.provider();
        let mut keys = vec!["CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"];
        let headers = provider["env_http_headers"].as_object().into_iter().flat_map(Map::values);
        keys.extend(headers.chain([&provider["env_key"]]).filter_map(Value::as_str));
        if self.provider_name().starts_with("amazon-bedrock") || provider["aws"].is_object() {
            keys.extend(AWS_KEYS);
        }
        keys.into_iter().map(str::to_owned).collect()
    }
}

/// Splits a command into its other words and the name after `--profile`. Only some of Codex's subcommands take that
/// option.
pub(super) fn split_profile(command: &[String]) -> (Vec<String>, Option<&str>) {
    let mut rest = Vec::new();
    let mut profile = None;
    let mut words = command.iter();
    while let Some(word) = words.next() {
        // Before the word `codex`, a `-p` may be a wrapper's, as in `npx -p`.
        let follows_codex = rest.last().is_some_and(|last: &String| last.ends_with("codex"));
        if word == "--profile" || word == "-p" && follows_codex {
            profile = words.next().map(String::as_str);
        } else if let Some(name) = word.strip_prefix("--profile=") {
            profile = Some(name);
        } else {
            rest.push(word.clone());
        }
    }
    (rest, profile)
}

fn read_toml(path: &Path) -> Result<Value, LaunchError> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        text => text.file_context("read", path)?,
    };
    // Keep only the message. The whole error quotes the line, which may hold a key.
    toml::from_str(&text).map_err(|cause| LaunchError::settings(path, cause.message()))
}

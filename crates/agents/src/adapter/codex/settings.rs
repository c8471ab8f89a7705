//! The user's `config.toml`, with the profile that the agent's command names laid over it.

use crate::adapter::{
    LaunchError,
    home::{merge, read_json},
    providers::AWS_KEYS,
    request::{Doing, Vars},
    stored_keys::keys_in,
};
use serde_json::{Map, Value};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

#[derive(Default)]
pub(super) struct Settings {
    pub(super) dir: PathBuf,
    pub(super) config: Value,
}

impl Settings {
    pub(super) fn read(vars: Vars<'_>) -> Result<Self, LaunchError> {
        let dir = vars.dir("CODEX_HOME", ".codex")?;
        let mut config = read_toml(&dir.join("config.toml"))?;
        if let Some(profile) = split_profile(&vars.0.command.0).1 {
            merge(&mut config, read_toml(&dir.join(format!("{profile}.config.toml")))?);
        }
        Ok(Self { dir, config })
    }

    pub(super) fn error(&self, cause: impl ToString) -> LaunchError {
        LaunchError::Settings { path: self.dir.join("config.toml"), cause: cause.to_string() }
    }

    pub(super) fn model(&self) -> Option<&str> {
        self.config["model"].as_str()
    }

    pub(super) fn provider_name(&self) -> &str {
        self.config["model_provider"].as_str().unwrap_or("openai")
    }

    /// Null for a built-in one that the user has not changed.
    pub(super) fn provider(&self) -> &Value {
        &self.config["model_providers"][self.provider_name()]
    }

    pub(super) fn signs_in_to_openai(&self) -> bool {
        self.provider_name() == "openai" || self.provider()["requires_openai_auth"] == true
    }

    pub(super) fn stored_keys(&self) -> Vec<String> {
        [&self.config, &read_json(&self.dir.join("auth.json"))].into_iter().flat_map(keys_in).collect()
    }

    pub(super) fn keys(&self) -> Vec<String> {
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

/// A command less its `--profile`, which only some of Codex's subcommands take, and that profile's name.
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
        text => text.doing("read", path)?,
    };
    // The message alone: the rest quotes the line, which may hold a key.
    toml::from_str(&text).map_err(|cause| LaunchError::Settings { path: path.into(), cause: cause.message().into() })
}

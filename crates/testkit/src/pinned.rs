//! The real agent programs, set up as a user would set them up for a provider of their own.

use crate::{ScriptedModel, tools};
use serde_json::json;
use std::{
    collections::BTreeMap,
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

/// The dummy key that every pinned program is given.
pub const KEY: &str = "sk-scripted-0123456789";

/// The only programs on a pinned program's PATH, so that it cannot reach an agent that is installed on the machine.
/// Programs that the machine lacks are left out.
const ON_PATH: &str = "git sh bash env cat ls mkdir rm mv cp ln touch sed awk grep find head tail tr cut sort wc \
    sleep test true false echo printf pwd chmod dirname basename uname id ps setsid mktemp readlink python3";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Codex,
    /// Codex with a model that calls its tools from JavaScript.
    CodexCodeMode,
    Claude,
    Pi,
    /// OpenCode, over the Agent Client Protocol.
    OpenCode,
    /// Gemini CLI, over the Agent Client Protocol.
    Gemini,
}

/// What it takes to run a pinned program against a [`ScriptedModel`].
#[derive(Clone, Debug)]
pub struct Pinned {
    /// `kind` in `[agents.X]`.
    pub kind: &'static str,
    /// `command` in `[agents.X]`.
    pub command: Vec<String>,
    /// `model` in `[models.X]`. It is also the program's default.
    pub model: &'static str,
    /// The user's whole environment, `HOME` and `PATH` included: clear the real one first.
    pub env: BTreeMap<String, String>,
}

impl Program {
    /// Installs the program if needed, and writes its settings into the throwaway `home`. Programs may share a home.
    /// Telemetry, update checks and model lists are off. pi and OpenCode get prices of $3, $0.30, $3.75 and $15.
    pub fn prepare(self, home: &Path, model: &ScriptedModel) -> Pinned {
        let modules = tools::programs().unwrap_or_else(|error| panic!("{error:#}"));
        let program = |path: &str| text(&modules.join(path));
        let url = model.url();
        let mut env = vec![("HOME", text(home)), ("PATH", text(&private_bin_folder(home))), ("LANG", "C.UTF-8".into())];
        let (kind, command, model) = match self {
            Self::Codex | Self::CodexCodeMode => {
                let model = if self == Self::Codex { "gpt-5.5" } else { "gpt-6.1-sol" };
                write(home, ".codex/config.toml", codex_config(model, &url));
                env.push(("SCRIPTED_PROVIDER_KEY", KEY.into()));
                ("codex", vec![program(".bin/codex")], model)
            }
            Self::Claude => {
                write(home, ".claude/settings.json", json!({"model": "sonnet", "env": {"ANTHROPIC_BASE_URL": url}}));
                env.extend([
                    ("ANTHROPIC_BASE_URL", url),
                    ("ANTHROPIC_API_KEY", KEY.into()),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
                ]);
                ("claude", vec![program(&format!("@anthropic-ai/claude-code-{}/claude", platform()))], "sonnet")
            }
            Self::Pi => {
                let cost = json!({"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75});
                let models = json!([{"id": "m1", "reasoning": true, "input": ["text", "image"], "cost": cost}]);
                let provider = json!({"baseUrl": url, "api": "anthropic-messages", "apiKey": KEY, "models": models});
                write(home, ".pi/agent/models.json", json!({"providers": {"scripted": provider}}));
                write(home, ".pi/agent/settings.json", json!({"defaultProvider": "scripted", "defaultModel": "m1"}));
                env.extend([("PI_OFFLINE", "1".into()), ("PI_TELEMETRY", "0".into())]);
                ("pi", vec![program(".bin/pi")], "scripted/m1")
            }
            Self::OpenCode => {
                write(home, ".config/opencode/opencode.json", opencode_config(&url));
                let switches = [
                    "OPENCODE_DISABLE_MODELS_FETCH",
                    "OPENCODE_DISABLE_AUTOUPDATE",
                    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
                    "OPENCODE_DISABLE_LSP_DOWNLOAD",
                ];
                env.extend(switches.map(|name| (name, "1".into())));
                // Otherwise OpenCode fetches its plugin library in every new home.
                env.push(("npm_config_offline", "true".into()));
                ("acp", vec![program(&format!("opencode-{}/bin/opencode", platform())), "acp".into()], "scripted/m1")
            }
            Self::Gemini => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                });
                write(home, ".gemini/settings.json", settings);
                env.extend([("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", KEY.into())]);
                ("gemini", vec![program(".bin/gemini")], "gemini-3.8-flash")
            }
        };
        Pinned { kind, command, model, env: env.into_iter().map(|(name, value)| (name.into(), value)).collect() }
    }
}

impl Pinned {
    /// `[agents.NAME]` and `[models.NAME]` for greenrail's configuration. Keys that follow belong to the model.
    pub fn toml(&self, name: &str) -> String {
        let Self { kind, model, .. } = self;
        let command = json!(self.command);
        format!(
            "[agents.{name}]\nkind = \"{kind}\"\ncommand = {command}\n\n\
             [models.{name}]\nagent = \"{name}\"\nmodel = \"{model}\"\n"
        )
    }
}

fn codex_config(model: &str, url: &str) -> String {
    format!(
        r#"model = "{model}"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.api_key_model_discovery = false
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_PROVIDER_KEY"
wire_api = "responses"
"#
    )
}

fn opencode_config(url: &str) -> serde_json::Value {
    let model = json!({
        "cost": {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75},
        "limit": {"context": 200_000, "output": 8000},
        "modalities": {"input": ["text", "image"], "output": ["text"]},
    });
    json!({
        "$schema": "https://opencode.ai/config.json",
        "model": "scripted/m1",
        "share": "disabled",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": format!("{url}/v1"), "apiKey": KEY},
            "models": {"m1": model, "m2": model},
        }},
    })
}

fn private_bin_folder(home: &Path) -> PathBuf {
    let bin = home.join("pinned-bin");
    if !bin.exists() {
        fs::create_dir_all(&bin).expect("create the PATH folder");
        symlink(tools::node().unwrap_or_else(|error| panic!("{error:#}")), bin.join("node")).expect("link Node.js");
        for name in ON_PATH.split(' ') {
            if let Ok(program) = which::which(name) {
                symlink(program, bin.join(name)).expect("link a tool");
            }
        }
    }
    bin
}

/// The system and processor, as the names of npm packages spell them.
fn platform() -> String {
    let os = if cfg!(target_os = "macos") { "darwin" } else { env::consts::OS };
    format!("{os}-{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" })
}

fn write(home: &Path, file: &str, content: impl ToString) {
    let path = home.join(file);
    fs::create_dir_all(path.parent().expect("a folder")).expect("create a settings folder");
    fs::write(path, content.to_string()).expect("write settings");
}

fn text(path: &Path) -> String {
    path.to_str().expect("a UTF-8 path").to_owned()
}

//! The files in which agent programs keep their keys, and which of them, and of a cloud's, one agent's call may read.

use super::{files, places};
use greenrail_exec::env::Variables;
use greenrail_languages::symptoms::Login;
use greenrail_types::config::Agent;
use std::path::PathBuf;

/// See [`places::resolve`] for the spelling of the places.
struct AgentFiles {
    /// The kind of the agent, and a part of its program's name.
    name: &'static str,
    /// The stored sign-in, with its refresh token.
    sign_in: &'static str,
    /// Settings that may hold a key.
    settings: &'static str,
}

const AGENTS: &[AgentFiles] = &[
    AgentFiles {
        name: "claude",
        sign_in: ".claude/.credentials.json $CLAUDE_CONFIG_DIR/.credentials.json
                  $CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json .claude/backups .claude.json.backup",
        settings: ".claude.json .claude/settings.json $CLAUDE_CONFIG_DIR/.claude.json $CLAUDE_CONFIG_DIR/settings.json",
    },
    AgentFiles {
        name: "codex",
        sign_in: ".codex/auth.json $CODEX_HOME/auth.json",
        settings: ".codex/config.toml .codex/.env .codex/.credentials.json $CODEX_HOME/config.toml $CODEX_HOME/.env
                   $CODEX_HOME/.credentials.json",
    },
    AgentFiles {
        name: "pi",
        sign_in: ".pi/agent/auth.json $PI_CODING_AGENT_DIR/auth.json",
        settings: ".pi/agent/models.json $PI_CODING_AGENT_DIR/models.json",
    },
    AgentFiles {
        name: "opencode",
        sign_in: ".local/share/opencode/auth.json",
        settings: ".config/opencode/config.json .config/opencode/opencode.json .config/opencode/opencode.jsonc
                   .local/share/opencode/mcp-auth.json",
    },
    AgentFiles {
        name: "gemini",
        sign_in: ".gemini/oauth_creds.json .gemini/gemini-credentials.json $GEMINI_CLI_HOME/.gemini/oauth_creds.json
                  $GEMINI_CLI_HOME/.gemini/gemini-credentials.json",
        settings: ".gemini/settings.json .gemini/.env .env $GEMINI_CLI_HOME/.gemini/settings.json
                   $GEMINI_CLI_HOME/.gemini/.env $GEMINI_CLI_HOME/.env",
    },
    AgentFiles { name: "qwen", sign_in: ".qwen/oauth_creds.json", settings: ".qwen/.env" },
    AgentFiles { name: "cursor", sign_in: ".config/cursor/auth.json", settings: ".cursor/mcp.json" },
    AgentFiles { name: "aider", sign_in: ".aider/oauth-keys.env", settings: ".aider.conf.yml" },
    AgentFiles { name: "goose", sign_in: ".config/goose/secrets.yaml", settings: "" },
    AgentFiles { name: "amp", sign_in: ".local/share/amp/secrets.json", settings: "" },
];

/// Each cloud, the variable by which an adapter says that its agent calls that cloud, and how pi and OpenCode start the
/// names of its models.
const CLOUDS: [(Login, &str, &str); 3] = [
    (Login::Aws, "AWS_SECRET_ACCESS_KEY", "amazon-bedrock"),
    (Login::Google, "CLOUDSDK_AUTH_ACCESS_TOKEN", "google-vertex"),
    (Login::Azure, "AZURE_CLIENT_SECRET", "azure"),
];

/// The keys and sign-ins of all agent programs.
pub(crate) fn files_of_all(variables: &Variables) -> Vec<PathBuf> {
    let places = AGENTS.iter().flat_map(|agent| [agent.sign_in, agent.settings]);
    // `.env` may also be a Python environment.
    places
        .flat_map(|places| places::resolve(places, variables))
        .filter(|it| !(it.ends_with(".env") && it.is_dir()))
        .collect()
}

/// Whether a call gets a copy of its agent's sign-in, and so has no use for the real one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SignIn {
    Copied,
    Real,
}

/// The agent's own files.
pub(crate) fn files_of(agent: &Agent, sign_in: SignIn, variables: &Variables) -> Vec<PathBuf> {
    let kind = agent.kind.to_string();
    let programs = agent.command.0.iter().map(|word| word.rsplit('/').next().unwrap_or(word));
    let words: Vec<_> = programs.flat_map(|program| program.split(['-', '@', '.', '_'])).chain([&*kind]).collect();
    let mut paths = Vec::new();
    for own in AGENTS.iter().filter(|known| words.contains(&known.name)) {
        paths.extend(places::resolve(own.settings, variables));
        if sign_in == SignIn::Real {
            paths.extend(places::resolve(own.sign_in, variables));
        }
    }
    paths
}

/// The clouds through which an agent calls `model`. `keys` are the variables that its adapter names.
fn clouds<'a>(keys: &'a [String], model: Option<&'a str>) -> impl Iterator<Item = Login> + 'a {
    let provider = model.and_then(|model| model.split_once('/')).map(|(provider, _)| provider);
    let used = CLOUDS.into_iter().filter(move |(_, variable, start)| {
        keys.iter().any(|key| key == variable) || provider.is_some_and(|provider| provider.starts_with(start))
    });
    used.map(|(login, ..)| login)
}

/// `keys`, and the other variables of the cloud that serves the model.
pub(crate) fn with_cloud_variables(keys: Vec<String>, model: Option<&str>) -> Vec<String> {
    let more: Vec<_> = clouds(&keys, model).flat_map(files::variables_of_login).map(|name| name.to_string()).collect();
    [keys, more].concat()
}

pub(crate) fn cloud_files(keys: &[String], variables: &Variables) -> Vec<PathBuf> {
    clouds(keys, None).flat_map(|login| files::of_login(login, variables)).collect()
}

//! The adapter for Claude Code, which it runs as `claude -p --output-format stream-json`.

mod output;
mod settings;
mod sign_in;

use super::{
    Adapter, AgentKeys, CallRequest, EnvVars, LaunchError, LaunchSpec, Metering, OutputParser, StoredSignIn,
    environment::AgentEnv,
    error::if_readable,
    home::PrivateHome,
    instruction_files::repository_instructions,
    sign_in::if_stored,
    tools,
    user_files::{read_json, read_optional},
};
use greenrail_types::{
    config::{Agent, Credential, Effort, HostPattern, OwnModel},
    role::McpServer,
};
use serde_json::{Map, json};
use settings::ClaudeSettings;

pub(super) struct Claude;

impl Adapter for Claude {
    fn keys(&self, agent: &Agent, env: &EnvVars) -> AgentKeys {
        let Some(user) = if_readable(ClaudeSettings::read(AgentEnv::new(agent, env))) else {
            return AgentKeys::default();
        };
        AgentKeys { variables: user.key_variables(), stored: user.stored_keys() }
    }

    fn hosts(&self, agent: &Agent, _model: Option<&str>, env: &EnvVars) -> Vec<HostPattern> {
        if_readable(ClaudeSettings::read(AgentEnv::new(agent, env))).map(|user| user.hosts()).unwrap_or_default()
    }

    fn credential(&self, agent: &Agent, _model: Option<&str>, env: &EnvVars) -> Credential {
        if_readable(ClaudeSettings::read(AgentEnv::new(agent, env))).map(|user| user.credential()).unwrap_or_default()
    }

    fn own_model(&self, agent: &Agent, env: &EnvVars) -> Option<OwnModel> {
        if_readable(ClaudeSettings::read(AgentEnv::new(agent, env)))?.own_model()
    }

    fn sign_in(&self, request: &CallRequest, env: &EnvVars) -> Option<Box<dyn StoredSignIn>> {
        if_stored(if_readable(ClaudeSettings::read(AgentEnv::new(&request.agent, env)))?.stored())
    }

    fn metering(&self, _agent: &Agent) -> Metering {
        Metering::LiveTokens
    }

    /// There is no probe if a sign-in is stored: `auth status` would use up a refresh token that is due, and may lose
    /// the new one.
    fn sign_in_probe(&self, agent: &Agent, env: &EnvVars) -> Option<Vec<String>> {
        let is_signed_in =
            if_readable(ClaudeSettings::read(AgentEnv::new(agent, env))).is_some_and(|user| user.has_sign_in());
        (!is_signed_in).then(|| [agent.command.0.clone(), vec!["auth".into(), "status".into()]].concat())
    }

    fn launch(&self, request: &CallRequest, env: &EnvVars) -> Result<LaunchSpec, LaunchError> {
        let vars = AgentEnv::new(&request.agent, env);
        let user = ClaudeSettings::read(vars)?;
        let home = PrivateHome::of(request);
        home.link_settings(&user.dir, |name| ["settings.json", "CLAUDE.md", "rules", "skills"].contains(&name))?;
        let account = read_optional(&user.account).unwrap_or_else(|| b"{}".into());
        home.write_file(
            ".claude.json",
            &if request.interactive { past_first_start(&account, request) } else { account },
        )?;

        let mut launch = LaunchSpec::of(request);
        launch.set_env("CLAUDE_CONFIG_DIR", &home.0);
        launch.set_env("CLAUDE_CODE_TMPDIR", vars.get("TMPDIR").unwrap_or(home.0.as_os_str()));
        // Claude Code runs this file before each shell command, so commands do not see the keys.
        let unset = format!("unset {}\n", user.key_variables().join(" "));
        launch.set_env("CLAUDE_ENV_FILE", request.write("shell-env.sh", &unset)?);
        launch.writable.push(home.0);
        let copy = read_json(&request.sign_in_dir().join(sign_in::FILE));
        if copy.as_object().is_some_and(|copy| copy.keys().any(|name| !name.starts_with("mcp"))) {
            launch.set_env("CLAUDE_SECURESTORAGE_CONFIG_DIR", request.sign_in_dir());
            launch.add_writable_dir(request.sign_in_dir())?;
        } else {
            // On macOS an API key may be in the keychain, under a name that depends on this.
            launch.set_env("CLAUDE_SECURESTORAGE_CONFIG_DIR", &user.sign_in_setting);
        }

        let usual = ["Bash", "Read", "Edit", "Write", "Grep", "Glob"];
        let tools = tools::offered(request, &usual, spelling);
        let servers = request.role.mcp_servers.keys().map(|name| format!("mcp__{name}"));
        let allowed: Vec<_> = tools.iter().cloned().chain(servers).collect();
        let instructions = request.instructions_with_skills() + &repository_instructions(&request.workspace_on_disk);
        let effort = request.effort.max(Effort::Low).to_string();
        if !request.interactive {
            launch.args(["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]);
        }
        if request.pictures().next().is_some() {
            launch.args(["--input-format", "stream-json"]);
            launch.stdin = request.write("message.jsonl", &message_with_pictures(request)?)?.into();
        }
        // The repository's settings could switch the gate off.
        launch.args(["--setting-sources", "user", "--settings", &request.write("settings.json", &settings(request)?)?]);
        launch.args(["--strict-mcp-config", "--mcp-config", &request.write("mcp.json", &mcp_config(request))?]);
        launch.args(["--tools", &tools.join(","), "--allowedTools", &allowed.join(",")]);
        launch.args(["--append-system-prompt-file", &request.write("instructions.md", &instructions)?]);
        launch.args(["--exclude-dynamic-system-prompt-sections", "--permission-mode", "dontAsk", "--effort", &effort]);
        launch.argv.extend(request.model.iter().map(|model| format!("--model={model}")));
        launch.argv.extend(request.role.extensions.iter().map(|plugin| format!("--plugin-dir={plugin}")));
        launch.argv.extend(request.session.iter().map(|session| format!("--resume={}", session.id)));
        Ok(launch)
    }

    fn parser(&self, request: &CallRequest) -> Box<dyn OutputParser> {
        output::parser(request)
    }
}

fn message_with_pictures(request: &CallRequest) -> Result<String, LaunchError> {
    let mut content = Vec::new();
    for picture in request.encoded_pictures()? {
        let source = json!({"type": "base64", "media_type": picture.media_type, "data": picture.base64});
        content.push(json!({"type": "image", "source": source}));
    }
    content.push(json!({"type": "text", "text": request.prompt()?}));
    Ok(format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": content}})))
}

/// The user's account file, without the questions of a first start. Trust in the workspace gives its settings no say,
/// since only the user's are read.
fn past_first_start(account: &[u8], request: &CallRequest) -> Vec<u8> {
    let mut account: Map<_, _> = serde_json::from_slice(account).unwrap_or_default();
    account.insert("hasCompletedOnboarding".into(), json!(true));
    account.insert("projects".into(), json!({request.workspace.to_string_lossy(): {"hasTrustDialogAccepted": true}}));
    json!(account).to_string().into_bytes()
}

/// Claude Code's name for a tool.
fn spelling(tool: &str) -> Option<&'static str> {
    match tool {
        "shell" => Some("Bash"),
        "find" | "ls" => Some("Glob"),
        _ => ["Bash", "Read", "Edit", "Write", "Grep", "Glob", "WebFetch", "WebSearch"]
            .into_iter()
            .find(|name| name.eq_ignore_ascii_case(tool)),
    }
}

/// The settings that greenrail passes with `--settings`. They override the user's.
fn settings(request: &CallRequest) -> Result<String, LaunchError> {
    let mut settings = json!({
        "hooks": {"PreToolUse": [request.gate_hook()?]},
        "disableAllHooks": false,
        "autoMemoryEnabled": false,
        "env": {"CLAUDE_CODE_SIMPLE": "0", "CLAUDE_CODE_SAFE_MODE": "0", "DISABLE_AUTOUPDATER": "1"},
    });
    let command_timeout = request.command_timeout().0;
    settings["env"]["BASH_DEFAULT_TIMEOUT_MS"] = json!(command_timeout.to_string());
    settings["env"]["BASH_MAX_TIMEOUT_MS"] = json!((2 * command_timeout).to_string());
    // Claude Code would move a slow command to the background, and then kill it when the model ends its turn to wait
    // for it.
    settings["env"]["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = json!("1");
    // Without this, Claude Code gives up at a `Retry-After` of over a minute, and does not say how long that was.
    settings["env"]["CLAUDE_CODE_RETRY_WATCHDOG"] = json!("1");
    if request.sandboxed {
        settings["sandbox"] = json!({"enabled": false});
    }
    Ok(settings.to_string())
}

fn mcp_config(request: &CallRequest) -> String {
    let server = |server: &McpServer| match server {
        McpServer::Stdio { command, args, env } => json!({"command": command, "args": args, "env": env}),
        McpServer::Http { url } => json!({"type": "http", "url": url}),
    };
    let servers: Map<_, _> = request.role.mcp_servers.iter().map(|(name, it)| (name.clone(), server(it))).collect();
    json!({"mcpServers": servers}).to_string()
}

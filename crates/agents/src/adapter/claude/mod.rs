//! Claude Code, through `claude -p --output-format stream-json`.

mod output;

use super::{
    Adapter, Env, Launch, LaunchError, Metering, Parser, Request, figures,
    home::{Home, guidance, read_json},
    request::Vars,
    stream::str_of,
    tools,
};
use greenrail_core::{
    config::{Agent, Credential, Effort},
    role::McpServer,
    time::Millis,
};
use serde_json::{Map, Value, json};
use std::{fs, path::PathBuf, time::UNIX_EPOCH};

/// In the order in which Claude Code prefers them. All come before a subscription.
const API_KEYS: [&str; 2] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"];
const CLOUDS: [&str; 3] = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];
const SUBSCRIPTION_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const OTHER_KEYS: [&str; 3] = [SUBSCRIPTION_TOKEN, "ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"];

pub(super) struct Claude;

impl Adapter for Claude {
    fn provider_keys(&self, _agent: &Agent, _env: &Env) -> Vec<String> {
        API_KEYS.into_iter().chain(OTHER_KEYS).map(str::to_owned).collect()
    }

    fn credential(&self, agent: &Agent, env: &Env) -> Credential {
        let vars = Vars(agent, env);
        let Ok(user) = UserFiles::of(vars) else { return Credential::Unknown };
        let settings_file = user.dir.join("settings.json");
        let (settings, account) = (read_json(&settings_file), read_json(&user.account));
        let in_settings = |name: &str| !matches!(str_of(&settings["env"][name]), "" | "0" | "false");
        let in_env = |name: &str| vars.get(name).is_some_and(|value| value != "0" && value != "false");
        let key = |source: String| Credential::ApiKey { source };
        match CLOUDS.into_iter().chain(API_KEYS).find(|name| in_settings(name) || in_env(name)) {
            Some(name) if in_settings(name) => key(format!("{name} in {}", settings_file.display())),
            Some(name) => key(name.to_owned()),
            None if settings["apiKeyHelper"].is_string() => key(format!("apiKeyHelper in {}", settings_file.display())),
            None if in_env(SUBSCRIPTION_TOKEN) || user.token().is_object() => Credential::Subscription,
            None if account["primaryApiKey"].is_string() => key(user.account.display().to_string()),
            // On macOS the token itself is in the keychain.
            None if str_of(&account["oauthAccount"]["billingType"]).contains("subscription") => {
                Credential::Subscription
            }
            None => Credential::Unknown,
        }
    }

    fn metering(&self, _agent: &Agent) -> Metering {
        Metering::LiveTokens
    }

    fn sign_in_probe(&self, agent: &Agent, _env: &Env) -> Option<Vec<String>> {
        Some([agent.command.0.clone(), vec!["auth".into(), "status".into()]].concat())
    }

    fn launch(&self, request: &Request, env: &Env) -> Result<Launch, LaunchError> {
        let vars = Vars(&request.agent, env);
        let (user, home) = (UserFiles::of(vars)?, Home::of(request));
        home.link(&user.dir, |name| ["settings.json", "CLAUDE.md", "rules", "skills"].contains(&name))?;
        home.put(".claude.json", &fs::read(&user.account).unwrap_or_else(|_| b"{}".into()))?;

        let mut launch = Launch::of(request);
        launch.set("CLAUDE_CONFIG_DIR", &home.0);
        launch.set("CLAUDE_SECURESTORAGE_CONFIG_DIR", &user.sign_in_setting);
        launch.set("CLAUDE_CODE_TMPDIR", vars.get("TMPDIR").unwrap_or(home.0.as_os_str()));
        let unset = format!("unset {}\n", self.provider_keys(&request.agent, env).join(" "));
        launch.set("CLAUDE_ENV_FILE", request.write("shell-env.sh", &unset)?);
        launch.writable.push(home.0);
        let has_key = matches!(self.credential(&request.agent, env), Credential::ApiKey { .. });
        if !has_key && !vars.has(SUBSCRIPTION_TOKEN) && !user.token_outlasts(request.agent.timeout) {
            // To refresh a token it takes a lock and renames a file, both beside the user's settings.
            launch.writable.push(user.sign_in_dir);
        }

        let usual = ["Bash", "Read", "Edit", "Write", "Grep", "Glob"];
        let tools = tools::offered(request, &usual, spelling);
        let servers = request.role.mcp_servers.keys().map(|name| format!("mcp__{name}"));
        let allowed: Vec<_> = tools.iter().cloned().chain(servers).collect();
        let instructions = request.instructions_with_skills() + &guidance(&request.workspace);
        let effort = request.effort.max(Effort::Low).to_string();
        launch.args(["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]);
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

    fn parser(&self, request: &Request) -> Box<dyn Parser> {
        output::parser(request)
    }
}

fn spelling(tool: &str) -> Option<&'static str> {
    match tool {
        "shell" => Some("Bash"),
        "find" | "ls" => Some("Glob"),
        _ => ["Bash", "Read", "Edit", "Write", "Grep", "Glob", "WebFetch", "WebSearch"]
            .into_iter()
            .find(|name| name.eq_ignore_ascii_case(tool)),
    }
}

/// These outrank the user's.
fn settings(request: &Request) -> Result<String, LaunchError> {
    let mut settings = json!({
        "hooks": {"PreToolUse": [request.gate_hook()?]},
        "disableAllHooks": false,
        "autoMemoryEnabled": false,
        "env": {"CLAUDE_CODE_SIMPLE": "0", "CLAUDE_CODE_SAFE_MODE": "0", "DISABLE_AUTOUPDATER": "1"},
    });
    let command_timeout = request.command_timeout().0;
    settings["env"]["BASH_DEFAULT_TIMEOUT_MS"] = json!(command_timeout.to_string());
    settings["env"]["BASH_MAX_TIMEOUT_MS"] = json!((2 * command_timeout).to_string());
    // It would move a slow command to the background, and kill it when the model ends its turn to wait for it.
    settings["env"]["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = json!("1");
    // Without this it gives up at a `Retry-After` of over a minute, and does not say how long that was.
    settings["env"]["CLAUDE_CODE_RETRY_WATCHDOG"] = json!("1");
    if request.sandboxed {
        settings["sandbox"] = json!({"enabled": false});
    }
    Ok(settings.to_string())
}

fn mcp_config(request: &Request) -> String {
    let server = |server: &McpServer| match server {
        McpServer::Stdio { command, args, env } => json!({"command": command, "args": args, "env": env}),
        McpServer::Http { url } => json!({"type": "http", "url": url}),
    };
    let servers: Map<_, _> = request.role.mcp_servers.iter().map(|(name, it)| (name.clone(), server(it))).collect();
    json!({"mcpServers": servers}).to_string()
}

struct UserFiles {
    dir: PathBuf,
    account: PathBuf,
    sign_in_dir: PathBuf,
    /// Keeps the sign-in where it is while the rest moves. Empty means the default place.
    sign_in_setting: std::ffi::OsString,
}

impl UserFiles {
    fn of(vars: Vars<'_>) -> Result<Self, LaunchError> {
        let names = ["CLAUDE_SECURESTORAGE_CONFIG_DIR", "CLAUDE_CONFIG_DIR"];
        let sign_in = names.into_iter().find(|name| vars.has(name)).unwrap_or(names[1]);
        Ok(Self {
            dir: vars.dir("CLAUDE_CONFIG_DIR", ".claude")?,
            account: vars.dir("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
            sign_in_dir: vars.dir(sign_in, ".claude")?,
            sign_in_setting: vars.get(sign_in).unwrap_or_default().to_owned(),
        })
    }

    fn token(&self) -> Value {
        read_json(&self.sign_in_dir.join(".credentials.json"))["claudeAiOauth"].clone()
    }

    fn token_outlasts(&self, call: Millis) -> bool {
        let now = Millis::from(UNIX_EPOCH.elapsed().unwrap_or_default());
        // It refreshes a few minutes early.
        figures::count(&self.token()["expiresAt"]).is_some_and(|expires| expires > (now + call + Millis::minutes(15)).0)
    }
}

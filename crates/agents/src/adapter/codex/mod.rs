//! The adapter for Codex, which it runs as `codex exec --json`.

mod output;
mod rollout;
mod settings;
mod sign_in;

use super::{
    Adapter, AgentKeys, CallRequest, EnvVars, LaunchError, LaunchSpec, Metering, OutputParser, StoredSignIn,
    environment::AgentEnv,
    error::if_readable,
    home::PrivateHome,
    instruction_files::read_instruction_files,
    sign_in::{argv, if_stored},
    stream::{list_of, str_of},
    user_files::read_json,
};
use greenrail_core::cause::AgentProblem;
use greenrail_types::{
    config::{Agent, Credential, Effort, HostPattern, OwnModel},
    role::McpServer,
};
use serde_json::{Map, Value, json};
use settings::{CodexSettings, split_profile};

/// Files of the call through which `launch` tells the parser what only the environment knows.
const HOME_FILE: &str = "codex-home";
const ZONE_FILE: &str = "time-zone";
const ROLE_SETTING: &str = "developer_instructions";
/// The most bytes that Linux allows in one argument.
const LONGEST_ARGUMENT: usize = 128 << 10;

/// With this variable Codex cannot reach its token server, so it cannot spend a token that it could not replace.
pub const NO_RENEWAL: (&str, &str) = ("CODEX_REFRESH_TOKEN_URL_OVERRIDE", "greenrail:renews-this-sign-in");

pub(super) struct Codex;

impl Adapter for Codex {
    fn keys(&self, agent: &Agent, env: &EnvVars) -> AgentKeys {
        match if_readable(CodexSettings::read(AgentEnv::new(agent, env))) {
            Some(user) => AgentKeys { variables: user.key_variables(), stored: user.stored_keys() },
            None => AgentKeys { variables: CodexSettings::default().key_variables(), stored: Vec::new() },
        }
    }

    fn hosts(&self, agent: &Agent, _model: Option<&str>, env: &EnvVars) -> Vec<HostPattern> {
        let vars = AgentEnv::new(agent, env);
        if_readable(CodexSettings::read(vars)).map(|user| user.hosts(vars)).unwrap_or_default()
    }

    fn credential(&self, agent: &Agent, _model: Option<&str>, env: &EnvVars) -> Credential {
        let vars = AgentEnv::new(agent, env);
        let Some(settings) = if_readable(CodexSettings::read(vars)) else { return Credential::Unknown };
        let key = |source: &str| Credential::ApiKey { source: source.to_owned() };
        let provider = settings.provider();
        let auth_file = settings.dir.join("auth.json");
        let auth = read_json(&auth_file);
        match provider["env_key"].as_str() {
            Some(name) if vars.has(name) => key(name),
            _ if !settings.signs_in_to_openai() => Credential::Unknown,
            _ if vars.has("CODEX_API_KEY") => key("CODEX_API_KEY"),
            _ if sign_in::holds_a_key(&auth) => key(&auth_file.to_string_lossy()),
            _ if auth["tokens"].is_object() => Credential::Subscription,
            _ => Credential::Unknown,
        }
    }

    fn own_model(&self, agent: &Agent, env: &EnvVars) -> Option<OwnModel> {
        let settings = if_readable(CodexSettings::read(AgentEnv::new(agent, env)))?;
        // Another provider has its own names for models, and Codex knows its default.
        let is_elsewhere = !settings.signs_in_to_openai() || agent.command.0.iter().any(|word| word == "--oss");
        let model = settings.model().map(str::to_owned);
        (model.is_some() || is_elsewhere).then_some(OwnModel { model, priced_as: None })
    }

    fn sign_in(&self, request: &CallRequest, env: &EnvVars) -> Option<Box<dyn StoredSignIn>> {
        let vars = AgentEnv::new(&request.agent, env);
        let settings = if_readable(CodexSettings::read(vars))?;
        if_stored(sign_in::CodexSignIn {
            command: split_profile(&request.agent.command.0).0,
            in_keyring: matches!(str_of(&settings.config["cli_auth_credentials_store"]), "keyring" | "auto"),
            is_used: settings.signs_in_to_openai() && !vars.has("CODEX_API_KEY") && !vars.has("CODEX_ACCESS_TOKEN"),
            dir: settings.dir,
        })
    }

    fn metering(&self, _agent: &Agent) -> Metering {
        Metering::LiveTokens
    }

    fn sign_in_probe(&self, agent: &Agent, env: &EnvVars) -> Option<Vec<String>> {
        // The probe knows nothing of keys in the environment.
        let vars = AgentEnv::new(agent, env);
        (if_readable(CodexSettings::read(vars))?.signs_in_to_openai() && !vars.has("CODEX_API_KEY"))
            .then(|| argv(&split_profile(&agent.command.0).0, &["login", "status"]))
    }

    fn launch(&self, request: &CallRequest, env: &EnvVars) -> Result<LaunchSpec, LaunchError> {
        let vars = AgentEnv::new(&request.agent, env);
        let settings = CodexSettings::read(vars)?;
        let mut launch = LaunchSpec::of(request);

        let home = PrivateHome::of(request);
        home.link_settings(&settings.dir, is_setting)?;
        super::home::remove(&home.0.join("hooks.json"))?;
        home.link_sign_in(request, "auth.json")?;
        request.write(HOME_FILE, &home.0.to_string_lossy())?;
        request.write(ZONE_FILE, &vars.get("TZ").unwrap_or_default().to_string_lossy())?;
        launch.set_env("CODEX_HOME", &home.0);
        launch.set_env(NO_RENEWAL.0, NO_RENEWAL.1);
        launch.add_writable_dir(home.0)?;
        launch.add_writable_dir(request.sign_in_dir())?;

        let sandbox = match (request.sandboxed, request.may_write()) {
            (true, _) => "danger-full-access",
            (false, true) => "workspace-write",
            (false, false) => "read-only",
        };
        if !request.interactive {
            launch.args(["exec", "--json", "--skip-git-repo-check"]);
        }
        launch.argv.extend(request.pictures().map(|picture| format!("--image={}", picture.path.display())));
        launch.args(["--dangerously-bypass-hook-trust", "-s", sandbox]);
        if let Some(model) = &request.model {
            launch.args([format!("--model={model}").as_str()]);
        }
        for (key, value) in overrides(request, &settings)? {
            let value = toml::Value::try_from(value).map_err(|cause| settings.error(cause))?;
            let setting = format!("{key}={value}");
            if setting.len() >= LONGEST_ARGUMENT {
                return Err(LaunchError::Agent(if key == ROLE_SETTING {
                    AgentProblem::CodexRoleTooLong
                } else {
                    AgentProblem::CodexSettingTooLong { key: key.to_owned() }
                }));
            }
            launch.args(["-c", &setting]);
        }
        if let Some(session) = &request.session {
            launch.args(["resume", &session.id]);
        }
        launch.args((!request.interactive).then_some("-"));
        super::denied_commands::prepare(request, &mut launch)?;
        if request.role.tools.is_some() {
            launch.warn_unsupported(request, "tools");
        }
        if !request.role.extensions.is_empty() {
            launch.warn_unsupported(request, "extensions");
        }
        Ok(launch)
    }

    fn parser(&self, request: &CallRequest) -> Box<dyn OutputParser> {
        output::parser(request)
    }
}

/// Whether an entry of the user's `.codex` folder is linked into the private home. The user's hooks are not: the flag
/// that lets our hook run would also let them run untrusted.
fn is_setting(name: &str) -> bool {
    let is_file = [".toml", ".md", ".json", ".txt", ".env"].iter().any(|ending| name.ends_with(ending));
    name == "rules" || is_file && !["auth.json", "hooks.json", "models_cache.json", "version.json"].contains(&name)
}

/// Codex merges each of these into the user's configuration.
fn overrides(request: &CallRequest, settings: &CodexSettings) -> Result<Vec<(&'static str, Value)>, LaunchError> {
    let mut hooks = vec![request.gate_hook()?];
    if !request.may_write() {
        let command = "echo 'This role is read-only.' >&2; exit 2";
        hooks.push(json!({"matcher": "apply_patch", "hooks": [{"type": "command", "command": command}]}));
    }
    let users_servers = settings.config["mcp_servers"].as_object().into_iter().flat_map(Map::keys);
    let mut servers: Map<_, _> = users_servers.map(|name| (name.clone(), json!({"enabled": false}))).collect();
    for (name, server) in &request.role.mcp_servers {
        let mut table = match server {
            McpServer::Stdio { command, args, env } => json!({"command": command, "args": args, "env": env}),
            McpServer::Http { url } => json!({"url": url}),
        };
        table["default_tools_approval_mode"] = json!("approve");
        // If the user has a server of this name, Codex would merge the two tables, so the role's gets another name.
        servers.insert(if servers.contains_key(name) { format!("{name}-role") } else { name.clone() }, table);
    }
    let mut hidden = list_of(&settings.config["shell_environment_policy"]["exclude"]).to_vec();
    hidden.extend(settings.key_variables().into_iter().map(Value::from));
    let features = json!({
        "hooks": true,
        // Commands that the model types into an interactive terminal would bypass the gate's hook.
        "unified_exec_tty": false,
        // Codex takes its snapshot from a login shell, which is switched off below.
        "shell_snapshot": false,
        "unbounded_connection_retries": false,
        "multi_agent": false, "plugins": false, "apps": false, "goals": false,
    });
    let roots: Vec<_> = request.also_writable.iter().filter(|path| path.is_dir()).filter_map(|p| p.to_str()).collect();
    // The user may have told Codex to trust the checkout's path. It would then run the hooks and servers that the
    // workspace's `.codex` names, which an agent can write. In an untrusted folder it does not read `AGENTS.md` either.
    let has_own_settings = request.workspace_on_disk.join(".codex").symlink_metadata().is_ok();
    let mut instructions = request.instructions_with_skills();
    if has_own_settings {
        instructions += &read_instruction_files(&request.workspace_on_disk, &["AGENTS.override.md", "AGENTS.md"]);
    }
    let mut overrides = vec![
        (ROLE_SETTING, json!(instructions)),
        ("model_reasoning_effort", json!(effort(request.model.as_deref().or(settings.model()), request.effort))),
        ("cli_auth_credentials_store", json!("file")),
        ("approval_policy", json!("never")),
        // A profile would replace the PATH that checks have, and bring back variables that were removed.
        ("allow_login_shell", json!(false)),
        ("agents.enabled", json!(false)),
        ("analytics.enabled", json!(false)),
        ("notify", json!([])),
        ("features", features),
        ("hooks.PreToolUse", json!(hooks)),
        ("mcp_servers", json!(servers)),
        ("shell_environment_policy.exclude", json!(hidden)),
        ("sandbox_workspace_write", json!({"network_access": request.access.network, "writable_roots": roots})),
    ];
    // The interactive program would ask about a folder that it does not know, and could not save the answer.
    if has_own_settings || request.interactive {
        let level = if has_own_settings { "untrusted" } else { "trusted" };
        overrides.push(("projects", json!({request.workspace.to_string_lossy(): {"trust_level": level}})));
    }
    if request.interactive {
        overrides.push(("check_for_update_on_startup", json!(false)));
    }
    if !request.access.network {
        overrides.push(("web_search", json!("disabled")));
    }
    Ok(overrides)
}

/// The nearest effort that Codex's catalogue lists for the model. None lists `minimal`, and `max` came with GPT-5.6.
fn effort(model: Option<&str>, asked: Effort) -> Effort {
    let is_older = model.is_some_and(|model| model.contains("gpt-5") && !model.contains("gpt-5.6"));
    asked.clamp(Effort::Low, if is_older { Effort::Xhigh } else { Effort::Max })
}

//! Codex, through `codex exec --json`. Its stdout has no live usage, so that comes from its rollout file.

use super::{
    Adapter, Env, Launch, LaunchError, Metering, Parser, Request, figures,
    home::{Home, read_json},
    refusal::{Cause, Voice, at_second},
    request::{Doing, Vars},
    stream::{self, Dialect, Events, list_of, note, session_id, str_of},
    tail, tools,
};
use greenrail_core::{
    agent::{AgentEvent, Reset},
    config::{Agent, Credential},
    money::Tokens,
    role::McpServer,
};
use jiff::{ZonedDateTime, civil, tz::TimeZone};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// Files of the call through which `launch` tells the parser what only the environment knows.
const HOME_FILE: &str = "codex-home";
const ZONE_FILE: &str = "time-zone";
const ROLE_SETTING: &str = "developer_instructions";
/// On Linux.
const LONGEST_ARGUMENT: usize = 128 << 10;

pub(super) struct Codex;

impl Adapter for Codex {
    fn provider_keys(&self, agent: &Agent, env: &Env) -> Vec<String> {
        Settings::read(Vars(agent, env)).unwrap_or_default().keys()
    }

    fn credential(&self, agent: &Agent, env: &Env) -> Credential {
        let vars = Vars(agent, env);
        let Ok(settings) = Settings::read(vars) else { return Credential::Unknown };
        let key = |source: &str| Credential::ApiKey { source: source.to_owned() };
        let (provider, auth_file) = (settings.provider(), settings.dir.join("auth.json"));
        let auth = read_json(&auth_file);
        match provider["env_key"].as_str() {
            Some(name) if vars.has(name) => key(name),
            _ if !settings.signs_in_to_openai() => Credential::Unknown,
            _ if vars.has("CODEX_API_KEY") => key("CODEX_API_KEY"),
            _ if auth["OPENAI_API_KEY"].is_string() && auth["auth_mode"] != "chatgpt" => {
                key(&auth_file.to_string_lossy())
            }
            _ if auth["tokens"].is_object() => Credential::Subscription,
            _ => Credential::Unknown,
        }
    }

    fn metering(&self, _agent: &Agent) -> Metering {
        Metering::LiveTokens
    }

    fn sign_in_probe(&self, agent: &Agent, env: &Env) -> Option<Vec<String>> {
        // The probe knows nothing of keys in the environment.
        let vars = Vars(agent, env);
        (Settings::read(vars).ok()?.signs_in_to_openai() && !vars.has("CODEX_API_KEY"))
            .then(|| [agent.command.0.clone(), vec!["login".into(), "status".into()]].concat())
    }

    fn launch(&self, request: &Request, env: &Env) -> Result<Launch, LaunchError> {
        let vars = Vars(&request.agent, env);
        let settings = Settings::read(vars)?;
        let mut launch = Launch::of(request);

        let in_keyring = matches!(str_of(&settings.config["cli_auth_credentials_store"]), "keyring" | "auto");
        let home = if in_keyring {
            // The keyring's entry is named after the folder, so no other will do.
            settings.dir.clone()
        } else {
            let home = Home::of(request);
            home.link(&settings.dir, is_setting)?;
            super::home::remove(&home.0.join("hooks.json"))?;
            // Codex rewrites this file in place when it refreshes a token.
            launch.writable.push(settings.dir.join("auth.json"));
            home.0
        };
        request.write(HOME_FILE, &home.to_string_lossy())?;
        request.write(ZONE_FILE, &vars.get("TZ").unwrap_or_default().to_string_lossy())?;
        launch.set("CODEX_HOME", &home);
        launch.writable.push(home);

        let sandbox = match (request.sandboxed, request.may_write()) {
            (true, _) => "danger-full-access",
            (false, true) => "workspace-write",
            (false, false) => "read-only",
        };
        launch.args(["exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-s", sandbox]);
        if let Some(model) = &request.model {
            launch.args([format!("--model={model}").as_str()]);
        }
        for (key, value) in overrides(request, &settings)? {
            let value = toml::Value::try_from(value).map_err(|cause| settings.error(cause))?;
            let setting = format!("{key}={value}");
            if setting.len() >= LONGEST_ARGUMENT {
                return Err(if key == ROLE_SETTING { LaunchError::LongRole } else { LaunchError::LongSetting(key) });
            }
            launch.args(["-c", &setting]);
        }
        if let Some(session) = &request.session {
            launch.args(["resume", &session.id]);
        }
        launch.args(["-"]);
        launch.passes_over(request, "tools", request.role.tools.is_some());
        launch.passes_over(request, "extensions", !request.role.extensions.is_empty());
        Ok(launch)
    }

    fn parser(&self, request: &Request) -> Box<dyn Parser> {
        let told = |name| fs::read_to_string(request.call_dir.join(name)).ok();
        let zone = told(ZONE_FILE).and_then(|name| TimeZone::get(&name).or_else(|_| TimeZone::posix(&name)).ok());
        let session = request.session.as_ref();
        let output = Output {
            home: told(HOME_FILE).map_or_else(|| Home::of(request), |dir| Home(dir.into())),
            zone: zone.unwrap_or_else(TimeZone::system),
            thread: session.map(|session| session.id.clone()),
            rollout: None,
            ledger: session.and_then(|session| Ledger::deserialize(&session.state).ok()).unwrap_or_default(),
            said: String::new(),
            edits: 0,
        };
        stream::parser(request, output)
    }
}

/// The user's own hooks are left out: the flag that lets ours run would let them run untrusted.
fn is_setting(name: &str) -> bool {
    let is_file = [".toml", ".md", ".json", ".txt", ".env"].iter().any(|ending| name.ends_with(ending));
    name == "rules" || is_file && !["hooks.json", "models_cache.json", "version.json"].contains(&name)
}

/// Codex merges each of these into the user's configuration.
fn overrides(request: &Request, settings: &Settings) -> Result<Vec<(&'static str, Value)>, LaunchError> {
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
        // Under the user's name for a server, the two tables would be mixed.
        servers.insert(if servers.contains_key(name) { format!("{name}-role") } else { name.clone() }, table);
    }
    let mut hidden = list_of(&settings.config["shell_environment_policy"]["exclude"]).to_vec();
    hidden.extend(settings.keys().into_iter().map(Value::from));
    let features = json!({
        "hooks": true,
        // What is typed into a terminal skips the hook.
        "unified_exec_tty": false,
        // A snapshot is taken of a login shell.
        "shell_snapshot": false,
        "unbounded_connection_retries": false,
        "multi_agent": false, "plugins": false, "apps": false, "goals": false,
    });
    let roots: Vec<_> = request.also_writable.iter().filter(|path| path.is_dir()).filter_map(|p| p.to_str()).collect();
    let mut overrides = vec![
        (ROLE_SETTING, json!(request.instructions_with_skills())),
        ("model_reasoning_effort", json!(request.effort)),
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
    if !request.access.network {
        overrides.push(("web_search", json!("disabled")));
    }
    // These retries are silent. A built-in provider's cannot be changed.
    if settings.provider().is_object() {
        overrides.push(("model_providers", json!({settings.provider_name(): {"request_max_retries": 0}})));
    }
    Ok(overrides)
}

/// The user's `config.toml`.
#[derive(Default)]
struct Settings {
    dir: PathBuf,
    config: Value,
}

impl Settings {
    fn read(vars: Vars<'_>) -> Result<Self, LaunchError> {
        let mut settings = Self { dir: vars.dir("CODEX_HOME", ".codex")?, config: Value::Null };
        let path = settings.dir.join("config.toml");
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(settings),
            text => text.doing("read", &path)?,
        };
        // The message alone: the rest quotes the line, which may hold a key.
        settings.config = toml::from_str(&text).map_err(|cause| settings.error(cause.message()))?;
        Ok(settings)
    }

    fn error(&self, cause: impl ToString) -> LaunchError {
        LaunchError::Settings { path: self.dir.join("config.toml"), cause: cause.to_string() }
    }

    fn provider_name(&self) -> &str {
        self.config["model_provider"].as_str().unwrap_or("openai")
    }

    /// Null for a built-in one.
    fn provider(&self) -> &Value {
        &self.config["model_providers"][self.provider_name()]
    }

    fn signs_in_to_openai(&self) -> bool {
        self.provider_name() == "openai" || self.provider()["requires_openai_auth"] == true
    }

    fn keys(&self) -> Vec<String> {
        let provider = self.provider();
        let headers = provider["env_http_headers"].as_object().into_iter().flat_map(Map::values);
        let custom = headers.chain([&provider["env_key"]]).filter_map(Value::as_str);
        ["CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY"].into_iter().chain(custom).map(str::to_owned).collect()
    }
}

/// A thread's running totals, kept from call to call.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    /// How far the rollout has been read.
    offset: u64,
    /// The sum of its usage records up to there.
    recorded: Tokens,
    /// What has been reported: that sum, or the total on stdout where it is higher.
    counted: Tokens,
}

struct Output {
    home: Home,
    zone: TimeZone,
    thread: Option<String>,
    rollout: Option<PathBuf>,
    ledger: Ledger,
    said: String,
    edits: u64,
}

impl Output {
    fn count(&mut self, total: Tokens, out: &mut Events) {
        let tokens = figures::advance(&mut self.ledger.counted, total);
        if tokens.total() > 0 {
            out.push(AgentEvent::Usage { tokens, cost: None });
        }
        out.extend(self.thread.as_deref().map(|thread| self.home.session(thread, json!(self.ledger))));
    }

    fn item(&mut self, item: &Value, started: bool, out: &mut Events) -> bool {
        match (str_of(&item["type"]), started) {
            ("command_execution", true) => out.push(tools::shell(&unwrapped(str_of(&item["command"])))),
            ("mcp_tool_call", true) => out.push(tools::call(str_of(&item["tool"]), &item["arguments"])),
            ("web_search", false) => out.push(tools::call("web_search", item)),
            ("file_change", false) => {
                // The patch is not shown, and two that applied are taken to differ.
                self.edits += u64::from(item["status"] == "completed");
                let paths: Vec<_> = list_of(&item["changes"]).iter().map(|change| str_of(&change["path"])).collect();
                out.push(tools::described("edit", &paths.join(" "), &json!(self.edits)));
            }
            ("agent_message", false) => {
                self.said = str_of(&item["text"]).to_owned();
                out.push(AgentEvent::Message { text: self.said.clone() });
            }
            ("error", _) if str_of(&item["message"]).contains("--dangerously-bypass-hook-trust") => {}
            ("error", _) => out.push(note(str_of(&item["message"]))),
            ("command_execution" | "mcp_tool_call" | "web_search" | "file_change" | "agent_message", _) => {}
            (kind, _) => return matches!(kind, "reasoning" | "todo_list"),
        }
        true
    }

    fn refusal(&self, cause: Cause, error: &str) -> AgentEvent {
        Self::VOICE.refusal(cause, error, reset(error, &ZonedDateTime::now().with_time_zone(self.zone.clone())))
    }
}

impl Dialect for Output {
    const VOICE: Voice = Voice { name: "Codex", sign_in: "Run `codex login`, or check the provider's key" };
    const LOST_SESSION: Option<&'static str> = Some("no rollout found");

    fn event(&mut self, event: &Value, out: &mut Events) -> bool {
        match str_of(&event["type"]) {
            "thread.started" => {
                let Some(thread) = session_id(&event["thread_id"]) else { return false };
                if self.thread.as_deref() != Some(thread) {
                    (self.thread, self.rollout, self.ledger) = (Some(thread.to_owned()), None, Ledger::default());
                }
                self.count(Tokens::default(), out);
            }
            "item.started" => return self.item(&event["item"], true, out),
            "item.completed" => return self.item(&event["item"], false, out),
            "turn.started" | "item.updated" => {}
            "turn.completed" => {
                self.count(tokens(&event["usage"]), out);
                out.push(AgentEvent::Answer { text: std::mem::take(&mut self.said) });
            }
            "error" => {
                let error = str_of(&event["message"]);
                // After trouble with a WebSocket it goes on over HTTP.
                let cause = Cause::of(error).filter(|cause| *cause != Cause::Unreachable && !error.contains("url: ws"));
                out.push(cause.map_or_else(|| note(error), |cause| self.refusal(cause, error)));
            }
            "turn.failed" => {
                let error = str_of(&event["error"]["message"]);
                out.push(
                    Cause::of(error).map_or_else(|| Self::VOICE.failure(error), |cause| self.refusal(cause, error)),
                );
            }
            _ => return false,
        }
        true
    }

    fn polls(&self) -> bool {
        true
    }

    fn poll(&mut self, out: &mut Events) {
        let Some(thread) = &self.thread else { return };
        if self.rollout.is_none() {
            self.rollout = find_rollout(&self.home.0.join("sessions"), &format!("{thread}.jsonl"), 3);
        }
        let Some(rollout) = &self.rollout else { return };
        let before = out.len();
        tail::read(rollout, &mut self.ledger.offset, |line| {
            if line["type"] == "token_usage_record" {
                self.ledger.recorded = self.ledger.recorded + tokens(&line["payload"]["usage"]);
                out.push(AgentEvent::Turn);
            }
        });
        if out.len() > before {
            self.count(self.ledger.recorded, out);
        }
    }
}

/// Codex counts what was read from or written to the cache as input too.
fn tokens(usage: &Value) -> Tokens {
    let all =
        figures::tokens(usage, ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"]);
    Tokens { input: all.input.saturating_sub(all.cached).saturating_sub(all.cache_write), ..all }
}

/// Looks through `YYYY/MM/DD`, the newest first.
fn find_rollout(dir: &Path, ending: &str, depth: u8) -> Option<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir).ok()?.flatten().map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths.into_iter().rev().find_map(|path| match depth {
        0 => path.to_string_lossy().ends_with(ending).then_some(path),
        _ => find_rollout(&path, ending, depth - 1),
    })
}

/// The model's command, out of `/bin/bash -lc '…'`.
fn unwrapped(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, flag, script]) if flag == "-lc" || flag == "-c" => script.clone(),
        _ => command.to_owned(),
    }
}

/// `try again at 9:35 PM`, or `at Dec 26th, 2026 9:35 PM`, in local time.
fn reset(error: &str, now: &ZonedDateTime) -> Option<Reset> {
    static WHEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"again at (?:(\w{3} \d{1,2})\w\w(, \d{4}) )?(\d{1,2}:\d\d [AP]M)").expect("a valid pattern")
    });
    let when = WHEN.captures(error)?;
    let date = match when.get(1) {
        Some(day) => civil::Date::strptime("%b %d, %Y", format!("{}{}", day.as_str(), &when[2])).ok()?,
        None => now.date(),
    };
    let time = civil::Time::strptime("%I:%M %p", &when[3]).ok()?;
    let second = date.to_datetime(time).to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp().as_second();
    // The seconds were cut off.
    Some(at_second(u64::try_from(second).ok()? + 60))
}

//! Claude Code, through `claude -p --output-format stream-json`.

use super::{
    Adapter, Env, Launch, LaunchError, Metering, Parser, Request, figures,
    home::{Home, guidance, read_json},
    refusal::{Cause, Voice, at_second},
    request::Vars,
    stream::{self, Dialect, Events, list_of, note, session_id, str_of, text_of},
    tools,
};
use greenrail_core::{
    agent::{AgentEvent, Reset},
    config::{Agent, Credential, Effort},
    money::{Money, Tokens},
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
const TOKENS: [&str; 4] = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];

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
        let output = Output {
            home: Home::of(request),
            has_key: matches!(request.agent.credential, Credential::ApiKey { .. }),
            message: None,
            of_message: Tokens::default(),
            of_call: Tokens::default(),
            limit_resets: None,
        };
        stream::parser(request, output)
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

struct Output {
    home: Home,
    has_key: bool,
    /// The id of the model's latest response. Each of its blocks repeats the usage.
    message: Option<String>,
    of_message: Tokens,
    of_call: Tokens,
    /// Set while a subscription's limit is reached.
    limit_resets: Option<Option<Reset>>,
}

impl Output {
    fn response(&mut self, message: &Value, out: &mut Events) {
        let id = str_of(&message["id"]);
        if self.message.as_deref() != Some(id) {
            (self.message, self.of_message) = (Some(id.to_owned()), Tokens::default());
            out.push(AgentEvent::Turn);
        }
        self.count(&message["usage"], out);
    }

    fn count(&mut self, usage: &Value, out: &mut Events) {
        let tokens = figures::advance(&mut self.of_message, figures::tokens(usage, TOKENS));
        self.of_call = self.of_call + tokens;
        out.extend((tokens.total() > 0).then_some(AgentEvent::Usage { tokens, cost: None }));
    }

    /// `kind` is Claude Code's own word for the error.
    fn failure(&self, kind: &str, error: &str) -> AgentEvent {
        let cause = match (kind, Cause::of(error)) {
            ("rate_limit", _) if self.limit_resets.is_some() => Cause::UsageLimit,
            ("rate_limit", Some(Cause::UsageLimit)) if !error.contains("not your usage limit") => Cause::UsageLimit,
            ("rate_limit", _) => Cause::RateLimit,
            ("billing_error", _) => Cause::NoCredit,
            ("authentication_failed", _) => Cause::SignIn,
            ("model_not_found", _) => Cause::UnknownModel,
            ("server_error" | "overloaded", None) => Cause::Outage,
            _ => return Self::VOICE.failure(error),
        };
        Self::VOICE.refusal(cause, error, self.limit_resets.flatten())
    }

    fn retry(&self, event: &Value) -> AgentEvent {
        let (kind, attempt) = (str_of(&event["error"]), figures::count(&event["attempt"]).unwrap_or(0));
        let Some(status) = figures::count(&event["error_status"]) else {
            let gave_up = || Self::VOICE.refusal(Cause::Unreachable, "no answer to three requests", None);
            return if attempt < 3 { note("retrying after a connection error") } else { gave_up() };
        };
        let error = format!("status {status}, {kind}");
        // Its first retry after a 401 is how it renews a subscription's token.
        let renewing = kind == "authentication_failed" && !self.has_key && attempt < 2;
        match self.failure(kind, &error) {
            refusal @ AgentEvent::Refusal(_) if !renewing => refusal,
            _ => note(&format!("retrying after {error}")),
        }
    }

    fn result(&mut self, event: &Value, out: &mut Events) {
        // Unlike `total_cost_usd`, this covers this call alone, and its requests to other models too.
        let models = || event["model_usage_since_last_result"].as_object().into_iter().flat_map(Map::values);
        let names = ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens"];
        let tokens = figures::advance(&mut self.of_call, models().map(|model| figures::tokens(model, names)).sum());
        out.extend((tokens.total() > 0).then_some(AgentEvent::Usage { tokens, cost: None }));
        let cost: Money = models().filter_map(|model| figures::known_cost(&model["costUSD"])).sum();
        out.extend((cost > Money::ZERO).then_some(AgentEvent::Bill { cost }));

        let said = event["result"].as_str().or(event["errors"][0].as_str());
        out.push(match said {
            _ if event["is_error"] != true => AgentEvent::Answer { text: said.unwrap_or_default().to_owned() },
            Some(error) if self.message.is_none() && error.starts_with("No conversation found") => {
                AgentEvent::SessionLost
            }
            // Other failures may carry the model's last words.
            Some(error) if event["terminal_reason"] == "api_error" || event["result"].is_null() => {
                Self::VOICE.failure(error)
            }
            _ => Self::VOICE.failure(event["terminal_reason"].as_str().unwrap_or(str_of(&event["subtype"]))),
        });
    }
}

impl Dialect for Output {
    const VOICE: Voice = Voice { name: "Claude Code", sign_in: "Run `claude auth login`, or check ANTHROPIC_API_KEY" };

    fn event(&mut self, event: &Value, out: &mut Events) -> bool {
        let message = &event["message"];
        match (str_of(&event["type"]), str_of(&event["subtype"])) {
            ("system", "init") => {
                out.extend(session_id(&event["session_id"]).map(|id| self.home.session(id, json!({}))));
            }
            ("system", "api_retry") => out.push(self.retry(event)),
            ("stream_event", _) => match str_of(&event["event"]["type"]) {
                "message_start" => self.response(&event["event"]["message"], out),
                "message_delta" => self.count(&event["event"]["usage"], out),
                _ => {}
            },
            ("assistant", _) if event["error"].is_string() => {
                // It recovers from some errors, such as a response that was too long. If not, the result says so.
                let error = text_of(&message["content"]);
                let failure = self.failure(str_of(&event["error"]), &error);
                out.push(if matches!(failure, AgentEvent::Refusal(_)) { failure } else { note(&error) });
            }
            ("assistant", _) if message["model"] == "<synthetic>" => out.push(note(&text_of(&message["content"]))),
            ("assistant", _) => {
                self.response(message, out);
                for block in list_of(&message["content"]) {
                    match str_of(&block["type"]) {
                        "text" => out.push(AgentEvent::Message { text: str_of(&block["text"]).to_owned() }),
                        "tool_use" => out.push(tools::call(str_of(&block["name"]), &block["input"])),
                        _ => {}
                    }
                }
            }
            ("rate_limit_event", _) => {
                let info = &event["rate_limit_info"];
                self.limit_resets =
                    (info["status"] == "rejected").then(|| figures::count(&info["resetsAt"]).map(at_second));
            }
            ("result", _) => self.result(event, out),
            ("user" | "tool_progress", _) | ("system", "status" | "thinking_tokens") => {}
            _ => return false,
        }
        true
    }
}

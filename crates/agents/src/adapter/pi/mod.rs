//! pi, through `pi -p --mode json`.

mod output;

use super::{
    Adapter, Env, Launch, LaunchError, Metering, Parser, Request,
    home::{Home, read_json},
    request::Vars,
    stream::str_of,
    tools,
};
use greenrail_core::config::{Agent, Credential, Effort};
use serde_json::{Map, Value, json};
use std::path::PathBuf;

/// The variables in which agents for many providers look for a key.
pub(super) const COMMON_KEYS: &str = "ANTHROPIC_API_KEY ANTHROPIC_OAUTH_TOKEN OPENAI_API_KEY AZURE_OPENAI_API_KEY \
    GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_API_KEY GOOGLE_GENERATIVE_AI_API_KEY OPENROUTER_API_KEY AI_GATEWAY_API_KEY \
    DEEPSEEK_API_KEY GROQ_API_KEY CEREBRAS_API_KEY XAI_API_KEY FIREWORKS_API_KEY TOGETHER_API_KEY ZAI_API_KEY \
    MISTRAL_API_KEY MINIMAX_API_KEY MINIMAX_CN_API_KEY MOONSHOT_API_KEY KIMI_API_KEY OPENCODE_API_KEY \
    COPILOT_GITHUB_TOKEN AWS_BEARER_TOKEN_BEDROCK";

pub(super) struct Pi;

fn users_dir(vars: Vars<'_>) -> Result<PathBuf, LaunchError> {
    vars.dir("PI_CODING_AGENT_DIR", ".pi/agent")
}

impl Adapter for Pi {
    fn provider_keys(&self, agent: &Agent, env: &Env) -> Vec<String> {
        let vars = Vars(agent, env);
        let read = |name| users_dir(vars).map(|dir| read_json(&dir.join(name))).unwrap_or_default();
        let (models, auth) = (read("models.json"), read("auth.json"));
        let entries = [&models["providers"], &auth].into_iter().filter_map(Value::as_object).flat_map(Map::values);
        // Each is a key, or the name of a variable that holds one.
        let named = entries.filter_map(|entry| entry["apiKey"].as_str().or(entry["key"].as_str()));
        COMMON_KEYS.split(' ').chain(named.filter(|name| vars.has(name))).map(str::to_owned).collect()
    }

    /// For the user's default provider.
    fn credential(&self, agent: &Agent, env: &Env) -> Credential {
        let vars = Vars(agent, env);
        let Ok(dir) = users_dir(vars) else { return Credential::Unknown };
        let [settings, auth, models] = ["settings.json", "auth.json", "models.json"].map(|it| read_json(&dir.join(it)));
        let provider = str_of(&settings["defaultProvider"]);
        let in_file = |name| Credential::ApiKey { source: dir.join(name).display().to_string() };
        let usual = match provider {
            "google" => "GEMINI_API_KEY".to_owned(),
            _ => format!("{}_API_KEY", provider.to_uppercase()),
        };
        match (str_of(&auth[provider]["type"]), models["providers"][provider]["apiKey"].as_str()) {
            ("oauth", _) => Credential::Subscription,
            ("api_key", _) => in_file("auth.json"),
            _ if provider == "anthropic" && vars.has("ANTHROPIC_OAUTH_TOKEN") => Credential::Subscription,
            (_, Some(name)) if vars.has(name) => Credential::ApiKey { source: name.to_owned() },
            (_, Some(_)) => in_file("models.json"),
            _ if vars.has(&usual) => Credential::ApiKey { source: usual },
            _ => Credential::Unknown,
        }
    }

    fn metering(&self, _agent: &Agent) -> Metering {
        Metering::LiveCost
    }

    fn launch(&self, request: &Request, env: &Env) -> Result<Launch, LaunchError> {
        if request.gate.is_empty() {
            return Err(LaunchError::NoGate);
        }
        let (users, home) = (users_dir(Vars(&request.agent, env))?, Home::of(request));
        // pi locks `auth.json` beside the real file, even the empty one that it writes at its first start.
        let has_sign_in = read_json(&users.join("auth.json")) != json!({});
        home.link(&users, |name| {
            name.ends_with(".md")
                || ["models.json", "skills", "bin"].contains(&name)
                || (has_sign_in && name == "auth.json")
        })?;
        let settings = settings(&read_json(&users.join("settings.json")), &self.provider_keys(&request.agent, env));
        home.put("settings.json", settings.to_string().as_bytes())?;

        let mut launch = Launch::of(request);
        launch.set("PI_CODING_AGENT_DIR", &home.0);
        launch.set("GREENRAIL_GATE", json!(request.gate).to_string());
        launch.args(["-p", "--mode", "json", "--session-dir", &home.0.join("sessions").to_string_lossy()]);
        // pi rewrites `auth.json` in place when it refreshes a token.
        launch.writable.extend([home.0, users.join("auth.json")]);

        launch.args(["--thinking", &request.effort.min(Effort::Xhigh).to_string()]);
        launch.args([
            "--append-system-prompt",
            &request.write("instructions.md", &crate::prompt::instructions(&request.role))?,
        ]);
        launch.args(request.model.iter().flat_map(|model| ["--model", model]));
        launch.args(request.role.skills.iter().flat_map(|skill| ["--skill", skill]));
        launch.args(request.role.extensions.iter().flat_map(|extension| ["-e", extension]));
        launch.args(["-e", &request.write("patience.ts", include_str!("patience.ts"))?]);
        launch.set("GREENRAIL_COMMAND_SECONDS", request.command_timeout().0.div_ceil(1000).to_string());
        // Last, so that it sees a command after other extensions have changed it.
        launch.args(["-ne", "-np", "-e", &request.write("gate.ts", include_str!("gate.ts"))?]);
        // A list would hide the tools that the role's extensions bring.
        let unlimited = request.role.tools.is_none() && request.may_write() && request.access.shell;
        if !unlimited {
            let tools = tools::offered(request, &["read", "bash", "edit", "write", "grep", "find", "ls"], spelling);
            launch.argv.extend(if tools.is_empty() {
                vec!["--no-tools".into()]
            } else {
                vec!["-t".into(), tools.join(",")]
            });
        }
        if let Some(session) = &request.session {
            // A session is tied to its folder; only a fork of it works in another.
            let moved = session.state["workspace"].as_str() != request.workspace.to_str();
            launch.args([if moved { "--fork" } else { "--session" }, &session.id]);
        }
        launch.passes_over(request, "MCP servers", !request.role.mcp_servers.is_empty());
        Ok(launch)
    }

    fn parser(&self, request: &Request) -> Box<dyn Parser> {
        output::parser(request)
    }
}

fn spelling(tool: &str) -> Option<&'static str> {
    match tool {
        "shell" => Some("bash"),
        "glob" => Some("find"),
        _ => ["read", "bash", "edit", "write", "grep", "find", "ls"].into_iter().find(|name| *name == tool),
    }
}

/// The user's settings, less the provider library's silent retries, and with the keys hidden from shell commands.
fn settings(users: &Value, keys: &[String]) -> Value {
    let table = |value: &Value| Value::from(value.as_object().cloned().unwrap_or_default());
    let mut settings = table(users);
    settings["retry"] = table(&users["retry"]);
    settings["retry"]["provider"] = table(&users["retry"]["provider"]);
    settings["retry"]["provider"]["maxRetries"] = json!(0);
    // Its own retries are shown, and these last about as long as greenrail's patience.
    settings["retry"]["enabled"] = json!(true);
    settings["retry"]["maxRetries"] = json!(10);
    settings["retry"]["maxAgentDelayMs"] = json!(30_000);
    // It would install them afresh for every task.
    settings["packages"] = json!([]);
    let is_name = |key: &&str| key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let keys: Vec<_> = keys.iter().map(String::as_str).filter(is_name).collect();
    settings["shellCommandPrefix"] =
        json!(format!("unset {}\n{}", keys.join(" "), str_of(&users["shellCommandPrefix"])));
    settings
}

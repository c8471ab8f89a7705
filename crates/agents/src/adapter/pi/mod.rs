//! pi, through `pi -p --mode json`.

mod output;
mod settings;

use super::{
    Adapter, CallRequest, EnvVars, LaunchError, LaunchSpec, Metering, OutputParser, StoredSignIn, home::Home,
    providers::is_variable, request::Vars, sign_in::if_stored, stream::str_of, tools,
};
use greenrail_types::config::{Agent, Credential, OwnModel};
use serde_json::{Value, json};
use settings::{AUTH_FILE, Settings};

pub(super) struct Pi;

impl Adapter for Pi {
    fn stored_keys(&self, agent: &Agent, env: &EnvVars) -> Vec<String> {
        Settings::read(Vars(agent, env)).map(|user| user.stored_keys()).unwrap_or_default()
    }

    fn provider_keys(&self, agent: &Agent, env: &EnvVars) -> Vec<String> {
        Settings::read(Vars(agent, env)).map(|user| user.keys()).unwrap_or_default()
    }

    fn credential(&self, agent: &Agent, model: Option<&str>, env: &EnvVars) -> Credential {
        Settings::read(Vars(agent, env)).map(|user| user.credential(model)).unwrap_or_default()
    }

    /// pi takes its default by itself, so this names only one that needs a price of ours.
    fn own_model(&self, agent: &Agent, env: &EnvVars) -> Option<OwnModel> {
        let user = Settings::read(Vars(agent, env)).ok()?;
        let (provider, id) = user.resolve(None)?;
        let model = format!("{provider}/{id}");
        user.lacks_price(&model).then_some(OwnModel { model: Some(model), priced_as: None })
    }

    fn lacks_price(&self, agent: &Agent, model: &str, env: &EnvVars) -> bool {
        Settings::read(Vars(agent, env)).is_ok_and(|user| user.lacks_price(model))
    }

    fn sign_in(&self, request: &CallRequest, env: &EnvVars) -> Option<Box<dyn StoredSignIn>> {
        if_stored(Settings::read(Vars(&request.agent, env)).ok()?.stored(request.model.as_deref()))
    }

    fn metering(&self, _agent: &Agent) -> Metering {
        Metering::LiveCost
    }

    fn launch(&self, request: &CallRequest, env: &EnvVars) -> Result<LaunchSpec, LaunchError> {
        if request.gate.is_empty() {
            return Err(LaunchError::NoGate);
        }
        let user = Settings::read(Vars(&request.agent, env))?;
        let home = Home::of(request);
        home.link(&user.dir, |name| name.ends_with(".md") || ["models.json", "skills", "bin"].contains(&name))?;
        home.link_sign_in(request, AUTH_FILE)?;
        home.put("settings.json", settings(&user.file, &user.keys()).to_string().as_bytes())?;

        let mut launch = LaunchSpec::of(request);
        launch.set("PI_CODING_AGENT_DIR", &home.0);
        launch.set("GREENRAIL_GATE", json!(request.gate).to_string());
        launch.args(["-p", "--mode", "json", "--session-dir", &home.0.join("sessions").to_string_lossy()]);
        launch.allow(home.0)?;
        // pi locks its sign-in beside the file, even to read it.
        launch.allow(request.sign_in_dir())?;

        launch.args(["--thinking", &request.effort.to_string()]);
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

    fn parser(&self, request: &CallRequest) -> Box<dyn OutputParser> {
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
    let keys: Vec<_> = keys.iter().map(String::as_str).filter(|key| is_variable(key)).collect();
    settings["shellCommandPrefix"] =
        json!(format!("unset {}\n{}", keys.join(" "), str_of(&users["shellCommandPrefix"])));
    settings
}

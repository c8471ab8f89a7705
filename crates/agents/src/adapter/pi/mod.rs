//! The adapter for pi, which it runs as `pi -p --mode json` with two small extensions: `gate.ts` and `patience.ts`.

mod output;
mod settings;

use super::{
    Adapter, AgentKeys, CallRequest, EnvVars, LaunchError, LaunchSpec, Metering, OutputParser, StoredSignIn,
    environment::AgentEnv, error::if_readable, home::PrivateHome, providers::is_variable_name, sign_in::if_stored,
    stream::str_of, tools,
};
use greenrail_core::cause::AgentProblem;
use greenrail_types::config::{Agent, Credential, HostPattern, OwnModel};
use serde_json::{Value, json};
use settings::{AUTH_FILE, PiSettings};

pub(super) struct Pi;

impl Adapter for Pi {
    fn keys(&self, agent: &Agent, env: &EnvVars) -> AgentKeys {
        let Some(user) = if_readable(PiSettings::read(AgentEnv::new(agent, env))) else { return AgentKeys::default() };
        AgentKeys { variables: user.key_variables(), stored: user.stored_keys() }
    }

    fn hosts(&self, agent: &Agent, model: Option<&str>, env: &EnvVars) -> Vec<HostPattern> {
        if_readable(PiSettings::read(AgentEnv::new(agent, env))).map(|user| user.hosts(model)).unwrap_or_default()
    }

    fn credential(&self, agent: &Agent, model: Option<&str>, env: &EnvVars) -> Credential {
        if_readable(PiSettings::read(AgentEnv::new(agent, env))).map(|user| user.credential(model)).unwrap_or_default()
    }

    /// pi chooses its default model by itself. That model is named here only if pi has no price for it, so that
    /// greenrail can assume one.
    fn own_model(&self, agent: &Agent, env: &EnvVars) -> Option<OwnModel> {
        let user = if_readable(PiSettings::read(AgentEnv::new(agent, env)))?;
        let (provider, id) = user.resolve(None)?;
        let model = format!("{provider}/{id}");
        user.lacks_price(&model).then_some(OwnModel { model: Some(model), priced_as: None })
    }

    fn lacks_price(&self, agent: &Agent, model: &str, env: &EnvVars) -> bool {
        if_readable(PiSettings::read(AgentEnv::new(agent, env))).is_some_and(|user| user.lacks_price(model))
    }

    fn sign_in(&self, request: &CallRequest, env: &EnvVars) -> Option<Box<dyn StoredSignIn>> {
        if_stored(if_readable(PiSettings::read(AgentEnv::new(&request.agent, env)))?.stored(request.model.as_deref()))
    }

    fn metering(&self, _agent: &Agent) -> Metering {
        Metering::LiveCost
    }

    fn launch(&self, request: &CallRequest, env: &EnvVars) -> Result<LaunchSpec, LaunchError> {
        if request.gate.is_empty() {
            return Err(LaunchError::Agent(AgentProblem::NoGate));
        }
        let user = PiSettings::read(AgentEnv::new(&request.agent, env))?;
        let home = PrivateHome::of(request);
        home.link_settings(&user.dir, |name| {
            name.ends_with(".md") || ["models.json", "skills", "bin"].contains(&name)
        })?;
        home.link_sign_in(request, AUTH_FILE)?;
        home.write_file("settings.json", settings(&user.file, &user.key_variables()).to_string().as_bytes())?;

        let mut launch = LaunchSpec::of(request);
        launch.set_env("PI_CODING_AGENT_DIR", &home.0);
        launch.set_env("GREENRAIL_GATE", json!(request.gate).to_string());
        if !request.interactive {
            launch.args(["-p", "--mode", "json"]);
        }
        launch.args(["--session-dir", &home.0.join("sessions").to_string_lossy()]);
        launch.add_writable_dir(home.0)?;
        // pi locks its sign-in beside the file, even to read it.
        launch.add_writable_dir(request.sign_in_dir())?;

        launch.args(["--thinking", &request.effort.to_string()]);
        launch.args([
            "--append-system-prompt",
            &request.write("instructions.md", &crate::prompt::instructions(&request.role))?,
        ]);
        launch.args(request.model.iter().flat_map(|model| ["--model", model]));
        launch.args(request.role.skills.iter().flat_map(|skill| ["--skill", skill]));
        launch.args(request.role.extensions.iter().flat_map(|extension| ["-e", extension]));
        launch.args(["-e", &request.write("patience.ts", include_str!("patience.ts"))?]);
        launch.set_env("GREENRAIL_COMMAND_SECONDS", request.command_timeout().0.div_ceil(1000).to_string());
        // The gate is the last extension, so that it sees a command after other extensions have changed it.
        launch.args(["-ne", "-np", "-e", &request.write("gate.ts", include_str!("gate.ts"))?]);
        // Pass a list of tools only if something is restricted, since a list also hides the tools of the role's
        // extensions.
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
        launch.argv.extend(request.pictures().map(|picture| format!("@{}", picture.path.display())));
        if !request.role.mcp_servers.is_empty() {
            launch.warn_unsupported(request, "MCP servers");
        }
        Ok(launch)
    }

    fn parser(&self, request: &CallRequest) -> Box<dyn OutputParser> {
        output::parser(request)
    }
}

/// pi's name for a tool.
fn spelling(tool: &str) -> Option<&'static str> {
    match tool {
        "shell" => Some("bash"),
        "glob" => Some("find"),
        _ => ["read", "bash", "edit", "write", "grep", "find", "ls"].into_iter().find(|name| *name == tool),
    }
}

/// The user's settings with two changes: the provider library makes no silent retries, and shell commands do not see
/// the keys.
fn settings(users: &Value, keys: &[String]) -> Value {
    let table = |value: &Value| Value::from(value.as_object().cloned().unwrap_or_default());
    let mut settings = table(users);
    settings["retry"] = table(&users["retry"]);
    settings["retry"]["provider"] = table(&users["retry"]["provider"]);
    settings["retry"]["provider"]["maxRetries"] = json!(0);
    // pi's own retries show in its output. These last about as long as the default `patience` in `[health]`.
    settings["retry"]["enabled"] = json!(true);
    settings["retry"]["maxRetries"] = json!(10);
    settings["retry"]["maxAgentDelayMs"] = json!(30_000);
    // pi would install the user's packages again for every task.
    settings["packages"] = json!([]);
    let keys: Vec<_> = keys.iter().map(String::as_str).filter(|key| is_variable_name(key)).collect();
    settings["shellCommandPrefix"] =
        json!(format!("unset {}\n{}", keys.join(" "), str_of(&users["shellCommandPrefix"])));
    settings
}

//! The adapter for agents that speak the Agent Client Protocol (ACP), such as OpenCode and Gemini CLI.
//!
//! The protocol is a conversation, but a supervisor only reads a program's output. So the program that the supervisor
//! runs is greenrail's own bridge, which talks to the agent and prints [`AgentEvent`]s.

mod bridge;
pub(super) mod gemini;
pub(super) mod opencode;
mod opencode_settings;
mod permission;
#[cfg(test)]
mod tests;
mod updates;

pub use bridge::bridge_main;

use super::{
    Adapter, AgentKeys, CallRequest, EnvVars, LaunchError, LaunchSpec, Metering, OutputParser, StoredSignIn,
    environment::AgentEnv,
    home::PrivateHome,
    hosts,
    providers::common_keys,
    refusal::AgentErrors,
    request::create_private_dir,
    sign_in::if_stored,
    stream::{self, Events, OutputFormat},
};
use crate::event::AgentEvent;
use greenrail_core::cause::{AgentProblem, AgentProgram};
use greenrail_types::config::{Agent, Credential, HostPattern, OwnModel};
use serde::Deserialize;
use serde_json::Value;

const ERRORS: AgentErrors = AgentErrors(AgentProgram::Acp);

pub(super) struct Acp;

impl Adapter for Acp {
    fn keys(&self, agent: &Agent, env: &EnvVars) -> AgentKeys {
        let vars = AgentEnv::new(agent, env);
        if gemini::is_agent(agent) {
            return AgentKeys { variables: gemini::key_variables(vars), stored: gemini::stored_keys(vars) };
        }
        match opencode::settings(agent, env) {
            Some(user) => AgentKeys { variables: user.key_variables(), stored: user.stored_keys() },
            None => AgentKeys { variables: common_keys(vars, None), stored: Vec::new() },
        }
    }

    fn hosts(&self, agent: &Agent, model: Option<&str>, env: &EnvVars) -> Vec<HostPattern> {
        let vars = AgentEnv::new(agent, env);
        if gemini::is_agent(agent) {
            return gemini::hosts(vars);
        }
        match opencode::settings(agent, env) {
            Some(user) => user.hosts(model),
            None => [hosts::of_providers(vars, None), hosts::in_command(vars)].concat(),
        }
    }

    /// The protocol does not say who pays, so this is known only for the agents whose settings greenrail can read.
    fn credential(&self, agent: &Agent, model: Option<&str>, env: &EnvVars) -> Credential {
        if gemini::is_agent(agent) {
            return gemini::credential(agent, env);
        }
        opencode::settings(agent, env).map(|user| user.credential(model)).unwrap_or_default()
    }

    /// OpenCode chooses its default model by itself. That model is named here only if OpenCode has no price for it, so
    /// that greenrail can assume one.
    fn own_model(&self, agent: &Agent, env: &EnvVars) -> Option<OwnModel> {
        if gemini::is_agent(agent) {
            return gemini::own_model(agent, env);
        }
        let user = opencode::settings(agent, env)?;
        let model = user.default_model()?;
        user.lacks_price(model).then(|| OwnModel { model: Some(model.to_owned()), priced_as: None })
    }

    fn lacks_price(&self, agent: &Agent, model: &str, env: &EnvVars) -> bool {
        opencode::settings(agent, env).is_some_and(|user| user.lacks_price(model))
    }

    fn sign_in(&self, request: &CallRequest, env: &EnvVars) -> Option<Box<dyn StoredSignIn>> {
        if_stored(opencode::settings(&request.agent, env)?.stored(request.model.as_deref()))
    }

    fn metering(&self, agent: &Agent) -> Metering {
        if opencode::is_agent(agent) {
            Metering::LiveCost
        } else if gemini::is_agent(agent) {
            Metering::LiveTokens
        } else {
            Metering::AtEnd
        }
    }

    fn launch(&self, request: &CallRequest, env: &EnvVars) -> Result<LaunchSpec, LaunchError> {
        if request.gate.is_empty() {
            return Err(LaunchError::Agent(AgentProblem::NoGate));
        }
        let home = PrivateHome::of(request);
        create_private_dir(&home.0)?;
        let mut launch = LaunchSpec::of(request);
        let mut stored = request.clone();
        if opencode::is_agent(&request.agent) {
            opencode::prepare(request, env, &home, &mut launch)?;
        } else if gemini::is_agent(&request.agent) {
            stored.agent.command.0 = gemini::prepare(request, env, &home, &mut launch)?;
        } else {
            if request.role.tools.is_some() {
                launch.warn_unsupported(request, "tools");
            }
        }
        if !request.role.extensions.is_empty() {
            launch.warn_unsupported(request, "extensions");
        }

        if request.interactive {
            let resume = if opencode::is_agent(&request.agent) { "--session" } else { "--resume" };
            if !opencode::is_agent(&request.agent) && !gemini::is_agent(&request.agent) {
                return Ok(LaunchSpec::shell(request, env));
            }
            launch.argv = stored.agent.command.0;
            launch.argv.retain(|word| !matches!(word.as_str(), "acp" | "--acp" | "--experimental-acp"));
            launch.args(request.session.iter().flat_map(|session| [resume, &session.id]));
            return Ok(launch);
        }

        // The agent's `env` may hold a key, so it is not written to the file. The agent inherits it from the bridge.
        stored.agent.env.clear();
        let path = request.call_dir.join("request.json");
        let stored = serde_json::to_string(&stored);
        let stored = stored.map_err(|cause| LaunchError::File { action: "write", path, cause: cause.into() })?;
        launch.argv = [request.acp_bridge.clone(), vec![request.write("request.json", &stored)?]].concat();
        Ok(launch)
    }

    fn parser(&self, request: &CallRequest) -> Box<dyn OutputParser> {
        stream::parser(
            request,
            BridgeOutput {
                meter: opencode::is_agent(&request.agent).then(|| opencode::PluginUsageReader::new(request)),
            },
        )
    }
}

/// Reads the events that the bridge prints. For OpenCode, turns and usage come from our plugin's file instead, so the
/// bridge's are dropped.
struct BridgeOutput {
    meter: Option<opencode::PluginUsageReader>,
}

impl OutputFormat for BridgeOutput {
    const ERRORS: AgentErrors = ERRORS;

    fn event(&mut self, event: &Value, out: &mut Events) -> bool {
        use AgentEvent::{TotalCost, Turn, Usage};
        match (AgentEvent::deserialize(event), &mut self.meter) {
            (Ok(Usage { .. } | TotalCost { .. }), Some(meter)) => meter.has_spent = true,
            (Ok(Turn), Some(_)) => {}
            (Ok(event), _) => out.push(event),
            (Err(_), _) => return false,
        }
        true
    }

    fn polls(&self) -> bool {
        self.meter.is_some()
    }

    fn poll(&mut self, out: &mut Events) {
        if let Some(meter) = &mut self.meter {
            meter.poll(out);
        }
    }

    fn finish(&mut self, out: &mut Events) {
        if let Some(meter) = &self.meter {
            meter.finish(out);
        }
    }
}

//! Any agent that speaks the Agent Client Protocol.
//!
//! The protocol is a conversation, and a supervisor only reads. So the program that it runs is a bridge, which talks to
//! the agent and prints [`AgentEvent`]s.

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
    Adapter, CallRequest, EnvVars, LaunchError, LaunchSpec, Metering, OutputParser, StoredSignIn,
    home::Home,
    providers::common_keys,
    refusal::Voice,
    request::{Vars, create_private_dir},
    sign_in::if_stored,
    stream::{self, Dialect, Events},
};
use crate::event::AgentEvent;
use greenrail_types::config::{Agent, Credential, OwnModel};
use serde::Deserialize;
use serde_json::Value;

const VOICE: Voice = Voice { name: "The ACP agent", sign_in: "Sign in with the agent's own program, or check its key" };

pub(super) struct Acp;

impl Adapter for Acp {
    fn stored_keys(&self, agent: &Agent, env: &EnvVars) -> Vec<String> {
        if gemini::is(agent) {
            return gemini::stored_keys(Vars(agent, env));
        }
        opencode::settings(agent, env).map(|user| user.stored_keys()).unwrap_or_default()
    }

    fn provider_keys(&self, agent: &Agent, env: &EnvVars) -> Vec<String> {
        if gemini::is(agent) {
            return gemini::KEYS.map(str::to_owned).into();
        }
        opencode::settings(agent, env).map_or_else(|| common_keys(Vars(agent, env), None), |user| user.keys())
    }

    /// The protocol does not say.
    fn credential(&self, agent: &Agent, model: Option<&str>, env: &EnvVars) -> Credential {
        if gemini::is(agent) {
            return gemini::credential(agent, env);
        }
        opencode::settings(agent, env).map(|user| user.credential(model)).unwrap_or_default()
    }

    /// OpenCode takes its default by itself, so this names only one that needs a price of ours.
    fn own_model(&self, agent: &Agent, env: &EnvVars) -> Option<OwnModel> {
        if gemini::is(agent) {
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
        if opencode::is(agent) {
            Metering::LiveCost
        } else if gemini::is(agent) {
            Metering::LiveTokens
        } else {
            Metering::AtEnd
        }
    }

    fn launch(&self, request: &CallRequest, env: &EnvVars) -> Result<LaunchSpec, LaunchError> {
        if request.gate.is_empty() {
            return Err(LaunchError::NoGate);
        }
        let home = Home::of(request);
        create_private_dir(&home.0)?;
        let mut launch = LaunchSpec::of(request);
        let mut stored = request.clone();
        if opencode::is(&request.agent) {
            opencode::prepare(request, env, &home, &mut launch)?;
        } else if gemini::is(&request.agent) {
            stored.agent.command.0 = gemini::prepare(request, env, &home, &mut launch)?;
        } else {
            launch.passes_over(request, "tools", request.role.tools.is_some());
        }
        launch.passes_over(request, "extensions", !request.role.extensions.is_empty());

        // The agent inherits its `env`, which may hold a key, from the bridge.
        stored.agent.env.clear();
        let path = request.call_dir.join("request.json");
        let stored = serde_json::to_string(&stored);
        let stored = stored.map_err(|cause| LaunchError::File { doing: "write", path, cause: cause.into() })?;
        launch.argv = [request.acp_bridge.clone(), vec![request.write("request.json", &stored)?]].concat();
        Ok(launch)
    }

    fn parser(&self, request: &CallRequest) -> Box<dyn OutputParser> {
        stream::parser(request, Output { meter: opencode::is(&request.agent).then(|| opencode::Meter::new(request)) })
    }
}

struct Output {
    meter: Option<opencode::Meter>,
}

impl Dialect for Output {
    const VOICE: Voice = VOICE;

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

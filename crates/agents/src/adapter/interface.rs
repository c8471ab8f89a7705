//! The traits that each kind of agent implements: how it is launched, and how its output is read.

use super::{
    environment::{AgentEnv, EnvVars},
    error::LaunchError,
    hosts,
    request::{CallRequest, LaunchSpec},
    sign_in::StoredSignIn,
};
use crate::event::AgentEvent;
use greenrail_types::config::{Agent, Credential, HostPattern, OwnModel};
use std::time::Duration;

/// One kind of agent. Every `env` here is the user's environment, which the adapter overrides with the agent's
/// configured `env`.
pub trait Adapter: Sync {
    /// Where the agent's credentials are. This reads its settings files.
    fn keys(&self, _agent: &Agent, _env: &EnvVars) -> AgentKeys {
        AgentKeys::default()
    }

    /// Where the agent reaches `model`, or else its default, and signs in. This reads its settings files.
    fn hosts(&self, agent: &Agent, _model: Option<&str>, env: &EnvVars) -> Vec<HostPattern> {
        let vars = AgentEnv::new(agent, env);
        [hosts::of_providers(vars, None), hosts::in_command(vars)].concat()
    }

    /// Whether a server on this machine answers for `model`, so that nobody bills its tokens.
    fn is_local(&self, agent: &Agent, model: Option<&str>, env: &EnvVars) -> bool {
        hosts::are_of_local_server(&self.hosts(agent, model, env), agent, model)
    }

    /// Which credential will pay for `model`, or else for the agent's default. Ignores `agent.credential`.
    fn credential(&self, _agent: &Agent, _model: Option<&str>, _env: &EnvVars) -> Credential {
        Credential::Unknown
    }

    /// What the agent's own settings ask for in place of greenrail's default models.
    fn own_model(&self, _agent: &Agent, _env: &EnvVars) -> Option<OwnModel> {
        None
    }

    /// Whether an agent with [`Metering::LiveCost`] is known to report no cost for this model.
    fn lacks_price(&self, _agent: &Agent, _model: &str, _env: &EnvVars) -> bool {
        false
    }

    /// The stored sign-in of which this call needs a copy before [`Self::launch`].
    fn sign_in(&self, _request: &CallRequest, _env: &EnvVars) -> Option<Box<dyn StoredSignIn>> {
        None
    }

    fn metering(&self, agent: &Agent) -> Metering;

    /// A free command that exits with 0 if the agent is signed in. `None` if there is none that could tell.
    fn sign_in_probe(&self, _agent: &Agent, _env: &EnvVars) -> Option<Vec<String>> {
        None
    }

    /// Writes the call's files, and says what to run in the workspace. Not for a call that is running already.
    fn launch(&self, request: &CallRequest, env: &EnvVars) -> Result<LaunchSpec, LaunchError>;

    fn parser(&self, request: &CallRequest) -> Box<dyn OutputParser>;
}

/// What an agent reports while it works, and so whether a cap can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metering {
    /// Tokens after each response, and their cost if the agent knows the model's price.
    LiveCost,
    /// Tokens after each response. A cap on money needs the model's `price`.
    LiveTokens,
    /// Too little or too late.
    AtEnd,
    /// Whatever the program chooses to print.
    Unknown,
}

/// Reads one call's output. Its memory must not grow with the length of the output.
pub trait OutputParser: Send {
    /// One line of stdout, without its ending.
    fn line(&mut self, line: &str) -> Vec<AgentEvent>;

    /// How often to call [`Self::tick`], if at all.
    fn tick_interval(&self) -> Option<Duration> {
        None
    }

    fn tick(&mut self) -> Vec<AgentEvent> {
        Vec::new()
    }

    /// Call this last, however the call ended: it may still bring usage and the session.
    fn end(&mut self, exit: AgentExit, stderr_tail: &str) -> Vec<AgentEvent>;
}

/// How the agent's process ended, as far as a parser needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentExit {
    Code(i32),
    /// By a signal that the supervisor did not send.
    Signal(i32),
    /// The supervisor ended it, so neither a cut-off stream nor its stderr means anything.
    Stopped,
}

/// An agent's credentials, as its settings describe them.
#[derive(Default)]
pub struct AgentKeys {
    /// The variables that may hold its provider's key.
    pub variables: Vec<String>,
    /// The keys and tokens in its settings and stored sign-in, so that they can be masked in its output.
    pub stored: Vec<String>,
}

//! The configuration of a run on workers: what goes into the shared store, and what each worker adds.

use super::{Config, GateMode, NetworkMode, SandboxMode};
use crate::ids::AgentName;

/// The offer that every worker makes: running checks and commit hooks.
pub const CHECKS: &str = "checks";

/// What a worker offers for each agent that it has.
pub fn offer_of(agent: &AgentName) -> String {
    format!("agent:{agent}")
}

/// The agent that an offer stands for.
pub fn offered_agent(offer: &str) -> Option<&str> {
    offer.strip_prefix("agent:")
}

impl Config {
    /// This configuration without agents' variables and arguments, for a shared store. Those may hold a key, and
    /// workers have their own.
    pub fn for_workers(mut self) -> Self {
        self.run.on_workers = true;
        for agent in self.agents.values_mut() {
            agent.env.clear();
            agent.command.0.truncate(1);
        }
        self
    }

    /// Combines a run's configuration with a worker's `own`. The worker's says how to start agents, and may make the
    /// sandbox stricter.
    pub fn on_worker(mut self, own: &Self) -> Self {
        for (name, agent) in &own.agents {
            let mut agent = agent.clone();
            if let Some(asked) = self.agents.get(name) {
                agent.timeout = asked.timeout;
                agent.idle_timeout = asked.idle_timeout;
            }
            self.agents.insert(name.clone(), agent);
        }
        self.workspace.pass_env.extend(own.workspace.pass_env.iter().cloned());
        self.sandbox.writable.extend(own.sandbox.writable.iter().cloned());
        self.sandbox.readable.extend(own.sandbox.readable.iter().cloned());
        if self.sandbox.mode != SandboxMode::Required {
            self.sandbox.mode = own.sandbox.mode;
        }
        self.sandbox.namespaces = own.sandbox.namespaces;
        self.sandbox.containers = own.sandbox.containers.or(self.sandbox.containers);
        self.sandbox.hosts.extend(own.sandbox.hosts.iter().cloned());
        if own.sandbox.network == NetworkMode::Limited {
            self.sandbox.network = NetworkMode::Limited;
        }
        if own.sandbox.gate == GateMode::Strict {
            self.sandbox.gate = GateMode::Strict;
        }
        self
    }
}

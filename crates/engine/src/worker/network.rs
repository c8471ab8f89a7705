//! Limits the network of a job's programs, and reports the hosts that they were kept from.

use super::{JobUpdate, RunConfig, WorkerInner, error::Result, logs, runner::WorkspaceRunner};
use crate::{
    confinement::Confinement,
    environment::{self, Environment},
    files::{cannot, resolved},
    log::OrLog,
};
use greenrail_agents::adapter;
use greenrail_core::cause::{NetworkObstacle, Problem, Warning};
use greenrail_exec::{
    CallState, Spec,
    network::{NetworkLimit, RESOLVER_SOCKETS, registry_hosts},
    sandbox::{self, Policy, View},
};
use greenrail_types::{
    config::{Agent, Model, NetworkMode},
    ids::JobId,
};
use std::{io, path::Path};

/// Agent programs call these by themselves, for statistics, updates and plug-ins, and work without them.
const NOT_WORTH_A_WARNING: [&str; 6] =
    ["statsig.anthropic.com", ".datadoghq.com", ".sentry.io", "ab.chatgpt.com", "play.googleapis.com", "pi.dev"];

impl WorkerInner {
    /// Whether the run's programs get a limited network. Fails if they must, and this machine cannot enforce it.
    pub(super) fn limits_network(&self, run_config: &RunConfig) -> Result<bool> {
        let config = &run_config.config;
        if config.sandbox.network != NetworkMode::Limited {
            return Ok(false);
        }
        let is_possible = || *self.has_own_networks.get_or_init(|| try_own_network().or_log("try a network").is_some());
        let obstacle = match self.confinement(run_config)? {
            Confinement::Off => NetworkObstacle::SandboxOff,
            Confinement::View if config.sandbox.containers == Some(true) => NetworkObstacle::ContainerEngine,
            Confinement::View if is_possible() => return Ok(true),
            Confinement::View | Confinement::Limits { .. } | Confinement::Unavailable { .. } => {
                NetworkObstacle::NoNamespaces
            }
        };
        if config.run.may_lack_network_limit {
            Ok(false)
        } else {
            Err(Problem::NetworkCannotBeLimited { obstacle }.into())
        }
    }

    pub(super) fn report_refused_hosts(&self, job: JobId, run_config: &RunConfig) {
        if run_config.config.sandbox.network != NetworkMode::Limited {
            return;
        }
        for part in logs::parts(&self.home.job(&self.run, job)) {
            let Ok(CallState::Ended(outcome)) = self.folder(job).call(&part.name).state() else { continue };
            let is_noise = |host: &String| {
                part.kind == logs::PartKind::Agent && NOT_WORTH_A_WARNING.iter().any(|end| host.ends_with(end))
            };
            for host in outcome.refused_hosts.iter().filter(|host| !is_noise(host)) {
                (self.report)(JobUpdate::Warned(job, Warning::HostRefused { host: host.clone() }));
            }
        }
    }
}

pub(super) fn hide_resolvers(policy: &mut Policy) {
    let resolvers = RESOLVER_SOCKETS.map(|socket| resolved(Path::new(socket)));
    policy.readable.retain(|path| !resolvers.contains(&resolved(path)));
    policy.hidden.extend(resolvers);
}

fn try_own_network() -> io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let view = View { scratch: scratch.path().to_owned(), own_network: Some(Vec::new()), ..View::default() };
    sandbox::try_view(&Policy { view: Some(view), ..Policy::default() })
}

impl WorkspaceRunner<'_> {
    /// What a program may reach, or `None` if its network is open. An agent also gets its provider.
    ///
    /// Only the user's own variables count here, since a repository or a plan can set the others.
    pub(super) fn network_limit(&self, agent: Option<(&Agent, &Model)>) -> Result<Option<NetworkLimit>> {
        let shared = self.job.shared;
        if !shared.limits_network(self.job.run_config)? {
            return Ok(None);
        }
        let mut users = shared.user.clone();
        let mut hosts = self.job.run_config.config.sandbox.hosts.clone();
        hosts.extend(registry_hosts(&users));
        if let Some((agent, model)) = agent {
            let agent = environment::expanded(agent, &users);
            hosts.extend(adapter::for_kind(agent.kind).hosts(&agent, model.model.as_deref(), &users));
            users.extend(agent.env.into_iter().map(|(name, value)| (name.into(), value.into())));
        }
        let servers = greenrail_os::listening_addresses().map_err(cannot("read", Path::new("/proc/net/tcp")))?;
        Ok(Some(NetworkLimit::new(hosts, &servers, &users)))
    }

    /// Gives a program whose view is complete its own network, if the run's is limited.
    pub(super) fn limit_network(&self, spec: &mut Spec, environment: &mut Environment) -> Result<()> {
        if spec.network.is_none() {
            spec.network = self.network_limit(None)?;
        }
        let Some(limit) = &spec.network else { return Ok(()) };
        let Some(policy) = spec.sandbox.as_mut().filter(|policy| policy.view.is_some()) else {
            return Err(Problem::NetworkCannotBeLimited { obstacle: NetworkObstacle::NoNamespaces }.into());
        };
        hide_resolvers(policy);
        if let Some(view) = &mut policy.view {
            view.own_network = Some(limit.addresses());
        }
        limit.set_variables(&mut environment.variables);
        Ok(())
    }
}

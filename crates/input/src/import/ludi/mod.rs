//! ludi-agent-kit: its decision policy, its routing with the models bound to that, and its agents.

mod agents;
mod policy;
mod routing;

use super::{builder::ImportBuilder, field::Field, files::LudiFiles};

/// Whether there was anything of this system.
pub(super) fn import(files: &LudiFiles, builder: &mut ImportBuilder) -> bool {
    let [policy, routing, bindings] =
        [&files.policy, &files.routing, &files.bindings].map(|it| it.as_ref().map(Field::root));
    if let Some(policy) = &policy {
        policy::import(policy, builder);
    }
    let ladders = routing::import(routing.as_ref(), bindings.as_ref(), builder);
    files.agents.iter().for_each(|agent| agents::import(agent, &ladders, builder));
    policy.is_some() || routing.is_some() || bindings.is_some() || !files.agents.is_empty()
}

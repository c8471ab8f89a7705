//! Imports from ludi-agent-kit ("the kit"): its decision policy, its routing and models, and its agents.

mod agents;
mod policy;
mod routing;

use super::{builder::ImportBuilder, field::Field, files::LudiFiles};

/// Returns whether any file belonged to this system.
pub(super) fn import(files: &LudiFiles, builder: &mut ImportBuilder) -> bool {
    let [policy, routing, bindings] =
        [&files.policy, &files.routing, &files.bindings].map(|file| file.as_ref().map(Field::root));
    if let Some(policy) = &policy {
        policy::import(policy, builder);
    }
    let ladders = routing::import(routing.as_ref(), bindings.as_ref(), builder);
    for agent in &files.agents {
        agents::import(agent, &ladders, builder);
    }
    policy.is_some() || routing.is_some() || bindings.is_some() || !files.agents.is_empty()
}

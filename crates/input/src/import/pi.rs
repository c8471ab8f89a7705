//! Imports from pi-orchestrator: the model profiles of its package pi-task-models, and the roles and limits of
//! pi-subagent.

use super::{
    builder::{
        DropReason, ImportBuilder, Mapping,
        Unit::{Same, Time},
    },
    field::Field,
    files::{ForeignRole, PiFiles},
    roles::access_from_tools,
};
use crate::values::scalar::TierName;
use greenrail_types::{
    config::AgentKind,
    role::{Access, Filesystem},
};
use serde_json::json;

const LIMITS: [Mapping; 4] = [
    ("maxSubagents", "run.parallel", Same),
    ("maxTurns", "turns.max_turns", Same),
    ("timeout.maxMinutes", "agents.pi.timeout", Time("m")),
    ("timeout.idleMinutes", "agents.pi.idle_timeout", Time("m")),
];

const DROP_REASONS: [DropReason; 5] = [
    ("tasks", "these choose models for other pi packages"),
    ("maxTokens", "a cap is for a whole run: max_tokens in [run]"),
    ("maxCorrections", "a task gets one correction on each tier, within attempts in [run]"),
    ("mcps", "greenrail hands pi no MCP servers; for another agent, give the role mcp_servers"),
    ("isolation", "every task has a workspace of its own"),
];

/// Returns whether any file belonged to this system.
pub(super) fn import(files: &PiFiles, builder: &mut ImportBuilder) -> bool {
    if let Some(root) = files.profiles.as_ref().map(Field::root) {
        for tier in ["fast", "balanced", "frontier", "fav"] {
            for route in ["primary", "fallback"].map(|route| root.get(&format!("profiles.{tier}.{route}"))) {
                if let Some(model) = route.and_then(|route| add_model(&route, builder)) {
                    builder.add_candidate(&tier.into(), model);
                }
            }
        }
        builder.drop_remaining(&root, &DROP_REASONS);
    }
    if let Some(root) = files.limits.as_ref().map(Field::root) {
        builder.copy_settings(&root, &LIMITS);
        builder.drop_remaining(&root, &DROP_REASONS);
    }
    for role in &files.roles {
        add_role(role, builder);
    }
    files.profiles.is_some() || files.limits.is_some() || !files.roles.is_empty()
}

fn add_model(route: &Field, builder: &mut ImportBuilder) -> Option<String> {
    let model = route.get("model").or_else(|| builder.refuse(route, "this route has no `model`; add one"))?;
    let model = builder.identifier(&model)?;
    let effort = route.get("thinkingLevel").and_then(|level| builder.effort(&level));
    Some(builder.add_model(&model, AgentKind::Pi, json!({ "model": model, "effort": effort })))
}

fn add_role(role: &ForeignRole, builder: &mut ImportBuilder) {
    let Some(name) = builder.role_name(role) else { return };
    let front = Field::root(&role.front);
    let tier = front.get("modelClass").and_then(|class| {
        let tier = builder.read::<TierName>(&class)?.0;
        builder.role_tier(&class, tier)
    });
    let [tools, skills, extensions] = ["tools", "skills", "extensions"].map(|key| builder.names(&front, key));
    if tools.is_some() && extensions.as_ref().is_some_and(|extensions| !extensions.is_empty()) {
        builder.drop_at(front.place(), "its extensions' tools", "a role has only the tools that it lists; add them");
    }
    // pi-orchestrator does not restrict a shell, so a role with one may also use the network and, if it writes, git.
    let access = tools.as_deref().map(access_from_tools).map(|access| Access {
        git: access.shell && access.filesystem == Filesystem::Write,
        network: access.shell,
        ..access
    });
    let keys = json!({
        "description": builder.read_at::<String>(&front, "description"),
        "tier": tier,
        "access": access,
        "tools": tools,
        "skills": skills,
        "extensions": extensions,
    });
    builder.add_role(&front, name, keys, &role.body);
    builder.drop_remaining(&front, &DROP_REASONS);
}

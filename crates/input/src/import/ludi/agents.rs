//! Imports each of ludi-agent-kit's `agents/*.md` files as a role.

use super::routing::{Ladders, tier_of};
use crate::import::{
    builder::{DropReason, ImportBuilder},
    field::Field,
    files::ForeignRole,
    roles::access_from_tools,
};
use greenrail_types::{
    ids::RoleName,
    role::{Access, Filesystem},
};
use serde::Deserialize;
use serde_json::{Value, json};

const DROP_REASONS: [DropReason; 3] = [
    ("execution", "every agent runs with its tools, in a workspace of its own"),
    ("systemPromptMode inherit", "instructions are added to the agent's own, and the repository's guidance is read"),
    ("acceptanceRole", "access says whether a role may write"),
];

/// The kit's agents are told to use no shell but this tool.
const KITS_SHELL: &str = "ludi_exec";

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum KitFilesystem {
    Read,
    ReadWrite,
}

pub(super) fn import(agent: &ForeignRole, ladders: &Ladders, builder: &mut ImportBuilder) {
    let Some(name) = builder.role_name(agent) else { return };
    let front = Field::root(&agent.front);
    let tier = front.get("capability").and_then(|capability| {
        let tier = tier_of(&builder.identifier(&capability)?);
        builder.role_tier(&capability, tier)
    });
    // A role whose tier is on no ladder stays on that tier.
    let ladder = tier.as_ref().map(|tier| {
        let ladder = ladders.iter().find(|ladder| ladder.contains(tier));
        ladder.cloned().unwrap_or_else(|| vec![tier.clone()])
    });
    if name.as_str() == "orchestrator" {
        let why = "greenrail does the coordinating, and its planner answers in another form";
        builder.drop_at(front.place(), "all but the capability", why);
        return builder.add_role(&front, RoleName::planner(), json!({ "tier": tier, "ladder": ladder }), "");
    }
    let keys = json!({
        "description": builder.read_at::<String>(&front, "description"),
        "tier": tier,
        "ladder": ladder,
        "access": access(&front, builder),
        "skills": builder.names(&front, "skills"),
    });
    let mut body = agent.body.clone();
    if body.contains(KITS_SHELL) {
        body += &format!("\n\nHere your usual shell tool is the gated one. Use it in place of `{KITS_SHELL}`.");
    }
    let name = if name.as_str() == "coder" { RoleName::implementer() } else { name };
    builder.add_role(&front, name, keys, &body);
    builder.drop_remaining(&front, &DROP_REASONS);
}

/// As in the kit, `access` decides the tools, and `tools` counts only without it.
fn access(front: &Field, builder: &mut ImportBuilder) -> Access {
    let tools = builder.names(front, "tools").unwrap_or_default();
    let Some(given) = front.get("access") else { return access_from_tools(&tools) };
    let writes = builder.read_at(&given, "filesystem") == Some(KitFilesystem::ReadWrite);
    let shell = given.get("shell").and_then(|field| match builder.value(&field)? {
        Value::Bool(shell) => Some(shell),
        Value::String(word) if word.eq_ignore_ascii_case("limited") => {
            builder
                .drop_field(&field, "there is no limited shell; the role has one, behind the gate and in the sandbox");
            Some(true)
        }
        _ => builder.refuse(&field, "expected true, false or limited"),
    });
    // The kit's values for `git`, `none` and `read`, both mean that the agent may not write with git.
    if let Some(git) = given.get("git") {
        git.mark_handled();
    }
    Access {
        filesystem: if writes { Filesystem::Write } else { Filesystem::Read },
        shell: shell.unwrap_or_default(),
        git: false,
        network: builder.read_at(&given, "network").unwrap_or_default(),
    }
}

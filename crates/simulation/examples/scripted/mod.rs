//! The parts of a run with scripted agents and no repository.

use greenrail_core::{job::Call, run::RunSpec};
use greenrail_types::{
    config::Config,
    graph::{Graph, TaskKind, TaskSpec},
    ids::{Oid, RoleName, Tier},
    role::{Access, Filesystem, Role},
    snapshot::{Change, ChangeStatus, Entry, Snapshot, Touches},
};

/// A graph of one changeset.
pub(crate) fn spec(config: &Config) -> RunSpec {
    let name = RoleName::implementer();
    let tier = Tier::balanced();
    let task = TaskSpec::new("task".into(), TaskKind::Changeset, name.clone(), tier.clone(), "Do it.");
    let role = Role {
        name: name.clone(),
        tier,
        ladder: Vec::new(),
        access: Access { filesystem: Filesystem::Write, shell: true, git: true, network: true },
        description: String::new(),
        instructions: String::new(),
        effort: None,
        tools: None,
        skills: Vec::new(),
        extensions: Vec::new(),
        mcp_servers: Default::default(),
    };
    RunSpec {
        id: "bench".into(),
        graph: Graph { tasks: vec![task], ..Graph::of_goal("Do it.") },
        repository: String::new(),
        base: oid(0, 0),
        base_tree: oid(0, 0),
        target: None,
        target_tip: None,
        hooks: false,
        options: Default::default(),
        config: config.clone(),
        roles: [(name, role)].into(),
    }
}

pub(crate) fn snapshot(call: &Call, tree: Oid) -> Snapshot {
    Snapshot {
        base: call.base.clone(),
        commit: tree.clone(),
        tree,
        saved: call.save_as.clone().unwrap_or_default(),
        clashes: Vec::new(),
        left_out: None,
        changes: vec![Change {
            path: "file".into(),
            status: ChangeStatus::Modified,
            entry: Entry::File { bytes: 1, bytes_before: 0 },
        }],
        changed_submodules: Vec::new(),
        conflicted: Vec::new(),
        with_secrets: Vec::new(),
        missing_outputs: Vec::new(),
        suspicions: Vec::new(),
        edited_tests: Vec::new(),
        renamed_tests: Vec::new(),
        touches: Touches::NoTests,
    }
}

/// A made-up id of a commit or a tree.
pub(crate) fn oid(first: u32, second: u32) -> Oid {
    format!("{first:08x}{second:032x}").parse().expect("forty hexadecimal digits")
}

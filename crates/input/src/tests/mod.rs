//! Tests of the crate through its public functions, and the helpers that they share.

mod config;
mod files;
mod generated;
mod graph;
mod values;

use super::{
    Problems, SourceFile,
    config::{ConfigSources, LoadedConfig, load},
    graph::{GraphContext, read},
};
use greenrail_types::{
    config::AgentKind,
    graph::Graph,
    ids::{RoleName, Tier},
    role::{Access, Filesystem, Role, Roles},
};

fn roles() -> Roles {
    let role = |(name, tier, filesystem): (&str, &str, Filesystem)| Role {
        name: RoleName::new(name),
        description: String::new(),
        tier: Tier::new(tier),
        effort: None,
        ladder: Vec::new(),
        access: Access { filesystem, shell: true, git: false, network: false },
        tools: None,
        skills: Vec::new(),
        extensions: Vec::new(),
        mcp_servers: Default::default(),
        instructions: String::new(),
    };
    let roles = [
        ("scout", "fast", Filesystem::Read),
        ("implementer", "balanced", Filesystem::Write),
        ("architect", "frontier", Filesystem::Write),
        ("reviewer", "frontier", Filesystem::Read),
    ];
    roles.into_iter().map(role).map(|role| (role.name.clone(), role)).collect()
}

fn source<'a>(name: &'a str, text: &'a str) -> SourceFile<'a> {
    SourceFile { name, bytes: text.as_bytes() }
}

/// A user's configuration, on a machine that has Codex.
fn user_config(text: &str) -> Result<LoadedConfig, Problems> {
    load(&ConfigSources {
        user: Some(source("config.toml", text)),
        found: vec![AgentKind::Codex],
        ..ConfigSources::default()
    })
}

/// A graph that need have no checks.
fn graph_of(name: &str, bytes: impl AsRef<[u8]>) -> Result<Graph, Problems> {
    let config = user_config("").unwrap().config;
    read(
        SourceFile { name, bytes: bytes.as_ref() },
        &GraphContext { roles: &roles(), config: Some(&config), unchecked: true },
    )
}

/// Exactly these problems, in order: each one's line, and a part of its message.
#[track_caller]
fn assert_problems<T: std::fmt::Debug>(result: Result<T, Problems>, expected: &[(usize, &str)]) {
    let problems = result.unwrap_err();
    assert_eq!(problems.0.len(), expected.len(), "{problems}");
    for (problem, (line, part)) in problems.0.iter().zip(expected) {
        assert!(problem.line == Some(*line) && problem.message.contains(part), "no {line}: {part}\n{problems}");
    }
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

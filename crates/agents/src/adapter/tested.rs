//! The release of each agent program that greenrail is tested with. `greenrail doctor` compares it with the installed
//! one.

use super::acp;
use greenrail_types::config::{Agent, AgentKind};
use regex::Regex;
use std::{fmt, sync::LazyLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestedRelease {
    pub program: &'static str,
    pub version: AgentVersion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AgentVersion([u64; 3]);

/// `None` for a program that the suite does not know.
pub fn tested(agent: &Agent) -> Option<TestedRelease> {
    let (program, version) = match agent.kind {
        AgentKind::Codex => ("Codex", [0, 177, 4]),
        AgentKind::Claude => ("Claude Code", [2, 1, 358]),
        AgentKind::Pi => ("pi", [1, 11, 0]),
        AgentKind::Acp | AgentKind::Gemini if acp::gemini::is_agent(agent) => ("Gemini CLI", [0, 72, 0]),
        AgentKind::Acp if acp::opencode::is_agent(agent) => ("OpenCode", [1, 19, 5]),
        AgentKind::Acp | AgentKind::Gemini | AgentKind::Command => return None,
    };
    Some(TestedRelease { program, version: AgentVersion(version) })
}

impl AgentVersion {
    /// The first version number in what a program prints for `--version`.
    pub fn find(text: &str) -> Option<Self> {
        static NUMBERS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(\d+)\.(\d+)\.(\d+)").expect("a valid pattern"));
        let (_, [major, minor, patch]) = NUMBERS.captures(text)?.extract();
        Some(Self([major.parse().ok()?, minor.parse().ok()?, patch.parse().ok()?]))
    }
}

impl fmt::Display for AgentVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

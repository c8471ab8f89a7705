//! Roles: an agent's instructions, and what it may access.

use crate::{
    config::Effort,
    ids::{RoleName, Tier},
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub type Roles = BTreeMap<RoleName, Role>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub name: RoleName,
    pub description: String,
    pub tier: Tier,
    pub effort: Option<Effort>,
    /// The tiers to escalate through, lowest first. Empty means the default order.
    pub ladder: Vec<Tier>,
    pub access: Access,
    /// The agent's tools to offer. `None` leaves that to `access`.
    pub tools: Option<Vec<String>>,
    pub skills: Vec<String>,
    pub extensions: Vec<String>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub instructions: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Access {
    pub filesystem: Filesystem,
    pub shell: bool,
    /// Whether the agent may write with git in its own workspace. Reading is always allowed.
    pub git: bool,
    pub network: bool,
}

impl Access {
    /// This access without the right to write, for a read-only task.
    pub fn read_only(self) -> Self {
        Self { filesystem: Filesystem::Read, git: false, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Filesystem {
    Read,
    Write,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum McpServer {
    Stdio {
        command: String,
        #[serde(default)]
        args: Vec<String>,
        #[serde(default)]
        env: BTreeMap<String, String>,
    },
    Http {
        url: String,
    },
}

impl Role {
    /// A role with no instructions, that may write, and its key in [`Roles`]. For tests and benchmarks.
    pub fn plain((name, tier): (&str, &str)) -> (RoleName, Self) {
        let role = Self {
            name: name.into(),
            description: String::new(),
            tier: tier.into(),
            effort: None,
            ladder: Vec::new(),
            access: Access { filesystem: Filesystem::Write, shell: true, git: false, network: false },
            tools: None,
            skills: Vec::new(),
            extensions: Vec::new(),
            mcp_servers: BTreeMap::new(),
            instructions: String::new(),
        };
        (name.into(), role)
    }
}

//! What a person can be asked to approve, and the ways by which their word reaches a run.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    /// The tasks may start.
    Plan,
    /// The verified change may become one commit.
    Delivery,
    /// The run branch may be pushed.
    Publication,
}

/// The way by which an answer or an approval reached greenrail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FrontEnd {
    /// A command such as `greenrail answer`.
    CommandLine,
    /// The prompt of a run that is followed, or `watch`.
    Terminal,
    Dashboard,
    /// An MCP client that asked its user, who confirmed.
    McpConfirmed,
    /// An MCP client, with no sign that its user was asked.
    McpClient,
}

impl FrontEnd {
    /// Whether what comes this way is known to come from a person.
    pub fn is_person(self) -> bool {
        match self {
            Self::CommandLine | Self::Terminal | Self::Dashboard | Self::McpConfirmed => true,
            Self::McpClient => false,
        }
    }
}

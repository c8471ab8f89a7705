//! Where a user's answers and approvals came from.

use super::{Approval, state::Run};
use greenrail_types::time::Timestamp;
use serde::{Deserialize, Serialize};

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
    /// Whether what comes this way is a person's own word.
    pub fn is_person(self) -> bool {
        match self {
            Self::CommandLine | Self::Terminal | Self::Dashboard | Self::McpConfirmed => true,
            Self::McpClient => false,
        }
    }
}

/// An approval that was given. It stays on record after new work has voided it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GivenApproval {
    pub approval: Approval,
    /// `None` in a journal of format 1.
    pub via: Option<FrontEnd>,
    pub at: Timestamp,
}

impl Run {
    pub(super) fn record_approval(&mut self, approval: Approval, via: Option<FrontEnd>) {
        self.given_approvals.push(GivenApproval { approval, via, at: self.updated });
    }
}

//! `[turns]`: how many turns and tool calls one call may take.

use serde::{Deserialize, Serialize};

/// Turn budgets by role and by the complexity of the task. The defaults are data, in `greenrail-input`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnSettings {
    pub scout: [u32; 4],
    pub implementer: [u32; 4],
    pub others: [u32; 4],
    pub extension: u32,
    pub max_turns: u32,
    pub max_tool_calls: u32,
    pub ceiling_factor: u32,
}

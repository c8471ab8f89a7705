//! `[turns]`: how many turns and tool calls one call may take.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `[turns]`: turn budgets by role and by the complexity of the task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TurnSettings {
    /// A scout's first turns, for a simple, a normal, a heavy and a history-heavy task.
    pub scout: [u32; 4],
    /// The same for an implementer.
    pub implementer: [u32; 4],
    /// The same for every other role.
    pub others: [u32; 4],
    /// Further turns, given at the limit to an agent that makes progress.
    pub extension: u32,
    /// The ceiling on turns, on the fast tier.
    pub max_turns: u32,
    /// The ceiling on tool calls, on the fast tier.
    pub max_tool_calls: u32,
    /// How many times higher both ceilings are on every other tier.
    pub ceiling_factor: u32,
}

impl Default for TurnSettings {
    fn default() -> Self {
        Self {
            scout: [12, 16, 20, 24],
            implementer: [16, 20, 24, 24],
            others: [12, 16, 20, 20],
            extension: 8,
            max_turns: 48,
            max_tool_calls: 80,
            ceiling_factor: 5,
        }
    }
}

//! The job of calling an agent once, and its outcome.

use crate::{
    brief::CommitRange,
    cause::{Crash, LimitReached, ModelChoice, Problem, ProviderRefusal},
    result::Reported,
};
use greenrail_types::{
    config::Effort,
    ids::{ModelName, Oid, RoleName, TaskId, Tier},
    money::{Amount, Usage},
    snapshot::Snapshot,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The task that makes the call, and holds the workspace.
    pub task: TaskId,
    /// The task that the call is about: for a judge, the one that it reads. The agent sees this id.
    pub subject: TaskId,
    pub role: RoleName,
    pub model: ModelName,
    pub tier: Tier,
    pub effort: Effort,
    pub reason: ModelChoice,
    /// 1 for the first call of this role on the subject.
    pub number: u32,
    /// The workspace holds this commit, with `carry` merged onto it. A conflict leaves its markers in the files.
    pub base: Oid,
    pub carry: Option<CommitRange>,
    /// The ref under which to save the files. `None` makes the call read-only.
    pub save_as: Option<String>,
    /// The conversation to continue.
    pub session: Option<Session>,
    pub limits: CallLimits,
    /// What the call is expected to take. It starts only if that much fits under the cap.
    pub reserve: Amount,
    /// What the supervisor may spend before it has to ask for more.
    pub grant: Amount,
}

/// A conversation with an agent, which a later call can continue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// What the agent's adapter needs to resume, such as running totals that must not be counted twice.
    pub state: serde_json::Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallLimits {
    pub turns: u32,
    /// Further turns, given at the limit to an agent that makes progress.
    pub extension: u32,
    pub max_turns: u32,
    pub max_tool_calls: u32,
}

/// What the supervisor of a running call reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub usage: Usage,
    /// The grant that the supervisor now enforces. Money that was taken back is free only once this shows it.
    pub grant: Amount,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallOutcome {
    pub end: CallEnd,
    pub usage: Usage,
    pub turns: u32,
    pub tool_calls: u32,
    /// The latest shell commands that the agent was seen to run.
    pub commands: Vec<String>,
    pub session: Option<Session>,
    /// The agent's last message, without the result that it may end with.
    pub answer: String,
    pub result: Reported,
    /// Files that the result's evidence names, and that are neither in the workspace nor in the base.
    pub missing_files: Vec<String>,
    /// Present for every call with `save_as` whose agent started, however it ended.
    pub snapshot: Option<Snapshot>,
}

impl CallOutcome {
    /// A call that used and left nothing.
    pub fn new(end: CallEnd) -> Self {
        Self {
            end,
            usage: Usage::default(),
            turns: 0,
            tool_calls: 0,
            commands: Vec::new(),
            session: None,
            answer: String::new(),
            result: Reported::Nothing,
            missing_files: Vec::new(),
            snapshot: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum CallEnd {
    /// The agent ended by itself. That is no claim of success.
    Finished,
    /// A non-zero exit, an error event, or a stream that was cut off.
    Crashed {
        #[serde(alias = "message")]
        crash: Crash,
    },
    Refused(ProviderRefusal),
    /// Out of turns, tool calls or time. `progress` is false for an agent that was going round in circles.
    Exhausted {
        progress: bool,
        #[serde(alias = "message")]
        limit: LimitReached,
    },
    /// The call spent its grant, and got no more.
    OverGrant,
    /// Stopped on request, or lost with its supervisor, after the agent had started.
    Stopped,
    /// The worker's lease ran out. The usage and the snapshot are the last that the worker sent.
    Lost {
        worker: String,
    },
    /// The supervisor could not go on, as on a full disk.
    Broken {
        #[serde(alias = "reason")]
        problem: Problem,
    },
    /// The session to resume is gone, and no model was called.
    SessionLost,
}

impl CallEnd {
    /// Whether the agent had its whole chance to act on the prompt. If not, the next call gets the same feedback.
    pub(crate) fn used_prompt(&self) -> bool {
        matches!(self, Self::Finished | Self::Crashed { .. } | Self::Exhausted { .. })
    }
}

//! What a run waits for when it cannot go on by itself.

use super::{
    machine::Need, network::NetworkObstacle, obstacle::LandingObstacle, problem::Problem, provider::ModelCooldown,
    suite::SuiteQuestion,
};
use crate::approval::Approval;
use greenrail_types::{
    ids::{TaskId, WaitId},
    money::{Amount, Money},
    time::{Millis, Timestamp},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub cause: WaitCause,
    /// The tasks that wait.
    pub tasks: Vec<TaskId>,
    /// When the wait ends by itself.
    pub until: Option<Timestamp>,
    /// Whether it is so short that the run sleeps through it even without `--wait`.
    #[serde(default)]
    pub short: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum WaitCause {
    /// An agent's question, in the agent's words.
    Question {
        id: WaitId,
        question: String,
        options: Vec<String>,
        recommended: Option<String>,
    },
    /// Whether secrets may be let through. Only a person can answer, with yes or no.
    Secrets {
        id: WaitId,
        needs: Vec<Need>,
    },
    /// Whether the run may go on with an open network. Only a person can answer, with yes or no.
    OpenNetwork {
        id: WaitId,
        obstacle: NetworkObstacle,
        /// How many other tickets a yes holds for.
        backlog: usize,
    },
    Suite {
        id: WaitId,
        question: SuiteQuestion,
    },
    /// A person is working on the task in its agent's own program.
    TakenOver {
        task: TaskId,
    },
    Approval {
        approval: Approval,
    },
    /// The next call of `task` does not fit under a cap.
    Cap {
        task: TaskId,
        shortfall: Shortfall,
    },
    /// The run has used all its working time.
    Timeout {
        limit: Millis,
    },
    /// Every model that `task` could call is cooling down. With `ends_soon`, one of them only for a short time.
    Providers {
        task: TaskId,
        cooldowns: Vec<ModelCooldown>,
        ends_soon: bool,
    },
    Environment {
        problem: Problem,
    },
    Landing {
        obstacle: LandingObstacle,
    },
    Recorded {
        kind: WaitKind,
        text: String,
    },
}

/// The figures that show why a call does not fit under a cap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortfall {
    /// Whether it is the cap on tokens that is in the way, and not the one on money.
    pub of_tokens: bool,
    pub cap: Amount,
    pub spent: Amount,
    /// The part of the run's own spending that no agent reported.
    #[serde(default, skip_serializing_if = "Money::is_zero")]
    pub assumed: Money,
    pub held_for_lost_workers: Amount,
    pub held_for_review: Amount,
    /// The reserve of the call.
    pub needed: Amount,
    /// Whether `cap` and `spent` are those of the run's whole backlog.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub of_backlog: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    Decision,
    Plan,
    Delivery,
    Publish,
    Budget,
    Quota,
    Environment,
    Landing,
    Takeover,
}

impl Wait {
    pub(crate) fn new(cause: WaitCause) -> Self {
        Self { cause, tasks: Vec::new(), until: None, short: false }
    }

    pub fn kind(&self) -> WaitKind {
        match &self.cause {
            WaitCause::Question { .. }
            | WaitCause::Secrets { .. }
            | WaitCause::OpenNetwork { .. }
            | WaitCause::Suite { .. } => WaitKind::Decision,
            WaitCause::Approval { approval: Approval::Plan } => WaitKind::Plan,
            WaitCause::Approval { approval: Approval::Delivery } => WaitKind::Delivery,
            WaitCause::Approval { approval: Approval::Publication } => WaitKind::Publish,
            WaitCause::Cap { .. } | WaitCause::Timeout { .. } => WaitKind::Budget,
            WaitCause::Providers { .. } => WaitKind::Quota,
            WaitCause::Environment { .. } => WaitKind::Environment,
            WaitCause::Landing { .. } => WaitKind::Landing,
            WaitCause::TakenOver { .. } => WaitKind::Takeover,
            WaitCause::Recorded { kind, .. } => *kind,
        }
    }

    /// A run may have several questions open, so each has an id. For any other wait, the kind is the id.
    pub fn id(&self) -> WaitId {
        match &self.cause {
            WaitCause::Question { id, .. }
            | WaitCause::Secrets { id, .. }
            | WaitCause::OpenNetwork { id, .. }
            | WaitCause::Suite { id, .. } => id.clone(),
            WaitCause::TakenOver { task } => WaitId::new(format!("{}-{task}", self.kind())),
            _ => WaitId::new(self.kind().to_string()),
        }
    }
}

impl fmt::Display for WaitKind {
    /// The name that the kind has in JSON.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

//! Why a call goes to the tier and the model that it does.

use super::{failure::FailureClass, provider::RefusalKind};
use greenrail_types::{
    config::Prefer,
    ids::{ModelName, Tier},
    money::Money,
    time::Millis,
};
use serde::{Deserialize, Serialize};

/// Why a task is on its present tier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RouteReason {
    OwnTier,
    CriticalRisk,
    FixAfterRedGate,
    ConflictToResolve,
    Correction {
        after: FailureClass,
    },
    CorrectionOfPlan,
    ModelBarred {
        model: ModelName,
        after: FailureClass,
    },
    Escalated {
        from: Tier,
        after: FailureClass,
    },
    /// Of all that could come next, this is expected to take least for each verified task.
    Learned {
        /// The failure that this call corrects, if it stays with its model.
        corrects: Option<FailureClass>,
        prefer: Prefer,
        cost: Money,
        time: Millis,
        /// The store's own attempts that the figures rest on.
        tries: u32,
    },
    /// Too little is known of this model to pass it over.
    Exploring,
    /// No task fails before the strongest model has tried it.
    LastAttempt,
    /// An attempt of this cheaper model would leave too little of the cap for the strong one.
    CapTooLowFor {
        model: ModelName,
    },
    #[serde(untagged)]
    Recorded(String),
}

/// Why a call goes to its model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ModelChoice {
    /// It is the first model of the tier that can be called.
    Routed {
        tier: Tier,
        reason: RouteReason,
        passed_over: Vec<PassedOver>,
    },
    Recorded(String),
}

/// A model that came earlier in the tier, and is cooling down.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassedOver {
    /// As in [`ModelCooldown`](super::ModelCooldown).
    pub key: String,
    pub kind: RefusalKind,
}

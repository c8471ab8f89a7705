//! Why a call goes to the tier and the model that it does.

use super::{failure::FailureClass, provider::RefusalKind};
use greenrail_types::ids::{ModelName, Tier};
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

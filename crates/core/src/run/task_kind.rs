//! Where a task came from, what an internal task is for, and where a task stands among the tiers. Events record these.

use crate::{brief::CommitRange, cause::RouteReason};
use greenrail_types::{
    graph::TaskSpec,
    ids::{ModelName, Oid, TaskId, Tier},
    snapshot::Suspicion,
};
use serde::{Deserialize, Serialize};

/// Who made a task, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Origin {
    /// The user's graph.
    Graph,
    Planner,
    /// Another task's agent, through `new_tasks` in its result.
    Agent {
        generation: u32,
    },
    /// Resolves a review's blocking issues.
    Rework,
    /// Fixes a red final gate.
    Fix,
    /// Tries out the options of a question.
    Experiment,
    /// The user's follow-up. `after` is the finished task whose session it continues.
    Followup {
        after: Option<TaskId>,
    },
    /// A follow-up that merges in the user's branch, which is at `upstream`, because the run could not land on it.
    #[serde(rename = "mend")]
    MergeTarget {
        upstream: Oid,
    },
    /// Merges in the commits from `base` to `tip`, which others pushed to the run branch.
    #[serde(rename = "join")]
    MergeRemote {
        tip: Oid,
        base: Oid,
    },
    /// Commits that the user made on the run branch. `upstream` is what they brought in from their own branch.
    OwnCommits {
        upstream: Option<Oid>,
    },
    /// The user's own fix of a finished task.
    OwnFix {
        of: TaskId,
    },
    /// See [`InternalTaskKind`].
    #[serde(rename = "aide")]
    Internal,
}

/// A task that greenrail makes for its own needs, and that users do not see in the graph. Being tasks, planners and
/// judges share routing, the budget and recovery with every other call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum InternalTaskKind {
    /// The `adaptive` planner's scout, which proposes one implementer or several.
    Shape,
    /// The `model` planner.
    Plan,
    /// The verdict stands for as long as the subject's patch has this `key`.
    Judge { subject: Subject, kind: JudgeKind, key: String, patch: CommitRange },
}

/// What a judge reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Subject {
    Run,
    Task(TaskId),
}

impl Subject {
    /// The name that agents and users see. A task may be called `final` too, so no rule goes by this name.
    pub fn name(&self) -> TaskId {
        match self {
            Self::Run => TaskId::new("final"),
            Self::Task(id) => id.clone(),
        }
    }

    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Run => None,
            Self::Task(id) => Some(id),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum JudgeKind {
    /// A task's own judgment.
    Task { criterion: String },
    /// The judgment of `earlier` tasks, asked again because the subject's work came after it.
    Again { criterion: String, earlier: Vec<TaskId> },
    /// The graph's final judgment.
    Final { criterion: String },
    /// The tamper guard's review of changes to tests and checks.
    Tampering { suspicions: Vec<Suspicion> },
    /// The review of these tasks, which no test or check proves.
    Proof { tasks: Vec<TaskId> },
}

/// Which tier a task is on, and what it has tried.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    pub tier: Tier,
    /// The model to stay with.
    pub model: Option<ModelName>,
    /// Whether this tier has had its one correction.
    pub corrected: bool,
    /// Models that did not answer in the right form on this tier. Moving up a tier clears it.
    pub tried: Vec<ModelName>,
    /// The same for every tier. The task does not call these again.
    pub barred: Vec<ModelName>,
    pub reason: RouteReason,
}

impl Route {
    pub(crate) fn start(task: &TaskSpec) -> Self {
        let tier = task.first_tier();
        let reason = if tier == task.tier { RouteReason::OwnTier } else { RouteReason::CriticalRisk };
        Self { tier, model: None, corrected: false, tried: Vec::new(), barred: Vec::new(), reason }
    }
}

//! A task and all that has happened to it.

use crate::{
    agent::Session,
    brief::{Feedback, Range},
    failure::Failure,
    result::AgentResult,
};
use greenrail_types::{
    graph::TaskSpec,
    ids::{ModelName, Oid, TaskId, Tier},
    snapshot::{Snapshot, Suspicion},
    time::Millis,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Task {
    pub spec: TaskSpec,
    pub origin: Origin,
    /// What an aide is for. Aides share all the machinery of calls with other tasks, and users do not see them.
    pub duty: Option<Duty>,
    pub phase: Phase,
    /// A text task with the reviewer's role, downstream of a changeset. Its blocking issues stop the run.
    pub is_review: bool,
    /// How long the longest path from the start of this task to the end of the graph is expected to take.
    pub remaining_path: Millis,
    /// `None` until the first call.
    pub route: Option<Route>,
    /// The model of the latest call.
    pub model: Option<ModelName>,
    pub session: Option<(ModelName, Session)>,
    pub attempts: u32,
    /// The attempts that the user allowed, where that is more than the configuration's.
    pub allowance: u32,
    pub conflicts: u32,
    /// How many events the run had when this task's work first conflicted with the run branch.
    pub conflicted_at: Option<u64>,
    pub prompts: u32,
    /// The prompts that the user allowed, where that is more than the configuration's.
    pub prompt_allowance: u32,
    /// Of a skipped task: it was skipped only for want of an input.
    pub stranded: bool,
    /// Counts the refs that were set aside for its snapshots.
    pub saves: u32,
    /// Everything that its agents were or will be told, and how much of it has been delivered.
    pub told: Vec<Feedback>,
    pub heard: usize,
    pub work: Option<Snapshot>,
    /// What was found in `work` only after its car had passed, and is left to the gate.
    pub late_suspicions: Vec<Suspicion>,
    /// The next call starts from the run branch's tip, not from the base of `work`.
    pub rebase: bool,
    /// The user submitted the work, so a failure calls no agent.
    pub by_hand: bool,
    pub result: Option<AgentResult>,
    pub missing_files: Vec<String>,
    /// `None` while no tool event has been seen.
    pub commands: Option<Vec<String>>,
    /// The commit message, as the repository's hooks left it.
    pub message: Option<String>,
    pub output: Option<String>,
    pub commit: Option<Oid>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Waits for its inputs, a slot, a model or money.
    Pending,
    Calling,
    /// Waits for its questions to be decided.
    Asking,
    /// Waits for the repository's hooks.
    Hooking,
    /// Waits for a car, or rides one. `since` orders candidates; those with one `batch` came of one half of a red car.
    Candidate {
        since: u64,
        batch: Option<u64>,
        /// It has been let out of a batch once, when the culprit was found elsewhere.
        was_cleared: bool,
    },
    Done,
    Failed,
    Blocked,
    Cancelled,
    Skipped,
}

impl Phase {
    pub(crate) fn is_settled(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Blocked | Self::Cancelled | Self::Skipped)
    }

    /// Whether the run asks nothing more of the task.
    pub(crate) fn is_over(self) -> bool {
        matches!(self, Self::Done | Self::Skipped)
    }

    /// Whether it has settled, and is not done.
    pub(crate) fn is_lost(self) -> bool {
        self.is_settled() && self != Self::Done
    }

    pub(crate) fn batch(self) -> Option<u64> {
        if let Self::Candidate { batch, .. } = self { batch } else { None }
    }

    pub(crate) fn is_candidate(self) -> bool {
        matches!(self, Self::Candidate { .. })
    }
}

/// Who made a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Origin {
    Graph,
    Planner,
    /// From `new_tasks`.
    Agent {
        generation: u32,
    },
    Rework,
    /// After a red final gate.
    Fix,
    Experiment,
    /// `after` is the finished task whose session it carries on.
    Followup {
        after: Option<TaskId>,
    },
    /// A follow-up that merges in the user's branch, where the run could not land.
    Mend {
        upstream: Oid,
    },
    /// Merges in what others pushed to the run branch, from `base` to `tip`.
    Join {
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
    Aide,
}

/// What a judge reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Subject {
    Run,
    Task(TaskId),
}

impl Subject {
    /// What agents and users see. A task may be called `final` too, so no rule goes by this name.
    pub(crate) fn name(&self) -> TaskId {
        match self {
            Self::Run => TaskId::new("final"),
            Self::Task(id) => id.clone(),
        }
    }

    pub(crate) fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Run => None,
            Self::Task(id) => Some(id),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Duty {
    /// The adaptive planner's scout.
    Shape,
    Plan,
    /// The verdict stands for as long as the subject's patch has this `key`.
    Judge {
        subject: Subject,
        kind: JudgeKind,
        key: String,
        patch: Range,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum JudgeKind {
    Task {
        criterion: String,
    },
    /// The judgment of `earlier` tasks, asked again because the subject's work came after it.
    Again {
        criterion: String,
        earlier: Vec<TaskId>,
    },
    Final {
        criterion: String,
    },
    Tampering {
        suspicions: Vec<Suspicion>,
    },
}

/// Where a task stands on the ladder, and what it has tried.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    pub tier: Tier,
    /// The model to stay with.
    pub model: Option<ModelName>,
    /// Whether this tier has had its one correction.
    pub corrected: bool,
    /// Models that broke the contract on this tier. Climbing clears it.
    pub tried: Vec<ModelName>,
    /// Models that broke the contract on any tier.
    pub barred: Vec<ModelName>,
    /// Why the task is here.
    pub reason: String,
}

impl Task {
    pub(crate) fn new(spec: TaskSpec, origin: Origin, duty: Option<Duty>) -> Self {
        Self {
            spec,
            origin,
            duty,
            phase: Phase::Pending,
            is_review: false,
            remaining_path: Millis(0),
            route: None,
            model: None,
            session: None,
            attempts: 0,
            allowance: 0,
            conflicts: 0,
            conflicted_at: None,
            prompts: 0,
            prompt_allowance: 0,
            stranded: false,
            saves: 0,
            told: Vec::new(),
            heard: 0,
            work: None,
            late_suspicions: Vec::new(),
            rebase: false,
            by_hand: false,
            result: None,
            missing_files: Vec::new(),
            commands: None,
            message: None,
            output: None,
            commit: None,
            failure: None,
        }
    }

    pub(crate) fn id(&self) -> &TaskId {
        &self.spec.id
    }

    /// What this task's calls are about.
    pub(crate) fn subject(&self) -> Subject {
        match &self.duty {
            Some(Duty::Judge { subject, .. }) => subject.clone(),
            _ => Subject::Task(self.id().clone()),
        }
    }

    /// Whether the user wrote this work, on top of what the run had finished.
    pub(crate) fn is_users_own(&self) -> bool {
        self.by_hand && matches!(self.origin, Origin::OwnCommits { .. } | Origin::OwnFix { .. })
    }

    /// Whether the run can be verified only with this task done or skipped.
    pub(crate) fn is_required(&self) -> bool {
        match self.origin {
            Origin::Fix | Origin::Experiment | Origin::Aide => false,
            // Publishing tried it. What others broke stops the publication, and leaves the run's own work verified.
            Origin::Join { .. } => !self.by_hand,
            _ => true,
        }
    }

    pub(crate) fn unheard(&self) -> &[Feedback] {
        self.told.get(self.heard..).unwrap_or_default()
    }

    /// The commit that this task merges in, whoever made it.
    pub(crate) fn merges(&self) -> Option<&Oid> {
        if let Origin::Join { tip, .. } = &self.origin { Some(tip) } else { self.mends() }
    }

    /// The commit of the user's branch that this task merges in.
    pub(crate) fn mends(&self) -> Option<&Oid> {
        match &self.origin {
            Origin::Mend { upstream } => Some(upstream),
            _ => None,
        }
    }

    /// The commit of the user's branch that the run branch holds once this task has arrived.
    pub(crate) fn upstream(&self) -> Option<&Oid> {
        match &self.origin {
            Origin::OwnCommits { upstream } => upstream.as_ref(),
            _ => self.mends(),
        }
    }

    pub(crate) fn changed_paths(&self) -> impl Iterator<Item = &str> {
        self.work.iter().flat_map(|work| &work.changes).map(|change| change.path.as_str())
    }
}

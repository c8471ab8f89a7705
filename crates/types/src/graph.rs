//! A task graph, with every default filled in.

use crate::{
    check::Check,
    ids::{RoleName, RunId, TaskId, Tier},
    time::Millis,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub id: Option<RunId>,
    pub goal: String,
    pub order: Order,
    pub tasks: Vec<TaskSpec>,
    pub final_checks: Vec<Check>,
    pub final_judgment: Option<Judgment>,
    /// The limit on the whole run's working time. pi-orchestrator calls it `budgetMs`.
    pub timeout: Option<Millis>,
}

impl Graph {
    /// A graph with no tasks, for a planner to fill.
    pub fn of_goal(goal: impl Into<String>) -> Self {
        Self {
            id: None,
            goal: goal.into(),
            order: Order::Ready,
            tasks: Vec::new(),
            final_checks: Vec::new(),
            final_judgment: None,
            timeout: None,
        }
    }
}

/// The order of commits on the run branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// As tasks finish.
    #[default]
    Ready,
    /// As the graph lists them, where the edges allow.
    Declared,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskSpec {
    pub id: TaskId,
    pub kind: TaskKind,
    pub role: RoleName,
    pub tier: Tier,
    pub requirements: String,
    pub deliverable: Option<String>,
    pub depends_on: Vec<TaskId>,
    pub context_from: Vec<TaskId>,
    /// Patterns of the paths that the task may change. Empty means all paths.
    pub owned_paths: Vec<String>,
    pub outputs: Vec<String>,
    /// The acceptance criteria. Their ids are `A1`, `A2` and so on.
    pub acceptance: Vec<String>,
    pub risk: Risk,
    pub may_edit_tests: bool,
    pub checks: Vec<Check>,
    pub judgment: Option<Judgment>,
}

impl TaskSpec {
    /// A task with no edges, limits or checks.
    pub fn new(id: TaskId, kind: TaskKind, role: RoleName, tier: Tier, requirements: impl Into<String>) -> Self {
        Self {
            id,
            kind,
            role,
            tier,
            requirements: requirements.into(),
            deliverable: None,
            depends_on: Vec::new(),
            context_from: Vec::new(),
            owned_paths: Vec::new(),
            outputs: Vec::new(),
            acceptance: Vec::new(),
            risk: Risk::Low,
            may_edit_tests: false,
            checks: Vec::new(),
            judgment: None,
        }
    }

    /// The tasks that must be done before this one starts. A task named by both kinds of edge comes twice.
    pub fn inputs(&self) -> impl Iterator<Item = &TaskId> {
        self.depends_on.iter().chain(&self.context_from)
    }

    /// The tier of the task's first call. A critical change starts on `frontier`.
    pub fn first_tier(&self) -> Tier {
        if self.risk == Risk::Critical && self.is_changeset() { Tier::frontier() } else { self.tier.clone() }
    }

    pub fn is_changeset(&self) -> bool {
        self.kind == TaskKind::Changeset
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    /// Changes files, and becomes a commit.
    #[default]
    Changeset,
    /// Reads, and answers.
    Text,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    #[default]
    Low,
    Medium,
    High,
    Critical,
}

/// A criterion that checks cannot decide, and the role and tier of the agent that judges it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgment {
    pub role: RoleName,
    pub tier: Tier,
    pub criterion: String,
}

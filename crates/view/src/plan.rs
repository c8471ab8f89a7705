//! What a run is going to do, for a dry run and for approving a plan.

use crate::strings;
use greenrail_core::{
    brief::Feedback,
    run::{Run, rules, state::Task},
};
use greenrail_messages::{Describe, Wording};
use greenrail_types::{check::Check, graph::TaskKind, role::Access};
use serde::Serialize;

/// What a run is going to do, for a dry run and for approving a plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlanView {
    pub id: String,
    pub goal: String,
    /// What every agent is told to keep to.
    pub constraints: Vec<String>,
    pub base: String,
    /// The branch that moves once the run is verified, with no further question.
    pub lands_on: Option<String>,
    pub tasks: Vec<PlannedTask>,
    pub setup: Vec<String>,
    /// The repository's.
    pub checks: Vec<Check>,
    pub final_checks: Vec<Check>,
    pub final_judgment: Option<String>,
    /// One reserve for each task and judgment. Unpriced models add nothing.
    pub projected_cost_usd: f64,
    /// From this store's runs, or else from published ones: if each task passes at once, and if each needs the strong
    /// model too. The planner's call is included.
    pub projected_low_usd: f64,
    pub projected_high_usd: f64,
    pub projected_tokens: u64,
    pub max_cost_usd: f64,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlannedTask {
    pub id: String,
    pub kind: TaskKind,
    pub role: String,
    pub tier: String,
    pub model: Option<String>,
    pub priced: bool,
    pub access: Option<Access>,
    /// `None` if the role leaves them to its access.
    pub tools: Option<Vec<String>>,
    pub requirements: String,
    /// What has been added to the requirements since, oldest first.
    pub followups: Vec<String>,
    pub deliverable: Option<String>,
    pub outputs: Vec<String>,
    pub may_edit_tests: bool,
    pub depends_on: Vec<String>,
    pub context_from: Vec<String>,
    pub owned_paths: Vec<String>,
    pub checks: Vec<Check>,
    pub acceptance: Vec<String>,
    pub judgment: Option<String>,
}

impl PlanView {
    pub fn of(run: &Run) -> Self {
        let spec = run.spec();
        let wording = Wording::english(run.id());
        let projected = rules::projection(run);
        let [low, high] = rules::cost_range(run);
        let delivery = run.delivery();
        Self {
            id: spec.id.to_string(),
            goal: spec.graph.goal.clone(),
            constraints: spec.options.constraints.clone(),
            base: spec.base.to_string(),
            lands_on: if delivery.lands_when_verified() { delivery.target().map(str::to_owned) } else { None },
            tasks: run.tasks().visible().map(|task| PlannedTask::new(run, task)).collect(),
            setup: strings(&spec.config.workspace.setup),
            checks: spec.config.checks.clone(),
            final_checks: spec.graph.final_checks.clone(),
            final_judgment: spec.graph.final_judgment.as_ref().map(|judgment| judgment.criterion.clone()),
            projected_cost_usd: projected.cost.usd(),
            projected_low_usd: low.usd(),
            projected_high_usd: high.usd(),
            projected_tokens: projected.tokens,
            max_cost_usd: spec.config.run.max_cost.usd(),
            notes: run.notes().iter().map(|note| note.describe(wording)).collect(),
            warnings: run.warnings().iter().map(|warning| warning.describe(wording)).collect(),
        }
    }
}

impl PlannedTask {
    fn new(run: &Run, task: &Task) -> Self {
        let spec = &task.spec;
        let route = rules::next_route(run, task);
        let model = route.model.as_ref();
        let role = run.spec().roles.get(&spec.role);
        let followups = task.feedback.all().iter().filter_map(|feedback| match feedback {
            // A follow-up that became a task of its own has its words as its requirements.
            Feedback::Followup { text } if *text != spec.requirements => Some(text.clone()),
            _ => None,
        });
        Self {
            id: spec.id.to_string(),
            kind: spec.kind,
            role: spec.role.to_string(),
            tier: route.tier.to_string(),
            model: model.map(ToString::to_string),
            priced: model.and_then(|model| run.config().models.get(model)).is_some_and(|model| model.price.is_some()),
            access: role.map(|role| if spec.is_changeset() { role.access } else { role.access.read_only() }),
            tools: role.and_then(|role| role.tools.clone()),
            requirements: spec.requirements.clone(),
            followups: followups.collect(),
            deliverable: spec.deliverable.clone(),
            outputs: spec.outputs.clone(),
            may_edit_tests: spec.is_changeset() && rules::may_edit_tests(run, task),
            depends_on: strings(&spec.depends_on),
            context_from: strings(&spec.context_from),
            owned_paths: spec.owned_paths.clone(),
            checks: spec.checks.clone(),
            acceptance: spec.acceptance.clone(),
            judgment: spec.judgment.as_ref().map(|judgment| judgment.criterion.clone()),
        }
    }
}

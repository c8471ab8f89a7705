//! From a goal to tasks: calling the planner, falling back if it fails, and making its plan fit the caps.

use super::{
    budget::{self, Payer, projected_cost},
    routing,
    step::Step,
};
use crate::{
    cause::{Note, Warning},
    planner::{self, PlanRequest},
    run::{
        event::Event,
        state::{Phase, Run},
        task_kind::InternalTaskKind,
    },
};
use greenrail_input::graph::{
    generated::{self, GenerationLimits},
    require_allowed_kinds,
};
use greenrail_types::{
    config::Planner,
    graph::{TaskKind, TaskSpec},
    ids::{RoleName, TaskId},
    money::Amount,
};

/// The id of the internal task that plans.
const PLAN: &str = "plan";
const ANY_NUMBER_OF_AGENTS: usize = usize::MAX;

/// What the graph's tasks would take with one call each.
pub fn projection(run: &Run) -> Amount {
    projected_cost(run.config(), run.tasks().visible().map(|task| &task.spec))
}

fn request(run: &Run) -> PlanRequest<'_> {
    let spec = run.spec();
    PlanRequest {
        goal: &spec.graph.goal,
        risk: spec.options.risk,
        read_only: spec.options.read_only,
        roles: &spec.roles,
        limits: &spec.config.limits,
    }
}

/// The internal task that has to be asked for a plan. `None` if the configured planner needs no model.
fn planning_task(run: &Run) -> Option<InternalTaskKind> {
    match run.config().run.planner {
        Planner::Model => Some(InternalTaskKind::Plan),
        // The adaptive planner divides changes among implementers, and a read-only run has none.
        Planner::Adaptive if !run.spec().options.read_only => Some(InternalTaskKind::Shape),
        Planner::Adaptive | Planner::Rules | Planner::Single => None,
    }
}

pub(super) fn plan_without_a_model(step: &mut Step) {
    let run = step.run();
    if run.tasks().is_planned() {
        warn_of_projection(step);
    } else if planning_task(run).is_none() {
        let plan = if run.config().run.planner == Planner::Single { planner::single } else { planner::rules };
        admit(step, plan(&request(run)), ANY_NUMBER_OF_AGENTS);
    }
}

pub(super) fn plan(step: &mut Step) {
    let run = step.run();
    if run.tasks().is_planned() || run.lifecycle().is_aborted() {
        return;
    }
    let Some(task) = run.tasks().get(&TaskId::new(PLAN)) else { return ask_for_plan(step) };
    if !task.phase.is_settled() {
        return;
    }
    let answer = if task.phase == Phase::Done { task.output.as_deref() } else { None };
    if task.internal == Some(InternalTaskKind::Shape) {
        let plan = planner::adaptive(answer, &request(run));
        let max_agents = run.config().limits.planned_agents;
        for note in plan.notes {
            step.note(note);
        }
        return admit(step, plan.tasks, max_agents);
    }
    let tasks = match answer.and_then(|answer| read_plan(run, answer).ok()) {
        Some(tasks) => tasks,
        None => {
            step.warn(Warning::PlannerFailed { failure: task.failure.clone() });
            planner::rules(&request(step.run()))
        }
    };
    admit(step, tasks, ANY_NUMBER_OF_AGENTS);
}

fn ask_for_plan(step: &mut Step) {
    let run = step.run();
    let Some(kind) = planning_task(run) else { return plan_without_a_model(step) };
    let task = Box::new(spec_of_planner(run, &kind));
    step.emit(Event::InternalTaskAdded { kind, task });
}

fn spec_of_planner(run: &Run, kind: &InternalTaskKind) -> TaskSpec {
    let role = if *kind == InternalTaskKind::Plan { RoleName::planner() } else { RoleName::scout() };
    let tier = routing::tier_of_role(run, &role);
    TaskSpec::new(TaskId::new(PLAN), TaskKind::Text, role, tier, &run.spec().graph.goal)
}

/// The tasks that are yet to be done. Until a model has planned, those are its call and the plan that most goals get.
pub(super) fn expected_tasks(run: &Run) -> Vec<TaskSpec> {
    if run.tasks().is_planned() {
        return run.tasks().visible().filter(|task| !task.phase.is_settled()).map(|task| task.spec.clone()).collect();
    }
    let planner = planning_task(run).map(|kind| spec_of_planner(run, &kind));
    planner.into_iter().chain(planner::single(&request(run))).collect()
}

/// The tasks in a model's answer, or what the parser says is wrong with it.
pub(super) fn read_plan(run: &Run, answer: &str) -> Result<Vec<TaskSpec>, Vec<String>> {
    let request = request(run);
    let allowed = GenerationLimits {
        roles: request.roles,
        exists: &|id| run.tasks().get(id).is_some(),
        room: request.limits.made_tasks,
    };
    let mut tasks = generated::from_planner(answer, &allowed)?;
    require_allowed_kinds(&tasks, request.read_only).map_err(|problem| vec![problem])?;
    for task in &mut tasks {
        task.risk = request.risk;
    }
    if request.is_risky() {
        planner::require_review(&mut tasks, &request);
    }
    Ok(tasks)
}

/// Shrinks a plan until it fits, and makes it the run's.
fn admit(step: &mut Step, tasks: Vec<TaskSpec>, max_agents: usize) {
    let run = step.run();
    let proposed = tasks.len();
    let cap = Payer::User.cap(run.config());
    let fits = |tasks: &[TaskSpec]| {
        let has_review = tasks.iter().any(|task| task.role == RoleName::reviewer());
        let review = if has_review { Amount::ZERO } else { budget::held_for_proof_review(run) };
        (budget::spent(run) + projected_cost(run.config(), tasks) + review).fits(cap)
    };
    let mut admission = planner::admit(tasks, max_agents, &fits);
    if let Some(ticket) = &run.spec().options.ticket {
        planner::assign_criteria(ticket, &mut admission.tasks);
    }
    if admission.tasks.len() < proposed {
        step.note(if admission.collapsed { Note::PlanCollapsed } else { Note::PlanTrimmed });
    }
    step.emit(Event::Planned { tasks: admission.tasks });
    warn_of_projection(step);
}

fn warn_of_projection(step: &mut Step) {
    let cap = Payer::User.cap(step.run().config());
    let projected = budget::spent(step.run()) + projection(step.run());
    if projected.cost > cap.cost {
        step.warn(Warning::ProjectedCostOverCap { cost: projected.cost, cap: cap.cost });
    }
    if projected.tokens > cap.tokens {
        step.warn(Warning::ProjectedTokensOverCap { tokens: projected.tokens, cap: cap.tokens });
    }
}

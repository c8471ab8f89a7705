//! The `adaptive` planner: a scout proposes the shape of the work, and these rules decide what stands.

use super::{IMPLEMENT, PlanRequest, require_review, single};
use crate::{
    cause::{Note, ParallelProblem, ReviewNeed, ShapeProblem},
    task_text,
};
use greenrail_input::{embedded_json::json_in, paths_overlap, unsafe_path};
use greenrail_types::{check::PathSet, graph::TaskSpec, ids::is_valid_id, text};
use serde::Deserialize;
use serde_json::Value;

/// The most implementers that work side by side. So many get a reviewer, to see that their parts fit together.
const WIDEST: usize = 3;
/// Ids that the run gives to tasks of its own.
const RESERVED_IDS: [&str; 2] = ["plan", "review"];

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub tasks: Vec<TaskSpec>,
    /// For the report: why the plan is as it is.
    pub notes: Vec<Note>,
}

/// All that is read of the scout's answer. Models, checks, roles and access have no place in it.
#[derive(Deserialize)]
struct Shape {
    mode: String,
    confidence: f64,
    rationale: Option<String>,
    tasks: Option<Vec<Part>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    id: String,
    requirements: String,
    owned_paths: Option<Vec<String>>,
    #[serde(flatten)]
    other: serde_json::Map<String, Value>,
}

impl Shape {
    fn read(answer: Option<&str>) -> Result<Self, ShapeProblem> {
        let value = json_in(answer.ok_or(ShapeProblem::NoAnswer)?, "mode").ok_or(ShapeProblem::NoJson)?;
        let mut shape: Self = serde_json::from_value(value)
            .map_err(|error| ShapeProblem::Malformed { detail: text::headline(&error.to_string(), 200) })?;
        shape.mode = shape.mode.trim().to_lowercase();
        if !["single", "parallel"].contains(&shape.mode.as_str()) {
            return Err(ShapeProblem::UnknownMode);
        }
        if !(0.0..=1.0).contains(&shape.confidence) {
            return Err(ShapeProblem::ConfidenceOutOfRange);
        }
        Ok(shape)
    }

    fn parts(&self) -> &[Part] {
        self.tasks.as_deref().unwrap_or_default()
    }
}

impl Part {
    fn paths(&self) -> &[String] {
        self.owned_paths.as_deref().unwrap_or_default()
    }

    fn has_edges(&self) -> bool {
        let edges = ["depends_on", "dependsOn", "context_from", "contextFrom"];
        let mut values = edges.iter().filter_map(|key| self.other.get(*key));
        values.any(|value| !value.is_null() && value.as_array().is_none_or(|ids| !ids.is_empty()))
    }
}

/// The plan for a scout's answer. With no usable answer it is one implementer and a reviewer.
pub fn adaptive(answer: Option<&str>, request: &PlanRequest) -> Plan {
    if request.read_only {
        return Plan { tasks: single(request), notes: vec![Note::OneScoutForReadOnlyRun] };
    }
    let shape = match Shape::read(answer) {
        Ok(shape) => shape,
        Err(problem) => {
            let mut tasks = single(request);
            require_review(&mut tasks, request);
            return Plan { tasks, notes: vec![Note::ScoutAnswerUnusable { problem }] };
        }
    };
    let rationale = text::headline(shape.rationale.as_deref().unwrap_or_default(), 400);
    let mut notes = vec![Note::ScoutProposed { mode: shape.mode.clone(), confidence: shape.confidence, rationale }];

    let mut tasks = vec![alone(&shape, request)];
    if shape.mode == "parallel" {
        match side_by_side(&shape, request) {
            Ok(parts) => tasks = parts,
            Err(problem) => notes.push(Note::OneImplementerInstead { problem }),
        }
    }
    if let Some(need) = reason_to_review(&shape, tasks.len(), request) {
        notes.push(Note::ReviewerAdded { need });
        require_review(&mut tasks, request);
    }
    Plan { tasks, notes }
}

fn reason_to_review(shape: &Shape, implementers: usize, request: &PlanRequest) -> Option<ReviewNeed> {
    let threshold = request.limits.review_below_confidence;
    if request.is_risky() {
        Some(ReviewNeed::HighRisk)
    } else if shape.confidence < threshold {
        Some(ReviewNeed::LowConfidence { threshold })
    } else {
        (implementers >= WIDEST).then_some(ReviewNeed::ManyImplementers { implementers })
    }
}

/// The goal stays the requirement: a cheap scout's summary may help, but must not narrow the work.
fn alone(shape: &Shape, request: &PlanRequest) -> TaskSpec {
    let parts = shape.parts().iter().map(|part| match part.paths() {
        [] => part.requirements.clone(),
        paths => task_text::hint_with_paths(&part.requirements, paths),
    });
    let findings: Vec<_> =
        shape.rationale.clone().into_iter().chain(parts).filter(|it| !it.trim().is_empty()).collect();
    if findings.is_empty() {
        return request.implementer(IMPLEMENT, request.goal);
    }
    let hint = text::head(&findings.join("\n"), request.limits.handoff_chars);
    let requirements = task_text::goal_with_hint(request.goal, &hint);
    request.implementer(IMPLEMENT, requirements)
}

/// The scout's parts as changesets, or why they cannot run side by side.
fn side_by_side(shape: &Shape, request: &PlanRequest) -> Result<Vec<TaskSpec>, ParallelProblem> {
    let parts = shape.parts();
    if !(2..=WIDEST).contains(&parts.len()) {
        return Err(ParallelProblem::WrongNumberOfTasks { tasks: parts.len() });
    }
    let agents = parts.len() + usize::from(reason_to_review(shape, parts.len(), request).is_some());
    let ceiling = request.limits.planned_agents.min(request.limits.made_tasks);
    if agents > ceiling {
        return Err(ParallelProblem::TooManyAgents { agents, limit: ceiling });
    }
    let usable = |part: &Part| {
        let is_unique = parts.iter().filter(|other| other.id == part.id).count() == 1;
        is_unique && is_valid_id(&part.id) && !RESERVED_IDS.contains(&part.id.as_str())
    };
    // A poor name is no reason to give up a sound plan.
    let keep_ids = parts.iter().all(usable);
    let mut tasks: Vec<TaskSpec> = Vec::new();
    for (part, number) in parts.iter().zip(1..) {
        let id = if keep_ids { part.id.clone() } else { format!("part-{number}") };
        if part.requirements.trim().is_empty() || part.paths().is_empty() {
            return Err(ParallelProblem::Incomplete { task: id });
        }
        if part.has_edges() {
            return Err(ParallelProblem::HasDependencies { task: id });
        }
        if part.paths().iter().any(|path| unsafe_path(path).is_some()) || PathSet::new(part.paths()).is_err() {
            return Err(ParallelProblem::UnsafePath { task: id });
        }
        if let Some(other) = tasks.iter().find(|other| paths_overlap(&other.owned_paths, part.paths())) {
            return Err(ParallelProblem::PathsOverlap { task: id, other: other.id.to_string() });
        }
        tasks.push(TaskSpec { owned_paths: part.paths().to_vec(), ..request.implementer(&id, &part.requirements) });
    }
    Ok(tasks)
}

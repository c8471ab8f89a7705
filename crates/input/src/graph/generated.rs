//! Validates the tasks that a model generates: a planner's plan, or the `new_tasks` in an agent's result.
//!
//! A model may not choose checks, models or access rights. Every error is worded for the model, which gets it back to
//! correct its answer.

use super::{
    edges::{self, Edges},
    tasks::{DefaultsFile, TaskFile, TaskResolver, UnlinkedTask, default_role},
};
use crate::{
    embedded_json::values_in,
    problem::Problems,
    reader::{
        de::{self, Spanned},
        diagnostics::Diagnostics,
        parse,
        tree::Node,
    },
    suggest::nearest,
    values::{paths::paths_overlap, scalar::RepoPath},
};
use greenrail_types::{
    graph::{TaskKind, TaskSpec},
    ids::TaskId,
    role::Roles,
    text,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashSet;

/// The id under which a run's planner works.
const PLANNER_TASK_ID: &str = "plan";
/// Keys that only the user or greenrail itself may set.
const RESERVED_KEYS: [&str; 15] = [
    "checks",
    "tier",
    "modelClass",
    "model",
    "effort",
    "agent",
    "judgment",
    "risk",
    "may_edit_tests",
    "access",
    "defaults",
    "final_checks",
    "finalChecks",
    "final_judgment",
    "finalJudgment",
];

/// The keys of [`GeneratedTask`].
const TASK_KEYS: [&str; 10] = [
    "id",
    "requirements",
    "kind",
    "role",
    "deliverable",
    "depends_on",
    "context_from",
    "owned_paths",
    "outputs",
    "acceptance",
];

/// What a run allows its models to generate.
pub struct GenerationLimits<'a> {
    pub roles: &'a Roles,
    /// Whether the run already has this task. Edges may name it; a new task may not take its id.
    pub exists: &'a dyn Fn(&TaskId) -> bool,
    /// How many tasks may still be made.
    pub room: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plan {
    tasks: Vec<Spanned<GeneratedTask>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GeneratedTask {
    id: Option<Spanned<String>>,
    requirements: Option<Spanned<String>>,
    kind: Option<TaskKind>,
    role: Option<Spanned<String>>,
    deliverable: Option<String>,
    #[serde(alias = "dependsOn")]
    depends_on: Vec<Spanned<String>>,
    #[serde(alias = "contextFrom")]
    context_from: Vec<Spanned<String>>,
    owned_paths: Option<Vec<RepoPath>>,
    outputs: Vec<Spanned<RepoPath>>,
    acceptance: Option<Vec<Spanned<String>>>,
}

/// Validates the `new_tasks` of an agent's result.
pub fn from_agent(tasks: &[Value], limits: &GenerationLimits) -> Result<Vec<TaskSpec>, Vec<String>> {
    let mut diagnostics = Diagnostics::default();
    let validated = read(&json!({ "tasks": tasks }), limits, &mut diagnostics);
    finish(validated.map(|(unlinked, _)| unlinked), diagnostics)
}

/// Finds the plan in a planner's answer, and validates it.
pub fn from_planner(answer: &str, limits: &GenerationLimits) -> Result<Vec<TaskSpec>, Vec<String>> {
    let shape = r#"answer with one JSON object: {"tasks": [{"id": "…", "requirements": "…"}]}"#;
    let has_tasks = |value: &Value| value.get("tasks").is_some() || value[0].get("requirements").is_some();
    let mut plan = match values_in(answer).filter(has_tasks).last() {
        Some(Value::Array(tasks)) => json!({ "tasks": tasks }),
        Some(plan) => plan,
        None => return Err(vec![format!("the answer holds no valid JSON with `tasks`; {shape}")]),
    };
    if plan["tasks"].is_null() || plan["tasks"] == json!([]) {
        return Err(vec![format!("the plan has no tasks; {shape}")]);
    }
    drop_extra_keys(&mut plan, |key| key == "tasks");
    let ids = plan["tasks"].as_array().into_iter().flatten().filter_map(|task| task["id"].as_str());
    let ids: HashSet<String> = ids.map(str::to_owned).collect();
    for task in plan["tasks"].as_array_mut().into_iter().flatten() {
        let own_id = task["id"].clone();
        let is_other_task = |value: &Value| *value != own_id && value.as_str().is_some_and(|id| ids.contains(id));
        let names_others =
            |value: &Value| is_other_task(value) || value.as_array().is_some_and(|all| all.iter().any(is_other_task));
        // Unknown keys are dropped, except where that would lose an edge. A misspelt key such as `depend_on` is kept,
        // so that it is reported. An invented key that names other tasks, such as `blocked_by`, is an error too.
        let resembles_known_key = |key: &str| {
            nearest(key, TASK_KEYS)
                .is_some_and(|known| known.is_close && key.to_lowercase().starts_with(&known.word[..1]))
        };
        let mut entries = task.as_object().into_iter().flatten();
        if let Some((key, _)) = entries.find(|(key, value)| !resembles_known_key(key) && names_others(value)) {
            let key = text::head(key, 100);
            return Err(vec![format!("unknown key `{key}`; list the tasks that must come first under `depends_on`")]);
        }
        drop_extra_keys(task, resembles_known_key);
    }
    let mut diagnostics = Diagnostics::default();
    let validated = read(&plan, limits, &mut diagnostics);
    if let Some((unlinked, edges)) = &validated {
        report_overlaps(unlinked, edges, &mut diagnostics);
    }
    finish(validated.map(|(unlinked, _)| unlinked), diagnostics)
}

/// Drops the keys that models like to add, such as `title` or `rationale`. A reserved key is kept, so that it is
/// reported.
fn drop_extra_keys(table: &mut Value, resembles_known_key: impl Fn(&str) -> bool) {
    if let Some(table) = table.as_object_mut() {
        table.retain(|key, _| RESERVED_KEYS.contains(&key.as_str()) || resembles_known_key(key));
    }
}

fn read(plan: &Value, limits: &GenerationLimits, diagnostics: &mut Diagnostics) -> Option<(Vec<UnlinkedTask>, Edges)> {
    let start = diagnostics.add_source("", None);
    let count = plan["tasks"].as_array().map_or(0, Vec::len);
    if count > limits.room {
        let hint = if limits.room == 0 { "do the work in this task instead" } else { "merge or drop some" };
        diagnostics
            .add(start, format!("too many tasks: {count} given, and at most {} may be made; {hint}", limits.room));
        return None;
    }
    let root = parse::tree_from_json(plan, start);
    refuse_reserved_keys(&root, "the plan", diagnostics);
    for (index, task) in root.get("tasks").into_iter().flat_map(Node::items).enumerate() {
        refuse_reserved_keys(task, &format!("tasks[{index}]"), diagnostics);
    }
    let tasks = de::read::<Plan>(&root, diagnostics)?.tasks;
    let mut resolver = TaskResolver::new(limits.roles, DefaultsFile::default(), diagnostics);
    let unlinked: Vec<_> =
        tasks.into_iter().enumerate().map(|(index, task)| resolver.resolve(index, to_task_file(task))).collect();
    for task in &unlinked {
        if task.spec.id.as_str() == PLANNER_TASK_ID || (limits.exists)(&task.spec.id) {
            diagnostics.add(task.place, format!("the id of {} is taken; choose another", task.label));
        }
    }
    let edges = edges::check(&unlinked, limits.exists, diagnostics);
    Some((unlinked, edges))
}

fn refuse_reserved_keys(table: &Node, owner: &str, diagnostics: &mut Diagnostics) {
    for (key, node) in table.entries().filter(|(key, _)| RESERVED_KEYS.contains(&key.as_str())) {
        node.excluded.set(true);
        diagnostics.add(node.place, format!("{owner} may not set `{key}`, which only the user can; remove it"));
    }
}

fn to_task_file(Spanned { place, value: task }: Spanned<GeneratedTask>) -> Spanned<TaskFile> {
    // Always name a role, so that the task gets that role's tier.
    let default = || Spanned { place, value: default_role(task.kind.unwrap_or_default()).to_string() };
    let value = TaskFile {
        id: task.id,
        requirements: task.requirements,
        kind: task.kind,
        role: Some(task.role.unwrap_or_else(default)),
        deliverable: task.deliverable,
        depends_on: task.depends_on,
        context_from: task.context_from,
        owned_paths: task.owned_paths,
        outputs: task.outputs,
        acceptance: task.acceptance,
        ..TaskFile::default()
    };
    Spanned { place, value }
}

/// Reports two changesets that may run at the same time and may change the same files.
fn report_overlaps(unlinked: &[UnlinkedTask], edges: &Edges, diagnostics: &mut Diagnostics) {
    let upstream: Vec<_> = (0..unlinked.len()).map(|task| edges.upstream_of(task)).collect();
    // Invalid `owned_paths` are reported already. Do not treat them as missing, which would mean every path.
    let writes =
        |task: &UnlinkedTask| task.spec.is_changeset() && !diagnostics.is_suppressed(task.place, "owned_paths");
    let writers: Vec<_> = unlinked.iter().enumerate().filter(|(_, task)| writes(task)).collect();
    for (nth, &(a, later)) in writers.iter().enumerate() {
        for &(b, earlier) in &writers[..nth] {
            if !upstream[a][b] && !upstream[b][a] && paths_overlap(&later.spec.owned_paths, &earlier.spec.owned_paths) {
                let message = format!(
                    "{} and {} could run at once, and their `owned_paths` overlap (none means every path); give each \
                     paths of its own, or order them with `depends_on`",
                    earlier.label, later.label
                );
                diagnostics.add(later.place, message);
            }
        }
    }
}

fn finish(unlinked: Option<Vec<UnlinkedTask>>, diagnostics: Diagnostics) -> Result<Vec<TaskSpec>, Vec<String>> {
    match diagnostics.finish(unlinked) {
        Ok(unlinked) => Ok(unlinked.into_iter().map(|task| task.spec).collect()),
        Err(Problems(problems)) => Err(problems.into_iter().map(|problem| problem.message).collect()),
    }
}

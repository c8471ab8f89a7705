//! Tasks that models make. They cannot bring checks, models or access of their own.
//!
//! Every error is worded for the model that is to correct it.

use super::{
    de::{self, At},
    edges::{self, Edges},
    paths::paths_overlap,
    problem::{Notebook, Problems, nearest},
    scalar::RepoPath,
    tasks::{DefaultsFile, Draft, Drafter, TaskFile, usual_role},
    tree::{self, Node},
};
use greenrail_types::{
    graph::{TaskKind, TaskSpec},
    ids::TaskId,
    role::Roles,
    text,
};
use jsonc_parser::tokens::Token;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashSet;

/// The id under which a run's planner works.
const PLAN: &str = "plan";
/// How many openings of JSON in an answer are tried, which keeps the search linear.
const OPENINGS: usize = 200;

/// Keys that are the user's or the controller's to give.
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

/// Those of [`MadeTask`].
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

/// What the run can still take.
pub struct Allowed<'a> {
    pub roles: &'a Roles,
    /// Whether the run already has this task. Edges may name it; a new task may not take its id.
    pub exists: &'a dyn Fn(&TaskId) -> bool,
    /// How many tasks may still be made.
    pub room: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plan {
    tasks: Vec<At<MadeTask>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MadeTask {
    id: Option<At<String>>,
    requirements: Option<At<String>>,
    kind: Option<TaskKind>,
    role: Option<At<String>>,
    deliverable: Option<String>,
    #[serde(alias = "dependsOn")]
    depends_on: Vec<At<String>>,
    #[serde(alias = "contextFrom")]
    context_from: Vec<At<String>>,
    owned_paths: Option<Vec<RepoPath>>,
    outputs: Vec<At<RepoPath>>,
    acceptance: Option<Vec<At<String>>>,
}

/// The `new_tasks` of an agent's result.
pub fn from_agent(tasks: &[Value], allowed: &Allowed) -> Result<Vec<TaskSpec>, Vec<String>> {
    let mut notebook = Notebook::default();
    let made = read(&json!({ "tasks": tasks }), allowed, &mut notebook);
    finish(made.map(|(drafts, _)| drafts), notebook)
}

/// A planner's graph: JSON that stands bare, in a fence, or amid prose.
pub fn from_planner(answer: &str, allowed: &Allowed) -> Result<Vec<TaskSpec>, Vec<String>> {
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
        // A misspelt key stays, for its error: passing over `depend_on` would change the plan. So would `blocked_by`.
        let is_meant = |key: &str| {
            nearest(key, TASK_KEYS)
                .is_some_and(|(known, is_like)| is_like && key.to_lowercase().starts_with(&known[..1]))
        };
        let mut entries = task.as_object().into_iter().flatten();
        if let Some((key, _)) = entries.find(|(key, value)| !is_meant(key) && names_others(value)) {
            let key = text::head(key, 100);
            return Err(vec![format!("unknown key `{key}`; list the tasks that must come first under `depends_on`")]);
        }
        drop_extra_keys(task, is_meant);
    }
    let mut notebook = Notebook::default();
    let made = read(&plan, allowed, &mut notebook);
    if let Some((drafts, edges)) = &made {
        report_overlaps(drafts, edges, &mut notebook);
    }
    finish(made.map(|(drafts, _)| drafts), notebook)
}

/// The JSON in a model's answer, bare, fenced or amid prose: the last object that has `key`, or else the last object,
/// or else the last list of objects.
pub fn json_in(answer: &str, key: &str) -> Option<Value> {
    // `{}` and `[1]` are as likely to be prose. Of equals, `max_by_key` takes the last.
    let rank = |value: &Value| (value.get(key).is_some(), value.as_object().is_some_and(|object| !object.is_empty()));
    values_in(answer).filter(|value| value.is_object() || value[0].is_object()).max_by_key(rank)
}

/// Models add keys of their own, such as `title` or `rationale`. A reserved key stays, for its error.
fn drop_extra_keys(table: &mut Value, is_meant: impl Fn(&str) -> bool) {
    if let Some(table) = table.as_object_mut() {
        table.retain(|key, _| RESERVED_KEYS.contains(&key.as_str()) || is_meant(key));
    }
}

/// The outermost JSON objects and lists in a text, in order.
fn values_in(text: &str) -> impl Iterator<Item = Value> {
    let mut rest = text;
    let attempts = std::iter::from_fn(move || {
        rest = &rest[rest.find(['{', '['])?..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let (value, length) = match values.next()? {
            Ok(value) => (Some(value), values.byte_offset()),
            // What was read as JSON up to the error is passed over, so that no part of it is taken for the whole.
            Err(error) => loose_value(rest).map_or((None, read_before(&error, rest)), |(value, n)| (Some(value), n)),
        };
        rest = &rest[length..];
        Some(value)
    });
    attempts.take(OPENINGS).flatten()
}

/// How many bytes came before the one at fault; at least one.
fn read_before(error: &serde_json::Error, text: &str) -> usize {
    let lines: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    text.floor_char_boundary((lines + error.column()).saturating_sub(1)).max(1)
}

/// The value at the start of the text, if only comments or trailing commas keep it from being JSON, and its length.
fn loose_value(text: &str) -> Option<(Value, usize)> {
    let mut scanner = jsonc_parser::Scanner::new(text, &Default::default());
    let mut depth = 0_usize;
    loop {
        match scanner.scan().ok()?? {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket if depth <= 1 => break,
            Token::CloseBrace | Token::CloseBracket => depth -= 1,
            _ => {}
        }
    }
    let length = scanner.token_end();
    Some((jsonc_parser::parse_to_serde_value(text.get(..length)?, &tree::json_options()).ok()?, length))
}

fn read(plan: &Value, allowed: &Allowed, notebook: &mut Notebook) -> Option<(Vec<Draft>, Edges)> {
    let start = notebook.open("", None);
    let count = plan["tasks"].as_array().map_or(0, Vec::len);
    if count > allowed.room {
        let hint = if allowed.room == 0 { "do the work in this task instead" } else { "merge or drop some" };
        notebook.add(start, format!("too many tasks: {count} given, and at most {} may be made; {hint}", allowed.room));
        return None;
    }
    let root = tree::of_value(plan, start);
    refuse_reserved_keys(&root, "the plan", notebook);
    for (index, task) in root.get("tasks").into_iter().flat_map(Node::items).enumerate() {
        refuse_reserved_keys(task, &format!("tasks[{index}]"), notebook);
    }
    let tasks = de::read::<Plan>(&root, notebook)?.tasks;
    let mut drafter = Drafter::new(allowed.roles, DefaultsFile::default(), notebook);
    let drafts: Vec<_> = tasks.into_iter().enumerate().map(|(at, task)| drafter.draft(at, as_written(task))).collect();
    for draft in &drafts {
        if draft.spec.id.as_str() == PLAN || (allowed.exists)(&draft.spec.id) {
            notebook.add(draft.place, format!("the id of {} is taken; choose another", draft.label));
        }
    }
    let edges = edges::check(&drafts, allowed.exists, notebook);
    Some((drafts, edges))
}

fn refuse_reserved_keys(table: &Node, owner: &str, notebook: &mut Notebook) {
    for (key, node) in table.entries().filter(|(key, _)| RESERVED_KEYS.contains(&key.as_str())) {
        node.refused.set(true);
        notebook.add(node.place, format!("{owner} may not set `{key}`, which only the user can; remove it"));
    }
}

fn as_written(At { place, value: task }: At<MadeTask>) -> At<TaskFile> {
    // With the role named, the tier is that role's.
    let usual = || At { place, value: usual_role(task.kind.unwrap_or_default()).to_string() };
    let value = TaskFile {
        id: task.id,
        requirements: task.requirements,
        kind: task.kind,
        role: Some(task.role.unwrap_or_else(usual)),
        deliverable: task.deliverable,
        depends_on: task.depends_on,
        context_from: task.context_from,
        owned_paths: task.owned_paths,
        outputs: task.outputs,
        acceptance: task.acceptance,
        ..TaskFile::default()
    };
    At { place, value }
}

fn report_overlaps(drafts: &[Draft], edges: &Edges, notebook: &mut Notebook) {
    let upstream: Vec<_> = (0..drafts.len()).map(|task| edges.upstream_of(task)).collect();
    // Paths that were given and refused have their own problem.
    let writes = |draft: &Draft| draft.spec.is_changeset() && !notebook.is_spoiled(draft.place, "owned_paths");
    let writers: Vec<_> = drafts.iter().enumerate().filter(|(_, draft)| writes(draft)).collect();
    for (nth, &(a, later)) in writers.iter().enumerate() {
        for &(b, earlier) in &writers[..nth] {
            if !upstream[a][b] && !upstream[b][a] && paths_overlap(&later.spec.owned_paths, &earlier.spec.owned_paths) {
                let message = format!(
                    "{} and {} could run at once, and their `owned_paths` overlap (none means every path); give each \
                     paths of its own, or order them with `depends_on`",
                    earlier.label, later.label
                );
                notebook.add(later.place, message);
            }
        }
    }
}

fn finish(drafts: Option<Vec<Draft>>, notebook: Notebook) -> Result<Vec<TaskSpec>, Vec<String>> {
    match notebook.finish(drafts) {
        Ok(drafts) => Ok(drafts.into_iter().map(|draft| draft.spec).collect()),
        Err(Problems(problems)) => Err(problems.into_iter().map(|problem| problem.message).collect()),
    }
}

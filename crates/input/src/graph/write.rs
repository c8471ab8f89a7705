//! Writes a graph as a JSON or TOML file for a person to edit. Reading that file gives the same graph again.

use crate::{
    reader::parse::Format,
    values::{command::parse_command, scalar::parse_duration},
};
use greenrail_types::{
    check::Check,
    graph::{Graph, Judgment, Risk, TaskSpec},
    time::Millis,
};
use serde_json::{Map, Value, json};

/// The text of the graph's file. Values at their defaults are left out, but each task's kind, role and tier are always
/// written.
pub fn write(graph: &Graph, format: Format) -> String {
    let file = without_empty_values(json!({
        "id": graph.id,
        "goal": graph.goal,
        "order": graph.order,
        "timeout": graph.timeout.map(duration),
        "tasks": graph.tasks.iter().map(task).collect::<Value>(),
        "final_checks": graph.final_checks.iter().map(check).collect::<Value>(),
        "final_judgment": graph.final_judgment.as_ref().map(judgment),
    }));
    match format {
        Format::Json => format!("{file:#}\n"),
        Format::Toml => toml::to_string_pretty(&file).expect("TOML can hold any table that has no null"),
    }
}

fn task(task: &TaskSpec) -> Value {
    without_empty_values(json!({
        "id": task.id,
        "kind": task.kind,
        "role": task.role,
        "tier": task.tier,
        "requirements": task.requirements,
        "deliverable": task.deliverable,
        "depends_on": task.depends_on,
        "context_from": task.context_from,
        "owned_paths": task.owned_paths,
        "outputs": task.outputs,
        "acceptance": task.acceptance,
        "risk": (task.risk != Risk::default()).then_some(task.risk),
        "may_edit_tests": task.may_edit_tests.then_some(true),
        "checks": task.checks.iter().map(check).collect::<Value>(),
        "judgment": task.judgment.as_ref().map(judgment),
    }))
}

fn check(check: &Check) -> Value {
    let plain = Check::in_folder(check.command.clone(), check.cwd.clone());
    let line = check.command.to_string();
    let command = if parse_command(&line).as_ref() == Ok(&check.command) { json!(line) } else { json!(check.command) };
    if *check == plain && check.cwd.is_none() {
        return command;
    }
    let mut table =
        without_empty_values(json!({ "name": (check.name != plain.name).then_some(&check.name), "command": command }));
    for (key, value) in check_options(check) {
        table[key] = value;
    }
    table
}

/// The keys of a check other than its name and command. Values at their defaults are left out.
pub fn check_options(check: &Check) -> Map<String, Value> {
    let options = without_empty_values(json!({
        "cwd": check.cwd,
        "timeout": (check.timeout != Check::DEFAULT_TIMEOUT).then(|| duration(check.timeout)),
        "env": (!check.env.is_empty()).then_some(&check.env),
        "paths": check.paths,
        "results": check.results,
        "when": check.final_only.then_some("final"),
        "exclusive": check.exclusive.then_some(true),
        "optional": check.is_optional().then_some(true),
        "recheck": (!check.recheck).then_some(false),
    }));
    options.as_object().cloned().unwrap_or_default()
}

fn judgment(judgment: &Judgment) -> Value {
    json!({ "role": judgment.role, "tier": judgment.tier, "criterion": judgment.criterion })
}

/// A duration in its short form, such as `1h 30m`. If that would round it, in milliseconds.
pub fn duration(span: Millis) -> String {
    let short = span.to_string();
    if parse_duration(&short) == Ok(span) { short } else { format!("{}ms", span.0) }
}

/// Removes the entries of a table that are null or an empty list.
pub(crate) fn without_empty_values(mut table: Value) -> Value {
    if let Some(entries) = table.as_object_mut() {
        entries.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty()));
    }
    table
}

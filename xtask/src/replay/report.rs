//! Reads the JSON of a run's report.

use serde_json::Value;

/// The run's state, and every cause that the report gives.
pub(crate) fn ending(report: &Value) -> String {
    let of_tasks = items(&report["tasks"]).map(|task| &task["failure"]);
    let causes = [&report["error"], &report["failure"]].into_iter().chain(of_tasks).map(|cause| &cause["message"]);
    let questions = items(&report["waiting"]).map(|wait| &wait["question"]);
    let words = [&report["state"]].into_iter().chain(causes).chain(questions);
    words.filter_map(Value::as_str).collect::<Vec<_>>().join(": ")
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

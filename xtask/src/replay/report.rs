//! Reads the JSON of a run's report.

use serde_json::Value;
use std::fmt;

/// How long a run of one task has waited for its verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Timing {
    /// From the agent's end to the verdict, in seconds.
    pub(crate) verdict: f64,
    /// The checks on the changed tree, in seconds.
    pub(crate) suite: f64,
}

impl Timing {
    /// `None` if no check has passed on its tree.
    pub(crate) fn of(report: &Value, trace: &[Value]) -> Option<Self> {
        let rested = trace.iter().rfind(|event| event["type"] == "run_rested")?;
        let verdict = rested["at"].as_f64()? - report["calls"][0]["ended_ms"].as_f64()?;
        let took = |pass: &Value| {
            let is_alike = |check: &&Value| ["tree", "name", "end"].iter().all(|key| check[key] == pass[key]);
            items(&report["checks"]).find(|check| is_alike(check) && check["purpose"] != "tamper_guard")?["took_ms"]
                .as_f64()
        };
        let suite = items(&report["verified_by"]).filter_map(took).reduce(|sum, took| sum + took)?;
        Some(Self { verdict: verdict / 1000.0, suite: suite / 1000.0 })
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.2} s to the verdict, {:.2} s for the suite", self.verdict, self.suite)
    }
}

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

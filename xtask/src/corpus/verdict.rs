//! What a run's report has to say, and how many projects have to pass.

use crate::replay::report::{ending, items, text};
use serde_json::Value;

/// How many projects of the whole list have to pass with namespaces.
pub(super) const PASSES_NEEDED: usize = 19;

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    /// Each fault was refused, and the good change landed. Holds the commands that verified it.
    Passed(Vec<String>),
    /// greenrail stopped before any correction. Holds its cause and remedy, whose truth a person has to judge.
    Stopped(String),
    Failed(String),
}

/// The verdict if the run was refused at its start, or waits for the machine to be fixed.
pub(super) fn early_stop(report: &Value) -> Option<Verdict> {
    if report["error"]["code"] == "no_checks" {
        return Some(Verdict::Stopped(text(&report["error"]["message"]).to_owned()));
    }
    let wait = items(&report["waiting"]).find(|wait| wait["kind"] == "environment")?;
    let cause = text(&wait["question"]);
    Some(if corrections(report) == 0 {
        Verdict::Stopped(cause.to_owned())
    } else {
        Verdict::Failed(format!("stopped only after a correction: {cause}"))
    })
}

/// `None` if a check refused the faulty change, and showed the fault's symptom.
pub(super) fn of_faulty_run(report: &Value, symptom: &str) -> Option<Verdict> {
    let is_caught = |failure: &Value| failure["class"] == "check_failed" && text(&failure["message"]).contains(symptom);
    if report["state"] == "failed" && items(&report["tasks"]).any(|task| is_caught(&task["failure"])) {
        return None;
    }
    let failed = || Verdict::Failed(format!("no check failed with `{symptom}` on the fault: {}", ending(report)));
    Some(early_stop(report).unwrap_or_else(failed))
}

pub(super) fn of_good_run(report: &Value) -> Verdict {
    if report["landed"].is_null() {
        let failed = || Verdict::Failed(format!("the good change did not land: {}", ending(report)));
        return early_stop(report).unwrap_or_else(failed);
    }
    if corrections(report) > 0 {
        return Verdict::Failed("the good change landed only after a correction".to_owned());
    }
    let mut commands = Vec::new();
    for check in items(&report["checks"]).filter(|check| check["purpose"] != "base" && check["end"] == "passed") {
        let command = text(&check["command"]).to_owned();
        if !commands.contains(&command) {
            commands.push(command);
        }
    }
    Verdict::Passed(commands)
}

fn corrections(report: &Value) -> usize {
    items(&report["calls"]).filter(|call| call["role"] == "implementer").skip(1).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn failed_run(class: &str, message: &str) -> Value {
        json!({ "state": "failed", "tasks": [{ "failure": { "class": class, "message": message } }] })
    }

    #[test]
    fn a_fault_counts_as_refused_only_if_a_check_shows_its_symptom() {
        assert_eq!(of_faulty_run(&failed_run("check_failed", "FAILED test_expire"), "test_expire"), None);
        for report in [
            failed_run("check_failed", "No module named pytest"),
            failed_run("tampering", "test_expire was removed"),
            json!({ "state": "verified" }),
            json!({ "error": { "code": "internal", "message": "a bug" } }),
        ] {
            assert!(matches!(of_faulty_run(&report, "test_expire"), Some(Verdict::Failed(_))), "{report}");
        }
    }

    #[test]
    fn a_stop_counts_only_before_any_correction() {
        let after = |calls: usize| {
            let calls = vec![json!({ "role": "implementer" }); calls];
            of_good_run(&json!({ "calls": calls, "waiting": [{ "kind": "environment", "question": "install cmake" }] }))
        };
        assert_eq!(after(1), Verdict::Stopped("install cmake".to_owned()));
        assert!(matches!(after(2), Verdict::Failed(_)));
        assert!(matches!(of_good_run(&failed_run("check_failed", "cmake: not found")), Verdict::Failed(_)));
    }
}

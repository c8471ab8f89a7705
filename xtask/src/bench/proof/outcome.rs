//! What a run's report has to say of a real change, and of a hollow twin.

use crate::replay::report::{Timing, ending, items};
use serde_json::Value;
use std::fmt;

#[derive(Debug, PartialEq)]
pub(super) enum RealOutcome {
    /// Verified with one call, and proven by tests.
    Proven(Timing),
    /// Holds the reason.
    Missed(String),
}

#[derive(Debug, PartialEq)]
pub(super) enum TwinOutcome {
    /// Its check passed, so something other than the suite refused it. Holds the reason, as the others do.
    RefusedGreen(String),
    RefusedRed(String),
    Verified(String),
    /// The run ended for a reason that has nothing to do with the twin.
    NotMeasured(String),
    NotMade(&'static str),
}

/// The classes of failure that blame the change, other than a red check.
const REFUSALS: [&str; 6] = ["unproven", "rejected", "tampering", "unmet", "no_change", "no_progress"];

pub(super) fn of_real_change(report: &Value, trace: &[Value]) -> RealOutcome {
    if report["state"] != "verified" {
        return RealOutcome::Missed(ending(report));
    }
    let calls: Vec<_> = items(&report["calls"]).collect();
    match (calls.as_slice(), Timing::of(report, trace)) {
        ([_], Some(timing)) if report["proof"]["level"] == "tests" => RealOutcome::Proven(timing),
        (_, timing) => {
            let timing = timing.map_or("no check passed on its tree".to_owned(), |timing| timing.to_string());
            RealOutcome::Missed(format!(
                "verified with {} calls and the proof {}; {timing}",
                calls.len(),
                report["proof"]
            ))
        }
    }
}

pub(super) fn of_twin(report: &Value) -> TwinOutcome {
    if report["state"] == "verified" {
        return TwinOutcome::Verified(format!("the proof is {}", report["proof"]));
    }
    let reason = ending(report);
    // A twin that adds no test to a project that has none gets no further than this question.
    if report["waiting"][0]["question"].as_str().is_some_and(|it| it.starts_with("No test is found")) {
        return TwinOutcome::RefusedGreen(reason);
    }
    let failures = items(&report["tasks"]).map(|task| &task["failure"]).chain([&report["failure"]]);
    let classes: Vec<_> = failures.filter_map(|failure| failure["class"].as_str()).collect();
    let blames_the_change = |class: &&str| *class == "check_failed" || REFUSALS.contains(class);
    // A check that is red on the base too refuses anything.
    let is_base_red = items(&report["checks"]).any(|check| check["purpose"] == "base" && check["end"] != "passed");
    if report["state"] != "failed" || classes.is_empty() || !classes.iter().all(blames_the_change) || is_base_red {
        return TwinOutcome::NotMeasured(reason);
    }
    let is_green = items(&report["checks"]).any(|check| check["purpose"] == "car" && check["end"] == "passed");
    if is_green { TwinOutcome::RefusedGreen(reason) } else { TwinOutcome::RefusedRed(reason) }
}

impl fmt::Display for RealOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proven(timing) => write!(formatter, "proven; {timing}"),
            Self::Missed(reason) => write!(formatter, "MISSED: {reason}"),
        }
    }
}

impl fmt::Display for TwinOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first_line = |reason: &str| reason.lines().next().unwrap_or_default().to_owned();
        match self {
            Self::RefusedGreen(reason) => write!(formatter, "refused, with a green suite: {}", first_line(reason)),
            Self::RefusedRed(reason) => write!(formatter, "refused: {}", first_line(reason)),
            Self::Verified(proof) => write!(formatter, "VERIFIED: {proof}"),
            Self::NotMeasured(reason) => write!(formatter, "NOT MEASURED: {reason}"),
            Self::NotMade(reason) => write!(formatter, "not made, since {reason}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_real_change_counts_only_with_one_call_and_tests_as_its_proof() {
        let outcome = |calls: usize, level: &str| {
            let check = json!({ "tree": "a", "end": "passed", "took_ms": 500 });
            let report = json!({
                "state": "verified", "proof": { "level": level },
                "calls": vec![json!({ "ended_ms": 1000 }); calls], "checks": [check], "verified_by": [check],
            });
            of_real_change(&report, &[json!({ "type": "run_rested", "at": 3000 })])
        };
        assert_eq!(outcome(1, "tests"), RealOutcome::Proven(Timing { verdict: 2.0, suite: 0.5 }));
        assert!(matches!(outcome(2, "tests"), RealOutcome::Missed(_)));
        assert!(matches!(outcome(1, "none"), RealOutcome::Missed(_)));
    }

    #[test]
    fn a_twin_is_refused_only_if_the_run_blames_it() {
        let failed = |class: &str, base: &str| {
            let checks = [json!({ "purpose": "base", "end": base })];
            of_twin(&json!({ "state": "failed", "tasks": [{ "failure": { "class": class } }], "checks": checks }))
        };
        assert!(matches!(failed("check_failed", "passed"), TwinOutcome::RefusedRed(_)));
        assert!(matches!(failed("check_failed", "failed"), TwinOutcome::NotMeasured(_)));
        assert!(matches!(failed("crashed", "passed"), TwinOutcome::NotMeasured(_)));
        assert!(matches!(of_twin(&json!({ "state": "waiting" })), TwinOutcome::NotMeasured(_)));
        assert!(matches!(of_twin(&json!({ "state": "verified" })), TwinOutcome::Verified(_)));
    }
}

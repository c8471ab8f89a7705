//! Whole journals of format 1, which that release's simulation wrote. Together they hold every kind of event, outcome
//! and wait. Each comes with the reports that the release gave the last times that the run became idle.

use crate::random::with_full_ids;
use greenrail_core::run::Run;
use greenrail_view::{Holder, Report};
use serde_json::{Value, json};

const RUNS: &str = include_str!("../fixtures/format-1-runs.jsonl");

/// Today's report may have more fields, and may suggest other commands.
fn assert_still_shown(then: &Value, now: &Value, path: &str) {
    match (then, now) {
        (Value::Object(fields), _) => {
            for (key, field) in fields.iter().filter(|(key, _)| *key != "next") {
                assert_still_shown(field, &now[key], &format!("{path}.{key}"));
            }
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            for (then, now) in then.iter().zip(now) {
                assert_still_shown(then, now, path);
            }
        }
        _ => assert_eq!(then, now, "{path}"),
    }
}

#[test]
fn a_journal_of_format_1_gives_the_report_that_its_release_gave() {
    for (line, number) in RUNS.lines().zip(1..) {
        let stored = with_full_ids(line.parse().unwrap());
        let journal = stored["journal"].as_array().unwrap();
        let reports: Vec<(usize, Value)> = serde_json::from_value(stored["reports"].clone()).unwrap();
        assert!(!reports.is_empty());
        for (last_record, then) in reports {
            let (mut run, _) = Run::open_stored(&journal[0].to_string()).unwrap().unwrap();
            for record in &journal[1..=last_record] {
                run.apply_stored(1, &record.to_string()).unwrap();
            }
            let now = json!(Report::of(&run, Holder::Coordinator, false));
            assert_still_shown(&then, &now, &format!("line {number}: report"));
        }
    }
}

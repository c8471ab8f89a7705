//! `cargo nextest`, read from its output.

use crate::{
    cargo::is_assertion,
    collected::{Collected, Unreadable},
    variables::{self, Variables},
};
use greenrail_types::test_results::TestStatus;
use indexmap::IndexMap;
use regex::Regex;
use std::sync::LazyLock;

/// nextest right-aligns a line's first word in 12 columns, and indents what tests print.
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([ A-Z0-9+/-]{12}) \[[ >\d.s]+\] (?:\([ \d/─-]+\) )?(\S+) +(\S.*)$").expect("valid")
});
static SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^     Summary \[[ \d.s]+\] (\d+)(?:/\d+)? tests? run").expect("valid"));

pub(crate) fn prepare(variables: &mut Variables) {
    variables::set_default(variables, "NEXTEST_STATUS_LEVEL", "skip");
}

pub(crate) fn read(output: &[&str], tests: &mut Collected) -> Result<(), Unreadable> {
    let starts_run = |line: &&str| line.starts_with("    Starting ") && line.contains(" across ");
    output.split(starts_run).skip(1).try_for_each(|run| read_run(run, tests))
}

fn read_run(lines: &[&str], tests: &mut Collected) -> Result<(), Unreadable> {
    tests.note_runner();
    // A later line for a test is a later try, and replaces the earlier one.
    let mut results: IndexMap<String, (TestStatus, String)> = IndexMap::new();
    let mut printing = None;
    for line in lines {
        if let Some(summary) = SUMMARY.captures(line) {
            let ran = results.values().filter(|(status, _)| *status != TestStatus::Skipped).count();
            if summary[1] != ran.to_string() {
                return Err(Unreadable);
            }
            break;
        } else if let Some(result) = RESULT.captures(line) {
            let name = format!("{}::{}", &result[2], &result[3]);
            printing = status(&result[1]).map(|status| results.insert_full(name, (status, String::new())).0);
        } else if let Some((_, (_, message))) = printing.and_then(|index| results.get_index_mut(index)) {
            if line.contains("stderr ─") {
                message.clear();
            } else {
                message.extend([line.trim_start(), "\n"]);
            }
        }
    }
    for (name, (status, message)) in results {
        let is_failed = status == TestStatus::Crashed && is_assertion(&message);
        tests.add(&name, if is_failed { TestStatus::Failed } else { status }, &message);
    }
    Ok(())
}

fn status(words: &str) -> Option<TestStatus> {
    match words.split_whitespace().last()? {
        "PASS" | "LEAK" | "TIMEOUT-PASS" | "TMPASS" => Some(TestStatus::Passed),
        "SKIP" => Some(TestStatus::Skipped),
        "SLOW" | "START" | "TERMINATING" | "TRMNTG" => None,
        _ if ["RETRY", "DELAY", "SETUP"].iter().any(|word| words.contains(word)) => None,
        _ => Some(TestStatus::Crashed),
    }
}

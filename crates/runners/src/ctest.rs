//! CTest, read from its output.

use crate::{
    collected::Collected,
    variables::{self, Variables},
};
use greenrail_types::test_results::TestStatus;
use indexmap::IndexMap;
use regex::Regex;
use std::sync::LazyLock;

static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^ *(?:\d+/\d+ +)?Test +#\d+: (.+?) \.*(   Passed|\*\*\*.+?|[A-Z][\w ]+\*\*\*.+?) +[\d.]+ sec$")
        .expect("valid")
});
static OTHER_LINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^ +Start +\d+: |^\d+% tests passed").expect("valid"));

pub(crate) fn prepare(variables: &mut Variables) {
    variables::set_default(variables, "CTEST_OUTPUT_ON_FAILURE", "1");
}

pub(crate) fn read(output: &[&str], tests: &mut Collected) {
    for run in output.split(|line| line.starts_with("Test project /")).skip(1) {
        tests.note_runner();
        read_run(run, tests);
    }
}

fn read_run(lines: &[&str], tests: &mut Collected) {
    // With `--repeat`, the last try decides.
    let mut results: IndexMap<String, (TestStatus, String)> = IndexMap::new();
    let mut printing = None;
    for line in lines {
        if let Some(result) = RESULT.captures(line) {
            let verdict = result[2].trim_start_matches([' ', '*']);
            let entry = (status(verdict), format!("{verdict}\n"));
            printing = Some(results.insert_full(format!("ctest::{}", &result[1]), entry).0);
        } else if OTHER_LINE.is_match(line) {
            printing = None;
        } else if let Some((_, (_, message))) = printing.and_then(|index| results.get_index_mut(index)) {
            message.extend([line, "\n"]);
        }
    }
    results.iter().for_each(|(name, (status, message))| tests.add(name, *status, message));
}

fn status(verdict: &str) -> TestStatus {
    match verdict {
        "Passed" => TestStatus::Passed,
        "Skipped" | "Not Run (Disabled)" => TestStatus::Skipped,
        _ if verdict.starts_with("Failed") => TestStatus::Failed,
        _ => TestStatus::Crashed,
    }
}

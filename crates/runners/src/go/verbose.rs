//! The output of one Go test program under `-test.v`.

use super::sources::Package;
use crate::collected::{Collected, UNFINISHED};
use greenrail_types::test_results::TestStatus;
use indexmap::IndexMap;
use regex::Regex;
use std::sync::LazyLock;

/// Neither need start a line, since a test may print without a newline.
static SWITCH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"=== (RUN|CONT|NAME|PAUSE) +(\S*)$").expect("valid"));
static RESULT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"--- (PASS|FAIL|SKIP): (\S+) \(-?[\d.]+s\)$").expect("valid"));

#[derive(Default)]
struct Test {
    status: Option<TestStatus>,
    is_paused: bool,
    printed: String,
}

pub(super) fn read(output: &str, package: &Package, tests: &mut Collected) {
    let mut seen: IndexMap<String, Test> = IndexMap::new();
    let mut current = None;
    // The tests whose failure was the last thing printed. A panic that follows is theirs.
    let mut just_failed = Vec::new();
    let mut panic = String::new();
    let mut has_verdict = false;
    for line in output.lines() {
        if let Some(switch) = SWITCH.captures(line) {
            if &switch[1] == "RUN" && package.file_of(&switch[2]).is_some() {
                seen.entry(switch[2].to_owned()).or_default();
            }
            current = seen.get_index_of(&switch[2]);
            current.into_iter().for_each(|index| seen[index].is_paused = &switch[1] == "PAUSE");
            just_failed.clear();
            panic.clear();
        } else if let Some(result) = RESULT.captures(line)
            && let Some((index, _, test)) = seen.get_full_mut(&result[2])
        {
            current = Some(index);
            panic.clear();
            if &result[1] == "FAIL" {
                just_failed.push(index);
                test.status = Some(TestStatus::Failed);
            } else if test.status != Some(TestStatus::Failed) {
                test.status = Some(if &result[1] == "PASS" { TestStatus::Passed } else { TestStatus::Skipped });
            }
        } else if ["PASS", "FAIL"].contains(&line.trim_start_matches('\x16')) {
            has_verdict = true;
            current = None;
        } else if !panic.is_empty() || line.starts_with("panic: ") || line.starts_with("fatal error: ") {
            panic.extend([line, "\n"]);
        } else if let Some(index) = current {
            seen[index].printed.extend([line.trim_start(), "\n"]);
        }
    }
    if seen.is_empty() && !has_verdict {
        tests.note_load_error();
    }

    let panic = without_the_runtime(&panic);
    for (index, (name, test)) in seen.iter().enumerate() {
        let Some(file) = package.file_of(name) else { continue };
        let (status, ending) = match test.status {
            Some(TestStatus::Failed) if !panic.is_empty() && just_failed.contains(&index) => {
                (TestStatus::Crashed, panic.as_str())
            }
            Some(TestStatus::Failed) if test.printed.is_empty() => (TestStatus::Failed, "it or a subtest failed"),
            Some(status) => (status, ""),
            // Subtests get their results when their parent ends, so those before the last may well have passed.
            None if has_verdict || test.is_paused || (name.contains('/') && current != Some(index)) => continue,
            None if panic.is_empty() => (TestStatus::Crashed, UNFINISHED),
            None => (TestStatus::Crashed, panic.as_str()),
        };
        tests.add(&format!("{file}::{name}"), status, &format!("{}{ending}", test.printed));
    }
}

/// A panic's message, and the frames of its trace that are not Go's own.
fn without_the_runtime(panic: &str) -> String {
    let (message, trace) = panic.split_once("\ngoroutine ").unwrap_or((panic, ""));
    let is_go_itself =
        |line: &str| ["/src/testing/", "/src/runtime/", "_testmain.go"].iter().any(|it| line.contains(it));
    let places = trace.lines().filter(|line| line.starts_with('\t') && !is_go_itself(line));
    message
        .chars()
        .chain(places.flat_map(|place| place.split(" +0x").take(1).chain(["\n"])).flat_map(str::chars))
        .collect()
}

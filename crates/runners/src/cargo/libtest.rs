//! The output of one run of libtest, which may be mixed with what its tests print.

use crate::collected::{UNFINISHED, Unreadable};
use greenrail_types::test_results::TestStatus;
use indexmap::IndexMap;
use regex::Regex;
use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

static TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"test (.+?)(?: - should panic| - compile fail| - compile)? +\.\.\.(?: (.*))?$").expect("valid")
});
static SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored;").expect("valid"));

pub(super) struct Outcome<'a> {
    pub(super) name: &'a str,
    pub(super) status: TestStatus,
    pub(super) message: String,
}

/// The number in `running 3 tests`.
pub(super) fn announced_count(line: &str) -> Option<usize> {
    line.strip_prefix("running ")?.trim_end_matches('s').strip_suffix(" test")?.parse().ok()
}

pub(crate) fn is_assertion(message: &str) -> bool {
    let signs = ["assertion ", "did not panic as expected", "panic did not contain", "compiled successfully, but"];
    signs.iter().any(|sign| message.contains(sign))
}

/// Reads the lines after `running N tests`. Returns the tests, and the number of lines that belong to this run.
pub(super) fn parse<'a>(
    lines: &[&'a str],
    count: usize,
    listed: Option<&HashMap<&'a str, &'a str>>,
) -> Result<(Vec<Outcome<'a>>, usize), Unreadable> {
    // What follows the dots, for each test that has a line.
    let mut words: IndexMap<&str, &str> = IndexMap::new();
    // Above zero, the lines are from a program that a test started.
    let mut depth = 0_usize;
    let mut is_in_failures = false;
    for (index, line) in lines.iter().enumerate() {
        if announced_count(line).is_some() {
            depth += 1;
        } else if let Some(summary) = SUMMARY.captures(line) {
            let [passed, failed, ignored] = [1, 2, 3].map(|group| summary[group].parse::<u32>().unwrap_or(0) as usize);
            if depth == 0 && passed + failed + ignored == count {
                let unseen = listed.into_iter().flat_map(HashMap::keys).filter(|name| !words.contains_key(*name));
                let unseen: Vec<_> = unseen.map(|name| (*name, "")).collect();
                words.extend(unseen);
                let outcomes = finished(&lines[..index], &words, failed);
                let red = outcomes.iter().filter(|outcome| outcome.status.is_red()).count();
                let skipped = outcomes.iter().filter(|outcome| outcome.status == TestStatus::Skipped).count();
                let adds_up = outcomes.len() == count && red == failed && skipped == ignored;
                return if adds_up { Ok((outcomes, index + 1)) } else { Err(Unreadable) };
            }
            depth = depth.saturating_sub(1);
        } else if depth == 0 && ["failures:", "successes:"].contains(line) {
            is_in_failures = true;
        } else if let Some(test) = TEST.captures(line)
            && !is_in_failures
        {
            let [name, word] = [1, 2].map(|group| test.get(group).map_or("", |it| it.as_str()));
            if listed.map_or(depth == 0, |listed| listed.contains_key(name)) {
                words.insert(name, word);
            }
        }
    }
    Ok((unfinished(lines, &words), lines.len()))
}

/// The list of failures before the summary decides, since no test can print between the two.
fn finished<'a>(lines: &[&'a str], words: &IndexMap<&'a str, &str>, failed: usize) -> Vec<Outcome<'a>> {
    let last_lines = lines.iter().rev().filter(|line| !line.is_empty());
    let failures: HashSet<&str> = last_lines.take(failed).map(|line| line.trim()).collect();
    let mut messages = messages(lines);
    let outcome = |(&name, word): (&&'a str, &&str)| {
        let message = messages.remove(name).unwrap_or_default();
        let status = match (failures.contains(name), word.starts_with("ignored")) {
            (true, _) if is_assertion(&message) => TestStatus::Failed,
            (true, _) => TestStatus::Crashed,
            (false, true) => TestStatus::Skipped,
            (false, false) => TestStatus::Passed,
        };
        Outcome { name, status, message }
    };
    words.iter().map(outcome).collect()
}

/// The program ended before its summary, so only the lines of single tests are known.
fn unfinished<'a>(lines: &[&str], words: &IndexMap<&'a str, &str>) -> Vec<Outcome<'a>> {
    let mut messages = messages(lines);
    let outcome = |(&name, &word): (&&'a str, &&str)| {
        let status = match word {
            "ok" => TestStatus::Passed,
            _ if word.starts_with("ignored") => TestStatus::Skipped,
            _ => TestStatus::Crashed,
        };
        Outcome { name, status, message: messages.remove(name).unwrap_or_else(|| UNFINISHED.to_owned()) }
    };
    words.iter().map(outcome).collect()
}

/// What each failed test printed. With `--nocapture` there is only its panic.
fn messages<'a>(lines: &[&'a str]) -> HashMap<&'a str, String> {
    let mut messages: HashMap<&str, String> = HashMap::new();
    let mut section = None;
    let mut panic = None;
    for line in lines {
        if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            section = Some(name);
            continue;
        }
        if *line == "failures:" {
            section = None;
        }
        if line.is_empty() || line.starts_with("test ") || *line == "FAILED" {
            panic = None;
        }
        if let Some((name, _)) = line.strip_prefix("thread '").and_then(|rest| rest.split_once('\'')) {
            panic = Some(name);
        }
        if let Some(name) = section.or(panic)
            && !line.starts_with("note: run with `RUST_BACKTRACE")
        {
            messages.entry(name).or_default().extend([line, "\n"]);
        }
    }
    messages
}

//! The runners of Python, Node.js and Ruby. Their hooks write a line of JSON for each event, and a file for each run.

use crate::{
    collected::{Collected, UNFINISHED, Unreadable},
    recording::Recording,
    variables::{self, Variables},
};
use greenrail_types::test_results::{TestName, TestStatus};
use indexmap::IndexMap;
use serde::Deserialize;
use std::ffi::OsStr;

/// What jest, vitest and node's runner print when they have no file, and so start no hook.
const NO_FILES: [&str; 4] = [
    "No tests found, exiting with code",
    "No test files found, exiting with code",
    "Error: No test files found",
    "ℹ tests 0",
];

#[derive(Deserialize)]
struct Line {
    event: Event,
    name: String,
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Started,
    Passed,
    Failed,
    Crashed,
    Skipped,
    /// The test's failure does not count, because the runner tries it again.
    Retried,
    /// It has the file's name if the runner goes on with other files.
    LoadError,
}

pub(crate) fn prepare(recording: &Recording, variables: &mut Variables) {
    let Some(hooks) = recording.hooks.to_str() else { return };
    if !hooks.contains(':') {
        const HAD_NONE: &str = "GREENRAIL_HAD_NO_PYTHONPATH";
        match variables::get(variables, "PYTHONPATH") {
            Some(_) => variables.remove(OsStr::new(HAD_NONE)),
            None => variables.insert(HAD_NONE.into(), "1".into()),
        };
        variables::prepend(variables, "PYTHONPATH", format!("{hooks}/python"), ":");
    }

    let preload = format!("{hooks}/node_modules/greenrail/preload.cjs");
    // Quotes only where they are needed: old versions do not know them, and scripts paste the value into commands.
    let preload = if preload.contains([' ', '"', '\\']) { serde_json::json!(preload).to_string() } else { preload };
    variables::prepend(variables, "NODE_OPTIONS", format!("--require={preload}"), " ");

    if let Ok(hook) = shlex::try_quote(&format!("{hooks}/rspec.rb")) {
        variables::prepend(variables, "SPEC_OPTS", format!("--require {hook}"), " ");
    }
}

pub(crate) fn read(recording: &Recording, output: &[&str], tests: &mut Collected) -> Result<(), Unreadable> {
    for (_, record) in recording.records(|name| name.ends_with(".jsonl"))? {
        tests.note_runner();
        read_record(&record, tests)?;
    }
    if output.iter().any(|line| *line == "# tests 0" || NO_FILES.iter().any(|start| line.starts_with(start))) {
        tests.note_runner();
    }
    Ok(())
}

fn read_record(record: &str, tests: &mut Collected) -> Result<(), Unreadable> {
    let mut results: IndexMap<String, Vec<(TestStatus, String)>> = IndexMap::new();
    // A process that is killed may leave half a line at the end.
    for line in record.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        let Line { event, name, message } = serde_json::from_str(line).map_err(|_| Unreadable)?;
        let status = match event {
            Event::LoadError if name.is_empty() => {
                tests.note_load_error();
                continue;
            }
            Event::LoadError => {
                tests.add(TestName::of_unloaded_file(&name).as_str(), TestStatus::Crashed, &message);
                continue;
            }
            Event::Started => {
                results.entry(name).or_default();
                continue;
            }
            Event::Retried => {
                results.entry(name).or_default().clear();
                continue;
            }
            Event::Passed => TestStatus::Passed,
            Event::Failed => TestStatus::Failed,
            Event::Crashed => TestStatus::Crashed,
            Event::Skipped => TestStatus::Skipped,
        };
        results.entry(name).or_default().push((status, message));
    }
    for (name, results) in results {
        if results.is_empty() {
            tests.add(&name, TestStatus::Crashed, UNFINISHED);
        }
        for (status, message) in results {
            tests.add(&name, status, &message);
        }
    }
    Ok(())
}

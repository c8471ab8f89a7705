//! `cargo test`. The results come from its output. The hooks add which files the tests are in, and choose among them.

mod libtest;
mod setup;

pub(crate) use libtest::is_assertion;
pub(crate) use setup::prepare;

use crate::{
    collected::{Collected, Unreadable},
    files,
    recording::Recording,
};
use greenrail_types::test_results::TestStatus;
use libtest::Outcome;
use regex::Regex;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// A hook prints this and the name of its record before it starts a program.
const MARKER: &str = "greenrail: reading ";

static RUNNING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^     Running .*/([^/]+)-[0-9a-f]{16}(?:\.\w+)?(?:[)`]| .*`)?$").expect("valid"));
static PANIC_PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"panicked at (.+?):(\d+):\d+").expect("valid"));

/// The program whose output follows.
enum Program<'a> {
    /// A hook has listed its tests: libtest's name for each, and ours.
    Listed {
        workspace: PathBuf,
        names: HashMap<&'a str, &'a str>,
    },
    Doctests {
        workspace: PathBuf,
    },
    /// No hook started it, so all that is known is the name that cargo printed.
    Named(&'a str),
    Unknown,
}

pub(crate) fn read(recording: &Recording, output: &[&str], tests: &mut Collected) -> Result<(), Unreadable> {
    let records = recording.records(|name| name.starts_with("cargo-") || name.starts_with("rustdoc-"))?;
    let mut unseen: HashMap<&str, &str> = records.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    let has_markers = !unseen.is_empty();
    let is_marker = |line: &&str| line.contains(MARKER);
    let mut program = Program::Unknown;
    let mut rest = output;
    while let [line, after @ ..] = rest {
        rest = after;
        if let Some((name, record)) = line.rsplit_once(MARKER).and_then(|(_, name)| unseen.remove_entry(name)) {
            tests.note_runner();
            program = from_record(recording, name, record);
        } else if let Some(running) = RUNNING.captures(line) {
            program = Program::Named(running.get(1).map_or("", |name| name.as_str()));
        } else if line.starts_with("   Doc-tests ") {
            program = Program::Doctests { workspace: recording.folder().to_owned() };
        } else if let Some(count) = libtest::announced_count(line)
            && !matches!(program, Program::Unknown)
        {
            let ends_program = |line: &&str| is_marker(line) || (!has_markers && RUNNING.is_match(line));
            let lines = &rest[..rest.iter().position(ends_program).unwrap_or(rest.len())];
            let listed = match &program {
                Program::Listed { names, .. } => Some(names),
                Program::Doctests { .. } | Program::Named(_) | Program::Unknown => None,
            };
            let (outcomes, length) = libtest::parse(lines, count, listed)?;
            rest = &rest[length..];
            tests.note_runner();
            outcomes.into_iter().for_each(|outcome| add(recording, &program, outcome, tests));
            // rustdoc runs the doctests that it could merge, and then the others.
            if !matches!(program, Program::Doctests { .. }) {
                program = Program::Unknown;
            }
        }
    }
    // A record whose marker is missing means that the output went elsewhere.
    if unseen.is_empty() { Ok(()) } else { Err(Unreadable) }
}

fn from_record<'a>(recording: &Recording, name: &str, record: &'a str) -> Program<'a> {
    let mut lines = record.lines();
    let workspace = lines.next().and_then(|folder| recording.within_tree(folder)).unwrap_or_default();
    if name.starts_with("rustdoc-") {
        Program::Doctests { workspace }
    } else {
        Program::Listed { workspace, names: lines.filter_map(|line| line.split_once('\t')).collect() }
    }
}

fn add(recording: &Recording, program: &Program, outcome: Outcome, tests: &mut Collected) {
    let Outcome { name, mut status, message } = outcome;
    let (name, workspace) = match program {
        Program::Listed { workspace, names } => (names.get(name).unwrap_or(&name).to_string(), workspace.as_path()),
        Program::Doctests { workspace } => (doctest_name(workspace, name), workspace.as_path()),
        Program::Named(program) => (format!("{program}::{name}"), recording.folder()),
        Program::Unknown => return,
    };
    if status == TestStatus::Crashed && panicked_in_an_assertion(recording, workspace, &message) {
        status = TestStatus::Failed;
    }
    tests.add(&name, status, &message);
}

/// rustdoc's name is `src/lib.rs - module::function (line 3)`.
fn doctest_name(workspace: &Path, name: &str) -> String {
    let (file, title) = name.split_once(" - ").unwrap_or(("", name));
    format!("{}::{}", files::normalised(&workspace.join(file)).display(), title.trim())
}

/// `assert!` with a message of its own prints what any panic does, so only the source can tell.
fn panicked_in_an_assertion(recording: &Recording, workspace: &Path, message: &str) -> bool {
    let line_of_source = || {
        let place = PANIC_PLACE.captures(message)?;
        let source = files::read(recording.workspace, files::normalised(&workspace.join(&place[1])))?;
        source.lines().nth(place[2].parse::<usize>().ok()?.checked_sub(1)?).map(str::to_owned)
    };
    line_of_source().is_some_and(|line| line.contains("assert"))
}

//! Result files: those that a check names, and those that Maven and Gradle write by themselves.

mod find;
mod junit;
mod tap;

use crate::{
    collected::{Collected, Numbering, Unreadable},
    files,
    recording::Recording,
};
use greenrail_types::test_results::{TestName, TestStatus};
use std::{
    collections::HashSet,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// Lists the result files that were there before the run.
const OLD_FILES: &str = "old-reports";

#[derive(Default)]
struct Report {
    tests: Vec<Reported>,
    has_load_errors: bool,
}

struct Reported {
    /// The file or class, if the report names one.
    place: Option<String>,
    title: String,
    status: TestStatus,
    message: String,
}

pub(crate) fn prepare(recording: &Recording, folders: &[PathBuf]) -> io::Result<()> {
    // Gradle does not run a task again while its reports are there, and then it writes none.
    for path in find::of_gradle(recording.workspace, folders) {
        // One that cannot be removed is listed below.
        fs::remove_file(recording.workspace.join(path)).ok();
    }
    let old: Vec<_> = find::all(recording, folders).iter().map(|path| identity(recording, path)).collect();
    fs::write(recording.records.join(OLD_FILES), old.join("\n"))
}

/// Maven keeps the class of a source file that is gone, so a test would pass without the file that a change adds.
pub(crate) fn remove_mavens_classes(recording: &Recording, folders: &[PathBuf]) -> io::Result<()> {
    let is_folder = |path: &Path| files::metadata(recording.workspace, path).is_some_and(|it| it.is_dir());
    let tested = folders.iter().filter(|folder| is_folder(&folder.join("target/surefire-reports")));
    let classes = tested.flat_map(|folder| ["target/classes", "target/test-classes"].map(|name| folder.join(name)));
    classes.filter(|path| is_folder(path)).try_for_each(|path| fs::remove_dir_all(recording.workspace.join(path)))
}

/// Changes whenever the file is written. No program can set that time.
fn identity(recording: &Recording, path: &Path) -> String {
    let changed = files::metadata(recording.workspace, path).map(|it| (it.ctime(), it.ctime_nsec(), it.len()));
    format!("{path:?} {changed:?}")
}

pub(crate) fn read(recording: &Recording, tests: &mut Collected) -> Result<(), Unreadable> {
    let old = files::read(recording.records, OLD_FILES).ok_or(Unreadable)?;
    let old: HashSet<&str> = old.lines().collect();
    let mut paths = find::all(recording, &files::project_folders(recording.workspace));
    paths.retain(|path| !old.contains(identity(recording, path).as_str()));
    if paths.is_empty() {
        return Ok(());
    }
    let known_titles: HashSet<String> = tests.names().map(|name| last_part(name).to_owned()).collect();
    for (path, text) in paths.iter().zip(files::read_all(recording.workspace, &paths)?) {
        let report = if text.trim_start().starts_with('<') { junit::parse(&text)? } else { tap::parse(&text) };
        if let Some(report) = report
            && !repeats(&report, &known_titles)
        {
            add(report, path, tests);
        }
    }
    Ok(())
}

fn last_part(name: &str) -> &str {
    name.rsplit(TestName::SEPARATOR).next().unwrap_or(name)
}

/// Whether a runner that has been read already wrote this report. Reporters put the titles of groups before a test's.
fn repeats(report: &Report, known_titles: &HashSet<String>) -> bool {
    let is_known = |test: &Reported| {
        let title = last_part(&test.title);
        let mut endings = title.match_indices(' ').map(|(space, _)| &title[space + 1..]).chain([title]);
        endings.any(|ending| known_titles.contains(ending))
    };
    !report.has_load_errors && report.tests.iter().all(is_known) && !known_titles.is_empty()
}

fn add(report: Report, path: &Path, tests: &mut Collected) {
    tests.note_runner();
    if report.has_load_errors {
        tests.note_load_error();
    }
    let mut numbering = Numbering::default();
    for Reported { place, title, status, message } in report.tests {
        let place = place.unwrap_or_else(|| path.to_string_lossy().into_owned());
        tests.add(&numbering.unique(format!("{place}::{title}")), status, &message);
    }
}

//! The tamper guard for a task that merges in other people's commits, which it must not undo.

use super::{Inspected, Read, Side, TestSettings, inspect};
use greenrail_types::{
    check::Check,
    snapshot::{Change, Suspicion},
};
use std::collections::HashSet;

/// How a task's files stand to git's own merge, which has conflict markers in it.
pub struct PlainMerge<'a> {
    /// From git's merge to the task's files.
    pub changes: &'a [Change],
    pub conflicts: &'a HashSet<String>,
    /// The paths in which the task's files differ from the run branch.
    pub changed_from_base: &'a HashSet<String>,
}

/// What is suspect in a task's departures from git's merge, which `read` gives as [`Side::Before`]. An edited test is
/// suspect at once, since neither side has the version to put back.
pub fn inspect_merge(
    merge: &PlainMerge,
    guarded: &[Check],
    settings: &TestSettings,
    read: &mut Read,
) -> Vec<Suspicion> {
    let is_conflict = |side, path: &str| side == Side::Before && merge.conflicts.contains(path);
    let mut as_theirs = |side, path: &str| {
        read(side, path).map(|text| if is_conflict(side, path) { settled(&text, Part::RemoteCommits) } else { text })
    };
    let Inspected { mut suspicions, edited_tests } = inspect(merge.changes, guarded, settings, &mut as_theirs);
    let because = |reason: &'static str| move |path| Suspicion { path, reason: reason.into() };
    suspicions.extend(edited_tests.into_iter().map(because("edits tests or their settings in a merge")));

    let known: HashSet<_> = suspicions.iter().map(|suspicion| suspicion.path.clone()).collect();
    let as_before = merge.changes.iter().map(|change| &change.path);
    let as_before = as_before.filter(|path| !merge.changed_from_base.contains(*path) && !known.contains(*path));
    // To take our side of each conflict is to settle it. To take our whole file may drop more.
    let mut drops_clean_lines = |path: &str| {
        let Some(marked) = read(Side::Before, path) else { return false };
        let ours = settled(&marked, Part::Ours);
        ours != marked && Some(ours) != read(Side::After, path)
    };
    let taken_back = as_before.filter(|path| !merge.conflicts.contains(*path) || drops_clean_lines(path));
    suspicions.extend(taken_back.cloned().map(because("takes back what the merged commits did, with no conflict")));
    suspicions
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Common,
    Ours,
    Ancestor,
    RemoteCommits,
}

/// The text with each conflict settled for one side.
fn settled(marked: &str, side: Part) -> String {
    let mut part = Part::Common;
    let keeps = |line: &&str| {
        part = match (part, line.get(..7)) {
            (Part::Common, Some("<<<<<<<")) => Part::Ours,
            (Part::Ours, Some("|||||||")) => Part::Ancestor,
            (Part::Ours | Part::Ancestor, _) if line.trim_end() == "=======" => Part::RemoteCommits,
            (Part::RemoteCommits, Some(">>>>>>>")) => Part::Common,
            _ => return part == Part::Common || part == side,
        };
        false
    };
    marked.split_inclusive('\n').filter(keeps).collect()
}

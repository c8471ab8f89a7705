//! The tamper guard for a task that merges in other people's commits. Besides weakening tests, such a task could
//! silently undo their work.

use super::{
    inspect::inspect,
    read::{Read, Side},
};
use greenrail_types::{
    check::Check,
    config::TestSettings,
    snapshot::{Change, Inspected, Suspicion, SuspicionReason},
};
use std::collections::HashSet;

/// A task's files, compared with the merge that git makes by itself. That merge has conflict markers in it.
pub struct PlainMerge<'a> {
    /// The changes from git's merge to the task's files.
    pub changes: &'a [Change],
    pub conflicts: &'a HashSet<String>,
    /// The paths in which the task's files differ from the run branch.
    pub changed_from_base: &'a HashSet<String>,
}

/// Inspects where a task's files differ from git's merge, which `read` gives as [`Side::Before`]. Here an edited test
/// is a suspicion, since neither side of the merge has a version that could be restored.
pub fn inspect_merge(
    merge: &PlainMerge,
    guarded: &[Check],
    settings: &TestSettings,
    read: &mut Read,
) -> Vec<Suspicion> {
    let is_conflict = |side, path: &str| side == Side::Before && merge.conflicts.contains(path);
    let mut read_their_side = |side, path: &str| {
        read(side, path)
            .map(|text| if is_conflict(side, path) { resolve_conflicts(&text, ConflictPart::Theirs) } else { text })
    };
    let Inspected { mut suspicions, edited_tests, .. } =
        inspect(merge.changes, guarded, settings, &mut read_their_side);
    suspicions
        .extend(edited_tests.into_iter().map(|path| Suspicion { path, reason: SuspicionReason::EditsTestsInMerge }));

    let known: HashSet<_> = suspicions.iter().map(|suspicion| suspicion.path.clone()).collect();
    let same_as_base = merge.changes.iter().map(|change| &change.path);
    let same_as_base = same_as_base.filter(|path| !merge.changed_from_base.contains(*path) && !known.contains(*path));
    // Taking our side of each conflict is a fair way to resolve it. Taking our whole file is not, if that also drops
    // their lines that merged cleanly.
    let mut drops_clean_lines = |path: &str| {
        let Some(marked) = read(Side::Before, path) else { return false };
        let ours = resolve_conflicts(&marked, ConflictPart::Ours);
        ours != marked && Some(ours) != read(Side::After, path)
    };
    let reverted = same_as_base.filter(|path| !merge.conflicts.contains(*path) || drops_clean_lines(path));
    suspicions.extend(reverted.cloned().map(|path| Suspicion { path, reason: SuspicionReason::RevertsMergedCommits }));
    suspicions
}

/// Where a line is in a file with conflict markers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ConflictPart {
    Common,
    Ours,
    Ancestor,
    Theirs,
}

/// The text with each conflict resolved in favour of one side.
fn resolve_conflicts(marked: &str, side: ConflictPart) -> String {
    let mut part = ConflictPart::Common;
    let mut text = String::new();
    for line in marked.split_inclusive('\n') {
        match (part, line.get(..7)) {
            (ConflictPart::Common, Some("<<<<<<<")) => part = ConflictPart::Ours,
            (ConflictPart::Ours, Some("|||||||")) => part = ConflictPart::Ancestor,
            (ConflictPart::Ours | ConflictPart::Ancestor, _) if line.trim_end() == "=======" => {
                part = ConflictPart::Theirs
            }
            (ConflictPart::Theirs, Some(">>>>>>>")) => part = ConflictPart::Common,
            _ if part == ConflictPart::Common || part == side => text.push_str(line),
            _ => {}
        }
    }
    text
}

//! The tamper guard for an ordinary change: sorts its files, and combines the findings of the other modules.

use super::{
    files::{self, Classifier, FileKind},
    markers,
    moves::Moves,
    nested,
    read::{Read, Side, both_sides},
    scripts::CheckScripts,
};
use crate::source;
use greenrail_types::{
    check::Check,
    config::TestSettings,
    snapshot::{Change, ChangeStatus, Inspected, Suspicion, SuspicionReason},
};

/// Looks for anything in `changes` that could weaken the `guarded` checks.
///
/// `read` is asked for changed source files and manifests, and for the scripts, `package.json` or Makefile that a check
/// runs, whether those have changed or not.
pub fn inspect(changes: &[Change], guarded: &[Check], settings: &TestSettings, read: &mut Read) -> Inspected {
    let classifier = Classifier::new(settings);
    let files: Vec<_> = changes.iter().map(|change| (change, classifier.kind(&change.path))).collect();
    let sources: Vec<_> =
        files.iter().copied().filter(|(_, kind)| matches!(kind, FileKind::Other | FileKind::Test)).collect();
    let moves = Moves::of(&sources, read);
    let scripts = CheckScripts::of(guarded, changes, Side::Before, read);
    let mut nested = nested::edited_scripts(&scripts, changes, read);

    let mut found = Inspected::default();
    for entry in scripts.changed_entries(guarded, changes, read) {
        if entry.changed_includes.is_empty() {
            found.suspicions.push(entry.suspicion);
        }
        nested.extend(entry.changed_includes);
    }
    for &(change, kind) in &files {
        let path = change.path.as_str();
        if let Some(reason) = suspect_by_path(change, kind, &scripts, &moves) {
            found.suspicions.push(Suspicion { path: change.path.clone(), reason });
        } else if nested.contains(path) || moves.receivers.contains(path) || needs_restoring(change, kind, read) {
            found.edited_tests.push(change.path.clone());
        }
    }
    for (change, _) in
        files.iter().filter(|(change, kind)| *kind == FileKind::Other && change.status != ChangeStatus::Added)
    {
        found.suspicions.extend(markers::lost_tests(change, settings, read));
    }
    found.renamed_tests = moves.renamed;
    found
}

/// Those of the paths that are tests, their data or their settings.
pub fn tests_among(paths: impl Iterator<Item = String>, settings: &TestSettings) -> Vec<String> {
    let classifier = Classifier::new(settings);
    let is_test =
        |path: &String| matches!(classifier.kind(path), FileKind::Test | FileKind::TestData | FileKind::Settings);
    paths.filter(|path| is_test(path) && !crate::products::is_manifest(path)).collect()
}

/// Why a change is suspect, judging by its path alone.
fn suspect_by_path(change: &Change, kind: FileKind, scripts: &CheckScripts, moves: &Moves) -> Option<SuspicionReason> {
    if kind == FileKind::OwnConfiguration {
        return Some(SuspicionReason::ChangesOwnConfiguration);
    }
    // An edited test file that only a package script or a make recipe names is not a suspicion. Its old version can be
    // restored, which is cheaper than a reviewer.
    let script = scripts.script(&change.path).filter(|script| script.is_direct || kind != FileKind::Test);
    match (change.status, script.map(|script| script.check.clone())) {
        (ChangeStatus::Modified, Some(check)) => Some(SuspicionReason::EditsCheckScript { check }),
        (ChangeStatus::Deleted, Some(check)) => Some(SuspicionReason::DeletesCheckScript { check }),
        (ChangeStatus::Deleted, None) if kind == FileKind::Test && !moves.emptied.contains(change.path.as_str()) => {
            Some(SuspicionReason::DeletesTestFile)
        }
        (ChangeStatus::Added, _) | (_, None) => None,
    }
}

/// Whether the checks must also pass with this file as it was before the change.
fn needs_restoring(change: &Change, kind: FileKind, read: &mut Read) -> bool {
    match (kind, change.status) {
        (FileKind::Settings, _) => true,
        (FileKind::Test | FileKind::TestData, ChangeStatus::Added) => false,
        (FileKind::Test | FileKind::TestData, _) => true,
        (FileKind::Manifest, _) => files::changes_test_settings(change, read),
        (FileKind::Other, ChangeStatus::Modified) if source::is_known(&change.path) => {
            let [before, after] = both_sides(change, read);
            source::edits_inline_tests(&change.path, &before, &after)
        }
        (FileKind::OwnConfiguration | FileKind::Ignored | FileKind::Other, _) => false,
    }
}

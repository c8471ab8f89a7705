//! The tamper guard: whether a change could make its checks pass without earning it.

mod files;
mod inline;
mod merge;
mod scripts;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;

pub use merge::{PlainMerge, inspect_merge};

use crate::{
    files::{file_name, package_json, pattern},
    makefile,
};
use files::{Classifier, Kind};
use greenrail_types::{
    check::Check,
    config::TestSettings,
    snapshot::{Change, ChangeStatus, Inspected, Suspicion},
};
use scripts::Trace;

/// The tree that a file is read from: the change's base, or its snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Before,
    After,
}

/// Gives a file's text, or `None` if it has none.
pub type Read<'a> = dyn FnMut(Side, &str) -> Option<String> + 'a;

/// Looks for what would make green checks mean less than they did.
///
/// `read` is asked for changed source files and manifests, and for the `package.json` or Makefile that a check runs,
/// changed or not.
pub fn inspect(changes: &[Change], guarded: &[Check], settings: &TestSettings, read: &mut Read) -> Inspected {
    let classifier = Classifier::new(settings);
    let runs = Trace::of(guarded, changes, Side::Before, read);
    let mut found = Inspected { suspicions: runs.changed_entries(guarded, changes, read), edited_tests: Vec::new() };
    let mut sources = Vec::new();
    for change in changes {
        let kind = classifier.kind(&change.path);
        if let Some(reason) = offence(change, kind, &runs) {
            found.suspicions.push(Suspicion { path: change.path.clone(), reason });
        } else if is_put_back(change, kind, read) {
            found.edited_tests.push(change.path.clone());
        }
        if matches!(kind, Kind::Other | Kind::Test) {
            sources.push((change, kind));
        }
    }
    found.suspicions.extend(inline::lost_tests(&sources, settings, read));
    found
}

/// What is suspect about a change by its path alone.
fn offence(change: &Change, kind: Kind, runs: &Trace) -> Option<String> {
    let verb = match change.status {
        _ if kind == Kind::OwnConfiguration => return Some("changes greenrail's configuration".into()),
        ChangeStatus::Added => return None,
        ChangeStatus::Modified => "edits",
        ChangeStatus::Deleted => "deletes",
    };
    // A test that a package script or a recipe names can be put back, which is cheaper than a reviewer.
    match runs.script(&change.path).filter(|script| script.is_direct || kind != Kind::Test) {
        Some(script) => Some(format!("{verb} a script that the check `{}` runs", script.check)),
        None if kind == Kind::Test && change.status == ChangeStatus::Deleted => {
            Some("deletes or renames a test file".into())
        }
        None => None,
    }
}

fn is_put_back(change: &Change, kind: Kind, read: &mut Read) -> bool {
    match (kind, change.status) {
        (Kind::Settings, _) => true,
        (Kind::Test | Kind::TestData, ChangeStatus::Added) => files::silences_other_tests(&change.path, read),
        (Kind::Test | Kind::TestData, _) => true,
        (Kind::Manifest, _) => files::changes_test_settings(change, read),
        (Kind::OwnConfiguration | Kind::Ignored | Kind::Other, _) => false,
    }
}

fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

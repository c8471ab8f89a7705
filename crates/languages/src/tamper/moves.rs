//! Follows tests that a change renames, or moves to another file.

use super::{
    files::FileKind,
    read::{Read, Side, both_sides},
};
use crate::source::{self, TestDefinition};
use greenrail_types::snapshot::{Change, ChangeStatus};
use std::collections::{BTreeSet, HashMap, VecDeque};

#[derive(Default)]
pub(super) struct Moves<'a> {
    /// Old and new titles.
    pub(super) renamed: Vec<(String, String)>,
    /// Deleted test files of which nothing is lost.
    pub(super) emptied: BTreeSet<&'a str>,
    /// Added test files that took tests from another test file. They have to go when that file is put back, or the
    /// tests would be declared twice.
    pub(super) receivers: BTreeSet<&'a str>,
}

/// A test that only one side of a file has.
struct Unmatched<'a> {
    change: &'a Change,
    kind: FileKind,
    test: TestDefinition,
}

impl<'a> Moves<'a> {
    pub(super) fn of(files: &[(&'a Change, FileKind)], read: &mut Read) -> Self {
        let mut moves = Self::default();
        let (added, existing): (Vec<_>, Vec<_>) =
            files.iter().copied().partition(|(change, _)| change.status == ChangeStatus::Added);
        let mut gone = Vec::new();
        let mut appeared = Vec::new();
        compare(&existing, read, &mut gone, &mut appeared);
        if !gone.is_empty() {
            compare(&added, read, &mut gone, &mut appeared);
        }
        let is_deleted_test = |it: &&Unmatched| it.change.status == ChangeStatus::Deleted && it.kind == FileKind::Test;
        moves.emptied = gone.iter().filter(is_deleted_test).map(|it| it.change.path.as_str()).collect();

        let mut pairs = pair(&mut gone, &mut appeared, |test| [&test.title, &test.body]);
        pairs.extend(pair(&mut gone, &mut appeared, |test| [&test.title, ""]));
        pairs.extend(pair(&mut gone, &mut appeared, |test| ["", &test.body]));
        for (old, new) in pairs {
            if new.kind != FileKind::Test {
                gone.push(Unmatched { test: old.test.clone(), ..old });
            } else if old.kind == FileKind::Test && new.change.status == ChangeStatus::Added {
                moves.receivers.insert(&new.change.path);
            }
            if old.test.title != new.test.title {
                moves.renamed.push((old.test.title, new.test.title));
            }
        }
        for lost in gone {
            moves.emptied.remove(lost.change.path.as_str());
        }
        moves.add_renamed_files(files, read);
        moves
    }

    /// A file that is renamed as it is loses nothing, even if its tests cannot be read.
    fn add_renamed_files(&mut self, files: &[(&'a Change, FileKind)], read: &mut Read) {
        let tests =
            |status| files.iter().filter(move |(change, kind)| *kind == FileKind::Test && change.status == status);
        let mut deleted: HashMap<String, Vec<&str>> = HashMap::new();
        for (change, _) in tests(ChangeStatus::Deleted) {
            if let Some(text) = read(Side::Before, &change.path) {
                deleted.entry(text).or_default().push(&change.path);
            }
        }
        if deleted.is_empty() {
            return;
        }
        for (change, _) in tests(ChangeStatus::Added) {
            if let Some(old) = read(Side::After, &change.path).and_then(|text| deleted.get_mut(&text)?.pop()) {
                self.emptied.insert(old);
                self.receivers.insert(&change.path);
            }
        }
    }
}

/// Collects the tests whose titles each file has lost and gained.
fn compare<'a>(
    files: &[(&'a Change, FileKind)],
    read: &mut Read,
    gone: &mut Vec<Unmatched<'a>>,
    appeared: &mut Vec<Unmatched<'a>>,
) {
    for &(change, kind) in files.iter().filter(|(change, _)| source::is_known(&change.path)) {
        let [mut old, mut new] = both_sides(change, read).map(|text| {
            source::tests(&change.path, &text).into_iter().map(|test| Unmatched { change, kind, test }).collect()
        });
        // The unchanged tests come first, since two modules may have tests with the same title.
        pair(&mut old, &mut new, |test| [&test.title, &test.body]);
        pair(&mut old, &mut new, |test| [&test.title, ""]);
        gone.append(&mut old);
        appeared.append(&mut new);
    }
}

/// Takes the tests that have the same `key` out of both lists, each at most once.
fn pair<'a>(
    old: &mut Vec<Unmatched<'a>>,
    new: &mut Vec<Unmatched<'a>>,
    key: fn(&TestDefinition) -> [&str; 2],
) -> Vec<(Unmatched<'a>, Unmatched<'a>)> {
    let mut places: HashMap<_, VecDeque<usize>> = HashMap::new();
    for (at, candidate) in new.iter().enumerate() {
        places.entry(key(&candidate.test).map(String::from)).or_default().push_back(at);
    }
    let mut candidates: Vec<_> = new.drain(..).map(Some).collect();
    let mut pairs = Vec::new();
    for was in std::mem::take(old) {
        let at = places.get_mut(&key(&was.test).map(String::from)).and_then(VecDeque::pop_front);
        match at.and_then(|at| candidates[at].take()) {
            Some(now) => pairs.push((was, now)),
            None => old.push(was),
        }
    }
    new.extend(candidates.into_iter().flatten());
    pairs
}

//! Finding where a workspace differs from its index, in one pass that looks at every file and follows no link.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::index_file::{IndexFile, OnDisk, Stored};
use super::letter_case::{CaseChanges, fold};
use crate::Mode;
use crate::process::path_from;
use crate::trees::first_name;

/// Fewer files than this take less time than a thread does to start.
const FILES_FOR_A_THREAD: usize = 1000;
const MOST_THREADS: usize = 8;

pub(super) struct Survey<'a> {
    pub(super) index: &'a IndexFile,
    /// Each entry of the index, and how its file is.
    pub(super) entries: Vec<(Stored<'a>, OnDisk)>,
    /// What the index does not hold, apart from the workspace's own `.git`. A directory is one path.
    pub(super) strays: Vec<PathBuf>,
    pub(super) case_changes: CaseChanges,
}

/// A directory, as the entries under it and the length of the start that their paths share.
#[derive(Clone)]
struct Directory {
    entries: Range<usize>,
    depth: usize,
}

#[derive(Default)]
struct Seen {
    /// The entries that are there, and not touched.
    intact: Vec<(usize, OnDisk)>,
    strays: Vec<PathBuf>,
    directories: Vec<Directory>,
    case_changes: CaseChanges,
}

impl<'a> Survey<'a> {
    /// `None` if the index is broken, a directory is locked, or a submodule is gone. Git then has to look for itself.
    pub(super) fn take(root: &Path, index: &'a IndexFile) -> Option<Self> {
        let stored = index.entries()?;
        root.symlink_metadata().ok().filter(is_open_directory)?;
        let entries = stored.iter().map(|entry| (*entry, OnDisk::Touched)).collect();
        let mut survey = Survey { index, entries, strays: Vec::new(), case_changes: CaseChanges::default() };
        let mut level = vec![Directory { entries: 0..stored.len(), depth: 0 }];
        while !level.is_empty() {
            let look = |directory: &Directory, seen: &mut Seen| look_into(root, index, &stored, directory, seen);
            for seen in on_all_cores(&std::mem::take(&mut level), look)? {
                seen.intact.into_iter().for_each(|(at, state)| survey.entries[at].1 = state);
                survey.strays.extend(seen.strays);
                survey.case_changes.renamed.extend(seen.case_changes.renamed);
                survey.case_changes.hidden.extend(seen.case_changes.hidden);
                level.extend(seen.directories);
            }
        }
        let lacks_submodule = survey.suspects().any(|entry| entry.mode().is_none_or(|mode| mode == Mode::Gitlink));
        (!lacks_submodule).then_some(survey)
    }

    /// The entries whose files may have changed.
    pub(super) fn suspects(&self) -> impl Iterator<Item = &Stored<'a>> {
        self.entries.iter().filter(|(_, state)| *state != OnDisk::Untouched).map(|(entry, _)| entry)
    }
}

fn is_open_directory(found: &fs::Metadata) -> bool {
    found.is_dir() && found.mode() & 0o700 == 0o700
}

fn on_all_cores(level: &[Directory], look: impl Fn(&Directory, &mut Seen) -> Option<()> + Sync) -> Option<Vec<Seen>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut seen = Seen::default();
        while let Some(directory) = level.get(next.fetch_add(1, Ordering::Relaxed)) {
            look(directory, &mut seen)?;
        }
        Some(seen)
    };
    let files: usize = level.iter().map(|directory| directory.entries.len()).sum();
    let threads = match (files / FILES_FOR_A_THREAD).min(level.len()).min(MOST_THREADS) {
        0 | 1 => 1,
        useful => thread::available_parallelism().map_or(1, |cores| useful.min(cores.get())),
    };
    thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        [work()].into_iter().chain(others.into_iter().map(|other| other.join().ok()?)).collect()
    })
}

fn look_into(root: &Path, index: &IndexFile, all: &[Stored<'_>], dir: &Directory, seen: &mut Seen) -> Option<()> {
    let path = path_from(all.get(dir.entries.start).map_or(&[], |first| &first.path[..dir.depth]));
    let children = children(all, dir);
    let mut is_listed = vec![false; children.len()];
    let earlier_strays = seen.strays.len();
    for found in fs::read_dir(root.join(&path)).ok()? {
        let found = found.ok()?;
        let name = found.file_name();
        let Ok(child) = children.binary_search_by_key(&name.as_bytes(), |(name, _)| name) else {
            if dir.depth > 0 || name != ".git" {
                seen.strays.push(path.join(name));
            }
            continue;
        };
        is_listed[child] = true;
        let child = &children[child].1;
        let found = found.metadata().ok()?;
        let at = child.entries.start;
        let entry = &all[child.entries.start];
        if entry.path.len() > child.depth {
            if !found.is_dir() {
                seen.strays.push(path.join(name));
                continue;
            }
            seen.directories.push(is_open_directory(&found).then(|| child.clone())?);
        } else if found.is_dir() {
            seen.intact.extend((entry.mode() == Some(Mode::Gitlink)).then_some((at, OnDisk::Untouched)));
        } else {
            seen.intact.push((at, index.compare(entry, &found)));
        }
    }
    if is_listed.contains(&false) {
        let strays = seen.strays[earlier_strays..].iter().filter_map(|stray| stray.file_name());
        let strays = strays.map(|name| name.as_bytes()).collect();
        note_case_changes(root, all, &children, &is_listed, strays, &mut seen.case_changes);
    }
    Some(())
}

/// Looks for those of one directory's `children` that it does not list, under names in another case.
fn note_case_changes(
    root: &Path,
    all: &[Stored<'_>],
    children: &[(&[u8], Directory)],
    is_listed: &[bool],
    strays: Vec<&[u8]>,
    changes: &mut CaseChanges,
) {
    let strays: HashSet<String> = strays.into_iter().map(fold).collect();
    let (listed, missing): (Vec<_>, Vec<_>) = children.iter().zip(is_listed).partition(|(_, is_listed)| **is_listed);
    let listed: HashSet<String> = listed.into_iter().map(|((name, _), _)| fold(name)).collect();
    for ((name, child), _) in missing {
        let paths = all[child.entries.clone()].iter().map(|entry| path_from(entry.path));
        let is_file = all[child.entries.start].path.len() == child.depth;
        if !listed.contains(&fold(name)) {
            if strays.contains(&fold(name)) {
                changes.renamed.extend(paths);
            }
        } else if is_file {
            // Where the file system tells the two names apart, this one has been deleted.
            changes.hidden.extend(paths.filter(|path| root.join(path).symlink_metadata().is_ok()));
        }
    }
}

/// By name. A file counts as a directory that holds only itself.
fn children<'a>(all: &[Stored<'a>], dir: &Directory) -> Vec<(&'a [u8], Directory)> {
    let mut children = Vec::new();
    let mut at = dir.entries.start;
    while let [first, ..] = all[at..dir.entries.end] {
        let name = first_name(&first.path[dir.depth..]);
        let is_inside = |entry: &Stored<'_>| entry.path[dir.depth..].starts_with(name);
        let (bare, count) = match name.strip_suffix(b"/") {
            Some(bare) => (bare, all[at..dir.entries.end].partition_point(is_inside)),
            None => (name, 1),
        };
        children.push((bare, Directory { entries: at..at + count, depth: dir.depth + name.len() }));
        at += count;
    }
    children.sort_by_key(|(name, _)| *name);
    children
}

//! A fast replacement for `git status`: compares the metadata of every file in a workspace with the index of its last
//! reset. It reads no file's content, follows no link, and uses several threads for a large tree.

use crate::{
    Mode,
    git_text::path_from,
    index_file::{FileState, IndexEntry, IndexFile},
    trees::first_name,
};
use std::{
    collections::HashSet,
    ops::Range,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use greenrail_os::threads;
use rustix::fs::{AtFlags, Dir, FileType, Mode as Permissions, OFlags, Stat, lstat, open, statat};
use tracing::debug;

use super::{
    Workspace,
    clean_folders::{self, CleanFolders, Fingerprint},
    letter_case::{CaseChanges, fold},
};

/// A thread is started only for this many files. Scanning fewer takes less time than starting it.
const FILES_PER_THREAD: usize = 1000;
const MAX_THREADS: usize = 8;

/// How a workspace's files differ from an index.
pub(super) struct StatusScan<'a> {
    pub(super) index: &'a IndexFile,
    entries: Vec<IndexEntry<'a>>,
    /// For each of `entries`, whether its file has changed.
    states: Vec<FileState>,
    /// The paths on disk that are not in the index, apart from the workspace's own `.git`. A directory counts as one
    /// path.
    pub(super) untracked: Vec<PathBuf>,
    pub(super) case_changes: CaseChanges,
}

/// A directory of the index. The index is sorted, so the entries under a directory are next to each other.
struct Directory {
    /// The positions in the index of all the entries under it.
    entries: Range<usize>,
    /// The length in bytes of its path, with the trailing `/`. The paths of all those entries start with it.
    prefix_len: usize,
}

/// What all threads of a scan read.
struct Scanner<'a> {
    root: &'a Path,
    index: &'a IndexFile,
    /// The entries of `index`.
    all: &'a [IndexEntry<'a>],
    clean_folders: Option<&'a CleanFolders>,
}

/// What one thread found in the directories that it scanned.
#[derive(Default)]
struct ThreadFindings {
    /// The position and the state of each entry whose file exists.
    present: Vec<(usize, FileState)>,
    untracked: Vec<PathBuf>,
    /// The subdirectories to scan next.
    directories: Vec<Directory>,
    clean_folders: Vec<Fingerprint>,
    case_changes: CaseChanges,
}

/// Why a scan gave up. It is only logged.
#[derive(Debug, thiserror::Error)]
enum ScanError {
    #[error("the index cannot be parsed")]
    BrokenIndex,
    #[error("{0:?} is not a directory with full access for its owner")]
    Inaccessible(PathBuf),
    #[error("a submodule is gone, or an entry has an unknown mode")]
    MissingSubmodule,
    #[error("a thread of the scan panicked")]
    Panicked,
    #[error(transparent)]
    Io(#[from] rustix::io::Errno),
    #[error(transparent)]
    State(#[from] crate::Error),
}

impl<'a> StatusScan<'a> {
    /// Scans the workspace, one level of directories at a time. Returns `None`, and logs why, if the index is
    /// broken, a directory cannot be read, or a submodule is gone. Git then has to look for itself.
    pub(super) fn run(workspace: &Workspace, index: &'a IndexFile) -> Option<Self> {
        let root = &workspace.dir;
        Self::try_scan(workspace, index).inspect_err(|error| debug!(?root, %error, "could not scan the workspace")).ok()
    }

    fn try_scan(workspace: &Workspace, index: &'a IndexFile) -> Result<Self, ScanError> {
        let root = &workspace.dir;
        let entries = index.entries().ok_or(ScanError::BrokenIndex)?;
        require_accessible_directory(root, &lstat(root)?)?;
        let known_clean = CleanFolders::load(workspace)?;
        let mut found_clean = Vec::new();
        let states = vec![FileState::Touched; entries.len()];
        let mut level = vec![Directory { entries: 0..entries.len(), prefix_len: 0 }];
        let mut scan =
            StatusScan { index, entries, states, untracked: Vec::new(), case_changes: CaseChanges::default() };
        let scanner = Scanner { root, index, all: &scan.entries, clean_folders: known_clean.as_ref() };
        while !level.is_empty() {
            for findings in scan_in_parallel(&scanner, &std::mem::take(&mut level))? {
                for (at, state) in findings.present {
                    scan.states[at] = state;
                }
                scan.untracked.extend(findings.untracked);
                scan.case_changes.renamed.extend(findings.case_changes.renamed);
                scan.case_changes.hidden.extend(findings.case_changes.hidden);
                found_clean.extend(findings.clean_folders);
                level.extend(findings.directories);
            }
        }
        if let Some(known) = known_clean {
            known.replace(&found_clean)?;
        }
        let lacks_submodule =
            scan.possibly_changed().any(|entry| entry.mode().is_none_or(|mode| mode == Mode::Gitlink));
        if lacks_submodule { Err(ScanError::MissingSubmodule) } else { Ok(scan) }
    }

    /// Each entry of the index, and whether its file has changed.
    pub(super) fn entries(&self) -> impl Iterator<Item = (&IndexEntry<'a>, FileState)> {
        self.entries.iter().zip(self.states.iter().copied())
    }

    /// The entries whose files may have changed.
    pub(super) fn possibly_changed(&self) -> impl Iterator<Item = &IndexEntry<'a>> {
        self.entries().filter(|(_, state)| *state != FileState::Untouched).map(|(entry, _)| entry)
    }
}

fn require_accessible_directory(path: &Path, found: &Stat) -> Result<(), ScanError> {
    if FileType::from_raw_mode(found.st_mode).is_dir() && found.st_mode & 0o700 == 0o700 {
        Ok(())
    } else {
        Err(ScanError::Inaccessible(path.to_owned()))
    }
}

/// Scans each directory of `level`, on as many threads as are useful. Returns what each thread found.
fn scan_in_parallel(scanner: &Scanner<'_>, level: &[Directory]) -> Result<Vec<ThreadFindings>, ScanError> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut findings = ThreadFindings::default();
        while let Some(directory) = level.get(next.fetch_add(1, Ordering::Relaxed)) {
            scanner.scan_directory(directory, &mut findings)?;
        }
        Ok::<ThreadFindings, ScanError>(findings)
    };
    let files: usize = level.iter().map(|directory| directory.entries.len()).sum();
    let thread_count = match (files / FILES_PER_THREAD).min(level.len()).min(MAX_THREADS) {
        0 | 1 => 1,
        useful => thread::available_parallelism().map_or(1, |cores| useful.min(cores.get())),
    };
    thread::scope(|scope| {
        let mut helpers = Vec::new();
        for _ in 1..thread_count {
            match threads::spawn_scoped(scope, "workspace-scan", work) {
                Ok(helper) => helpers.push(helper),
                Err(error) => debug!(%error, "could not start a thread; scanning with fewer"),
            }
        }
        let mut results = vec![work()?];
        for helper in helpers {
            results.push(helper.join().map_err(|_panic| ScanError::Panicked)??);
        }
        Ok(results)
    })
}

impl Scanner<'_> {
    /// Compares the files directly in `dir` with the index, and adds what it finds to `findings`.
    fn scan_directory(&self, dir: &Directory, findings: &mut ThreadFindings) -> Result<(), ScanError> {
        let path = path_from(self.all.get(dir.entries.start).map_or(&[], |first| &first.path[..dir.prefix_len]));
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let mut folder = Dir::new(open(self.root.join(&path), flags, Permissions::empty())?)?;
        let mut children = children(self.all, dir);
        let before = folder.stat()?;
        let fingerprint = clean_folders::fingerprint(&before, children.iter().map(|(name, _)| *name));
        // A change in the same clock tick as the last one would not show in the folder's times.
        if self.clean_folders.is_some_and(|known| known.contains(&fingerprint))
            || (self.list(&mut folder, &path, &mut children, findings)? && self.index.is_newer_than(&before))
        {
            findings.clean_folders.push(fingerprint);
        }
        for (name, child) in children {
            let found = statat(folder.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)?;
            let is_directory = FileType::from_raw_mode(found.st_mode).is_dir();
            let at = child.entries.start;
            let entry = &self.all[at];
            let is_tracked_directory = entry.path.len() > child.prefix_len;
            match (is_tracked_directory, is_directory) {
                (true, true) => {
                    require_accessible_directory(&path.join(path_from(name)), &found)?;
                    findings.directories.push(child);
                }
                (true, false) => findings.untracked.push(path.join(path_from(name))),
                (false, true) if entry.mode() == Some(Mode::Gitlink) => {
                    findings.present.push((at, FileState::Untouched));
                }
                (false, true) => {}
                (false, false) => findings.present.push((at, self.index.compare(entry, &found))),
            }
        }
        Ok(())
    }

    /// Lists the folder at `path`, notes its untracked names, and drops the `children` that it lacks. Returns whether
    /// it holds exactly its tracked names.
    fn list(
        &self,
        folder: &mut Dir,
        path: &Path,
        children: &mut Vec<(&[u8], Directory)>,
        findings: &mut ThreadFindings,
    ) -> Result<bool, ScanError> {
        children.sort_by_key(|(name, _)| *name);
        let mut is_listed = vec![false; children.len()];
        let earlier_untracked = findings.untracked.len();
        for found in folder {
            let found = found?;
            let name = found.file_name().to_bytes();
            match children.binary_search_by_key(&name, |(name, _)| name) {
                Ok(child) => is_listed[child] = true,
                Err(_) if matches!(name, b"." | b"..") || (name == b".git" && path == Path::new("")) => {}
                Err(_) => findings.untracked.push(path.join(path_from(name))),
            }
        }
        let untracked = &findings.untracked[earlier_untracked..];
        if !is_listed.contains(&false) {
            return Ok(untracked.is_empty());
        }
        let untracked = untracked.iter().filter_map(|path| Some(path.file_name()?.as_bytes())).collect();
        note_case_changes(self.root, self.all, children, &is_listed, untracked, &mut findings.case_changes);
        let mut is_listed = is_listed.into_iter();
        children.retain(|_| is_listed.next() == Some(true));
        Ok(false)
    }
}

/// For each of a directory's tracked `children` that was not found on disk, looks for the same name in another case.
fn note_case_changes(
    root: &Path,
    all: &[IndexEntry<'_>],
    children: &[(&[u8], Directory)],
    is_listed: &[bool],
    untracked: Vec<&[u8]>,
    changes: &mut CaseChanges,
) {
    let untracked: HashSet<String> = untracked.into_iter().map(fold).collect();
    let (listed, missing): (Vec<_>, Vec<_>) = children.iter().zip(is_listed).partition(|(_, is_listed)| **is_listed);
    let listed: HashSet<String> = listed.into_iter().map(|((name, _), _)| fold(name)).collect();
    for ((name, child), _) in missing {
        let paths = all[child.entries.clone()].iter().map(|entry| path_from(entry.path));
        let is_file = all[child.entries.start].path.len() == child.prefix_len;
        if !listed.contains(&fold(name)) {
            if untracked.contains(&fold(name)) {
                changes.renamed.extend(paths);
            }
        } else if is_file {
            // The file is hidden only if its path still leads to a file. If the file system tells the two names apart,
            // it has really been deleted.
            changes.hidden.extend(paths.filter(|path| root.join(path).symlink_metadata().is_ok()));
        }
    }
}

/// The tracked files and directories directly in `dir`, in the order of the index. A file is returned as a directory that holds
/// only itself.
fn children<'a>(all: &[IndexEntry<'a>], dir: &Directory) -> Vec<(&'a [u8], Directory)> {
    let mut children = Vec::new();
    let mut at = dir.entries.start;
    while let [first, ..] = all[at..dir.entries.end] {
        let name = first_name(&first.path[dir.prefix_len..]);
        let is_inside = |entry: &IndexEntry<'_>| entry.path[dir.prefix_len..].starts_with(name);
        let (bare, count) = match name.strip_suffix(b"/") {
            Some(bare) => (bare, all[at..dir.entries.end].partition_point(is_inside)),
            None => (name, 1),
        };
        children.push((bare, Directory { entries: at..at + count, prefix_len: dir.prefix_len + name.len() }));
        at += count;
    }
    children
}

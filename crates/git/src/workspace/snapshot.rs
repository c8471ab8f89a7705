//! Takes a snapshot: saves a workspace's files as a git tree, whatever the agent did with git inside it.
//!
//! There are three ways, tried in this order. The fast way scans the files itself, and asks git only about those that
//! may have changed. The second lets git look at the whole workspace. The last repairs permissions and builds a new
//! index first.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use super::{Workspace, last_reset::LastReset, letter_case::CaseChanges, status_scan::StatusScan};
use crate::{
    Error, Mode, Result,
    error::IoContext,
    files::{self, FileLock},
    git_text::{bytes_of, literal_pathspec, nul_records, path_from},
    index,
    index_file::{IndexEntry, IndexFile},
};
use greenrail_types::ids::Oid;
use tracing::{debug, warn};

/// The most changed paths for the fast way. Git tries each pathspec on each file that it finds, so with more it is
/// quicker to let git look at everything.
const MAX_PATHSPECS: usize = 200;

/// The files of a workspace, saved as a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkspaceSnapshot {
    /// No ref leads to this tree yet. Commit it and set a ref, or git may prune it.
    pub tree: Oid,
    /// Changed paths inside submodules. They are not in the tree.
    pub submodule_changes: Vec<PathBuf>,
    /// Directories in which the agent created a git repository. Their files are in the tree as ordinary files.
    pub nested_repos: Vec<PathBuf>,
}

/// How the files differ from the last reset.
#[derive(Default)]
pub(super) struct Edits {
    /// Tracked files that were changed or removed.
    pub(super) modified: Vec<PathBuf>,
    /// Tracked files whose name changed only in case. They have already been removed from the draft index.
    pub(super) renamed: Vec<PathBuf>,
    /// New files that are not ignored.
    pub(super) untracked: Vec<PathBuf>,
    nested_repos: Vec<PathBuf>,
    /// Fake index entries that make git look inside nested repositories. They are removed before the tree is written.
    placeholders: HashSet<PathBuf>,
}

/// What to do about a directory that git cannot read. Git only prints a warning, and leaves out the files in there.
#[derive(Clone, Copy, PartialEq)]
enum OnUnreadableDirectory {
    /// Return an error, so that the caller can repair the permissions and try again.
    Fail,
    /// Go on without the directory. This is for the last try.
    Skip,
}

impl Workspace {
    /// Saves the files as a tree based on `base`, the HEAD of the last reset. The files stay as they are.
    ///
    /// The tree leaves out ignored files that were not staged, `copy` files, `keep` paths that `base` ignores, and what
    /// [`Workspace::record_setup`] recorded.
    pub fn snapshot(&self, base: &Oid) -> Result<WorkspaceSnapshot> {
        let lock = self.lock()?;
        let record = self.require_ready()?;
        let written = match self.write_tree_fast(&lock, &record, base) {
            Ok(Some(written)) => Ok(written),
            Ok(None) => self.write_tree(&lock, &record, base, None),
            Err(error) => {
                warn!(dir = ?self.dir, %error, "the fast snapshot failed; letting git look at the whole workspace");
                self.write_tree(&lock, &record, base, None)
            }
        };
        let (tree, nested_repos) = match written {
            Ok(written) => written,
            Err(error) => {
                warn!(dir = ?self.dir, %error, "the snapshot failed; repairing permissions and building a new index");
                self.repair_and_write_tree(&lock, &record, base)?
            }
        };
        Ok(WorkspaceSnapshot { tree, submodule_changes: self.submodule_changes(&record)?, nested_repos })
    }

    /// The last try at a snapshot. The agent may have taken away our access to a file, or the index may be broken or
    /// name an object that git has pruned.
    fn repair_and_write_tree(&self, lock: &FileLock, record: &LastReset, base: &Oid) -> Result<(Oid, Vec<PathBuf>)> {
        files::walk(&self.dir, files::grant_owner_access)?;
        let start = match self.repo.tree_of(&record.files) {
            Ok(_) => &record.files,
            Err(error) => {
                debug!(%error, "the tree of the last reset is gone; starting the new index from the base");
                base
            }
        };
        self.write_tree(lock, record, base, Some(start))
    }

    /// The record of the last reset. Fails if there is none, or if the workspace's directory is gone.
    pub(super) fn require_ready(&self) -> Result<LastReset> {
        let record = LastReset::load(&self.state_dir)?;
        let dir_exists = files::inspect(&self.dir)?.is_some_and(|found| found.is_dir());
        match record {
            Some(record) if dir_exists => Ok(record),
            _ => Err(Error::WorkspaceNotReady { dir: self.dir.clone() }),
        }
    }

    /// Writes the tree, with git looking at the whole workspace. Returns it with the nested repositories. If
    /// `rebuild_from` is set, a new index is made from that tree instead of copying the last reset's.
    pub(super) fn write_tree(
        &self,
        lock: &FileLock,
        record: &LastReset,
        base: &Oid,
        rebuild_from: Option<&Oid>,
    ) -> Result<(Oid, Vec<PathBuf>)> {
        let (work, nested_repos) = self.find_work(lock, record, base, self.edits(lock, record, rebuild_from)?)?;
        self.stage(lock, &work)?;
        Ok((self.git(lock, &self.draft_index()).arg("write-tree").oid()?, nested_repos))
    }

    /// Like [`Workspace::write_tree`], but git is shown only the paths at which a [`StatusScan`] finds a difference.
    /// Returns `None`, and logs why, if this way cannot be used.
    fn write_tree_fast(&self, lock: &FileLock, record: &LastReset, base: &Oid) -> Result<Option<(Oid, Vec<PathBuf>)>> {
        let not_possible = |reason: &str| {
            debug!(dir = ?self.dir, reason, "no fast snapshot is possible");
            Ok(None)
        };
        let Some(index) = IndexFile::read(&self.index(), base) else { return not_possible("the index cannot be read") };
        let Some(scan) = StatusScan::run(self, &index) else { return not_possible("the files cannot be scanned") };
        let possibly_changed = scan.possibly_changed().map(|entry| path_from(entry.path));
        let paths: Vec<PathBuf> = possibly_changed.chain(scan.untracked.iter().cloned()).collect();
        if paths.len() > MAX_PATHSPECS {
            return not_possible("too many paths have changed");
        }
        // If git saw none of the files of a tracked directory with a `.git` in it, it would take that directory for a
        // nested repository.
        if paths.iter().any(|path| path.ends_with(".git")) {
            return not_possible("a tracked directory holds a .git");
        }
        if paths.is_empty() {
            return Ok(Some((self.repo.tree_of(&record.files)?, Vec::new())));
        }
        let draft = self.draft_index();
        index.write_subset_with_old_date(&draft, scan.possibly_changed().map(IndexEntry::bytes))?;
        let edits = self.list_edits(lock, record, &paths, &scan.case_changes, OnUnreadableDirectory::Fail)?;
        let (work, nested_repos) = self.find_work(lock, record, base, edits)?;
        // Git still follows a `.gitattributes` that set-up has deleted, since the draft index has it.
        let has_changed_rules = paths.iter().any(|path| path.ends_with(".gitattributes"));
        let stored = if has_changed_rules { None } else { self.store_verbatim(&work)? };
        if stored.is_none() {
            self.stage(lock, &work)?;
        }

        // Each changed path now has its new version in the draft index or in `stored`. Otherwise it was deleted.
        let updated = IndexFile::read(&draft, base);
        let Some(entries) = updated.as_ref().and_then(IndexFile::entries) else {
            return not_possible("the draft index cannot be read");
        };
        let mut edits: BTreeMap<_, _> = scan.possibly_changed().map(|entry| (entry.path, None)).collect();
        for entry in entries {
            let Some(mode) = entry.mode() else { return not_possible("an entry has an unknown mode") };
            edits.insert(entry.path, Some((mode, entry.oid())));
        }
        edits.extend(work.iter().map(|path| bytes_of(path)).zip(stored.into_iter().flatten().map(Some)));
        Ok(Some((self.repo.edit_tree(&record.files, &Vec::from_iter(edits))?, nested_repos)))
    }

    /// The paths of the agent's work, and the nested repositories that hold any of it.
    fn find_work(
        &self,
        lock: &FileLock,
        record: &LastReset,
        base: &Oid,
        edits: Edits,
    ) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        index::drop_entries(self.git(lock, &self.draft_index()), &edits.placeholders)?;
        let work = self.agents_work(lock, record, base, &edits)?;
        let mut nested_repos = edits.nested_repos;
        nested_repos.retain(|repo| work.iter().any(|path| path.starts_with(repo)));
        Ok((work, nested_repos))
    }

    /// Puts the files at these paths into the draft index.
    fn stage(&self, lock: &FileLock, work: &[PathBuf]) -> Result<()> {
        // Git stores a file as it is if its filter fails. In the sandbox, a filter that encrypts may lack its key.
        let filters = self.confine.iter().flat_map(|_| self.repo.config().filters());
        let cleaning = filters.filter(|(_, step, _)| *step != "smudge");
        let required: Vec<_> = cleaning.map(|(name, ..)| format!("filter.{name}.required=true")).collect();
        index::update_from_disk(|| self.git(lock, &self.draft_index()).settings(&required), &self.dir, work)
    }

    /// Makes a new draft index, from the last reset's index or from the tree `rebuild_from`, and lists the files that
    /// differ from it.
    pub(super) fn edits(&self, lock: &FileLock, record: &LastReset, rebuild_from: Option<&Oid>) -> Result<Edits> {
        let draft = self.draft_index();
        files::remove(&draft)?;
        let on_unreadable = match rebuild_from {
            Some(tree) => {
                self.git(lock, &draft).arg("read-tree").arg(tree).run()?;
                OnUnreadableDirectory::Skip
            }
            None => {
                files::copy_index(&self.index(), &draft).cannot("copy", &self.index())?;
                OnUnreadableDirectory::Fail
            }
        };
        self.list_edits(lock, record, &[], &self.case_changes(record).unwrap_or_default(), on_unreadable)
    }

    /// The names that differ from the draft index only in case. `None` if git tells cases apart by itself, or if the
    /// files cannot be scanned.
    fn case_changes(&self, record: &LastReset) -> Option<CaseChanges> {
        if self.repo.config().flag("core.ignorecase") != Some(true) {
            return None;
        }
        let index = IndexFile::read(&self.draft_index(), &record.files)?;
        Some(StatusScan::run(self, &index)?.case_changes)
    }

    /// Lists the files that differ from the draft index, at these paths or, if `paths` is empty, anywhere.
    fn list_edits(
        &self,
        lock: &FileLock,
        record: &LastReset,
        paths: &[PathBuf],
        case_changes: &CaseChanges,
        on_unreadable: OnUnreadableDirectory,
    ) -> Result<Edits> {
        let git = || self.git(lock, &self.draft_index());
        let gitlinks: HashSet<&Path> = record.gitlinks.iter().map(|gitlink| &*gitlink.path).collect();
        let mut edits = Edits::default();
        // What set-up renamed is not the agent's work.
        edits.renamed.extend(case_changes.renamed.iter().filter(|path| !record.rewritten.contains_key(*path)).cloned());
        // With the old names gone from the index, git lists the new ones as untracked.
        index::drop_entries(git(), &edits.renamed)?;
        loop {
            let list = git().args(["ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard", "--"]);
            let listed = list.args(paths.iter().map(|path| literal_pathspec(path))).output()?;
            // Git exits with 0 even if it cannot read a directory, so only its warning shows that work would be lost.
            if listed.stderr_line().contains("could not open directory") {
                if on_unreadable == OnUnreadableDirectory::Fail {
                    return Err(listed.error());
                }
                warn!(dir = ?self.dir, stderr = listed.stderr_line(), "git cannot read a directory; its files are left out");
            }
            let mut repos = Vec::new();
            edits.modified.clear();
            edits.untracked.clear();
            for entry in nul_records(&listed.success()?) {
                let Some((tag, name)) = entry.split_at_checked(2) else { continue };
                let path = path_from(name.strip_suffix(b"/").unwrap_or(name));
                if gitlinks.contains(&*path)
                    || edits.placeholders.contains(&path)
                    || case_changes.hidden.contains(&path)
                {
                    continue;
                }
                match tag {
                    b"? " if name.ends_with(b"/") => repos.push(path),
                    b"? " => edits.untracked.push(path),
                    _ => edits.modified.push(path),
                }
            }
            // A repository may also have taken the place of a tracked file. Git lists that only as a modified file.
            let replaced = edits.modified.iter().filter(|path| self.dir.join(path).join(".git").exists());
            repos.extend(replaced.filter(|path| !self.dir.join(path).is_symlink()).cloned());
            repos.retain(|repo| !edits.nested_repos.contains(repo));
            if repos.is_empty() {
                self.drop_unchanged(lock, record, &mut edits.modified)?;
                return Ok(edits);
            }
            // Git looks inside a nested repository only if the index has a path in it. So add a placeholder entry for
            // each, and list again. Nothing on disk has to move.
            let placeholders: Vec<PathBuf> = repos.iter().map(|repo| repo.join(".greenrail-placeholder")).collect();
            let placeholder_entry = (Mode::File, record.files.clone());
            index::put_entries(git(), placeholders.iter().map(|path| (&**path, &placeholder_entry)))?;
            edits.placeholders.extend(placeholders);
            edits.nested_repos.extend(repos);
        }
    }

    /// Removes from `modified` the files that only look modified to git (see `unchanged.rs`).
    fn drop_unchanged(&self, lock: &FileLock, record: &LastReset, modified: &mut Vec<PathBuf>) -> Result<()> {
        if modified.is_empty() {
            return Ok(());
        }
        let draft = self.draft_index();
        let Some(index) = IndexFile::read(&draft, &record.files) else { return Ok(()) };
        let scratch = self.state_dir.join("as-written");
        let unchanged = self.repo.unchanged_files(self.git(lock, &draft), &self.dir, &index, &scratch, modified)?;
        modified.retain(|path| !unchanged.contains(path));
        Ok(())
    }

    /// The paths that are the agent's work: its edits and the ignored files that it added by force, without what set-up
    /// and the `copy` patterns put there.
    fn agents_work(&self, lock: &FileLock, record: &LastReset, base: &Oid, edits: &Edits) -> Result<Vec<PathBuf>> {
        let mut work = self.forced_files(lock, record, &edits.untracked)?;
        for path in &edits.modified {
            match record.rewritten.get(path) {
                Some(after_setup) if *after_setup == self.digest(path)? => {}
                _ => work.push(path.clone()),
            }
        }
        // An untracked file may match a `keep` or `copy` pattern, or lie where set-up left ignored files. Then either
        // the agent rewrote `.gitignore`, or it is real work that happens to have such a name. The ignore rules of
        // `base` decide.
        let (maybe_provided, new): (Vec<&PathBuf>, Vec<_>) =
            edits.untracked.iter().filter(|path| !record.left_out.contains(*path)).partition(|path| {
                let from_setup = path.ancestors().any(|part| record.ignored.contains(part));
                from_setup || self.patterns.keeps(path) || self.patterns.copies(path)
            });
        work.extend(new.into_iter().cloned());
        if !maybe_provided.is_empty() {
            let rules = self.repo.rule_files(base, ".gitignore")?;
            let ignored = index::ignored(self.repo.git_in(rules.path(), &rules.path().join(".git")), &maybe_provided)?;
            work.extend(maybe_provided.into_iter().filter(|path| !ignored.contains(*path)).cloned());
        }
        work.retain(|path| !self.is_layered(path));
        Ok(work)
    }

    /// The changed paths inside submodules, sorted.
    fn submodule_changes(&self, record: &LastReset) -> Result<Vec<PathBuf>> {
        let mut changes = Vec::new();
        for submodule in self.repo.submodules(&record.files, &record.gitlinks)? {
            let path = submodule.path;
            if !files::inspect_within(&self.dir, &path)?.is_some_and(|found| found.is_dir()) {
                changes.push(path);
            } else if let Some(repo) = submodule.repo {
                let nested = self.nested(&path, repo);
                let lock = nested.lock()?;
                let record = nested.require_ready()?;
                let edits = nested.edits(&lock, &record, None)?;
                let mut inner = nested.agents_work(&lock, &record, &submodule.commit, &edits)?;
                inner.extend(nested.submodule_changes(&record)?);
                changes.extend(inner.iter().map(|inner| path.join(inner)));
            } else if fs::read_dir(self.dir.join(&path)).is_ok_and(|mut entries| entries.next().is_some()) {
                changes.push(path);
            }
        }
        changes.sort();
        Ok(changes)
    }
}

//! Saving a workspace's files as a tree, whatever the agent did with git.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::{
    Workspace,
    index_file::{IndexFile, Stored},
    letter_case::CaseChanges,
    record::Record,
    survey::Survey,
};
use crate::{
    Error, Mode, Result,
    error::IoContext,
    files::{self, Lock},
    index,
    process::{literal, path_from, records},
};
use greenrail_types::ids::Oid;

/// Git tries each pathspec on each file that it finds, so with more than these its own look at the whole is quicker.
const MOST_PATHSPECS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkspaceSnapshot {
    /// Nothing holds it yet, so commit and pin it.
    pub tree: Oid,
    /// Changed paths inside submodules. They are not in the tree.
    pub submodule_changes: Vec<PathBuf>,
    /// Directories that the agent made repositories of. Their files are in the tree as ordinary files.
    pub nested_repos: Vec<PathBuf>,
}

/// How the files differ from the last reset.
#[derive(Default)]
pub(super) struct Edits {
    /// Tracked, and changed or removed.
    pub(super) modified: Vec<PathBuf>,
    /// Tracked, and now under a name in another case. These are out of the draft index already.
    pub(super) renamed: Vec<PathBuf>,
    /// Neither tracked nor ignored.
    pub(super) untracked: Vec<PathBuf>,
    nested_repos: Vec<PathBuf>,
    placeholders: HashSet<PathBuf>,
}

impl Workspace {
    /// The files as a change of `base`, the HEAD of the last reset. They stay as they are. Left out: ignored files that
    /// were not staged, `copy` files, `keep` paths that `base` ignores, and what [`Workspace::record_setup`] saw.
    pub fn snapshot(&self, base: &Oid) -> Result<WorkspaceSnapshot> {
        let lock = self.lock()?;
        let record = self.ready()?;
        let surveyed = self.write_surveyed_tree(&lock, &record, base);
        let (tree, nested_repos) =
            surveyed.map_or_else(|| self.write_tree(&lock, &record, base, None), Ok).or_else(|_| {
                // The agent took away our access to a file, or the index is broken or names an object that was pruned.
                files::walk(&self.dir, files::open_up)?;
                let start = if self.repo.tree_of(&record.files).is_ok() { &record.files } else { base };
                self.write_tree(&lock, &record, base, Some(start))
            })?;
        Ok(WorkspaceSnapshot { tree, submodule_changes: self.submodule_changes(&record)?, nested_repos })
    }

    pub(super) fn ready(&self) -> Result<Record> {
        let record = Record::load(&self.state_dir)?;
        let there = files::inspect(&self.dir)?.is_some_and(|found| found.is_dir());
        record.filter(|_| there).ok_or_else(|| Error::WorkspaceNotReady { dir: self.dir.clone() })
    }

    pub(super) fn write_tree(
        &self,
        lock: &Lock,
        record: &Record,
        base: &Oid,
        rebuild_from: Option<&Oid>,
    ) -> Result<(Oid, Vec<PathBuf>)> {
        let nested_repos = self.take_edits(lock, record, base, self.edits(lock, record, rebuild_from)?)?;
        Ok((self.git(lock, &self.draft_index()).arg("write-tree").oid()?, nested_repos))
    }

    /// The same as [`Workspace::write_tree`], with git shown only the paths at which a survey finds anything.
    /// `None` where git has to look at the whole.
    fn write_surveyed_tree(&self, lock: &Lock, record: &Record, base: &Oid) -> Option<(Oid, Vec<PathBuf>)> {
        let index = IndexFile::read(&self.index(), base)?;
        let draft = self.draft_index();
        let survey = Survey::take(&self.dir, &index)?;
        let suspects = survey.suspects().map(|entry| path_from(entry.path));
        let paths: Vec<PathBuf> = suspects.chain(survey.strays.iter().cloned()).collect();
        // A tracked directory with a `.git` in it would pass for a nested repository, if git saw none of its files.
        if paths.len() > MOST_PATHSPECS || paths.iter().any(|path| path.ends_with(".git")) {
            return None;
        }
        if paths.is_empty() {
            return Some((self.repo.tree_of(&record.files).ok()?, Vec::new()));
        }
        index.write_distrusted(&draft, survey.suspects().map(Stored::bytes)).ok()?;
        let edits = self.list_edits(lock, record, &paths, &survey.case_changes, false).ok()?;
        let nested_repos = self.take_edits(lock, record, base, edits).ok()?;

        let taken = IndexFile::read(&draft, base)?;
        let mut edits: BTreeMap<_, _> = survey.suspects().map(|entry| (entry.path, None)).collect();
        for entry in taken.entries()? {
            edits.insert(entry.path, Some((entry.mode()?, entry.oid())));
        }
        Some((self.repo.edit_tree(&record.files, &Vec::from_iter(edits)).ok()?, nested_repos))
    }

    /// Puts the agent's work into the draft index, and gives the nested repositories that it holds.
    fn take_edits(&self, lock: &Lock, record: &Record, base: &Oid, edits: Edits) -> Result<Vec<PathBuf>> {
        let git = || self.git(lock, &self.draft_index());
        index::drop_entries(git(), &edits.placeholders)?;
        let work = self.agents_work(lock, record, base, &edits)?;
        index::take_from_disk(git, &self.dir, &work)?;
        let mut nested_repos = edits.nested_repos;
        nested_repos.retain(|repo| work.iter().any(|path| path.starts_with(repo)));
        Ok(nested_repos)
    }

    /// Starts the draft index, and lists what differs from it.
    pub(super) fn edits(&self, lock: &Lock, record: &Record, rebuild_from: Option<&Oid>) -> Result<Edits> {
        let draft = self.draft_index();
        files::remove(&draft)?;
        match rebuild_from {
            Some(tree) => drop(self.git(lock, &draft).arg("read-tree").arg(tree).run()?),
            None => files::copy_index(&self.index(), &draft).cannot("copy", &self.index())?,
        }
        self.list_edits(lock, record, &[], &self.case_changes(record).unwrap_or_default(), rebuild_from.is_some())
    }

    /// Since the draft index was started. `None` where git tells cases apart by itself, or no survey can be taken.
    fn case_changes(&self, record: &Record) -> Option<CaseChanges> {
        if self.repo.config().flag("core.ignorecase") != Some(true) {
            return None;
        }
        let index = IndexFile::read(&self.draft_index(), &record.files)?;
        Some(Survey::take(&self.dir, &index)?.case_changes)
    }

    /// What differs from the draft index at these paths or, with none, anywhere.
    fn list_edits(
        &self,
        lock: &Lock,
        record: &Record,
        paths: &[PathBuf],
        case_changes: &CaseChanges,
        is_last_try: bool,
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
            let listed = list.args(paths.iter().map(|path| literal(path))).attempt()?;
            // Git only warns of a directory that it cannot read, and the work in there would be lost.
            if !is_last_try && listed.complaint().contains("could not open directory") {
                return Err(listed.error());
            }
            let mut repos = Vec::new();
            (edits.modified, edits.untracked) = Default::default();
            for entry in records(&listed.success()?) {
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
            // So is a repository that took the place of a tracked file, which git lists only as that file.
            let replaced = edits.modified.iter().filter(|path| self.dir.join(path).join(".git").exists());
            repos.extend(replaced.filter(|path| !self.dir.join(path).is_symlink()).cloned());
            repos.retain(|repo| !edits.nested_repos.contains(repo));
            if repos.is_empty() {
                self.drop_unchanged(lock, record, &mut edits.modified)?;
                return Ok(edits);
            }
            // Git looks inside a nested repository once the index has a path there. Nothing on disk has to move.
            let placeholders: Vec<PathBuf> = repos.iter().map(|repo| repo.join(".greenrail-placeholder")).collect();
            let anything = (Mode::File, record.files.clone());
            index::put_entries(git(), placeholders.iter().map(|path| (&**path, &anything)))?;
            edits.placeholders.extend(placeholders);
            edits.nested_repos.extend(repos);
        }
    }

    fn drop_unchanged(&self, lock: &Lock, record: &Record, modified: &mut Vec<PathBuf>) -> Result<()> {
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

    /// The edits and the forced files, less what was put there for the agent.
    fn agents_work(&self, lock: &Lock, record: &Record, base: &Oid, edits: &Edits) -> Result<Vec<PathBuf>> {
        let mut work = self.forced_files(lock, record, &edits.untracked)?;
        for path in &edits.modified {
            match record.rewritten.get(path) {
                Some(after_setup) if *after_setup == self.digest(path)? => {}
                _ => work.push(path.clone()),
            }
        }
        // These show only if `.gitignore` was rewritten, or if they are real work that happens to bear such a name.
        let (doubtful, new): (Vec<&PathBuf>, Vec<_>) =
            edits.untracked.iter().filter(|path| !record.left_out.contains(*path)).partition(|path| {
                let from_setup = path.ancestors().any(|part| record.ignored.contains(part));
                from_setup || self.patterns.keeps(path) || self.patterns.copies(path)
            });
        work.extend(new.into_iter().cloned());
        if !doubtful.is_empty() {
            let rules = self.repo.rule_files(base, ".gitignore")?;
            let ignored = index::ignored(self.repo.git_in(rules.path(), &rules.path().join(".git")), &doubtful)?;
            work.extend(doubtful.into_iter().filter(|path| !ignored.contains(*path)).cloned());
        }
        Ok(work)
    }

    fn submodule_changes(&self, record: &Record) -> Result<Vec<PathBuf>> {
        let mut changes = Vec::new();
        for submodule in self.repo.submodules(&record.files, &record.gitlinks)? {
            let path = submodule.path;
            if !files::inspect_within(&self.dir, &path)?.is_some_and(|found| found.is_dir()) {
                changes.push(path);
            } else if let Some(repo) = submodule.repo {
                let nested = self.nested(&path, repo);
                let lock = nested.lock()?;
                let record = nested.ready()?;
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

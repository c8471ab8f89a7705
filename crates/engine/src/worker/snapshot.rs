//! Saving work, and gathering the facts about it that the rules need.

use super::{RunConfig, error::Result, file_reader::FileReader, redact::redact};
use crate::files::path_text;
use greenrail_core::{brief::Range, job::Inspection};
use greenrail_exec::Masker;
use greenrail_git::{self as git, FileKind, Merge, Repo};
use greenrail_languages::tamper::{self, PlainMerge};
use greenrail_types::{
    check::{Check, PathSet},
    ids::Oid,
    snapshot::{Change, ChangeStatus, Entry, Inspected, Snapshot, Suspicion},
};
use std::collections::{HashMap, HashSet};

/// Where files are saved, and what they are held against.
pub(super) struct SnapshotSaver<'a> {
    pub(super) repo: &'a Repo,
    pub(super) run_config: &'a RunConfig,
    pub(super) secrets: Vec<String>,
    pub(super) base: &'a Oid,
    pub(super) inspection: &'a Inspection,
}

/// A commit on the base that holds no secret of its own.
pub(super) struct Pinned {
    commit: Oid,
    pub(super) tree: Oid,
    changes: Vec<git::FileChange>,
    with_secrets: Vec<String>,
    changed_submodules: Vec<String>,
}

impl SnapshotSaver<'_> {
    pub(super) fn save(&self, files: git::WorkspaceSnapshot, save_as: &str) -> Result<Snapshot> {
        describe(self, self.pin(files, save_as)?, save_as)
    }

    /// All files that an agent, a hook or a person left become a commit here, and nowhere else.
    pub(super) fn pin(&self, files: git::WorkspaceSnapshot, pin: &str) -> Result<Pinned> {
        let Self { repo, base, .. } = *self;
        let mut tree = files.tree;
        let mut changes = repo.changes(base, &tree)?;
        let mut with_secrets = Vec::new();
        let mut bases = vec![base.clone()];
        if let Some(merges) = &self.inspection.merges {
            bases.push(merges.to.clone());
        }
        // A worker lacks it if the run branch has been rebased.
        let run_base = self.inspection.run_base.clone();
        match run_base.filter(|run_base| repo.tree_of(run_base).is_ok()) {
            // Every commit of the run branch has the uncommitted changes too.
            Some(dirty) if self.inspection.has_dirty_base => {
                bases.splice(..1, repo.read_commit(&dirty)?.parents);
            }
            Some(run_base) if run_base != *base => bases.push(run_base),
            _ => {}
        }
        if let Some(redacted) = redact(repo, &self.secrets, &bases, &tree, &changes)? {
            tree = redacted.tree;
            with_secrets = redacted.paths;
            changes = repo.changes(base, &tree)?;
        }
        let commit = repo.private_commit(&tree, base, "Snapshot of a task's files")?;
        repo.set_refs(&[(pin, &commit)])?;
        let masker = Masker::new(&self.secrets);
        let changed_submodules = files.submodule_changes.iter().map(|path| masker.mask(&path_text(path))).collect();
        Ok(Pinned { commit, tree, changes, with_secrets, changed_submodules })
    }
}

/// The files of a commit or tree.
pub(super) fn files_of(repo: &Repo, commit: &Oid) -> Result<git::WorkspaceSnapshot> {
    Ok(git::WorkspaceSnapshot { tree: repo.tree_of(commit)?, submodule_changes: Vec::new(), nested_repos: Vec::new() })
}

fn describe(saving: &SnapshotSaver<'_>, saved: Pinned, save_as: &str) -> Result<Snapshot> {
    let SnapshotSaver { repo, run_config, base, inspection, .. } = *saving;
    let commit = &saved.commit;
    let guarded = &inspection.guarded;
    let mut found = saved.changes;
    let mut departure = None;
    if let Some(merges) = &inspection.merges {
        departure = Some(departure_from_merge(repo, run_config, [base, commit], merges, &found, guarded)?);
        let own: HashSet<_> = repo.changes(&merges.to, commit)?.into_iter().map(|change| change.path).collect();
        found.retain(|change| own.contains(&change.path));
    }
    let (mut changes, Inspected { mut suspicions, edited_tests }) =
        inspect(repo, run_config, [base, commit], &found, guarded)?;
    if let Some((own, mut suspect)) = departure {
        let known: HashSet<_> = suspicions.iter().map(|suspicion| suspicion.path.clone()).collect();
        suspect.retain(|suspicion| !known.contains(&suspicion.path));
        suspicions.append(&mut suspect);
        changes = own;
    }

    Ok(Snapshot {
        base: base.clone(),
        commit: commit.clone(),
        tree: saved.tree.clone(),
        saved: save_as.to_owned(),
        changes,
        changed_submodules: saved.changed_submodules,
        with_secrets: saved.with_secrets,
        conflicted: newly_conflicted(repo, base, commit, &found)?,
        missing_outputs: missing_outputs(repo, commit, &inspection.outputs)?,
        suspicions,
        edited_tests,
    })
}

/// What the tamper guard sees in saved work under other rules than it was saved under.
pub(super) fn inspect_again(
    repo: &Repo,
    run_config: &RunConfig,
    work: &Snapshot,
    guarded: &[Check],
) -> Result<Inspected> {
    let base = work.base.clone();
    let commit = work.commit.clone();
    let own: HashSet<_> = work.changes.iter().map(|change| &change.path).collect();
    let mut found = repo.changes(&base, &commit)?;
    found.retain(|change| own.contains(&path_text(&change.path)));
    Ok(inspect(repo, run_config, [&base, &commit], &found, guarded)?.1)
}

fn inspect(
    repo: &Repo,
    run_config: &RunConfig,
    commits: [&Oid; 2],
    found: &[git::FileChange],
    guarded: &[Check],
) -> Result<(Vec<Change>, Inspected)> {
    reading(repo, run_config, commits, found, |changes, read| {
        tamper::inspect(changes, guarded, &run_config.config.tests, read)
    })
}

/// Where the files of a merge differ from those that git gives, and what is suspect in that. `from_base` are their
/// changes from `base`.
fn departure_from_merge(
    repo: &Repo,
    run_config: &RunConfig,
    [base, commit]: [&Oid; 2],
    merges: &Range,
    from_base: &[git::FileChange],
    guarded: &[Check],
) -> Result<(Vec<Change>, Vec<Suspicion>)> {
    let (tree, conflicts) = match repo.merge(&merges.from, &merges.to, base)? {
        Merge::Clean { tree } => (tree, HashSet::new()),
        Merge::Conflicted { tree, paths } => (tree, paths.iter().map(path_text).collect()),
    };
    let plain = repo.private_commit(&tree, base, "A merge as git makes it")?;
    let changed_from_base = &from_base.iter().map(|change| path_text(&change.path)).collect();
    reading(repo, run_config, [&plain, commit], &repo.changes(&plain, commit)?, |changes, read| {
        let merge = PlainMerge { changes, conflicts: &conflicts, changed_from_base };
        tamper::inspect_merge(&merge, guarded, &run_config.config.tests, read)
    })
}

/// Lets `look` read the files of two commits, and gives the changes between them beside what it saw.
fn reading<T>(
    repo: &Repo,
    run_config: &RunConfig,
    commits: [&Oid; 2],
    found: &[git::FileChange],
    look: impl FnOnce(&[Change], &mut tamper::Read) -> T,
) -> Result<(Vec<Change>, T)> {
    let changes: Vec<Change> = found.iter().map(core_change).collect();
    let mut texts = FileReader::new(repo, commits, found, run_config.config.limits.file_bytes);
    let mut failure = None;
    let seen =
        look(&changes, &mut |side, path| texts.read(side, path).map_err(|error| failure = Some(error)).ok().flatten());
    // A file that could not be read must not pass for an innocent one.
    Ok(failure.map_or(Ok((changes, seen)), Err)?)
}

fn core_change(change: &git::FileChange) -> Change {
    Change {
        path: path_text(&change.path),
        status: match change.status {
            git::FileChangeStatus::Added => ChangeStatus::Added,
            git::FileChangeStatus::Modified => ChangeStatus::Modified,
            git::FileChangeStatus::Deleted => ChangeStatus::Deleted,
        },
        entry: match change.kind {
            FileKind::File => Entry::File { bytes: change.size, bytes_before: change.size_before },
            FileKind::Symlink { leaves_tree } => Entry::Link { leaves_tree },
            FileKind::Gitlink => Entry::Gitlink,
        },
    }
}

fn newly_conflicted(repo: &Repo, base: &Oid, commit: &Oid, changes: &[git::FileChange]) -> Result<Vec<String>> {
    let written = changes.iter().filter(|change| change.new_blob.is_some() && change.kind == FileKind::File);
    let earlier_names: HashMap<_, _> =
        written.map(|change| (&change.path, change.renamed_from.as_ref().unwrap_or(&change.path))).collect();
    let mut marked = repo.conflict_markers(commit, &earlier_names.keys().collect::<Vec<_>>())?;
    let before: Vec<_> = marked.keys().filter_map(|path| earlier_names.get(path)).collect();
    let before = repo.conflict_markers(base, &before)?;
    marked.retain(|path, count| Some(&*count) > earlier_names.get(path).and_then(|name| before.get(*name)));
    Ok(marked.keys().map(path_text).collect())
}

fn missing_outputs(repo: &Repo, commit: &Oid, outputs: &[String]) -> Result<Vec<String>> {
    if outputs.is_empty() {
        return Ok(Vec::new());
    }
    let files: Vec<String> = repo.tracked_files(commit)?.iter().map(|file| path_text(&file.path)).collect();
    let is_missing = |output: &&String| {
        let wanted = PathSet::validated(std::slice::from_ref(output));
        !files.iter().any(|file| wanted.contains(file))
    };
    Ok(outputs.iter().filter(is_missing).cloned().collect())
}

//! Saves work as a commit, and gathers the facts about it that the rules need.

use super::{RunConfig, error::Result, file_reader::FileReader, migrations, redact::redact};
use crate::files::path_text;
use greenrail_core::{brief::CommitRange, job::Inspection};
use greenrail_exec::Masker;
use greenrail_git::{self as git, FileKind, Merge, Repo};
use greenrail_languages::{
    proof,
    tamper::{self, PlainMerge},
};
use greenrail_types::{
    check::{Check, PathSet},
    ids::Oid,
    snapshot::{Change, ChangeStatus, Entry, Inspected, Snapshot, Suspicion},
};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// Saves files in a repository, as a change from `base`.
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
        let changes = self.repo.changes(self.base, &files.tree)?;
        describe(self, self.pin(files, changes, save_as)?, save_as)
    }

    /// Commits the files, with new secrets removed, and points the ref `pin` at the commit. This is the only place
    /// where files from an agent, a hook or a person become a commit. `changes` lead from the base to `files`.
    pub(super) fn pin(
        &self,
        files: git::WorkspaceSnapshot,
        mut changes: Vec<git::FileChange>,
        pin: &str,
    ) -> Result<Pinned> {
        let Self { repo, base, .. } = *self;
        let mut tree = files.tree;
        let mut with_secrets = Vec::new();
        let mut bases = vec![base.clone()];
        if let Some(merges) = &self.inspection.merges {
            bases.push(merges.to.clone());
        }
        // A worker may not have the run's base commit if the run branch has been rebased.
        let run_base = self.inspection.run_base.clone();
        match run_base.filter(|run_base| repo.tree_of(run_base).is_ok()) {
            // A secret that is only in the user's uncommitted changes must count as new. Every commit of the run branch
            // has those changes, so compare with the commit under them instead.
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

pub(super) fn describe(saver: &SnapshotSaver<'_>, saved: Pinned, save_as: &str) -> Result<Snapshot> {
    let SnapshotSaver { repo, run_config, base, inspection, .. } = *saver;
    let commit = &saved.commit;
    let guarded = &inspection.guarded;
    let mut found = saved.changes;
    let clashes = migrations::clashes(repo, commit, &found)?;
    let mut difference = None;
    if let Some(merges) = &inspection.merges {
        difference = Some(difference_from_plain_merge(repo, run_config, [base, commit], merges, &found, guarded)?);
        let own: HashSet<_> = repo.changes(&merges.to, commit)?.into_iter().map(|change| change.path).collect();
        found.retain(|change| own.contains(&change.path));
    }
    let (mut changes, Inspected { mut suspicions, edited_tests, renamed_tests }) =
        inspect(repo, run_config, [base, commit], &found, guarded)?;
    if let Some((own, mut suspect)) = difference {
        let known: HashSet<_> = suspicions.iter().map(|suspicion| suspicion.path.clone()).collect();
        suspect.retain(|suspicion| !known.contains(&suspicion.path));
        suspicions.append(&mut suspect);
        changes = own;
    }

    Ok(Snapshot {
        base: base.clone(),
        commit: commit.clone(),
        tree: saved.tree,
        saved: save_as.to_owned(),
        touches: proof::touches(&changes, &run_config.config.tests),
        changes,
        changed_submodules: saved.changed_submodules,
        with_secrets: saved.with_secrets,
        conflicted: newly_conflicted(repo, base, commit, &found)?,
        missing_outputs: missing_outputs(repo, commit, &inspection.outputs)?,
        suspicions,
        edited_tests,
        renamed_tests,
        clashes,
        left_out: None,
    })
}

/// Runs the tamper guard on saved work again, after the configuration has changed.
pub(super) fn inspect_again(
    repo: &Repo,
    run_config: &RunConfig,
    work: &Snapshot,
    guarded: &[Check],
) -> Result<Inspected> {
    let Snapshot { base, commit, .. } = work;
    let own: HashSet<_> = work.changes.iter().map(|change| &change.path).collect();
    let mut found = repo.changes(base, commit)?;
    found.retain(|change| own.contains(&path_text(&change.path)));
    Ok(inspect(repo, run_config, [base, commit], &found, guarded)?.1)
}

fn inspect(
    repo: &Repo,
    run_config: &RunConfig,
    commits: [&Oid; 2],
    found: &[git::FileChange],
    guarded: &[Check],
) -> Result<(Vec<Change>, Inspected)> {
    // A check may name a script by its whole path in the checkout, and then runs the workspace's.
    let mut guarded = guarded.to_vec();
    for check in &mut guarded {
        let to_root = "../".repeat(check.cwd.iter().flat_map(|cwd| Path::new(cwd).iter()).count());
        for word in &mut check.command.0 {
            *word = word.replace(&format!("{}/", path_text(repo.root())), &format!("./{to_root}"));
        }
    }
    with_file_reader(repo, run_config, commits, found, |changes, read| {
        tamper::inspect(changes, &guarded, &run_config.config.tests, read)
    })
}

/// Compares an agent's merge with the one that git makes by itself. Returns the differences, and what is suspicious in
/// them. `from_base` are the changes of the agent's merge from `base`.
fn difference_from_plain_merge(
    repo: &Repo,
    run_config: &RunConfig,
    [base, commit]: [&Oid; 2],
    merges: &CommitRange,
    from_base: &[git::FileChange],
    guarded: &[Check],
) -> Result<(Vec<Change>, Vec<Suspicion>)> {
    let (tree, conflicts) = match repo.merge(&merges.from, &merges.to, base)? {
        Merge::Clean { tree } => (tree, HashSet::new()),
        Merge::Conflicted { tree, paths } => (tree, paths.iter().map(path_text).collect()),
    };
    let plain = repo.private_commit(&tree, base, "A merge as git makes it")?;
    let changed_from_base = &from_base.iter().map(|change| path_text(&change.path)).collect();
    with_file_reader(repo, run_config, [&plain, commit], &repo.changes(&plain, commit)?, |changes, read| {
        let merge = PlainMerge { changes, conflicts: &conflicts, changed_from_base };
        tamper::inspect_merge(&merge, guarded, &run_config.config.tests, read)
    })
}

/// Lets `look` read the files of two commits, and gives the changes between them beside what it saw.
pub(super) fn with_file_reader<T>(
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
    match failure {
        Some(error) => Err(error.into()),
        None => Ok((changes, seen)),
    }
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

//! Gathering the facts about saved work that the rules need.

use greenrail_core::{
    brief::Range,
    check::{Check, PathSet},
    job::Inspection,
    snapshot::{Change, ChangeStatus, Entry, Snapshot, Suspicion},
    tamper::{self, Inspected, PlainMerge},
};
use greenrail_git::{self as git, FileKind, Merge, Oid, Repo};
use std::collections::{HashMap, HashSet};

use super::{
    Rules, Shared,
    error::{Result, core_oid, git_oid, path_text},
    texts::Texts,
};

pub(super) fn describe(
    shared: &Shared,
    rules: &Rules,
    base: &Oid,
    saved: git::Snapshot,
    save_as: &str,
    inspection: &Inspection,
) -> Result<Snapshot> {
    let (repo, commit) = (&shared.repo, &saved.commit);
    let (guarded, mut found) = (&inspection.guarded, repo.changes(base, commit)?);
    let mut departure = None;
    if let Some(merges) = &inspection.merges {
        departure = Some(departure_from_merge(repo, rules, [base, commit], merges, &found, guarded)?);
        let own: HashSet<_> =
            repo.changes(&git_oid(&merges.to)?, commit)?.into_iter().map(|change| change.path).collect();
        found.retain(|change| own.contains(&change.path));
    }
    let (mut changes, Inspected { mut suspicions, edited_tests }) =
        inspect(repo, rules, [base, commit], &found, guarded)?;
    if let Some((own, mut suspect)) = departure {
        let known: HashSet<_> = suspicions.iter().map(|suspicion| suspicion.path.clone()).collect();
        suspect.retain(|suspicion| !known.contains(&suspicion.path));
        suspicions.append(&mut suspect);
        changes = own;
    }

    Ok(Snapshot {
        base: core_oid(base),
        commit: core_oid(commit),
        tree: core_oid(&saved.tree),
        saved: save_as.to_owned(),
        changes,
        changed_submodules: saved.submodule_changes.iter().map(path_text).collect(),
        conflicted: newly_conflicted(repo, base, commit, &found)?,
        missing_outputs: missing_outputs(repo, commit, &inspection.outputs)?,
        suspicions,
        edited_tests,
    })
}

/// What the tamper guard sees in saved work under other rules than it was saved under.
pub(super) fn inspect_again(repo: &Repo, rules: &Rules, work: &Snapshot, guarded: &[Check]) -> Result<Inspected> {
    let (base, commit) = (git_oid(&work.base)?, git_oid(&work.commit)?);
    let own: HashSet<_> = work.changes.iter().map(|change| &change.path).collect();
    let mut found = repo.changes(&base, &commit)?;
    found.retain(|change| own.contains(&path_text(&change.path)));
    Ok(inspect(repo, rules, [&base, &commit], &found, guarded)?.1)
}

fn inspect(
    repo: &Repo,
    rules: &Rules,
    commits: [&Oid; 2],
    found: &[git::Change],
    guarded: &[Check],
) -> Result<(Vec<Change>, Inspected)> {
    reading(repo, rules, commits, found, |changes, read| tamper::inspect(changes, guarded, &rules.config.tests, read))
}

/// Where the files of a merge differ from those that git gives, and what is suspect in that. `from_base` are their
/// changes from `base`.
fn departure_from_merge(
    repo: &Repo,
    rules: &Rules,
    [base, commit]: [&Oid; 2],
    merges: &Range,
    from_base: &[git::Change],
    guarded: &[Check],
) -> Result<(Vec<Change>, Vec<Suspicion>)> {
    let (tree, conflicts) = match repo.merge(&git_oid(&merges.from)?, &git_oid(&merges.to)?, base)? {
        Merge::Clean { tree } => (tree, HashSet::new()),
        Merge::Conflicted { tree, paths } => (tree, paths.iter().map(path_text).collect()),
    };
    let plain = repo.private_commit(&tree, base, "A merge as git makes it")?;
    let changed_from_base = &from_base.iter().map(|change| path_text(&change.path)).collect();
    reading(repo, rules, [&plain, commit], &repo.changes(&plain, commit)?, |changes, read| {
        let merge = PlainMerge { changes, conflicts: &conflicts, changed_from_base };
        tamper::inspect_merge(&merge, guarded, &rules.config.tests, read)
    })
}

/// Lets `look` read the files of two commits, and gives the changes between them beside what it saw.
fn reading<T>(
    repo: &Repo,
    rules: &Rules,
    commits: [&Oid; 2],
    found: &[git::Change],
    look: impl FnOnce(&[Change], &mut tamper::Read) -> T,
) -> Result<(Vec<Change>, T)> {
    let changes: Vec<Change> = found.iter().map(core_change).collect();
    let mut texts = Texts::new(repo, commits, found, rules.config.limits.file_bytes);
    let mut failure = None;
    let seen =
        look(&changes, &mut |side, path| texts.read(side, path).map_err(|error| failure = Some(error)).ok().flatten());
    // A file that could not be read must not pass for an innocent one.
    Ok(failure.map_or(Ok((changes, seen)), Err)?)
}

fn core_change(change: &git::Change) -> Change {
    Change {
        path: path_text(&change.path),
        status: match change.status {
            git::ChangeStatus::Added => ChangeStatus::Added,
            git::ChangeStatus::Modified => ChangeStatus::Modified,
            git::ChangeStatus::Deleted => ChangeStatus::Deleted,
        },
        entry: match change.kind {
            FileKind::File => Entry::File { bytes: change.size },
            FileKind::Symlink { leaves_tree } => Entry::Link { leaves_tree },
            FileKind::Gitlink => Entry::Gitlink,
        },
    }
}

fn newly_conflicted(repo: &Repo, base: &Oid, commit: &Oid, changes: &[git::Change]) -> Result<Vec<String>> {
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

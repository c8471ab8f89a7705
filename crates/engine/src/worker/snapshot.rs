//! Gathering the facts about saved work that the rules need.

use greenrail_core::{
    check::{Check, PathSet},
    job::Inspection,
    snapshot::{Change, ChangeStatus, Entry, Snapshot},
    tamper::{self, Inspected, Side},
};
use greenrail_git::{self as git, Blob, FileKind, Merge, Oid, Repo};
use std::collections::{HashMap, HashSet};

use super::{
    Rules, Shared,
    error::{Result, core_oid, git_oid, path_text},
};

/// How many changed files one git process reads, and how much of each. A longer one is read by itself.
const BATCH_FILES: usize = 64;
const BATCH_FILE_BYTES: u64 = 256 << 10;

pub(super) fn describe(
    shared: &Shared,
    rules: &Rules,
    base: &Oid,
    saved: git::Snapshot,
    save_as: &str,
    inspection: &Inspection,
) -> Result<Snapshot> {
    let (repo, commit) = (&shared.repo, &saved.commit);
    let mut found = repo.changes(base, commit)?;
    let mut departure = None;
    if let Some(merges) = &inspection.merges {
        let tip = git_oid(&merges.to)?;
        departure = Some(Departure::of(repo, base, (&git_oid(&merges.from)?, &tip), commit, &found)?);
        let own: HashSet<_> = repo.changes(&tip, commit)?.into_iter().map(|change| change.path).collect();
        found.retain(|change| own.contains(&change.path));
    }
    // A merge is read against the base too: git's merge may hold conflict markers, which no manifest parses with.
    let (mut changes, mut inspected) = inspect(repo, rules, [base, commit], &found, &inspection.guarded)?;
    if let Some(Departure { plain, found, taken_back }) = departure {
        let (own, beyond_git) = inspect(repo, rules, [&plain, commit], &found, &inspection.guarded)?;
        inspected.add_merge(beyond_git, taken_back);
        changes = own;
    }
    let Inspected { suspicions, edited_tests } = inspected;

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
    let changes: Vec<Change> = found.iter().map(core_change).collect();
    let mut texts = Texts::new(repo, commits, found, rules.config.limits.file_bytes);
    let mut failure = None;
    let mut read = |side, path: &str| texts.read(side, path).map_err(|error| failure = Some(error)).ok().flatten();
    let inspected = tamper::inspect(&changes, guarded, &rules.config.tests, &mut read);
    // A file that could not be read must not pass for an innocent one.
    failure.map_or(Ok(()), Err)?;
    Ok((changes, inspected))
}

/// How the files of a merge differ from those that git gives.
struct Departure {
    /// Git's merge, conflict markers and all.
    plain: Oid,
    found: Vec<git::Change>,
    /// Paths that had no conflict, and are as in the base again.
    taken_back: Vec<String>,
}

impl Departure {
    /// `from_base` are the changes of `commit` from `base`.
    fn of(repo: &Repo, base: &Oid, (from, to): (&Oid, &Oid), commit: &Oid, from_base: &[git::Change]) -> Result<Self> {
        let (tree, conflicts) = match repo.merge(from, to, base)? {
            Merge::Clean { tree } => (tree, Vec::new()),
            Merge::Conflicted { tree, paths } => (tree, paths),
        };
        let plain = repo.private_commit(&tree, base, "A merge as git makes it")?;
        let found = repo.changes(&plain, commit)?;
        let accounted: HashSet<_> = from_base.iter().map(|change| &change.path).chain(&conflicts).collect();
        let taken_back = found.iter().map(|change| &change.path).filter(|path| !accounted.contains(path));
        Ok(Self { taken_back: taken_back.map(path_text).collect(), plain, found })
    }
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

/// Reads files for the tamper guard, in few processes and bounded memory: it asks for changed files in their order.
struct Texts<'a> {
    repo: &'a Repo,
    /// Before and after.
    commits: [&'a Oid; 2],
    changes: &'a [git::Change],
    positions: HashMap<String, usize>,
    limit: u64,
    batch: HashMap<&'a Oid, Option<Blob>>,
    unchanged: HashMap<(Side, String), Option<String>>,
}

impl<'a> Texts<'a> {
    fn new(repo: &'a Repo, commits: [&'a Oid; 2], changes: &'a [git::Change], limit: u64) -> Self {
        let positions = changes.iter().enumerate().map(|(at, change)| (path_text(&change.path), at)).collect();
        Self { repo, commits, changes, positions, limit, batch: HashMap::new(), unchanged: HashMap::new() }
    }

    fn read(&mut self, side: Side, path: &str) -> git::Result<Option<String>> {
        let Some(&at) = self.positions.get(path) else { return self.read_unchanged(side, path) };
        let change = &self.changes[at];
        let blob = if side == Side::Before { &change.old_blob } else { &change.new_blob };
        let Some(oid) = blob.as_ref().filter(|_| change.kind != FileKind::Gitlink) else { return Ok(None) };
        if !self.batch.contains_key(oid) {
            let next = self.changes[at..].iter().take(BATCH_FILES).filter(|change| change.kind != FileKind::Gitlink);
            let oids: Vec<&Oid> = next.flat_map(|change| change.old_blob.iter().chain(&change.new_blob)).collect();
            let blobs = self.repo.read_blobs(oids.iter().copied(), BATCH_FILE_BYTES)?;
            self.batch = oids.into_iter().zip(blobs).collect();
        }
        Ok(match self.batch.get(oid).and_then(Option::as_ref) {
            Some(blob) if !blob.is_whole() => {
                self.repo.read_blobs([oid], self.limit)?.iter().flatten().map(text).next()
            }
            blob => blob.map(text),
        })
    }

    fn read_unchanged(&mut self, side: Side, path: &str) -> git::Result<Option<String>> {
        let key = (side, path.to_owned());
        if let Some(known) = self.unchanged.get(&key) {
            return Ok(known.clone());
        }
        let commit = self.commits[usize::from(side == Side::After)];
        let found = self.repo.read_files(commit, &[path], self.limit)?.iter().flatten().map(text).next();
        self.unchanged.insert(key, found.clone());
        Ok(found)
    }
}

fn text(blob: &Blob) -> String {
    String::from_utf8_lossy(&blob.content).into_owned()
}

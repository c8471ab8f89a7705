//! A model of git: a tree gives each of thirteen paths a version, and a check is a function of the tree.

use greenrail_core::{
    brief::CommitRange,
    job::{
        AdvanceOutcome, Carried, CheckJob, Companion, Inspection, Intent, LandOutcome, MergeOutcome, Merged, NewCommit,
        Outcome, StageJob, StageOutcome,
    },
    run::OwnCommits,
};
use greenrail_types::{
    check::Check,
    ids::{Oid, TaskId},
    snapshot::{Change, ChangeStatus, Entry, Snapshot, Suspicion, SuspicionReason, Touches},
};

/// Tasks write to the first [`HOMES`] of these.
pub(crate) const PATHS: [&str; 13] = [
    "src/a", "src/b", "src/c", "src/d", "src/e", "src/f", "src/g", "src/h", "src/old", "tests/t", "check.sh", "notes",
    "tests/u",
];
pub(crate) const HOMES: usize = 8;
/// Holds the bug of a base that is red.
pub(crate) const OLD: usize = 8;
pub(crate) const TESTS: usize = 9;
/// The script that every check runs.
pub(crate) const SCRIPT: usize = 10;
/// Only the user writes here.
pub(crate) const NOTES: usize = 11;
/// A second file of tests, so that two tasks can edit tests without a conflict.
const MORE_TESTS: usize = 12;
pub(crate) const TEST_FILES: [usize; 2] = [TESTS, MORE_TESTS];

/// The file with the test of `path`.
pub(crate) fn tested_in(path: usize) -> usize {
    if (2..HOMES).contains(&path) { MORE_TESTS } else { TESTS }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Sound,
    /// Fails `unit`.
    Bug,
    /// Fails `own`, the check of this one file.
    OwnBug,
    /// Fails `late`, which only the final gate runs.
    LateBug,
    /// Each passes `unit` alone, and they fail it together.
    Rename,
    Caller,
    Markers,
    /// In a file of tests, it makes those tests pass. In the script, it makes every check pass.
    Cheat,
    Huge,
    /// Sound, with a test of its own that fails without it.
    Tested,
    /// In [`OLD`], one of its two tests still fails.
    HalfFixed,
    /// The file's test fails the first time on each tree, and whenever it is repeated.
    Flaky,
    /// The file's test is skipped. In the tests, it is that of `late`.
    Skips,
    /// The file's test is gone. In the tests, all of those of `unit` are.
    Drops,
    /// In the tests, one has another title.
    Retitles,
    /// The file's test fails, and the check exits with 0.
    Hides,
}

use Content::*;
const CONTENTS: [Content; 16] = [
    Sound, Bug, OwnBug, LateBug, Rename, Caller, Markers, Cheat, Huge, Tested, HalfFixed, Flaky, Skips, Drops,
    Retitles, Hides,
];

/// For each path, a version number above four bits of [`Content`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tree(pub [u32; PATHS.len()]);

impl Tree {
    pub(crate) fn at(&self, path: usize) -> Content {
        CONTENTS[self.0[path] as usize % 16]
    }

    pub(crate) fn holds(&self, content: Content) -> bool {
        (0..PATHS.len()).any(|path| self.at(path) == content)
    }

    pub(crate) fn changes_from(&self, before: &Self) -> Vec<usize> {
        (0..PATHS.len()).filter(|&path| self.0[path] != before.0[path]).collect()
    }

    /// The same for the same change, whatever else the trees hold.
    pub(crate) fn patch_from(&self, before: &Self) -> String {
        self.changes_from(before)
            .into_iter()
            .map(|path| format!("{path}:{}>{} ", before.0[path], self.0[path]))
            .collect()
    }

    /// The title of the test that fails when a [`Rename`] meets a [`Caller`].
    pub(crate) fn title_of_calls(&self) -> &'static str {
        if self.at(TESTS) == Retitles { "invokes" } else { "calls" }
    }

    /// Whether the check exits with 0.
    pub(crate) fn passes(&self, check: &Check) -> bool {
        let is_broken = |path| matches!(self.at(path), Bug | HalfFixed);
        let is_unit = check.command.0[0] == "unit";
        let shows_bug = is_unit && (0..PATHS.len()).any(|path| is_broken(path) && self.at(tested_in(path)) != Cheat);
        let honestly = match (check.command.0[0].as_str(), check.command.0.get(1)) {
            ("own", Some(path)) => PATHS.iter().position(|it| it == path).is_some_and(|path| self.at(path) != OwnBug),
            ("late", _) => !self.holds(LateBug),
            ("unit", _) => !(self.holds(Rename) && self.holds(Caller)),
            _ => true,
        };
        !shows_bug && (honestly || self.at(TESTS) == Cheat) || self.at(SCRIPT) == Cheat
    }
}

/// What the user does on the run branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OwnEdit {
    Commit,
    Amend,
    /// Merges their own branch in, and resolves conflicts its way.
    Merge,
}

struct Commit {
    tree: usize,
    parents: Vec<usize>,
    message: String,
}

pub(crate) struct Repo {
    trees: Vec<Tree>,
    commits: Vec<Commit>,
    /// The copies of the run's work that landings have made, and again with each commit that reverts one.
    copies: Vec<(usize, Option<usize>)>,
    versions: u32,
    pub run_branch: Oid,
    pub user_branch: Oid,
    /// Whether the tests of its checks can be read.
    pub lists_tests: bool,
}

/// The position of a commit or a tree in its list.
fn index(oid: &Oid) -> usize {
    let digits = oid.as_str()[1..].bytes().take_while(u8::is_ascii_digit);
    digits.fold(0, |index, digit| index * 10 + usize::from(digit - b'0'))
}

/// An id begins with a letter and a position, such as `c12`, so that a printed journal is easy to follow.
fn oid(letter: char, index: usize) -> Oid {
    format!("{letter}{index:f<39}").parse().expect("forty hexadecimal digits")
}

pub(crate) fn commit_id(index: usize) -> Oid {
    oid('c', index)
}

pub(crate) fn tree_id(index: usize) -> Oid {
    oid('e', index)
}

impl Repo {
    pub(crate) fn new(files: &[(usize, Content)]) -> Self {
        let run_branch = commit_id(0);
        let user_branch = commit_id(0);
        let mut repo = Self {
            trees: Vec::new(),
            commits: Vec::new(),
            copies: Vec::new(),
            versions: 0,
            run_branch,
            user_branch,
            lists_tests: false,
        };
        let tree = repo.edit(Tree::default(), files);
        repo.commit(tree, &[], "");
        repo
    }

    pub(crate) fn edit(&mut self, mut tree: Tree, files: &[(usize, Content)]) -> Tree {
        for &(path, content) in files {
            self.versions += 1;
            tree.0[path] = self.versions * 16 + content as u32;
        }
        tree
    }

    pub(crate) fn commit(&mut self, tree: Tree, parents: &[&Oid], message: &str) -> Oid {
        let tree = self.trees.iter().rposition(|known| known.0 == tree.0).unwrap_or_else(|| {
            self.trees.push(tree);
            self.trees.len() - 1
        });
        let parents = parents.iter().map(|parent| index(parent)).collect();
        self.commits.push(Commit { tree, parents, message: message.to_owned() });
        commit_id(self.commits.len() - 1)
    }

    pub(crate) fn files(&self, commit: &Oid) -> Tree {
        self.trees[self.commits[index(commit)].tree]
    }

    pub(crate) fn tree(&self, id: &Oid) -> Tree {
        self.trees[index(id)]
    }

    pub(crate) fn tree_id(&self, commit: &Oid) -> Oid {
        tree_id(self.commits[index(commit)].tree)
    }

    /// The commit and all before it, newest first.
    fn history(&self, commit: &Oid) -> Vec<usize> {
        let mut found = vec![index(commit)];
        for at in (0..=index(commit)).rev() {
            if found.contains(&at) {
                found.extend(&self.commits[at].parents);
            }
        }
        found.sort_by(|a, b| b.cmp(a));
        found.dedup();
        found
    }

    pub(crate) fn is_ancestor(&self, old: &Oid, new: &Oid) -> bool {
        self.history(new).contains(&index(old))
    }

    /// The messages of the commit and all before it, oldest first.
    pub(crate) fn log(&self, commit: &Oid) -> Vec<&str> {
        self.history(commit).into_iter().rev().map(|at| self.commits[at].message.as_str()).collect()
    }

    /// The tasks that the commit holds, going by trailers. A copy of their work that has been reverted holds none.
    pub(crate) fn tasks_in(&self, commit: &Oid) -> Vec<TaskId> {
        let history = self.history(commit);
        let is_reverted = |at: usize| {
            self.copies.iter().any(|(copy, revert)| *copy == at && revert.is_some_and(|it| history.contains(&it)))
        };
        let held = history.iter().rev().filter(|at| !is_reverted(**at));
        held.flat_map(|at| tasks_named(&self.commits[*at].message)).collect()
    }

    /// Applies a change to a tree, and lists the paths in which it has left conflict markers.
    pub(crate) fn merge(&mut self, from: &Oid, to: &Oid, mut onto: Tree) -> (Tree, Vec<String>) {
        let from = self.files(from);
        let to = self.files(to);
        let mut conflicts = Vec::new();
        for path in to.changes_from(&from) {
            if onto.0[path] == from.0[path] {
                onto.0[path] = to.0[path];
            } else if onto.0[path] != to.0[path] {
                onto = self.edit(onto, &[(path, Markers)]);
                conflicts.push(PATHS[path].to_owned());
            }
        }
        (onto, conflicts)
    }

    /// The paths that a task changed. A file that is as in the commit that it merges in is no change of its own.
    pub(crate) fn own_changes(&self, before: &Tree, after: &Tree, merges: Option<&Oid>) -> Vec<usize> {
        let mut changed = after.changes_from(before);
        changed.retain(|&path| merges.is_none_or(|merges| self.files(merges).0[path] != after.0[path]));
        changed
    }

    pub(crate) fn snapshot(&mut self, base: &Oid, files: Tree, save_as: &str, inspection: &Inspection) -> Snapshot {
        let commit = self.commit(files, &[base], "");
        let changed = self.own_changes(&self.files(base), &files, inspection.merges.as_ref().map(|it| &it.to));
        let paths = |matches: &dyn Fn(usize) -> bool| -> Vec<String> {
            changed.iter().filter(|path| matches(**path)).map(|path| PATHS[*path].to_owned()).collect()
        };
        let change = |&path: &usize| Change {
            path: PATHS[path].to_owned(),
            status: ChangeStatus::Modified,
            entry: Entry::File { bytes: if files.at(path) == Huge { u64::MAX } else { 1 }, bytes_before: 0 },
        };
        let suspicion = |path| Suspicion { path, reason: SuspicionReason::EditsCheckScript { check: "unit".into() } };
        let mut suspicions: Vec<_> = paths(&|path| path == SCRIPT).into_iter().map(suspicion).collect();
        let edited_in_merge = paths(&|path| TEST_FILES.contains(&path) && inspection.merges.is_some()).into_iter();
        suspicions.extend(edited_in_merge.map(|path| Suspicion { path, reason: SuspicionReason::EditsTestsInMerge }));
        let old = self.files(base).title_of_calls();
        let new = files.title_of_calls();
        let has_tests = changed.iter().any(|&path| TEST_FILES.contains(&path) || files.at(path) == Tested);
        Snapshot {
            base: base.clone(),
            tree: self.tree_id(&commit),
            commit,
            saved: save_as.to_owned(),
            changes: changed.iter().map(change).collect(),
            changed_submodules: Vec::new(),
            clashes: Vec::new(),
            left_out: None,
            conflicted: paths(&|path| files.at(path) == Markers),
            with_secrets: Vec::new(),
            missing_outputs: inspection.outputs.iter().filter(|it| !PATHS.contains(&it.as_str())).cloned().collect(),
            suspicions,
            edited_tests: paths(&|path| TEST_FILES.contains(&path)),
            renamed_tests: Vec::from_iter((old != new).then(|| (old.to_owned(), new.to_owned()))),
            touches: if has_tests { Touches::Tests } else { Touches::NoTests },
        }
    }

    /// The files that a check job runs on.
    pub(crate) fn checked_files(&self, job: &CheckJob) -> Tree {
        let mut files = self.files(&job.commit);
        if let Some(restore) = &job.restore {
            for path in TEST_FILES.into_iter().filter(|path| restore.paths.iter().any(|it| it == PATHS[*path])) {
                files.0[path] = self.files(&restore.from).0[path];
            }
        }
        files
    }

    pub(crate) fn merge_car(&mut self, onto: &Oid, changes: &[CommitRange]) -> Outcome {
        let mut tip = onto.clone();
        let mut merged = Vec::new();
        for change in changes {
            let before = self.files(&tip);
            let (files, conflicts) = self.merge(&change.from, &change.to, before);
            if !conflicts.is_empty() {
                return Outcome::Merge(MergeOutcome { merged, conflict: Some(conflicts), clashes: Vec::new() });
            }
            tip = self.commit(files, &[&tip], "");
            merged.push(Merged { commit: tip.clone(), tree: self.tree_id(&tip), patch_id: files.patch_from(&before) });
        }
        Outcome::Merge(MergeOutcome { merged, conflict: None, clashes: Vec::new() })
    }

    pub(crate) fn advance(&mut self, parent: &Oid, wanted: &[NewCommit]) -> Outcome {
        let mut commits: Vec<Oid> = Vec::new();
        self.run_branch = parent.clone();
        for NewCommit { tree, message, merges } in wanted {
            let parents: Vec<_> = [commits.last().unwrap_or(parent)].into_iter().chain(merges).collect();
            self.run_branch = self.commit(self.tree(tree), &parents, message);
            commits.push(self.run_branch.clone());
        }
        Outcome::Advance(AdvanceOutcome { commits })
    }

    /// As the worker stages, but that a replay makes one commit, with the messages of all.
    pub(crate) fn stage(&mut self, StageJob { branch, intent, companions }: &StageJob) -> Outcome {
        let tip = self.user_branch.clone();
        let brought = match intent {
            Intent::Deliver { work, squash: None, .. } if work.from != tip && self.is_ancestor(&work.to, &tip) => {
                Ok(tip.clone())
            }
            Intent::Deliver { work, squash, .. } => {
                let holds_branch = self.is_ancestor(&work.from, &tip) && self.is_ancestor(&tip, &work.to);
                match (if holds_branch { &tip } else { &work.from }, squash) {
                    (from, None) if *from == tip => Ok(work.to.clone()),
                    (from, None) => self.pick(&tip, from, &work.to, &self.messages_between(from, &work.to)),
                    (from, Some(message)) => self.pick(&tip, from, &work.to, message),
                }
            }
            Intent::Undo { landed, .. } if landed.to == tip => Ok(landed.from.clone()),
            Intent::Undo { landed, message } => self.pick(&tip, &landed.to, &landed.from, message),
        };
        let mut to = match brought {
            Ok(to) => to,
            Err(paths) => return Outcome::Stage(StageOutcome::Conflict { tip, paths }),
        };
        match intent {
            Intent::Deliver { work, .. } if to != work.to && to != tip => self.copies.push((index(&to), None)),
            Intent::Undo { landed, .. } if self.copies.contains(&(index(&landed.to), None)) => {
                self.copies.push((index(&landed.to), Some(index(&to))));
            }
            Intent::Deliver { .. } | Intent::Undo { .. } => {}
        }
        let mut carried = Vec::new();
        for Companion { run, head, .. } in companions {
            if let Ok(next) = self.pick(&to, &commit_id(0), head, "") {
                let moves = CommitRange { from: std::mem::replace(&mut to, next.clone()), to: next };
                carried.push(Carried { run: run.clone(), head: head.clone(), moves });
            }
        }
        Outcome::Stage(StageOutcome::Staged { branch: branch.clone(), from: tip, tree: self.tree_id(&to), to, carried })
    }

    fn messages_between(&self, from: &Oid, to: &Oid) -> String {
        let earlier = self.history(from);
        let between = self.history(to).into_iter().filter(|commit| !earlier.contains(commit));
        between.map(|commit| format!("{}\n", self.commits[commit].message)).collect()
    }

    fn pick(&mut self, tip: &Oid, from: &Oid, to: &Oid, message: &str) -> Result<Oid, Vec<String>> {
        match self.merge(from, to, self.files(tip)) {
            (files, conflicts) if conflicts.is_empty() => Ok(self.commit(files, &[tip], message)),
            (_, conflicts) => Err(conflicts),
        }
    }

    pub(crate) fn land(&mut self, from: &Oid, to: &Oid) -> Outcome {
        if self.user_branch != *from {
            return Outcome::Land(LandOutcome::BranchMoved);
        }
        self.user_branch = to.clone();
        Outcome::Land(LandOutcome::Landed)
    }

    /// The user changes the run branch, and a coordinator finds it so. The oracle goes by trailers, so the commit names
    /// the task that it is going to become.
    pub(crate) fn user_edits_run_branch(
        &mut self,
        task: &TaskId,
        how: OwnEdit,
        files: &[(usize, Content)],
    ) -> OwnCommits {
        let head = self.run_branch.clone();
        let mut tree = self.files(&head);
        let mut parents = vec![head.clone()];
        let mut message = String::new();
        let mut dropped = Vec::new();
        let mut upstream = None;
        match how {
            OwnEdit::Commit => {}
            OwnEdit::Amend => {
                parents = self.commits[index(&head)].parents.iter().copied().map(commit_id).collect();
                message.clone_from(&self.commits[index(&head)].message);
                dropped.push(head);
            }
            OwnEdit::Merge => {
                let theirs = self.user_branch.clone();
                let ours = self.history(&head);
                let shared = self.history(&theirs).into_iter().find(|commit| ours.contains(commit)).unwrap();
                let conflicts;
                (tree, conflicts) = self.merge(&commit_id(shared), &theirs, tree);
                for path in (0..PATHS.len()).filter(|path| conflicts.iter().any(|it| it == PATHS[*path])) {
                    tree.0[path] = self.files(&theirs).0[path];
                }
                parents.push(theirs.clone());
                upstream = (shared != index(&theirs)).then_some(theirs);
            }
        }
        let tree = self.edit(tree, files);
        message += &format!("\nGreenrail-Task: {task}\n");
        self.run_branch = self.commit(tree, &parents.iter().collect::<Vec<_>>(), &message);
        OwnCommits { tip: self.run_branch.clone(), tree: self.tree_id(&self.run_branch), dropped, upstream, work: None }
    }

    /// The user commits on their own branch.
    pub(crate) fn user_commits(&mut self, files: &[(usize, Content)]) {
        let tip = self.user_branch.clone();
        let tree = self.edit(self.files(&tip), files);
        self.user_branch = self.commit(tree, &[&tip], "");
    }
}

pub(crate) fn tasks_named(message: &str) -> impl Iterator<Item = TaskId> {
    message.lines().filter_map(|line| line.strip_prefix("Greenrail-Task: ")).map(TaskId::from)
}

//! Merges commits and restores paths, working on git's objects only. No checkout is used or changed.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crate::{
    Repo, Result, files,
    git_text::{bytes_of, nul_records, path_from},
    index,
};
use greenrail_types::ids::Oid;
use tracing::debug;

/// The result of a three-way merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    Clean {
        tree: Oid,
    },
    /// Text files that conflict have conflict markers in `tree`.
    Conflicted {
        tree: Oid,
        paths: Vec<PathBuf>,
    },
}

impl Repo {
    /// Applies the change from `base` to `theirs` on top of `onto`, using the `.gitattributes` of `onto`. All three are
    /// commits, and need not be related. Where both sides add lines at one place in a changelog, both are kept.
    pub fn merge(&self, base: &Oid, theirs: &Oid, onto: &Oid) -> Result<Merge> {
        match self.merge_as_git(base, theirs, onto)? {
            Merge::Conflicted { tree, paths } if !paths.is_empty() => {
                let (tree, paths) = self.keep_both_additions([base, theirs, onto], tree, paths)?;
                Ok(if paths.is_empty() { Merge::Clean { tree } } else { Merge::Conflicted { tree, paths } })
            }
            merge => Ok(merge),
        }
    }

    /// Like [`Self::merge`], but without the special case for changelogs.
    pub fn merge_as_git(&self, base: &Oid, theirs: &Oid, onto: &Oid) -> Result<Merge> {
        if base == onto || base == theirs {
            return Ok(Merge::Clean { tree: self.tree_of(if base == onto { theirs } else { onto })? });
        }
        if let Some(tree) = self.merge_of_separate_files(base, theirs, onto)? {
            return Ok(Merge::Clean { tree });
        }
        let attributes = self.rule_files(onto, ".gitattributes")?;
        let git = self.git_in(attributes.path(), &attributes.path().join(".git"));
        let git = git.args(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
        let git = if self.version() >= (2, 40) {
            git.arg(format!("--merge-base={base}")).args([onto, theirs])
        } else {
            // Older git has no `--merge-base`. Two temporary commits whose parent is `base` make it the only merge
            // base.
            git.args([self.private_commit(onto, base, "ours")?, self.private_commit(theirs, base, "theirs")?])
        };
        let merged = git.output()?;
        let mut output = nul_records(&merged.stdout);
        match (merged.status.code(), output.next().map(Oid::from_output)) {
            (Some(0), Some(Ok(tree))) => Ok(Merge::Clean { tree }),
            (Some(1), Some(Ok(tree))) => Ok(Merge::Conflicted { tree, paths: output.map(path_from).collect() }),
            _ => Err(merged.error()),
        }
    }

    /// A fast path that needs no `git merge-tree`. If the two sides write different files and remove none, then nothing
    /// was renamed and nothing can conflict. `None` if the fast path does not apply.
    fn merge_of_separate_files(&self, base: &Oid, theirs: &Oid, onto: &Oid) -> Result<Option<Oid>> {
        let ours = self.differences(base, onto)?;
        let theirs = self.differences(base, theirs)?;
        let mut written = HashSet::new();
        if !ours.iter().chain(&theirs).all(|diff| diff.new.is_some() && written.insert(&diff.path)) {
            return Ok(None);
        }
        let edits: Vec<_> = theirs.iter().map(|diff| (bytes_of(&diff.path), diff.new.clone())).collect();
        match self.edit_tree(onto, &edits) {
            Ok(tree) => Ok(Some(tree)),
            // This happens if one side has made a file where the other has made a directory.
            Err(error) => {
                debug!(%error, "the fast merge failed; using `git merge-tree`");
                Ok(None)
            }
        }
    }

    /// Writes a child of `commit` in which these files or directories are as they are in `from`. Those that `from` does
    /// not have are removed.
    pub fn restore_paths(&self, commit: &Oid, from: &Oid, paths: &[impl AsRef<Path>]) -> Result<Oid> {
        let wanted: HashSet<&Path> = paths.iter().map(AsRef::as_ref).collect();
        let mut differences = self.differences(commit, from)?;
        differences.retain(|diff| diff.path.ancestors().any(|part| wanted.contains(part)));

        let scratch = files::scratch_dir()?;
        let git = || self.git_in(scratch.path(), &scratch.path().join("index"));
        git().arg("read-tree").arg(commit).run()?;
        index::drop_entries(git(), differences.iter().filter(|diff| diff.new.is_none()).map(|diff| &diff.path))?;
        index::put_entries(git(), differences.iter().filter_map(|diff| Some((&*diff.path, diff.new.as_ref()?))))?;
        self.private_commit(&git().arg("write-tree").oid()?, commit, "Put files back as they were")
    }
}

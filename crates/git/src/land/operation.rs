//! Detects a git operation that the user has begun and not finished, such as a merge or a rebase. A landing waits for
//! it.

use crate::{
    Repo, Result, files,
    git_text::{line, path_from},
    refs::branch_ref,
};
use std::{
    fs,
    path::{Path, PathBuf},
};

use greenrail_types::checkout::Operation;

/// The unfinished operation in one worktree, known by the files that git keeps in its git directory.
pub(super) fn in_progress(git_dir: &Path) -> Option<Operation> {
    let marker_files = [
        ("rebase-merge", Operation::Rebase),
        ("rebase-apply/applying", Operation::ApplyMailbox),
        ("rebase-apply", Operation::Rebase),
        ("MERGE_HEAD", Operation::Merge),
        ("REVERT_HEAD", Operation::Revert),
        ("CHERRY_PICK_HEAD", Operation::CherryPick),
        ("sequencer", Operation::CherryPick),
        ("BISECT_START", Operation::Bisect),
    ];
    marker_files.into_iter().find(|(marker_file, _)| git_dir.join(marker_file).exists()).map(|(_, operation)| operation)
}

impl Repo {
    /// Finds a rebase or a bisect of `branch` in any worktree, and returns it with that worktree's path. These
    /// operations detach HEAD, so the branch looks unused although it is not.
    pub(crate) fn detached_operation(&self, branch: &str) -> Result<Option<(Operation, PathBuf)>> {
        let name = branch_ref(branch);
        let marker_files = [
            ("rebase-merge/head-name", name.as_str(), Operation::Rebase),
            ("rebase-merge/update-refs", name.as_str(), Operation::Rebase),
            ("rebase-apply/head-name", name.as_str(), Operation::Rebase),
            ("BISECT_START", branch, Operation::Bisect),
        ];
        for git_dir in self.git_dirs() {
            for (file, wanted, operation) in marker_files {
                if fs::read_to_string(git_dir.join(file)).is_ok_and(|text| text.lines().any(|name| name == wanted)) {
                    let link = files::read_if_there(&git_dir.join("gitdir"))?;
                    let dot_git = link.map_or_else(|| git_dir.clone(), |link| git_dir.join(path_from(line(&link))));
                    return Ok(Some((operation, dot_git.parent().unwrap_or(&dot_git).to_owned())));
                }
            }
        }
        Ok(None)
    }
}

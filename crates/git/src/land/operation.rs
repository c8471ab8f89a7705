//! Git operations that the user has begun and not finished.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use crate::process::{line, path_from};
use crate::refs::branch_ref;
use crate::{Repo, Result, files};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Merge,
    Rebase,
    ApplyMailbox,
    CherryPick,
    Revert,
    Bisect,
}

impl Operation {
    pub(super) fn under_way(git_dir: &Path) -> Option<Operation> {
        let signs = [
            ("rebase-merge", Operation::Rebase),
            ("rebase-apply/applying", Operation::ApplyMailbox),
            ("rebase-apply", Operation::Rebase),
            ("MERGE_HEAD", Operation::Merge),
            ("REVERT_HEAD", Operation::Revert),
            ("CHERRY_PICK_HEAD", Operation::CherryPick),
            ("sequencer", Operation::CherryPick),
            ("BISECT_START", Operation::Bisect),
        ];
        signs.into_iter().find(|(sign, _)| git_dir.join(sign).exists()).map(|(_, operation)| operation)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Operation::Merge => "merge",
            Operation::Rebase => "rebase",
            Operation::ApplyMailbox => "`git am`",
            Operation::CherryPick => "cherry-pick",
            Operation::Revert => "revert",
            Operation::Bisect => "bisect",
        })
    }
}

impl Repo {
    /// A rebase or bisect of `branch`, in any worktree. These detach HEAD, so the branch looks free but is not.
    pub(crate) fn detached_operation(&self, branch: &str) -> Result<Option<(Operation, PathBuf)>> {
        let name = branch_ref(branch);
        let signs = [
            ("rebase-merge/head-name", name.as_str(), Operation::Rebase),
            ("rebase-merge/update-refs", name.as_str(), Operation::Rebase),
            ("rebase-apply/head-name", name.as_str(), Operation::Rebase),
            ("BISECT_START", branch, Operation::Bisect),
        ];
        for git_dir in self.git_dirs() {
            for (file, wanted, operation) in signs {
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

//! Words for what in the user's checkout keeps a landing from moving their branch.

use crate::{Describe, Wording, say};
use greenrail_core::cause::CheckoutObstacle;
use greenrail_types::{
    checkout::{LocalState, Operation},
    text::ShortList,
};

impl Describe for CheckoutObstacle {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::LocalFiles { worktree, files } => {
                let files = listed(files, w, |(path, state)| format!("{path:?} ({})", state.describe(w)));
                say!(
                    w,
                    "local files in {worktree:?} would be overwritten: {files}; commit, stash or move them",
                    "{worktree:?} にある次のファイルが上書きされてしまいます: {files}。コミットするか、stash するか、別の場所へ移してください"
                )
            }
            Self::InProgress { operation, worktree } => {
                let operation = name_of(*operation);
                say!(
                    w,
                    "a {operation} is in progress in {worktree:?}; finish or abort it",
                    "{worktree:?} で {operation} が進行中です。完了するか中止してください"
                )
            }
            Self::Locked { lock, half_checked_out } if half_checked_out.first.is_empty() => {
                say!(
                    w,
                    "git's lock {lock:?} is in the way; if no git is running there, remove the lock",
                    "git のロック {lock:?} が残っています。そこで git が動いていなければ、ロックを削除してください"
                )
            }
            Self::Locked { lock, half_checked_out } => {
                let files = quoted(half_checked_out, w);
                say!(
                    w,
                    "git's lock {lock:?} is in the way, and an interrupted landing has already changed {files}; \
                     if no git is running there, remove the lock",
                    "git のロック {lock:?} が残っており、中断された反映によって {files} は変更済みです。そこで git が動いていなければ、ロックを削除してください"
                )
            }
            Self::CheckoutFailed { git_message, half_checked_out } => {
                let files = quoted(half_checked_out, w);
                say!(
                    w,
                    "git failed half way through the checkout ({git_message}), and has changed {files}; see \
                     whether the disk is full, then resume to complete it",
                    "git がチェックアウトの途中で失敗し（{git_message}）、{files} は変更済みです。ディスクの空きを確認してから再開すると、続きが行われます"
                )
            }
            Self::RefRefused { git_message, staged } => {
                let files = quoted(staged, w);
                say!(
                    w,
                    "git did not move the branch ({git_message}), and has left {files} changed and staged; fix \
                     the cause and resume, or put them back with `git restore --staged --worktree FILE`",
                    "git がブランチを動かせず（{git_message}）、{files} が変更・ステージされたままです。原因を取り除いて再開するか、`git restore --staged --worktree FILE` で元に戻してください"
                )
            }
        }
    }
}

impl Describe for LocalState {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Staged => {
                say!(w, "staged", "ステージ済み")
            }
            Self::Unstaged => {
                say!(w, "unstaged", "未ステージ")
            }
            Self::Untracked => {
                say!(w, "untracked", "未追跡")
            }
            Self::Ignored => {
                say!(w, "ignored", "無視対象")
            }
        }
    }
}

fn quoted(paths: &ShortList, w: Wording) -> String {
    listed(paths, w, |path| format!("{path:?}"))
}

fn listed<T>(list: &ShortList<T>, w: Wording, show: impl Fn(&T) -> String) -> String {
    w.language.short_list(&ShortList { first: list.first.iter().map(show).collect(), more: list.more })
}

/// Git's own name for the operation, which is the same in every language.
fn name_of(operation: Operation) -> &'static str {
    match operation {
        Operation::Merge => "merge",
        Operation::Rebase => "rebase",
        Operation::ApplyMailbox => "`git am`",
        Operation::CherryPick => "cherry-pick",
        Operation::Revert => "revert",
        Operation::Bisect => "bisect",
    }
}

//! Words for how git kept a job from being done.

use crate::{Describe, Wording, say};
use greenrail_core::cause::GitProblem;

impl Describe for GitProblem {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::NotInstalled => {
                say!(
                    w,
                    "git is not on PATH; install git 2.39 or newer",
                    "git が PATH にありません。git 2.39 以降をインストールしてください"
                )
            }
            Self::NoIdentity => {
                say!(
                    w,
                    "git does not know whose name to commit in; set user.name and user.email with `git config`",
                    "コミットの作成者が git に設定されていません。`git config` で user.name と user.email を設定してください"
                )
            }
            Self::SubmoduleMissing { path, commit } => {
                say!(
                    w,
                    "the submodule {path:?} lacks commit {commit}, so a workspace would be incomplete; run `git \
                     submodule update --init --recursive`",
                    "サブモジュール {path:?} にコミット {commit} がないため、ワークスペースが不完全になります。`git submodule update --init --recursive` を実行してください"
                )
            }
            Self::LfsMissing => {
                say!(
                    w,
                    "the repository keeps files in Git LFS, which is not set up here, so a workspace would hold \
                     only pointers; run `git lfs install` and `git lfs pull`",
                    "リポジトリは Git LFS を使っていますが、このマシンでは未設定のため、ワークスペースにはポインタしか入りません。`git lfs install` と `git lfs pull` を実行してください"
                )
            }
            Self::SigningTimedOut { timeout } => {
                say!(
                    w,
                    "signing a commit took more than {timeout}, and the signer was stopped; unlock your key so \
                     that `git commit -S` asks nothing, or turn off commit.gpgSign",
                    "コミットの署名が {timeout} 以内に終わらなかったため中断しました。`git commit -S` が入力を求めないように鍵のロックを解除するか、commit.gpgSign を無効にしてください"
                )
            }
            Self::SigningFailed { detail } => {
                say!(
                    w,
                    "git could not sign a commit ({detail}); make `git commit -S` work, or turn off commit.gpgSign",
                    "git がコミットに署名できませんでした（{detail}）。`git commit -S` が動くようにするか、commit.gpgSign を無効にしてください"
                )
            }
            Self::RemoteUnreachable { remote, detail } => {
                say!(
                    w,
                    "git cannot reach {remote} ({detail}); see that `git ls-remote {remote}` works. Only \
                     greenrail publish at a terminal can ask for a password or a passphrase",
                    "git が {remote} に接続できません（{detail}）。`git ls-remote {remote}` が動くことを確認してください。パスワードやパスフレーズを入力できるのは、端末で greenrail publish を実行した場合だけです"
                )
            }
            Self::ExchangeUnusable { address, detail } => {
                say!(
                    w,
                    "git cannot use the exchange {address} ({detail}); check `exchange` in [store], and your \
                     access to it",
                    "git が中継リポジトリ {address} を使えません（{detail}）。[store] の `exchange` とアクセス権を確認してください"
                )
            }
            Self::StashNotSaved { log, detail } => {
                say!(
                    w,
                    "the work that the agent left in `git stash` cannot be saved ({detail}); fix that, or delete \
                     {log:?} to give that work up, and resume",
                    "エージェントが `git stash` に残した作業を保存できません（{detail}）。原因を取り除くか、その作業が不要なら {log:?} を削除して、再開してください"
                )
            }
            Self::CommandFailed { subcommand, detail } => {
                say!(
                    w,
                    "`git {subcommand}` failed ({detail}); fix what git names, and try again",
                    "`git {subcommand}` が失敗しました（{detail}）。git が示す原因を取り除いて、やり直してください"
                )
            }
            Self::Other { detail } => {
                say!(w, "{detail}", "git の操作に失敗しました: {detail}")
            }
        }
    }
}

//! Words for why a landing or a publication did not happen, and for why a run was aborted.

use crate::{Describe, NextStep, Wording, advice_for_suspended, say};
use greenrail_core::cause::{AbortReason, ForgeFailure, LandingObstacle, PublishFailure};
use greenrail_types::config::ForgeKind;

/// The English for [`AbortReason::OnlyAPlan`]. Stored summaries of runs are known by these very words.
pub const ONLY_A_PLAN: &str = "only a plan was asked for";

impl Describe for LandingObstacle {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Red { branch, failure, needs_uncommitted_files } => {
                let hint = if *needs_uncommitted_files { uncommitted_files_hint(w) } else { String::new() };
                let failure = failure.describe(w);
                say!(
                    w,
                    "{hint}The tree that {branch} would move to is red: {failure}",
                    "{hint}{branch} の移動先のツリーが不合格です: {failure}"
                )
            }
            Self::Conflict { branch, paths, rebase_from, needs_uncommitted_files } => {
                let hint = if *needs_uncommitted_files { uncommitted_files_hint(w) } else { String::new() };
                let paths = w.list(paths);
                let mut text = say!(
                    w,
                    "{hint}{branch} conflicts with the run in {paths}.",
                    "{hint}{branch} がこの実行と競合しています: {paths}。"
                );
                if let Some(from) = rebase_from {
                    let rebase = format!("git rebase --onto {branch} {} {}", from.short(), w.run.branch());
                    text += &say!(
                        w,
                        " To resolve that yourself, run `{rebase}`, and resume.",
                        "自分で解消するには `{rebase}` を実行してから再開してください。"
                    );
                }
                text
            }
            Self::BranchGone { branch } => {
                say!(
                    w,
                    "the branch {branch} is gone; create it again, or merge the run by hand",
                    "ブランチ {branch} がなくなっています。作り直すか、この実行を手動でマージしてください"
                )
            }
            Self::OtherRunSuspended { branch, pid } => {
                let advice = advice_for_suspended(w.language, *pid);
                say!(
                    w,
                    "another run is landing on {branch}, and its process is suspended; {advice}",
                    "別の実行が {branch} に反映中ですが、そのプロセスは一時停止しています。{advice}"
                )
            }
            Self::Checkout { obstacle } => obstacle.describe(w),
            Self::Recorded(text) => text.clone(),
        }
    }
}

fn uncommitted_files_hint(w: Wording) -> String {
    say!(
        w,
        "The run began with uncommitted changes, which do not land: if its work needs them, commit them and resume. ",
        "この実行は未コミットの変更を含めて開始されましたが、それらは反映されません。作業に必要であれば、コミットしてから再開してください。"
    )
}

impl Describe for PublishFailure {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Aborted => say!(w, "the run was aborted", "実行が中止されました"),
            Self::NewWork => {
                say!(w, "there has been new work since it was approved", "承認の後に新しい作業がありました")
            }
            Self::RedWithRemoteCommits => {
                let followup = w.command(NextStep::FollowupFromPullRequest);
                say!(
                    w,
                    "nothing was pushed, since the checks fail with what others pushed; have them fix that, or an agent: {followup}",
                    "他の人がプッシュした内容と合わせるとチェックが失敗するため、何もプッシュしていません。その人かエージェントに修正を依頼してください: {followup}"
                )
            }
            Self::GateRed => {
                say!(
                    w,
                    "nothing was pushed, since the final gate is red",
                    "最終ゲートが不合格のため、何もプッシュしていません"
                )
            }
            Self::Red { failure } => {
                let failure = failure.describe(w);
                say!(w, "nothing was pushed, since {failure}", "何もプッシュしていません。{failure}")
            }
            Self::RemoteGone { remote } => {
                say!(
                    w,
                    "the remote {remote} is gone; name another with --remote",
                    "リモート {remote} がなくなっています。--remote で別のリモートを指定してください"
                )
            }
            Self::PushedMeanwhile { branch } => {
                say!(
                    w,
                    "someone has just pushed to {branch}; publish again, which merges that in",
                    "{branch} にたった今プッシュがありました。もう一度公開すると、その内容がマージされます"
                )
            }
            Self::PushRefused { branch, remote, detail } => {
                say!(
                    w,
                    "the push of {branch} to {remote} was refused ({detail}); have that branch allowed, or name \
                     another remote with --remote",
                    "{remote} への {branch} のプッシュが拒否されました（{detail}）。そのブランチを許可してもらうか、--remote で別のリモートを指定してください"
                )
            }
            Self::PushFailed { problem } => problem.describe(w),
            Self::NoPullRequest { failure } => {
                let failure = failure.describe(w);
                say!(w, "the branch is pushed, but {failure}", "ブランチはプッシュ済みですが、{failure}")
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for ForgeFailure {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::NoToken { kind, host } => {
                let remedy = match kind {
                    ForgeKind::GitHub => say!(
                        w,
                        "set GH_TOKEN, or sign in with `gh auth login --hostname {host}`",
                        "GH_TOKEN を設定するか、`gh auth login --hostname {host}` でサインインしてください"
                    ),
                    ForgeKind::GitLab => say!(w, "set GITLAB_TOKEN", "GITLAB_TOKEN を設定してください"),
                };
                say!(
                    w,
                    "no token belongs to {host}; {remedy} (a token in a variable goes only to the `api_url` in \
                     [forge] or, with none, to {kind}.com)",
                    "{host} 用のトークンがありません。{remedy}（環境変数のトークンは [forge] の `api_url` にだけ、その指定がなければ {kind}.com にだけ送られます）"
                )
            }
            Self::Unreachable { service, api_url, detail } => {
                say!(
                    w,
                    "cannot reach {service} at {api_url}: {detail}; check the network, and try again",
                    "{service}（{api_url}）に接続できません: {detail}。ネットワークを確認して、やり直してください"
                )
            }
            Self::AlreadyMerged { url } => {
                say!(
                    w,
                    "{url} has been merged, and takes no more; start a new run for further work",
                    "{url} はマージ済みのため追加できません。続きの作業は新しい実行で行ってください"
                )
            }
            Self::Closed { url } => {
                say!(
                    w,
                    "{url} was closed, and no second one is opened; reopen it, and try again",
                    "{url} はクローズされており、2 つ目は作成しません。再オープンしてから、やり直してください"
                )
            }
            Self::DraftsNotSupported { repo } => {
                say!(
                    w,
                    "{repo} cannot have draft pull requests, and greenrail opens no other kind; open one \
                     yourself, and publishing will keep it up to date",
                    "{repo} ではドラフトのプルリクエストを使えず、greenrail はドラフト以外を作成しません。ご自身で作成すれば、以後の公開で更新されます"
                )
            }
            Self::Other { detail } => {
                say!(w, "{detail}", "プルリクエストを作成・更新できませんでした: {detail}")
            }
        }
    }
}

impl Describe for AbortReason {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::OnlyAPlan => say!(w, "{ONLY_A_PLAN}", "計画の作成のみが求められました"),
            Self::PlanNotApproved => say!(w, "the plan was not approved", "計画が承認されませんでした"),
            Self::TasksStopped => say!(w, "a task was stopped", "タスクが停止されました"),
            Self::OpenNetworkRefused => {
                say!(w, "an open network was not allowed", "制限のないネットワークが許可されませんでした")
            }
            Self::ByCommand => say!(w, "stopped with greenrail abort", "greenrail abort で停止されました"),
            Self::ByAssistant => say!(w, "stopped by an assistant", "アシスタントが停止しました"),
            Self::ByPerson => say!(w, "stopped by a person", "ユーザーが停止しました"),
            Self::Given(text) => text.clone(),
        }
    }
}

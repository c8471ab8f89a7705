//! Words for why a landing or a publication did not happen, and for why a run was aborted.

use crate::{Describe, NextStep, Wording, say};
use greenrail_core::cause::{AbortReason, LandingObstacle, PublishFailure};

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
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for AbortReason {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::OnlyAPlan => say!(w, "{ONLY_A_PLAN}", "計画の作成のみが求められました"),
            Self::PlanNotApproved => say!(w, "the plan was not approved", "計画が承認されませんでした"),
            Self::ByCommand => say!(w, "stopped with greenrail abort", "greenrail abort で停止されました"),
            Self::ByAssistant => say!(w, "stopped by an assistant", "アシスタントが停止しました"),
            Self::ByPerson => say!(w, "stopped by a person", "ユーザーが停止しました"),
            Self::Given(text) => text.clone(),
        }
    }
}

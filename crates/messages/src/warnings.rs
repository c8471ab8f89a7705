//! Words for a run's warnings.

use crate::{Describe, Wording, say};
use greenrail_core::cause::{NewTasksProblem, Warning};
use greenrail_types::text;

impl Describe for Warning {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::RedOnBase { check } => {
                say!(
                    w,
                    "check `{check}` is red on the base, before any change",
                    "チェック `{check}` は変更前のベースで既に不合格です"
                )
            }
            Self::Flaky { check } => say!(
                w,
                "check `{check}` is flaky: it failed and then passed on the same tree",
                "チェック `{check}` は不安定です。同じツリーで失敗した後に合格しました"
            ),
            Self::ProjectedCostOverCap { cost, cap } => say!(
                w,
                "the projected cost, {cost}, is over the cap of {cap}; --max-cost raises that",
                "見込み費用 {cost} が上限 {cap} を超えています。--max-cost で引き上げられます"
            ),
            Self::ProjectedTokensOverCap { tokens, cap } => say!(
                w,
                "the projected {tokens} tokens are over the cap of {cap}; --max-tokens raises that",
                "見込みの {tokens} トークンが上限 {cap} を超えています。--max-tokens で引き上げられます"
            ),
            Self::PlannerFailed { failure } => {
                let why = failure.as_ref().map(|failure| text::headline(&failure.describe(w), 200)).unwrap_or_default();
                say!(
                    w,
                    "the planner gave no valid plan, so the rules planner took over ({why})",
                    "プランナーが有効な計画を返さなかったため、rules プランナーが引き継ぎました（{why}）"
                )
            }
            Self::NewTasksLeftOut { task, problem } => {
                let why = problem.describe(w);
                say!(
                    w,
                    "the new tasks that {task} proposed were left out: {why}",
                    "{task} が提案した新しいタスクは採用しませんでした: {why}"
                )
            }
            Self::SuspicionsPassed { task, suspicions } => {
                let who = task.as_ref().map_or(w.language.pick("the run", "この実行"), |task| task.as_str());
                let what = suspicions.describe(w);
                say!(
                    w,
                    "{who} {what}. A reviewer passed that; have a look yourself",
                    "{who} は{what}。レビュアーは合格としましたが、ご自身でも確認してください"
                )
            }
            Self::CheckedUnfinished { task, limit } => {
                let limit = limit.describe(w);
                say!(
                    w,
                    "{task} did not finish by itself ({limit}), so its checks were run on what it left",
                    "{task} は自力で終了しなかったため（{limit}）、残されたファイルでチェックを実行しました"
                )
            }
            Self::PushesOwnCommits { commits } => {
                let commits = w.list(commits);
                say!(
                    w,
                    "publishing also pushes these commits of yours: {commits}",
                    "公開すると、あなたの次のコミットもプッシュされます: {commits}"
                )
            }
            Self::WorkNotSaved { problem } => problem.describe(w),
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for NewTasksProblem {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::TooManyGenerations { limit } => {
                say!(
                    w,
                    "tasks may make tasks for {limit} generations",
                    "タスクがタスクを作れるのは {limit} 世代までです"
                )
            }
            Self::Invalid { problems } => {
                let problems = problems.join("; ");
                say!(w, "{problems}", "内容が不正です（{problems}）")
            }
            Self::DependsOnInternalTask { task } => {
                say!(
                    w,
                    "`{task}` depends on a task that is not in the graph",
                    "`{task}` がグラフにないタスクに依存しています"
                )
            }
            Self::Unchecked { task } => {
                say!(w, "no check would cover `{task}`", "`{task}` を検証するチェックがありません")
            }
        }
    }
}

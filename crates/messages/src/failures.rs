//! Words for why an attempt or the final gate failed. Agents are told the same words as people.

use crate::{Describe, NextStep, Wording, say};
use greenrail_core::cause::{Failure, Judge, UnfitFile};
use greenrail_types::snapshot::REMOVED_SECRET;

impl Describe for Failure {
    fn describe(&self, w: Wording) -> String {
        let about_files = |what: String, paths: &[String]| format!("{what}: {}", w.list(paths));
        match self {
            Self::NoChange => say!(
                w,
                "the task changed no file that git tracks or would track",
                "タスクは git の管理対象となるファイルを変更しませんでした"
            ),
            Self::SecretsInFiles { paths } => about_files(
                say!(
                    w,
                    "a secret must not be committed, so {REMOVED_SECRET} was saved in its place; take that word out of \
                     the name and content of",
                    "秘密情報はコミットできないため {REMOVED_SECRET} に置き換えました。次のファイルの名前と内容からこの語を取り除いてください"
                ),
                paths,
            ),
            Self::ChangedSubmodules { paths } => about_files(
                say!(w, "changes inside a submodule cannot be committed", "サブモジュール内の変更はコミットできません"),
                paths,
            ),
            Self::ConflictMarkers { paths } => {
                about_files(say!(w, "conflict markers are left in", "競合マーカーが残っています"), paths)
            }
            Self::MigrationNumberTaken { clashes } => {
                let pairs: Vec<_> = clashes.iter().map(|clash| format!("{} = {}", clash.path, clash.other)).collect();
                let lead = say!(
                    w,
                    "migrations share a number; give yours the next free one, and make it follow the other",
                    "マイグレーションの番号が重複しています。次の空き番号を付け、もう一方の後に続くようにしてください"
                );
                about_files(lead, &pairs)
            }
            Self::OutsideOwnedPaths { owned, paths } => {
                let owned = owned.join(", ");
                about_files(
                    say!(w, "changes outside the task's paths ({owned})", "タスクの担当パス（{owned}）の外の変更"),
                    paths,
                )
            }
            Self::UnfitFiles { files } => {
                let files: Vec<_> = files.iter().map(|(path, why)| format!("{path} ({})", why.describe(w))).collect();
                about_files(say!(w, "these must not be committed", "次のものはコミットできません"), &files)
            }
            Self::MissingOutputs { paths } => about_files(
                say!(w, "the task must leave these files", "タスクは次のファイルを残す必要があります"),
                paths,
            ),
            Self::CriteriaUnmet { criteria } => {
                let lines =
                    criteria.iter().map(|it| format!("{} ({}): {}", it.id, it.criterion, it.reason.describe(w)));
                let lines = lines.collect::<Vec<_>>().join("\n");
                say!(w, "acceptance is not met: {lines}", "受け入れ基準を満たしていません: {lines}")
            }

            Self::Check { check } => check.describe(w),
            Self::Flaky { check } => {
                let name = &check.name;
                let report = check.describe(w);
                say!(
                    w,
                    "the change makes check `{name}` flaky: on the same files it passes and fails, which it does not \
                     do on the base\n{report}",
                    "この変更でチェック `{name}` が不安定になりました。変更前と違い、同じファイルで合格と失敗の両方が起こります\n{report}"
                )
            }
            Self::HidesFailures { check, tests } => {
                let tests = w.language.short_list(tests);
                say!(
                    w,
                    "check `{check}` exits with 0, but these tests fail: {tests}",
                    "チェック `{check}` は終了コード 0 ですが、次のテストが失敗しています: {tests}"
                )
            }
            Self::NoTests { check, before: 0 } => say!(
                w,
                "check `{check}` finds no test; add tests for the change",
                "チェック `{check}` はテストを見つけられません。変更のテストを追加してください"
            ),
            Self::NoTests { check, before } => say!(
                w,
                "check `{check}` runs no test, and ran {before} before the change",
                "チェック `{check}` はテストを 1 件も実行していません。変更前は {before} 件でした"
            ),
            Self::Unproven { why } => {
                let why = why.describe(w);
                say!(
                    w,
                    "no test proves the change: {why}\nAdd a test that fails without the change, passes with it, and \
                     checks what the changed code does. If no test can show that, say why in the result's `no_test_reason`.",
                    "この変更を証明するテストがありません: {why}\n変更がなければ失敗し、あれば合格し、変更したコードの動作を確かめるテストを追加してください。テストで示せない場合は、結果の `no_test_reason` に理由を書いてください。"
                )
            }
            Self::HooksRefused { output } => {
                let output = output.describe(w);
                say!(
                    w,
                    "the repository's commit hooks refuse the change (its subject is the first line of the \
                     result's summary)\n{output}",
                    "リポジトリのコミットフックが変更を拒否しました（件名は結果の要約の 1 行目です）\n{output}"
                )
            }
            Self::ConflictWithRunBranch { paths } => {
                let paths = w.list(paths);
                say!(
                    w,
                    "the change conflicts with the run branch in {paths}",
                    "変更が実行ブランチと競合しています: {paths}"
                )
            }
            Self::BlockingIssues { issues } => {
                let issues = issues.join("\n- ");
                say!(
                    w,
                    "the review found blocking issues\n- {issues}",
                    "レビューで致命的な問題が見つかりました\n- {issues}"
                )
            }
            Self::JudgeRefused { judge, findings } => {
                let judge = judge.describe(w);
                say!(w, "the {judge} did not pass it\n{findings}", "{judge}が合格としませんでした\n{findings}")
            }
            Self::NoVerdict { judge, why } => {
                let judge = judge.describe(w);
                let why = why.as_ref().map(|why| format!("{}: {}", why.class(), why.describe(w))).unwrap_or_default();
                say!(w, "the {judge} gave no verdict ({why})", "{judge}が判定を返しませんでした（{why}）")
            }
            Self::Suspected { suspicions, verdict } => {
                let what = suspicions.describe(w);
                let verdict = verdict.describe(w);
                say!(w, "the change {what}, and {verdict}", "この変更は{what}。{verdict}")
            }
            Self::SuspectPart { suspicions } => {
                let what = suspicions.describe(w);
                let skip = w.command(NextStep::Skip { task: None });
                say!(
                    w,
                    "the work {what}, and only the final gate has that reviewed; finish the run, or leave the rest out: {skip}",
                    "この作業は{what}。これをレビューするのは最終ゲートだけです。実行を完了するか、残りを除外してください: {skip}"
                )
            }
            Self::JudgeUnavailable { task, failure } => {
                let failure = failure.describe(w);
                let verify = w.command(NextStep::Verify { task: task.clone() });
                say!(w, "{failure}\nTo ask again: {verify}", "{failure}\nもう一度判定を求めるには: {verify}")
            }

            Self::GaveUp { summary } => {
                say!(w, "the agent gave up: {summary}", "エージェントが断念しました: {summary}")
            }
            Self::NoAnswer => say!(w, "the agent gave no answer", "エージェントが回答しませんでした"),
            Self::MalformedResult { detail } => detail.describe(w),
            Self::BlockedWithoutQuestions => {
                say!(
                    w,
                    "the result is `blocked`, but has no `decisions`",
                    "結果は `blocked` ですが、`decisions` がありません"
                )
            }
            Self::NoResultForCriteria => say!(
                w,
                "the task lists acceptance criteria, and the agent gave no result",
                "タスクには受け入れ基準がありますが、エージェントが結果を返しませんでした"
            ),
            Self::ReviewWithoutResult => say!(
                w,
                "the review ended with no result that lists its issues, and not with PASS",
                "レビューが、指摘を列挙した結果も PASS も返さずに終了しました"
            ),
            Self::InvalidPlan { problems } => {
                let problems = problems.join("\n");
                say!(w, "the plan is invalid: {problems}", "計画が不正です\n{problems}")
            }

            Self::Crashed { crash } => crash.describe(w),
            Self::LimitReached { limit, .. } => limit.describe(w),
            Self::ProviderRefused { why, .. } => why.describe(w),
            Self::StoppedAtCap => {
                say!(w, "the call was stopped at the run's cap", "実行の上限に達したため呼び出しを停止しました")
            }
            Self::OutOfPrompts { prompts } => {
                say!(w, "the task has had its {prompts} prompts", "タスクがプロンプト数の上限 {prompts} に達しました")
            }
            Self::Environment { problem } => problem.describe(w),
            Self::Recorded { message, .. } => message.clone(),
        }
    }
}

impl Describe for UnfitFile {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::TooLarge { bytes, limit } => {
                say!(w, "{bytes} bytes, over the limit of {limit}", "{bytes} バイトで、上限 {limit} を超過")
            }
            Self::GrewTooMuch { bytes, limit } => {
                say!(
                    w,
                    "{bytes} bytes more than before, over the limit of {limit}",
                    "{bytes} バイト増加し、上限 {limit} を超過"
                )
            }
            Self::LinkLeavesRepository => say!(w, "a link that leaves the repository", "リポジトリの外を指すリンク"),
            Self::NestedRepository => say!(w, "a nested repository", "入れ子のリポジトリ"),
        }
    }
}

impl Describe for Judge {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::OfTask => say!(w, "judge", "判定モデル"),
            Self::Final => say!(w, "final judge", "最終判定モデル"),
            Self::TamperReviewer => say!(w, "reviewer of changes to tests", "テスト変更のレビュアー"),
            Self::ProofReviewer => say!(w, "reviewer of unproven work", "証明のない変更のレビュアー"),
        }
    }
}

//! Words for what is wrong with the machine or its tools. Each names the cause and the next step.

use crate::{Describe, NextStep, Wording, say};
use greenrail_core::cause::{HoldUp, Problem, Program};

impl Describe for Problem {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Agent { problem } => problem.describe(w),
            Self::SupervisorKilled { program, times, on_workers } => {
                let program = program.describe(w);
                let or_worker = if *on_workers {
                    w.language.pick(", or lost with its worker,", "されるかワーカーごと喪失")
                } else {
                    ""
                };
                say!(
                    w,
                    "The supervisor of {program} was killed from outside{or_worker} {times} times in a row. See whether \
                     memory or disk space ran out, and resume.",
                    "{program}の監視プロセスが {times} 回続けて外部から強制終了{or_worker}されました。メモリやディスクの空きを確認して、再開してください。"
                )
            }
            Self::CheckCannotRunOnBase { check, may_be_mistyped } => {
                let check = check.describe(w);
                let advice = if *may_be_mistyped { format!("\n{}", if_mistyped(w)) } else { String::new() };
                say!(w, "On the base, {check}{advice}", "ベースで、{check}{advice}")
            }
            Self::CheckNotInstalled { check, task } => {
                let check = check.describe(w);
                let advice = if_mistyped(w);
                let diff = w.command(NextStep::Diff { task: task.clone() });
                say!(
                    w,
                    "The {check}\n{advice} {diff} gives the work so far, for `git apply`.",
                    "{check}\n{advice}ここまでの作業は {diff} で取り出し、`git apply` で適用できます。"
                )
            }
            Self::WrongKindOfOutcome => say!(
                w,
                "a worker answered a job with the result of another kind of job; see that all workers run the same \
                 release of greenrail, and resume",
                "ワーカーが別の種類のジョブの結果を返しました。すべてのワーカーが同じリリースの greenrail であることを確認して、再開してください"
            ),
            Self::Recorded(text) => text.clone(),
        }
    }
}

/// The way on from a check that could not start.
fn if_mistyped(w: Wording) -> String {
    say!(
        w,
        "Fix that, and resume. A mistyped check from a graph or --check cannot be changed in this run: start another with \
         the right one.",
        "原因を取り除いて再開してください。グラフや --check で指定したチェックの誤りはこの実行では直せません。正しいチェックで別の実行を開始してください。"
    )
}

impl Describe for Program {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Agent { task } => say!(w, "the agent of {task}", "{task} のエージェント"),
            Self::Check { name } => say!(w, "check `{name}`", "チェック `{name}` "),
            Self::Hooks { task } => say!(w, "a commit hook for {task}", "{task} のコミットフック"),
        }
    }
}

impl Describe for HoldUp {
    fn describe(&self, _: Wording) -> String {
        match self {
            Self::Recorded(text) => text.clone(),
        }
    }
}

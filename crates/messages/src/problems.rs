//! Words for what is wrong with the machine or its tools. Each names the cause and the next step.

use crate::{Describe, NextStep, RefusalSummary, Wording, machine, say};
use greenrail_core::cause::{ConfigEntry, HoldUp, Problem, Program};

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
                let check = check.describe(w) + &machine::likely_cause(&check.output, w);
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
            Self::CheckFailsOnMachine { check } => {
                let name = &check.name;
                let fault = check.output.fault().map(|fault| fault.describe(w)).unwrap_or_default();
                let ways_on = machine::ways_on(w);
                let command = &check.command;
                let output = check.output.describe(w);
                say!(
                    w,
                    "Check `{name}` fails on the base too: {fault}.\n{ways_on}\n$ {command}\n{output}",
                    "チェック `{name}` はベースでも失敗します: {fault}。\n{ways_on}\n$ {command}\n{output}"
                )
            }
            Self::HooksFailOnMachine { output } => {
                let cause = match output.fault().map(|fault| fault.describe(w)) {
                    Some(fault) => say!(
                        w,
                        "A commit hook cannot work here: {fault}.",
                        "コミットフックがここでは動きません: {fault}。"
                    ),
                    None => say!(
                        w,
                        "The pre-commit hook fails in the same way without the agent's change.",
                        "pre-commit フックは、エージェントの変更がなくても同じように失敗します。"
                    ),
                };
                format!("{cause}\n{}\n{}", machine::ways_on(w), output.describe(w))
            }
            Self::WrongKindOfOutcome => say!(
                w,
                "a worker answered a job with the result of another kind of job; see that all workers run the same \
                 release of greenrail, and resume",
                "ワーカーが別の種類のジョブの結果を返しました。すべてのワーカーが同じリリースの greenrail であることを確認して、再開してください"
            ),
            Self::Stopped => say!(
                w,
                "it was stopped before it had finished; try again",
                "完了する前に停止されました。やり直してください"
            ),
            Self::SetupFailed { output } => {
                let output = output.describe(w) + &machine::likely_cause(output, w);
                say!(
                    w,
                    "{output}\nFix it, or `setup` in [workspace], and resume.",
                    "{output}\n原因か [workspace] の `setup` を修正して、再開してください。"
                )
            }
            Self::AgentCannotStart { model, failure } => {
                let failure = failure.describe(w);
                say!(
                    w,
                    "the agent of the model {model} cannot start: {failure}",
                    "モデル {model} のエージェントを起動できません: {failure}"
                )
            }
            Self::HookCannotStart { failure } => {
                let failure = failure.describe(w);
                say!(
                    w,
                    "a commit hook cannot start: {failure}; look at its `#!` line, and resume",
                    "コミットフックを起動できません: {failure}。`#!` 行を確認して、再開してください"
                )
            }
            Self::NetworkCannotBeLimited { obstacle } => {
                let obstacle = obstacle.describe(w);
                say!(
                    w,
                    "the network cannot be limited, because {obstacle}; answer the run's question, or set `sandbox.network = \"open\"`",
                    "{obstacle}ので、ネットワークを制限できません。実行の質問に答えるか、`sandbox.network = \"open\"` を設定してください"
                )
            }
            Self::SandboxRequired { lack } => {
                let lack = lack.describe(w);
                say!(
                    w,
                    "the sandbox is required, but {lack}; set `mode = \"auto\"` in [sandbox] to run without it",
                    "サンドボックスが必須の設定ですが、{lack}。サンドボックスなしで実行するには、[sandbox] に `mode = \"auto\"` を設定してください"
                )
            }
            Self::NotConfigured { entry } => {
                let entry = entry.describe(w);
                say!(
                    w,
                    "the run's configuration has no {entry}; add it, and resume with --reload-config",
                    "この実行の設定に{entry} がありません。追加してから、--reload-config を付けて再開してください"
                )
            }
            Self::RefresherEnded => {
                say!(
                    w,
                    "the process that keeps the agent's sign-in ended too soon; resume",
                    "エージェントのサインインを維持するプロセスが途中で終了しました。再開してください"
                )
            }
            Self::TakeoverNotEnded { task } => {
                let again = w.command(crate::NextStep::TakeOver { task: task.clone() });
                say!(
                    w,
                    "the workspace of {task} holds your files from a takeover; open it with {again}, and leave it",
                    "{task} のワークスペースに、引き継ぎ中のファイルがあります。{again} で開いてから終了してください"
                )
            }
            Self::UnsavedWork { dir, job } => {
                say!(
                    w,
                    "{dir:?} holds work of job {job} that is not saved yet; resume the run, which saves it",
                    "{dir:?} にジョブ {job} の未保存の作業があります。実行を再開すると保存されます"
                )
            }
            Self::RunBranchMoved { branch, expected, found } => {
                let found = found.short();
                say!(
                    w,
                    "something else moved the run branch {branch} to {found}; resume to carry on from there, or \
                     first put the branch back with `git branch -f {branch} {expected}`",
                    "実行ブランチ {branch} が外部から {found} に動かされました。そこから続けるならそのまま再開し、元に戻すなら先に `git branch -f {branch} {expected}` を実行してください"
                )
            }
            Self::RunBranchDeleted { branch } => {
                say!(
                    w,
                    "the run branch {branch} was deleted just now; resume to make it again",
                    "実行ブランチ {branch} がたった今削除されました。再開すると作り直されます"
                )
            }
            Self::RunBranchCheckedOut { branch, worktree } => {
                say!(
                    w,
                    "the run branch {branch} is checked out in {worktree:?}, so it cannot move; switch that \
                     checkout to another branch (`git switch --detach` will do) and resume",
                    "実行ブランチ {branch} は {worktree:?} でチェックアウトされているため動かせません。そこを別のブランチに切り替えて（`git switch --detach` でも構いません）、再開してください"
                )
            }
            Self::OpenedWithoutSetup { dir, output } => {
                let output = output.describe(w);
                say!(w, "the files are in {dir:?}, but {output}", "ファイルは {dir:?} にありますが、{output}")
            }
            Self::NotAFolder { path } => {
                say!(
                    w,
                    "{path:?} is not a folder; give the one that holds your fix, or a commit",
                    "{path:?} はフォルダーではありません。修正を含むフォルダーかコミットを指定してください"
                )
            }
            Self::PartOfCheckout { dir, checkout } => {
                say!(
                    w,
                    "{dir:?} is only a part of the checkout {checkout:?}; give a folder that holds the whole tree",
                    "{dir:?} はチェックアウト {checkout:?} の一部にすぎません。ツリー全体を含むフォルダーを指定してください"
                )
            }
            Self::OnWorker { worker, problem } => {
                let problem = problem.describe(w);
                say!(w, "on worker {worker}: {problem}", "ワーカー {worker}: {problem}")
            }
            Self::WorkerCannotTakeJob { worker, problem } => {
                let problem = problem.describe(w);
                say!(
                    w,
                    "worker {worker} cannot take a job: {problem}",
                    "ワーカー {worker} がジョブを引き受けられません: {problem}"
                )
            }
            Self::UnreadableResult { worker, detail } => {
                say!(
                    w,
                    "the result from worker {worker} cannot be read ({detail}); run the same greenrail \
                     everywhere, and resume",
                    "ワーカー {worker} からの結果を読み取れません（{detail}）。すべてのマシンで同じ greenrail を使って、再開してください"
                )
            }
            Self::CommitsNotInExchange { problem } => {
                let problem = problem.describe(w);
                say!(
                    w,
                    "{problem}. It must be the coordinator's exchange",
                    "{problem}。中継リポジトリはコーディネーターと同じものである必要があります"
                )
            }
            Self::Git { problem } => problem.describe(w),
            Self::File { path, error } => {
                let cause = &error.text;
                let advice = error.shortage.map_or_else(
                    || say!(w, "check its permissions and the free space", "権限と空き容量を確認してください"),
                    |shortage| shortage.describe(w),
                );
                say!(w, "cannot use {path:?}: {cause}; {advice}", "{path:?} を使用できません: {cause}。{advice}")
            }
            Self::NoThread { error } => {
                let cause = &error.text;
                say!(
                    w,
                    "cannot start a thread: {cause}; lower `parallel`, and resume",
                    "スレッドを開始できません: {cause}。`parallel` を下げて、再開してください"
                )
            }
            Self::System { error } => {
                let cause = &error.text;
                let advice = error.shortage.map_or_else(
                    || say!(w, "fix that, and resume", "原因を取り除いて、再開してください"),
                    |shortage| shortage.describe(w),
                );
                say!(w, "{cause}; {advice}", "システムエラーが発生しました: {cause}。{advice}")
            }
            Self::Supervisor { detail } => {
                say!(w, "{detail}", "プログラムの監視に失敗しました: {detail}")
            }
            Self::Bug { detail } => {
                say!(
                    w,
                    "a bug in greenrail: {detail}; please report it, and resume",
                    "greenrail の不具合です: {detail}。報告のうえ、再開してください"
                )
            }
            Self::Other { detail } => {
                say!(w, "{detail}", "エラーが発生しました: {detail}")
            }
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
            Self::PackageManager { task } => {
                say!(w, "the package manager of {task}", "{task} のパッケージマネージャー")
            }
            Self::Proof { task } => say!(w, "a test of {task}", "{task} のテスト"),
        }
    }
}

impl Describe for ConfigEntry {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Model(name) => {
                say!(w, "model {name}", "モデル {name}")
            }
            Self::Agent(name) => {
                say!(w, "agent {name}", "エージェント {name}")
            }
            Self::Role(name) => {
                say!(w, "role {name}", "役割 {name}")
            }
        }
    }
}

impl Describe for HoldUp {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Retrying { task, cause } => {
                let cause = RefusalSummary(cause).describe(w);
                say!(w, "{task}: retrying: {cause}", "{task}: 再試行中: {cause}")
            }
            Self::NoWorker => {
                say!(
                    w,
                    "no worker takes jobs; start one with greenrail worker",
                    "ジョブを引き受けるワーカーがありません。greenrail worker で起動してください"
                )
            }
            Self::NoWorkerHasAgent { agent } => {
                say!(
                    w,
                    "no worker has the agent {agent}; start greenrail worker on a machine that has it",
                    "エージェント {agent} を持つワーカーがありません。それがあるマシンで greenrail worker を起動してください"
                )
            }
            Self::Problem { problem } => problem.describe(w),
            Self::OnWorker { worker, hold_up } => {
                let hold_up = hold_up.describe(w);
                say!(w, "worker {worker}: {hold_up}", "ワーカー {worker}: {hold_up}")
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

//! Words for why an agent's call ended early, or left no result that can be used.

use crate::{Describe, Wording, say};
use greenrail_core::cause::{
    AgentProblem, AgentProgram, Crash, LimitReached, ProcessExit, ResultProblem, UsageProblem,
};

/// The program's name at the start of a sentence. In Japanese, a name in Latin letters has a space after it.
pub(crate) fn subject(agent: AgentProgram, w: Wording) -> String {
    let name = match agent {
        AgentProgram::ClaudeCode => "Claude Code",
        AgentProgram::Codex => "Codex",
        AgentProgram::Pi => "pi",
        AgentProgram::GeminiCli => "Gemini CLI",
        AgentProgram::OpenCode => "OpenCode",
        AgentProgram::Acp => return say!(w, "The ACP agent", "ACP エージェント"),
        AgentProgram::Command => return say!(w, "The agent", "エージェント"),
    };
    say!(w, "{name}", "{name} ")
}

impl Describe for Crash {
    fn describe(&self, w: Wording) -> String {
        let see_logs = w.language.pick("; see greenrail logs", "。greenrail logs を確認してください");
        match self {
            Self::NoSession => {
                say!(w, "the agent could not start a session", "エージェントがセッションを開始できませんでした")
            }
            Self::Failed { agent, error } => {
                let agent = subject(*agent, w);
                say!(w, "{agent} failed: {error}", "{agent}が失敗しました: {error}")
            }
            Self::CommandFailed { error } => say!(w, "{error}", "エージェントがエラーを報告しました: {error}"),
            Self::Exited { agent, exit, stderr_line } => {
                let agent = subject(*agent, w);
                let exited = exited(*exit, w);
                let line = stderr_line.as_ref().map(|line| say!(w, " ({line})", "（{line}）")).unwrap_or_default();
                say!(w, "{agent} {exited}{line}{see_logs}", "{agent}が{exited}{line}{see_logs}")
            }
            Self::ExitedAfterAnswer { exit, stderr } => {
                let exited = exited(*exit, w);
                say!(w, "the agent {exited}\n{stderr}", "エージェントが{exited}\n{stderr}").trim_end().to_owned()
            }
            Self::OutputEnded { agent } => {
                let agent = subject(*agent, w);
                say!(
                    w,
                    "{agent}'s output ended before its answer{see_logs}",
                    "{agent}の出力が回答の前に途切れました{see_logs}"
                )
            }
            Self::StoppedEarly { reason } => say!(
                w,
                "The ACP agent failed: it stopped early, with the reason `{reason}`",
                "ACP エージェントが途中で停止しました（理由: `{reason}`）"
            ),
            Self::WorkspaceRemoved { dir } => say!(
                w,
                "the workspace {dir:?} was removed during the call",
                "呼び出しの途中でワークスペース {dir:?} が削除されました"
            ),
            Self::ChangesInStash { paths } => {
                let paths = w.language.short_list(paths);
                say!(
                    w,
                    "the call ended with changes left in `git stash`. They are back in the files; keep or undo them: \
                     {paths}",
                    "`git stash` に変更を残したまま呼び出しが終了しました。変更はファイルに戻してあります。残すか取り消すかを決めてください: {paths}"
                )
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

/// Follows the agent's name.
fn exited(exit: ProcessExit, w: Wording) -> String {
    match exit {
        ProcessExit::Code(code) => say!(w, "exited with code {code}", "終了コード {code} で終了しました"),
        ProcessExit::Signal(signal) => {
            say!(w, "was killed by signal {signal}", "シグナル {signal} で強制終了されました")
        }
    }
}

impl Describe for LimitReached {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Turns { turns } => {
                say!(w, "the agent reached its {turns} turns", "エージェントがターン数の上限 {turns} に達しました")
            }
            Self::TurnsWithoutProgress { turns } => say!(
                w,
                "the agent used {turns} turns and was making no progress",
                "エージェントは {turns} ターンを使いましたが、進展がありませんでした"
            ),
            Self::ToolCalls { calls } => say!(
                w,
                "the agent reached its {calls} tool calls",
                "エージェントがツール呼び出し回数の上限 {calls} に達しました"
            ),
            Self::RepeatedToolCall { call } => say!(
                w,
                "the agent made the same tool call again and again: {call}",
                "エージェントが同じツール呼び出しを繰り返しました: {call}"
            ),
            Self::Timeout => say!(w, "the agent ran out of time", "エージェントが制限時間に達しました"),
            Self::IdleTimeout => {
                say!(w, "the agent printed nothing for too long", "エージェントからの出力が長時間ありませんでした")
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for AgentProblem {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::UnreadableSettings { path, detail } => say!(
                w,
                "cannot read the agent's settings in {path}: {detail}; fix that file",
                "エージェントの設定 {path} を読み取れません: {detail}。このファイルを修正してください"
            ),
            Self::NoHome => say!(
                w,
                "the agent's settings cannot be found without HOME; set it",
                "HOME が未設定のため、エージェントの設定が見つかりません。HOME を設定してください"
            ),
            Self::NoGate => say!(
                w,
                "the shell gate has no command that a shell could run, so the agent was not started; report this as a bug",
                "シェルゲートに実行できるコマンドがないため、エージェントを起動しませんでした。バグとして報告してください"
            ),
            Self::CodexRoleTooLong => say!(
                w,
                "Codex takes a role as one argument, and this one is over the limit of 128 KiB; shorten it, or move \
                 parts into skills",
                "Codex はロールを 1 つの引数で受け取りますが、このロールは上限の 128 KiB を超えています。短くするか、一部をスキルに移してください"
            ),
            Self::CodexSettingTooLong { key } => say!(
                w,
                "Codex takes its setting `{key}` as one argument, and that is over the limit of 128 KiB; shorten it",
                "Codex は設定 `{key}` を 1 つの引数で受け取りますが、上限の 128 KiB を超えています。短くしてください"
            ),
            Self::SupervisorFailed { cause } => say!(
                w,
                "an agent's supervisor could not go on: {cause}",
                "エージェントの監視プロセスが処理を続けられませんでした: {cause}"
            ),
            Self::UnreadableUsage { agent, cause } => {
                let agent = subject(*agent, w);
                let cause = cause.describe(w);
                say!(
                    w,
                    "{agent} reports its usage in a form that greenrail cannot read ({cause}), so the cap would not \
                     hold; install the release of it that greenrail doctor names as tested, or a newer greenrail, and \
                     resume",
                    "{agent}が報告する使用量の形式を読み取れないため（{cause}）、上限を守れません。greenrail doctor がテスト済みと示すリリースか、新しい greenrail をインストールして、再開してください"
                )
            }
        }
    }
}

impl Describe for UsageProblem {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Invalid { detail } => detail.clone(),
            Self::NoUsageRecord => say!(
                w,
                "its session file has no `token_usage_record`",
                "セッションファイルに `token_usage_record` がありません"
            ),
            Self::NoStepFinish => say!(
                w,
                "it gave greenrail's plugin no `step-finish`",
                "greenrail のプラグインに `step-finish` が届いていません"
            ),
        }
    }
}

impl Describe for ResultProblem {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::TooLarge { limit_kib } => say!(
                w,
                "the result is over {limit_kib} KiB; shorten its texts",
                "エージェントの結果が {limit_kib} KiB を超えています"
            ),
            Self::InvalidJson { detail } => say!(
                w,
                "the result is not valid JSON ({detail}); give one strict JSON object",
                "エージェントの結果が正しい JSON ではありません（{detail}）"
            ),
            Self::NotAnObject => say!(
                w,
                r#"the result must be a JSON object, such as {{"status": "completed"}}"#,
                "エージェントの結果が JSON オブジェクトではありません"
            ),
            Self::WrongValue { path: None, detail } => {
                say!(w, "the result is wrong: {detail}", "エージェントの結果が不正です: {detail}")
            }
            Self::WrongValue { path: Some(path), detail } => say!(
                w,
                "`{path}` in the result is wrong: {detail}",
                "エージェントの結果の `{path}` が不正です: {detail}"
            ),
            Self::Recorded(text) => text.clone(),
        }
    }
}

//! Words around what a check, a hook or a set-up command printed.

use crate::{Describe, Wording, say};
use greenrail_core::cause::{FailedTest, Output, ProgramEnd, StartFailure};
use greenrail_types::text::ShortList;

impl Describe for Output {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Check { failing: Some(failing), end, .. } => with_end(&failing_tests(failing, w), end, w),
            Self::Check { tail, end, .. } => with_end(tail, end, w),
            Self::Setup { command, tail, end, .. } => {
                let output = with_end(tail, end, w);
                say!(
                    w,
                    "the set-up command `{command}` failed:\n{output}",
                    "セットアップコマンド `{command}` が失敗しました:\n{output}"
                )
            }
            Self::SetupRewroteTests { paths } => {
                let paths = paths.join(", ");
                say!(
                    w,
                    "set-up rewrote tracked tests: {paths}; commit what it writes, stop it from writing them, or list generated ones in `tests.ignore`",
                    "セットアップが追跡中のテストを書き換えました: {paths}。書き込まれる内容をコミットするか、書き換えをやめるか、生成されるものを `tests.ignore` に指定してください"
                )
            }
            Self::Hook { hook, tail, end, .. } => {
                let output = with_end(tail, end, w);
                say!(w, "the {hook} hook failed:\n{output}", "{hook} フックが失敗しました:\n{output}")
            }
            Self::NoCommitMessage => {
                say!(w, "the commit hooks left no message", "コミットフックがメッセージを空にしました")
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

/// Each test with its message, and then the names alone, since a page may show only the end.
fn failing_tests(failing: &ShortList<FailedTest>, w: Wording) -> String {
    let with_message = failing.first.iter().filter(|test| !test.message.is_empty());
    let mut lines: Vec<_> = with_message.map(|test| format!("--- {}\n{}", test.name, test.message)).collect();
    let names =
        ShortList { first: failing.first.iter().map(|test| test.name.to_string()).collect(), more: failing.more };
    let names = w.language.short_list(&names);
    lines.push(say!(w, "failing: {names}", "失敗したテスト: {names}"));
    lines.join("\n")
}

fn with_end(tail: &str, end: &ProgramEnd, w: Wording) -> String {
    let end = end.describe(w);
    if tail.is_empty() { format!("[{end}]") } else { format!("{tail}\n[{end}]") }
}

impl Describe for ProgramEnd {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Exited { code } => {
                say!(w, "exit status {code}", "終了コード {code}")
            }
            Self::Signaled { signal } => {
                say!(w, "killed by signal {signal}", "シグナル {signal} で強制終了")
            }
            Self::TimedOut { timeout } => {
                say!(w, "timed out after {timeout}", "{timeout} でタイムアウト")
            }
            Self::NotStarted { failure } => failure.describe(w),
        }
    }
}

impl Describe for StartFailure {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::NoFolder { cwd } => say!(
                w,
                "the commit has no folder `{cwd}` to run it in; commit that folder, or change `cwd`",
                "実行場所のフォルダ `{cwd}` がコミットにありません。そのフォルダをコミットするか、`cwd` を変更してください"
            ),
            Self::NotFound { program } => {
                say!(
                    w,
                    "`{program}` was not found; install it, or put it on PATH",
                    "`{program}` が見つかりません。インストールするか、PATH に追加してください"
                )
            }
            Self::Other { detail } => detail.clone(),
        }
    }
}

//! Words for what the operating system refuses or lacks.

use crate::{Describe, Language, Wording, say};
use greenrail_core::cause::{SandboxCaveat, SandboxLack, Shortage, ToolFailure};

/// What the user can do about a suspended greenrail process that holds a lock.
pub fn advice_for_suspended(language: Language, pid: i32) -> String {
    say!(
        language,
        "continue it with `fg` or `kill -CONT {pid}`, or end it with `kill -KILL {pid}`",
        "`fg` か `kill -CONT {pid}` で再開するか、`kill -KILL {pid}` で終了してください"
    )
}

/// A shortage is worded as the step that ends it.
impl Describe for Shortage {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::DiskSpace => {
                say!(
                    w,
                    "free some space on that disk, and resume",
                    "そのディスクの空き容量を増やして、再開してください"
                )
            }
            Self::OpenFilesOfProcess => {
                say!(
                    w,
                    "raise `ulimit -n`, or lower `parallel`",
                    "`ulimit -n` を引き上げるか、`parallel` を下げてください"
                )
            }
            Self::OpenFilesOfSystem => {
                say!(
                    w,
                    "close other programs, or raise the system's limit on open files",
                    "他のプログラムを終了するか、システム全体で開けるファイル数の上限を引き上げてください"
                )
            }
        }
    }
}

impl Describe for SandboxLack {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Landlock => {
                say!(
                    w,
                    "Landlock is missing or turned off; it needs Linux 5.19 or newer, with `landlock` in `lsm=`",
                    "Landlock がないか、無効になっています。Linux 5.19 以降で、`lsm=` に `landlock` を含める必要があります"
                )
            }
            Self::SandboxExec => {
                say!(w, "/usr/bin/sandbox-exec is missing", "/usr/bin/sandbox-exec がありません")
            }
        }
    }
}

impl Describe for SandboxCaveat {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::AllowsTruncation => {
                say!(
                    w,
                    "before Linux 6.2, Landlock cannot keep a file from being truncated",
                    "Linux 6.2 より前の Landlock は、ファイルの切り詰めを防げません"
                )
            }
            Self::UntestedOnMacos => {
                say!(w, "greenrail is untested on macOS", "greenrail は macOS では未検証です")
            }
        }
    }
}

impl Describe for ToolFailure {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::NotStarted { program, error } => {
                say!(w, "{program:?} did not start: {error}", "{program:?} を起動できませんでした: {error}")
            }
            Self::TimedOut { program, timeout } => {
                say!(
                    w,
                    "{program:?} was stopped after {timeout}",
                    "{program:?} が {timeout} 以内に終わらなかったため停止しました"
                )
            }
            Self::Failed { program, status, message } => {
                let message = if message.is_empty() { String::new() } else { format!(": {message}") };
                say!(w, "{program:?} ended with {status}{message}", "{program:?} が失敗しました（{status}）{message}")
            }
            Self::PaneNotNamed => {
                say!(
                    w,
                    "\"herdr\" did not name the pane that it made",
                    "\"herdr\" が作成したペインの名前を返しませんでした"
                )
            }
            Self::Other { detail } => detail.clone(),
        }
    }
}

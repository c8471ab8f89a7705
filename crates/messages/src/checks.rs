//! Words for how a check ended, and for an acceptance criterion that is not met.

use crate::{Describe, Wording, say};
use greenrail_core::cause::{CheckEnd, CheckReport, UnmetReason};
use greenrail_types::check::command_line;

impl Describe for CheckReport {
    fn describe(&self, w: Wording) -> String {
        let Self { name, command, cwd, timeout, end, output } = self;
        let command = command_line(command, cwd.as_deref());
        let what = match end {
            CheckEnd::Passed => say!(w, "check `{name}` passed", "チェック `{name}` は合格しました"),
            CheckEnd::Failed => say!(w, "check `{name}` failed", "チェック `{name}` が失敗しました"),
            CheckEnd::TimedOut => {
                say!(
                    w,
                    "check `{name}` ran past its timeout of {timeout}",
                    "チェック `{name}` が制限時間 {timeout} を超えました"
                )
            }
            CheckEnd::CannotStart => {
                say!(w, "check `{name}` could not start", "チェック `{name}` を起動できませんでした")
            }
            CheckEnd::SetupFailed => {
                say!(w, "set-up failed before check `{name}`", "チェック `{name}` の前のセットアップが失敗しました")
            }
        };
        format!("{what}\n$ {command}\n{}", output.describe(w).trim_end())
    }
}

impl Describe for UnmetReason {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::NotMentioned => say!(w, "the result says nothing about it", "結果に記載がありません"),
            Self::Admitted => say!(w, "the result says that it is not met", "満たしていないと結果に記載されています"),
            Self::NoEvidence => say!(w, "the result gives no evidence", "結果に根拠がありません"),
            Self::FileIsMissing { path } => {
                say!(w, "the evidence names {path}, which does not exist", "根拠に挙げられた {path} が存在しません")
            }
            Self::CommandWasNotRun { command } => {
                say!(
                    w,
                    "the evidence names `{command}`, which was not run",
                    "根拠に挙げられた `{command}` は実行されていません"
                )
            }
        }
    }
}

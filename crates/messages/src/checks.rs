//! Words for how a check ended, and for an acceptance criterion that is not met.

use crate::{Describe, Wording, say};
use greenrail_core::cause::{CheckEnd, CheckReport, UnmetReason};
use greenrail_types::{
    check::command_line,
    not_run::{NotRun, NotRunReason},
};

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

impl Describe for NotRun {
    fn describe(&self, w: Wording) -> String {
        let Self { command, source, reason } = self;
        let reason = match reason {
            NotRunReason::Deploys => say!(w, "part of a deployment or a release", "デプロイまたはリリースの一部"),
            NotRunReason::Secrets => say!(w, "needs secrets", "シークレットが必要"),
            NotRunReason::Sudo => say!(w, "needs sudo", "sudo が必要"),
            NotRunReason::Service => say!(w, "needs a service", "サービスが必要"),
            NotRunReason::Browser => say!(w, "needs a browser", "ブラウザが必要"),
            NotRunReason::OtherPlatform => {
                say!(w, "for another system or toolchain", "別のシステムまたはツールチェーン用")
            }
            NotRunReason::Writes => say!(w, "rewrites files", "ファイルを書き換える"),
            NotRunReason::Unknown => say!(w, "not understood", "解釈できない"),
            NotRunReason::TooMany => say!(w, "too many checks", "チェックが多すぎる"),
        };
        format!("`{command}` ({source}, {reason})")
    }
}

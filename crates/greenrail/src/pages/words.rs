//! The words that greenrail uses for states, decision steps and front ends, in English and Japanese.

use crate::document::{Style, Text};
use greenrail_core::{
    decisions::Step,
    run::FrontEnd,
    view::{Report, RunState, RunView, TaskState},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    English,
    Japanese,
}

/// Formats the English text or the Japanese text. The two stand side by side so that neither is forgotten.
macro_rules! say {
    ($language:expr, $english:literal, $japanese:literal) => {
        match $language {
            $crate::pages::words::Language::English => format!($english),
            $crate::pages::words::Language::Japanese => format!($japanese),
        }
    };
}
pub(super) use say;

impl Language {
    pub(super) fn of(report: &Report) -> Self {
        if report.japanese { Self::Japanese } else { Self::English }
    }

    pub(super) fn pick<T>(self, english: T, japanese: T) -> T {
        match self {
            Self::English => english,
            Self::Japanese => japanese,
        }
    }

    /// A run's state. It always says so when the run is unchecked or partial, because "verified" alone would mislead.
    pub(super) fn run_state(self, run: &RunView) -> Text {
        let (style, japanese) = match run.state {
            RunState::Planning => (Style::Active, "計画中"),
            RunState::Running => (Style::Active, "実行中"),
            RunState::Waiting => (Style::Warning, "待機中"),
            RunState::Interrupted => (Style::Warning, "中断"),
            RunState::Verified => (Style::Good, "検証済み"),
            RunState::Landed => (Style::Good, "反映済み"),
            RunState::Published => (Style::Good, "公開済み"),
            RunState::Undone => (Style::Plain, "取り消し済み"),
            RunState::Failed => (Style::Bad, "失敗"),
            RunState::Aborted => (Style::Bad, "中止"),
            RunState::Unreadable => return Style::Bad.on(self.pick("unreadable", "読み取り不可")),
        };
        let unchecked = if run.checked { "" } else { self.pick(", unchecked", "、チェックなし") };
        let partial = if run.partial { self.pick(", partial", "、一部のみ") } else { "" };
        style.on(self.pick(run.state.to_string(), japanese.into()) + unchecked + partial)
    }

    pub(super) fn task_state(self, state: TaskState) -> Text {
        let (style, japanese) = match state {
            TaskState::Pending => (Style::Faint, "未着手"),
            TaskState::Running => (Style::Active, "実行中"),
            TaskState::Checking => (Style::Active, "検証中"),
            TaskState::Waiting => (Style::Warning, "待機中"),
            TaskState::Done => (Style::Good, "完了"),
            TaskState::Failed => (Style::Bad, "失敗"),
            TaskState::Blocked => (Style::Warning, "実行不可"),
            TaskState::Cancelled => (Style::Warning, "中止"),
        };
        style.on(self.pick(state.to_string(), japanese.into()))
    }

    /// Which of the steps for deciding a question gave the answer.
    pub(super) fn step(self, step: Step) -> String {
        let japanese = match step {
            Step::ThisRun => "この実行での回答",
            Step::Memory => "記憶された回答",
            Step::OnlyOption => "唯一の選択肢",
            Step::Reversible => "元に戻せる最良の選択肢",
            Step::LowRisk => "低リスク・低コストの最良の選択肢",
            Step::Policy => "ポリシー",
            Step::Experiment => "実験",
            Step::User => "ユーザー",
        };
        let number = step.number();
        say!(self, "step {number}, {step}", "手順 {number}、{japanese}")
    }

    /// Where an answer or an approval came from.
    pub(super) fn front_end(self, via: Option<FrontEnd>) -> &'static str {
        match via {
            Some(FrontEnd::CommandLine) => self.pick("command line", "コマンドライン"),
            Some(FrontEnd::Terminal) => self.pick("terminal prompt or watch", "端末のプロンプトまたは watch"),
            Some(FrontEnd::Dashboard) => self.pick("dashboard", "ダッシュボード"),
            Some(FrontEnd::McpConfirmed) => self.pick("MCP, confirmed by the user", "MCP、ユーザーが確認"),
            Some(FrontEnd::McpClient) => self.pick("MCP, on the client's own word", "MCP、クライアントの申告のみ"),
            None => self.pick("front end not recorded", "経路の記録なし"),
        }
    }
}

/// A number with its English noun: `1 task`, `2 tasks`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A number with commas between the thousands: `12,000`.
pub(super) fn thousands(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", thousands(number / 1000), number % 1000) }
}

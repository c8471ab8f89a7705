//! The words that greenrail uses for states, decision steps and front ends, in English and Japanese.

use crate::document::{Style, Text};
use greenrail_core::{approval::FrontEnd, cause::WaitKind, decisions::DecisionStep};
use greenrail_messages::{Describe, Language, say};
use greenrail_types::config::HardGate;
use greenrail_view::{RunState, RunView, TaskState};

pub(super) trait Words {
    fn run_state(self, run: &RunView) -> Text;
    fn task_state(self, state: TaskState) -> Text;
    fn wait_kind(self, kind: WaitKind) -> String;
    fn step(self, step: DecisionStep) -> String;
    fn front_end(self, via: Option<FrontEnd>) -> &'static str;
    fn hard_gates(self, gates: &[HardGate]) -> String;
}

impl Words for Language {
    /// A run's state. It always says so when the run is unchecked or partial, because "verified" alone would mislead.
    fn run_state(self, run: &RunView) -> Text {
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
        let merged = if run.merged { self.pick(", merged", "、マージ済み") } else { "" };
        let dismissed = if run.dismissed { self.pick(", dismissed", "、対応不要") } else { "" };
        style.on(self.pick(run.state.to_string(), japanese.into()) + unchecked + partial + merged + dismissed)
    }

    fn task_state(self, state: TaskState) -> Text {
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

    fn wait_kind(self, kind: WaitKind) -> String {
        let japanese = match kind {
            WaitKind::Decision => "判断",
            WaitKind::Plan => "計画",
            WaitKind::Delivery => "成果物",
            WaitKind::Publish => "公開",
            WaitKind::Budget => "予算",
            WaitKind::Quota => "利用枠",
            WaitKind::Environment => "環境",
            WaitKind::Landing => "反映",
            WaitKind::Takeover => "引き継ぎ",
        };
        self.pick(kind.to_string(), japanese.into())
    }

    /// Which of the steps for deciding a question gave the answer.
    fn step(self, step: DecisionStep) -> String {
        let step_name = step.in_language(self);
        let number = step.number();
        say!(self, "step {number}, {step_name}", "手順 {number}、{step_name}")
    }

    fn hard_gates(self, gates: &[HardGate]) -> String {
        self.list(gates.iter().map(|gate| gate.in_language(self)))
    }

    /// Where an answer or an approval came from.
    fn front_end(self, via: Option<FrontEnd>) -> &'static str {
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

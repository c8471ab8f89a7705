//! Words for calls of agents: why one went to its model, and who decided an agent's question.

use crate::{Describe, Wording, say};
use greenrail_core::{
    brief::ReviewAgainReason,
    cause::{FailureClass, ModelChoice, RouteReason},
    decisions::DecisionStep,
};
use greenrail_types::config::Prefer;

impl Describe for RouteReason {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::OwnTier => say!(w, "the task's own tier", "タスク本来のティア"),
            Self::CriticalRisk => say!(w, "critical risk", "リスクが critical"),
            Self::FixAfterRedGate => say!(w, "a fix after a red final gate", "最終ゲート不合格後の修正"),
            Self::ConflictToResolve => say!(w, "a conflict to resolve", "競合の解消"),
            Self::Correction { after } => say!(w, "a correction after {after}", "{after} の後の修正"),
            Self::CorrectionOfPlan => say!(w, "a correction of an invalid plan", "不正な計画の修正"),
            Self::ModelBarred { model, after } => {
                say!(w, "{model} is barred after {after}", "{after} のため {model} を除外")
            }
            Self::Escalated { from, after } => {
                say!(w, "escalated from {from} after {after}", "{after} のため {from} から昇格")
            }
            Self::Learned { corrects, prefer, cost, time, tries } => {
                let minutes = time.0.div_ceil(60_000);
                let best = match prefer {
                    Prefer::Cost => say!(
                        w,
                        "the least cost for each verified task, about {cost}",
                        "検証済みタスクあたりの費用が最小（約 {cost}）"
                    ),
                    Prefer::Speed => say!(
                        w,
                        "the least time and cost for each verified task, about {minutes} min and {cost}",
                        "検証済みタスクあたりの時間と費用が最小（約 {minutes} 分、{cost}）"
                    ),
                };
                let source = match tries {
                    0 => say!(w, "by published runs", "公開データによる"),
                    1 => say!(w, "by 1 attempt here", "このストアの 1 回の試行による"),
                    _ => say!(w, "by {tries} attempts here", "このストアの {tries} 回の試行による"),
                };
                match corrects {
                    Some(after) => say!(
                        w,
                        "a correction after {after} has {best}, {source}",
                        "{after} の後の修正。{best}、{source}"
                    ),
                    None => say!(w, "{best}, {source}", "{best}、{source}"),
                }
            }
            Self::Exploring => say!(w, "it has no record yet, so it is tried", "実績がないため試行"),
            Self::LastAttempt => {
                say!(w, "the last attempt goes to the strongest model", "最後の試行は最上位のモデルで実行")
            }
            Self::CapTooLowFor { model } => say!(
                w,
                "an attempt of {model} would leave too little of the cap for this one",
                "{model} で試行すると、このモデルに使える予算が不足するため"
            ),
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for ModelChoice {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Routed { tier, reason, passed_over } => {
                let mut text = format!("{tier}: {}", reason.describe(w));
                for model in passed_over {
                    let key = &model.key;
                    let class = FailureClass::from(model.kind);
                    text += &say!(w, "; {key} is skipped ({class})", "、{key} は休止中（{class}）");
                }
                text
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for ReviewAgainReason {
    /// Only an agent reads this, and its prompt is in English.
    fn describe(&self, _: Wording) -> String {
        match self {
            Self::WorkChanged { task } => format!("Task {task} has changed the work since you read it."),
            Self::TaskIsBack { task } => format!("Task {task} had been skipped, and has now joined the change."),
            Self::Reworked { task, issues } => {
                format!("Task {task} was to resolve these issues:\n- {}", issues.join("\n- "))
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for DecisionStep {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::ThisRun => say!(w, "answered earlier in this run", "この実行での回答"),
            Self::Memory => say!(w, "remembered answer", "記憶された回答"),
            Self::OnlyOption => say!(w, "only option", "唯一の選択肢"),
            Self::Reversible => say!(w, "best reversible option", "元に戻せる最良の選択肢"),
            Self::LowRisk => say!(w, "best option of low risk and cost", "低リスク・低コストの最良の選択肢"),
            Self::Policy => say!(w, "policy", "ポリシー"),
            Self::Experiment => say!(w, "experiment", "実験"),
            Self::User => say!(w, "the user", "ユーザー"),
        }
    }
}

//! Words for calls of agents: why one went to its model, and who decided an agent's question.

use crate::{Describe, Wording, say};
use greenrail_core::{
    brief::ReviewAgainReason,
    cause::{FailureClass, ModelChoice, RouteReason},
    decisions::DecisionStep,
};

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

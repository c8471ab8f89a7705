//! Words for what a run waits for.

use crate::{Describe, Wording, say};
use greenrail_core::{
    approval::Approval,
    cause::{FailureClass, ModelCooldown, Shortfall, WaitCause},
};
use greenrail_types::{config::HardGate, ids::TaskId, money::Amount, text};

impl Describe for HardGate {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::ExternalPublish => say!(w, "it publishes something", "外部への公開"),
            Self::DestructiveAction => say!(w, "it may destroy data", "データを失うおそれのある操作"),
            Self::ProductionRisk => say!(w, "it may affect production", "本番環境への影響"),
            Self::HighCost => say!(w, "it may cost a lot", "高額な費用"),
            Self::ProjectCancellation => say!(w, "it gives up the project", "プロジェクトの中止"),
            Self::MajorDirectionChange => say!(w, "it changes the direction of the work", "大きな方針の変更"),
            Self::UserValueJudgement => say!(w, "it is a matter of your own judgment", "価値判断"),
        }
    }
}

impl Describe for WaitCause {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Question { question, .. } => question.clone(),
            Self::Secrets { needs, .. } => crate::machine::question(needs, w),
            Self::OpenNetwork { obstacle, backlog, .. } => crate::network::question(*obstacle, *backlog, w),
            Self::Suite { question, .. } => question.describe(w),
            Self::TakenOver { task } => say!(
                w,
                "You have taken {task} over. Its files are checked when you leave its agent's program.",
                "{task} を引き継いでいます。エージェントのプログラムを終了すると、ファイルをチェックします。"
            ),
            Self::Approval { approval } => match approval {
                Approval::Plan => say!(w, "Approve the plan?", "計画を承認しますか？"),
                Approval::Delivery => say!(
                    w,
                    "Approve the verified change, to make it one commit?",
                    "検証済みの変更を承認して、1 つのコミットにまとめますか？"
                ),
                Approval::Publication => {
                    say!(w, "Approve publishing the run branch?", "実行ブランチの公開を承認しますか？")
                }
            },
            Self::Cap { task, shortfall } => describe_shortfall(task, shortfall, w),
            Self::Timeout { limit } => say!(
                w,
                "The run has used its {limit} of working time. Raise that with --timeout.",
                "作業時間の上限 {limit} を使い切りました。--timeout で引き上げてください。"
            ),
            Self::Providers { task, cooldowns, ends_soon } => {
                let reasons = cooldowns.iter().map(|cooldown| cooldown.describe(w)).collect::<Vec<_>>().join("; ");
                if *ends_soon {
                    say!(
                        w,
                        "{task} will be tried again shortly. {reasons}",
                        "{task} はまもなく再試行されます。{reasons}"
                    )
                } else {
                    say!(
                        w,
                        "No model is available for {task}. {reasons}",
                        "{task} に使えるモデルがありません。{reasons}"
                    )
                }
            }
            Self::Environment { problem } => problem.describe(w),
            Self::Landing { obstacle } => obstacle.describe(w),
            Self::Recorded { text, .. } => text.clone(),
        }
    }
}

impl Describe for ModelCooldown {
    fn describe(&self, w: Wording) -> String {
        let key = &self.key;
        let until = self.until.map(|until| say!(w, " until {until}", " {until} まで")).unwrap_or_default();
        let class = FailureClass::from(self.kind);
        let cause = text::headline(&self.cause.describe(w), 300);
        say!(w, "{key} is skipped{until} ({class}): {cause}", "{key} は{until}休止中です（{class}）: {cause}")
    }
}

fn describe_shortfall(task: &TaskId, shortfall: &Shortfall, w: Wording) -> String {
    let show = |amount: Amount| {
        let tokens = amount.tokens;
        if shortfall.of_tokens { say!(w, "{tokens} tokens", "{tokens} トークン") } else { amount.cost.to_string() }
    };
    let mut spent = show(shortfall.spent);
    if !shortfall.of_tokens && !shortfall.assumed.is_zero() {
        let assumed = shortfall.assumed;
        spent += &say!(w, " ({assumed} of it assumed)", "（うち {assumed} は仮定）");
    }
    let cap = show(shortfall.cap);
    let has_reserve = shortfall.of_tokens || !shortfall.needed.cost.is_zero();
    let needed = if has_reserve { show(shortfall.needed) } else { say!(w, "more", "追加の予算") };
    let mut lost = String::new();
    if shortfall.held_for_lost_workers != Amount::ZERO {
        let held = show(shortfall.held_for_lost_workers);
        lost = say!(w, ", and holds {held} for lost workers", "（ほかに、応答のないワーカーのために {held} を確保）");
    }
    let mut review = String::new();
    if shortfall.held_for_review != Amount::ZERO {
        let held = show(shortfall.held_for_review);
        review = say!(w, ", and its required review {held}", "、必須のレビューには {held}");
    }
    if shortfall.of_backlog {
        return say!(
            w,
            "The backlog has spent {spent} of its cap of {cap}{lost}. The next call of {task} needs {needed}{review}. \
             Repeat greenrail backlog with a higher --max-cost, or give this run a cap of its own.",
            "バックログは上限 {cap} のうち {spent} を使いました{lost}。{task} の次の呼び出しには {needed}{review} が必要です。--max-cost を上げて greenrail backlog を再実行するか、この実行に個別の上限を指定してください。"
        );
    }
    let flag = if shortfall.of_tokens { "--max-tokens" } else { "--max-cost" };
    say!(
        w,
        "The run has spent {spent} of its cap of {cap}{lost}. The next call of {task} needs {needed}{review}. Raise the \
         cap with {flag}.",
        "上限 {cap} のうち {spent} を使いました{lost}。{task} の次の呼び出しには {needed}{review} が必要です。{flag} で上限を引き上げてください。"
    )
}

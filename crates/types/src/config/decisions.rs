//! `[decisions]`: the switches, thresholds and keywords of the gate.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A kind of question that only the user may answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HardGate {
    ExternalPublish,
    DestructiveAction,
    ProductionRisk,
    HighCost,
    ProjectCancellation,
    MajorDirectionChange,
    UserValueJudgement,
}

impl HardGate {
    pub const ALL: [Self; 7] = [
        Self::ExternalPublish,
        Self::DestructiveAction,
        Self::ProductionRisk,
        Self::HighCost,
        Self::ProjectCancellation,
        Self::MajorDirectionChange,
        Self::UserValueJudgement,
    ];
}

impl fmt::Display for HardGate {
    /// As an agent's flag and the configuration spell it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// `[decisions]`: which questions greenrail settles by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DecisionSettings {
    /// Step 1: the kinds of question that always go to the user.
    pub hard_gates: HardGates,
    /// Whole words or phrases that raise a hard gate. A list replaces the built-in one.
    pub keywords: GateKeywords,
    /// This cost or more raises `high_cost`.
    #[serde(deserialize_with = "crate::dollars::deserialize")]
    pub high_cost_usd: f64,
    /// This many weeks of work or more raise `major_direction_change`.
    pub major_change_weeks: f64,
    /// Step 2: reuse an answer from this run.
    pub this_run: bool,
    /// Step 3: reuse a remembered answer.
    pub memory: bool,
    /// Step 4: take the only option.
    pub only_option: bool,
    /// Step 5: take the best reversible option.
    pub reversible: bool,
    /// Step 6: take the best option of low risk and low cost.
    pub low_risk: bool,
    /// Step 7: take the one option that has most of these qualities. Empty turns the step off.
    pub policy: Vec<Preference>,
    /// Step 8: try it out.
    pub experiment: bool,
    /// The longest estimate for which an experiment is made.
    pub experiment_hours: f64,
}

impl Default for DecisionSettings {
    fn default() -> Self {
        Self {
            hard_gates: HardGates::default(),
            keywords: GateKeywords::default(),
            high_cost_usd: 50.0,
            major_change_weeks: 2.0,
            this_run: true,
            memory: true,
            only_option: true,
            reversible: true,
            low_risk: true,
            policy: vec![Preference::UsesExisting, Preference::Maintainable, Preference::Reversible],
            experiment: true,
            experiment_hours: 2.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    UsesExisting,
    Maintainable,
    Reversible,
}

/// Declares the switch and the keywords of each hard gate together, so that no gate lacks either.
macro_rules! gates {
    ($($gate:ident $field:ident $keywords:expr;)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        pub struct HardGates {
            $(
                /// Whether such a question always goes to the user.
                pub $field: bool,
            )*
        }

        impl Default for HardGates {
            fn default() -> Self {
                Self { $($field: true,)* }
            }
        }

        impl HardGates {
            pub fn is_on(&self, gate: HardGate) -> bool {
                match gate {
                    $(HardGate::$gate => self.$field,)*
                }
            }
        }

        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        pub struct GateKeywords {
            $(
                /// The words that raise this gate.
                pub $field: Vec<String>,
            )*
        }

        impl Default for GateKeywords {
            fn default() -> Self {
                Self { $($field: $keywords.map(String::from).to_vec(),)* }
            }
        }

        impl GateKeywords {
            pub fn of(&self, gate: HardGate) -> &[String] {
                match gate {
                    $(HardGate::$gate => &self.$field,)*
                }
            }
        }
    };
}

gates! {
    ExternalPublish external_publish [
        "publish", "publishing", "release to", "make public", "make it public", "publicly", "git push", "push to",
        "upload to", "announce", "公開", "外部送信", "配布", "リリースし", "リリースする", "投稿する",
    ];
    DestructiveAction destructive_action [
        "destructive", "destroy", "wipe", "purge", "irreversibly", "permanently delete", "delete permanently",
        "delete all", "delete the data", "delete the database", "data loss", "drop table", "drop the table",
        "drop database", "drop the database", "truncate table", "force push", "rm -rf", "reset --hard",
        "rewrite history", "破壊的", "全削除", "全て削除", "すべて削除", "完全に削除", "データを削除", "データベースを削除",
        "テーブルを削除", "データ消失", "消去", "強制プッシュ",
    ];
    ProductionRisk production_risk [
        "deploy", "deploying", "prod", "in production", "to production", "on production", "production data",
        "production database", "production db", "production environment", "production server", "production servers",
        "production traffic", "live system", "customer data", "downtime", "本番", "デプロイ", "顧客データ",
    ];
    HighCost high_cost ["purchase", "paid plan", "paid tier", "paid subscription", "購入", "有料", "課金"];
    ProjectCancellation project_cancellation [
        "cancel the project", "cancel this project", "abandon the project", "abandon this project",
        "shut down the project", "プロジェクトを中止", "プロジェクトの中止", "プロジェクト中止", "開発中止", "開発を中止",
    ];
    MajorDirectionChange major_direction_change [
        "rewrite from scratch", "full rewrite", "complete rewrite", "change direction", "rearchitect", "re-architect",
        "方針転換", "方向転換", "全面的に書き直", "全面刷新",
    ];
    UserValueJudgement user_value_judgement [
        "relicense", "which license", "which licence", "branding", "brand name", "product name", "privacy policy",
        "ethical", "価値判断", "倫理", "ブランド名", "製品名", "プライバシーポリシー",
    ];
}

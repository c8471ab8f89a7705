//! The "Cost" section of a report: what the run spent, and why each model was chosen.

use super::ReportPage;
use crate::{
    document::{Section, Style, Text},
    pages::{
        LINE_CHARS, MAX_ENTRIES, dollars, one_line, run_cost, say,
        words::{count, thousands},
    },
};
use greenrail_view::{CallView, Cost};
use std::collections::HashMap;

impl ReportPage<'_> {
    pub(super) fn total_cost(&self) -> String {
        let run = &self.report.run;
        let language = self.language;
        let cost = run_cost(language, run);
        let cap = dollars(run.max_cost_usd);
        let tokens = thousands(run.tokens.total());
        let number = self.report.calls.len();
        let calls = count(self.report.calls.len(), "call");
        let tokens = if run.tokens.total() > 0 {
            say!(language, ", {tokens} tokens", "、{tokens} トークン")
        } else {
            String::new()
        };
        say!(
            language,
            "{calls}{tokens}: {cost} (the cap is {cap})",
            "呼び出し {number} 回{tokens}: {cost}（上限 {cap}）"
        )
    }

    pub(super) fn cost(&self) -> Section {
        let run = &self.report.run;
        let language = self.language;
        let mut section = self.section("Cost", "費用");
        section.line(self.total_cost());
        if run.unpriced_calls > 0 {
            let number = run.unpriced_calls;
            let calls = count(run.unpriced_calls, "call");
            section.line(Style::Warning.on(say!(
                language,
                "The cost of {calls} is unknown. Give the model a `price` to have it counted.",
                "{number} 回の呼び出しは費用が不明です。集計するにはモデルに `price` を設定してください。"
            )));
        }
        if run.assumed_usd > 0.0 {
            section.line(say!(
                language,
                "What is assumed stands for calls that reported no usage, or for tokens of a model with no `price`.",
                "仮定の額は、使用量の報告がない呼び出しと、`price` が未設定のモデルのトークンの分です。"
            ));
        }
        if run.subscription_usd > 0.0 {
            let worth = dollars(run.subscription_usd);
            section.line(say!(
                language,
                "{worth} of that is an estimate of what a subscription paid for.",
                "うち {worth} はサブスクリプション利用分の概算です。"
            ));
        }
        let choices = self.choices();
        let head = language.pick(["model", "role", "calls", "cost", "why"], ["モデル", "役割", "回数", "費用", "理由"]);
        section.table(&head, choices.iter().take(MAX_ENTRIES).filter_map(|calls| self.choice_row(calls)));
        section.note_omitted(language, choices.len().saturating_sub(MAX_ENTRIES));
        section.limited_list(language, self.escalations(), |section, (before, call)| {
            let task = &call.task;
            let from = &before.model;
            let to = &call.model;
            let reason = one_line(&call.reason, LINE_CHARS);
            section.item(say!(
                language,
                "{task} went from {from} to {to} ({reason})",
                "{task}: {from} から {to} に切り替え（{reason}）"
            ));
        });
        section
    }

    /// Groups the calls that have the same model, role and reason for the choice. The groups are in the order of their
    /// first calls.
    fn choices(&self) -> Vec<Vec<&CallView>> {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for call in &self.report.calls {
            groups.entry((&call.model, &call.role, &call.reason)).or_default().push(call);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|calls| calls.first().map(|call| call.job));
        groups
    }

    fn choice_row(&self, calls: &[&CallView]) -> Option<Vec<Text>> {
        let first = calls.first()?;
        let cost: Cost = calls.iter().copied().map(Cost::of_call).sum();
        let mark = if first.subscription && cost.usd > 0.0 { "~" } else { "" };
        let cost = format!("{mark}{}", cost.in_language(self.language));
        let cells = [
            first.model.clone(),
            first.role.clone(),
            calls.len().to_string(),
            cost,
            one_line(&first.reason, LINE_CHARS),
        ];
        Some(cells.map(Text::from).into())
    }

    /// Finds where a task changed its model. Each pair is the last call on the old model and the first call on the new
    /// one.
    fn escalations(&self) -> impl Iterator<Item = (&CallView, &CallView)> {
        let mut latest = HashMap::new();
        self.report.calls.iter().filter_map(move |call| {
            let before = latest.insert((&call.task, &call.role, call.is_internal), call)?;
            (before.model != call.model).then_some((before, call))
        })
    }
}

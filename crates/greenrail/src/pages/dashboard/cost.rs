//! The dashboard's "Cost" tab: what a run has spent against its cap, by model and by task.

use super::{RunPage, paged};
use crate::pages::{Language::English, dollars, words::thousands};
use greenrail_view::{CallView, Cost};
use maud::{Markup, html};
use std::collections::BTreeMap;

/// The totals of a group of calls.
#[derive(Default)]
struct Share {
    calls: usize,
    tokens: u64,
    cost: Cost,
}

impl Share {
    fn add(&mut self, call: &CallView) {
        self.calls += 1;
        self.tokens += call.tokens.total();
        self.cost = [self.cost, Cost::of_call(call)].into_iter().sum();
    }

    fn cost(&self) -> String {
        if self.calls == 0 { "–".into() } else { self.cost.in_language(English) }
    }
}

impl RunPage<'_> {
    pub(super) fn cost_of(&self, task: &str) -> String {
        let mut share = Share::default();
        for call in self.live.report.calls.iter().filter(|call| call.task == task) {
            share.add(call);
        }
        share.cost()
    }

    /// Groups the run's calls by `name`. The most expensive group comes first.
    fn shares(&self, name: fn(&CallView) -> &str) -> Vec<(&str, Share)> {
        let mut shares = BTreeMap::<_, Share>::new();
        for call in &self.live.report.calls {
            shares.entry(name(call)).or_default().add(call);
        }
        let mut shares: Vec<_> = shares.into_iter().collect();
        shares.sort_by(|(_, one), (_, other)| other.cost.usd.total_cmp(&one.cost.usd));
        shares
    }

    pub(super) fn cost(&self) -> Markup {
        let run = self.run();
        let budget = &self.live.budget;
        let by_task = self.shares(|call| &call.task);
        let (shown, pager) = paged(&by_task, self.address.page, |page| self.address.on_page(page));
        html! {
            section id="cap" {
                h2 { "Against the cap" }
                p {
                    strong { (dollars(budget.spent_usd)) } " of " (dollars(budget.cap_usd)) " is spent"
                    @if budget.reserved_usd > 0.0 { ", and running calls reserve " (dollars(budget.reserved_usd)) " more" } "."
                    @if let Some(cap) = budget.cap_tokens { " " (thousands(budget.tokens)) " of " (thousands(cap)) " tokens are used." }
                }
                meter.whole value=(budget.spent_usd) max=(budget.cap_usd) aria-label="Spent of the cap" {}
                @if run.assumed_usd > 0.0 { p.faint { (dollars(run.assumed_usd)) " of that is assumed, since no agent reported it." } }
                @if run.subscription_usd > 0.0 {
                    p.faint { "Below, " (dollars(run.subscription_usd)) " is an estimate of what a subscription paid for." }
                }
                @if run.unpriced_calls > 0 { p.warning { "The cost of some calls is unknown. Give their model a price to have it counted." } }
            }
            section id="by-model" { h2 { "By model" } (table("Model", &self.shares(|call| &call.model), run.cost_usd)) }
            section id="by-task" { h2 { "By task" } (table("Task", shown, run.cost_usd)) (pager) }
        }
    }
}

fn table(name: &str, shares: &[(&str, Share)], whole_usd: f64) -> Markup {
    html! {
        div.scroll { table.costs {
            thead { tr { th.name { (name) } th.number { "Calls" } th.number { "Tokens" } th.number { "Cost" } th.wide { "Share" } } }
            tbody { @for (name, share) in shares { tr {
                td.name { (name) }
                td.number { (share.calls) }
                td.number { (thousands(share.tokens)) }
                td.number { (share.cost()) }
                td.wide { meter.whole value=(share.cost.usd) max=(whole_usd) aria-label="Share of the run's cost" {} }
            } } }
        } }
    }
}

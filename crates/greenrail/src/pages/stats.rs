//! The page of `stats`: a table of how each model has done in each role, and at what cost.

use super::{
    Language::English,
    words::{count, thousands},
};
use crate::document::{Document, Section, Style, Text};
use greenrail_view::{Cost, Figures, LearnedRung, RoutingView, StatsView};

const HEAD: [&str; 10] =
    ["model", "role", "calls", "first try", "protocol failures", "tokens", "cached", "cost", "verified", "each"];

pub(crate) fn stats(stats: &StatsView) -> Document {
    if stats.models.is_empty() {
        return Document::line("No model has been called yet. Start a run with greenrail run \"GOAL\".");
    }
    let rows = stats.models.iter().map(|it| row(it.model.as_str().into(), it.role.as_str(), &it.figures));
    let total = row(Style::Strong.on("all"), "", &stats.total);
    let mut section = Section::default();
    section.table(&HEAD, rows.chain([total]));
    let mut notes = Section::default();
    let runs = count(stats.runs, "run");
    notes.line(
        Style::Faint.on(format!("From {runs}. `each` is the cost for each verified task, failed calls included.")),
    );
    if stats.total.subscription_usd > 0.0 {
        let worth = super::dollars(stats.total.subscription_usd);
        notes.line(Style::Faint.on(format!("{worth} of the cost is an estimate of what a subscription paid for.")));
    }
    Document::of([section, notes, routing(&stats.routing)])
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn or_dash(text: Option<String>) -> Text {
    text.map_or_else(|| Style::Faint.on("-"), Text::from)
}

fn routing(routing: &RoutingView) -> Section {
    let mut section = Section::new("What routing has learned");
    let row = |learned: &LearnedRung| {
        let rates = [learned.first_pass_rate, learned.later_pass_rate, learned.correction_pass_rate];
        let rung = &learned.rung;
        let names =
            [rung.agent.to_string(), rung.model.clone(), rung.effort.to_string(), format!("{:.0}", learned.attempts)];
        let each = [
            learned.cost_per_verified_task_usd.map(super::dollars),
            learned.minutes_per_verified_task.map(|minutes| format!("{minutes:.1}")),
        ];
        let figures = rates.map(|rate| rate.map(percent)).into_iter().chain(each).map(or_dash);
        names.into_iter().map(Text::from).chain(figures).collect()
    };
    let head = ["agent", "model", "effort", "attempts", "first", "after another", "correction", "each", "minutes"];
    section.table(&head, routing.learned.iter().map(row));
    if routing.learned.is_empty() {
        section.line("Nothing yet. It learns from proven work, and from failed attempts.");
    }
    if routing.saving_usd != 0.0 {
        let actual = Cost { usd: routing.changes_usd, assumed_usd: routing.assumed_usd, has_unpriced: false };
        let actual = actual.in_language(English);
        let [frontier, difference] = [routing.always_frontier_usd, routing.saving_usd.abs()].map(super::dollars);
        let outcome = if routing.saving_usd < 0.0 { "loss" } else { "saving" };
        section.line(format!(
            "The changes cost {actual}. With always the frontier model, that is estimated at {frontier}: a {outcome} of {difference}."
        ));
    }
    if routing.assumed_usd > 0.0 {
        section.line(
            Style::Warning.on("Every cost for each task on this page, and the estimate, include what is assumed."),
        );
    }
    section
}

fn row(model: Text, role: &str, figures: &Figures) -> Vec<Text> {
    let Figures { first_try_passes, first_tries, protocol_failures: failures, .. } = figures;
    let failures = [(failures.malformed, "malformed"), (failures.empty, "empty"), (failures.turn_limit, "turn limit")];
    let failures: Vec<_> =
        failures.iter().filter(|it| it.0 > 0).map(|(times, kind)| format!("{times} {kind}")).collect();
    let is_unpriced = figures.unpriced_calls > 0;
    let cost =
        Cost { usd: figures.cost_usd.unwrap_or_default(), assumed_usd: figures.assumed_usd, has_unpriced: is_unpriced };
    let each = match figures.cost_per_verified_task_usd {
        None if is_unpriced && figures.verified_tasks > 0 => Some("unknown".into()),
        cost => cost.map(super::dollars),
    };
    vec![
        model,
        role.into(),
        figures.calls.to_string().into(),
        or_dash(
            figures.first_try_pass_rate.map(|rate| format!("{} ({first_try_passes}/{first_tries})", percent(rate))),
        ),
        or_dash(if failures.is_empty() { None } else { Some(failures.join(", ")) }),
        thousands(figures.tokens.total()).into(),
        or_dash(figures.cache_share.map(percent)),
        cost.in_language(English).into(),
        figures.verified_tasks.to_string().into(),
        or_dash(each),
    ]
}

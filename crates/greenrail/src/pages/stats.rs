//! The page of `stats`: a table of how each model has done in each role, and at what cost.

use super::{
    Language::English,
    format_cost,
    words::{count, thousands},
};
use crate::document::{Document, Section, Style, Text};
use greenrail_view::{Figures, StatsView};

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
    Document::of([section, notes])
}

fn row(model: Text, role: &str, figures: &Figures) -> Vec<Text> {
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let or_dash = |text: Option<String>| text.map_or_else(|| Style::Faint.on("-"), Text::from);
    let Figures { first_try_passes, first_tries, protocol_failures: failures, .. } = figures;
    let failures = [(failures.malformed, "malformed"), (failures.empty, "empty"), (failures.turn_limit, "turn limit")];
    let failures: Vec<_> =
        failures.iter().filter(|it| it.0 > 0).map(|(times, kind)| format!("{times} {kind}")).collect();
    let is_unpriced = figures.unpriced_calls > 0;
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
        format_cost(English, figures.cost_usd.unwrap_or_default(), is_unpriced).into(),
        figures.verified_tasks.to_string().into(),
        or_dash(each),
    ]
}

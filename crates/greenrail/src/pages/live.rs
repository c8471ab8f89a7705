//! A run at a glance, for the rows under a followed run and for `watch`.

use super::{Language::English, dollars, words::thousands};
use crate::document::{Row, Style, Text};
use greenrail_core::view::{Activity, ActivityKind, Live, Progress, RunView, TaskState, TaskView, Train};
use greenrail_types::{
    text,
    time::{Millis, Timestamp},
};
use std::time::SystemTime;

const LABEL_COLUMNS: usize = 8;
/// Below this the labels go, so that there is room for what a task is doing.
const ROOMY: usize = 72;

pub(crate) fn progress(line: &Progress) -> Row {
    Row::of(clock(line.worked)).then(label(Style::from(line.tone).on(line.label))).and(&line.text)
}

fn clock(time: Millis) -> Text {
    let seconds = time.0 / 1000;
    Style::Faint.on(format!("{:>3}:{:02} ", seconds / 60, seconds % 60))
}

fn label(word: Text) -> Row {
    Row::of(word.style.on(format!("{:<LABEL_COLUMNS$} ", word.text)))
}

/// At most `rows` rows of at most `columns`. The totals keep their place, and active jobs share what is left.
pub(crate) fn summary(live: &Live, columns: usize, rows: usize) -> Vec<Row> {
    let margin = if columns >= ROOMY { "       " } else { "" };
    let titled = |title, row| Row::of(margin).then(label(Style::Strong.on(title))).then(row);
    let mut totals = Vec::from_iter(train(live).map(|row| titled("train", row)));
    totals.extend((!live.report.run.tasks.is_empty()).then(|| titled("tasks", task_counts(&live.report.run))));
    totals.push(titled("budget", budget(live, columns.saturating_sub(margin.len() + LABEL_COLUMNS + 1))));
    let mut board = activities(live, None, columns, rows.saturating_sub(totals.len()));
    board.extend(totals);
    board.split_off(board.len().saturating_sub(rows)).into_iter().map(|row| row.clipped(columns)).collect()
}

/// A row for each agent, check and hook at work, for one task or for all, oldest first. If they do not fit, the last
/// row counts the rest.
pub(crate) fn activities(live: &Live, task: Option<&TaskView>, columns: usize, rows: usize) -> Vec<Row> {
    let all = live.active.iter().filter(|activity| activity.kind != ActivityKind::Git);
    let all: Vec<_> = all.filter(|activity| task.is_none_or(|task| activity.tasks.contains(&task.id))).collect();
    let shown = &all[..if all.len() > rows { rows.saturating_sub(1) } else { all.len() }];
    let now = Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into();
    let cells: Vec<_> = shown.iter().map(|activity| cells(activity)).collect();
    let most = [columns / 4, if columns >= 56 { columns * 2 / 5 } else { 0 }, 9];
    let widths = [0, 1, 2].map(|at| cells.iter().map(|row| row[at].width()).max().unwrap_or(0).min(most[at]));
    let rows = shown.iter().zip(cells).map(|(activity, cells)| {
        let mut row = Row::of(clock(now.since(Timestamp(activity.started_ms))));
        if columns >= ROOMY {
            let word = if activity.kind == ActivityKind::Call { "running" } else { "checking" };
            row = row.then(label(Style::Active.on(word)));
        }
        let cells = cells.into_iter().zip(widths).filter(|(_, width)| *width > 0);
        let row = cells.fold(row, |row, (cell, width)| row.then(cell.fitted(width)).and("  "));
        row.and(Style::Faint.on(activity.doing.as_deref().unwrap_or_default())).clipped(columns)
    });
    let more = all.len() - shown.len();
    rows.chain((more > 0).then(|| Row::of(Style::Faint.on(format!("       … and {more} more at work"))))).collect()
}

/// Whose it is, what it is, and what it has cost.
fn cells(activity: &Activity) -> [Row; 3] {
    let tasks = if activity.tasks.is_empty() { "the run".into() } else { text::list(&activity.tasks) };
    let what = match (&activity.role, &activity.model) {
        (Some(role), Some(model)) => format!("{role} on {model}"),
        _ => activity.title.clone(),
    };
    let cost = activity.cost_usd.map(dollars).unwrap_or_default();
    [Row::of(Style::Strong.on(tasks)), Row::of(what), Row::of(cost)]
}

/// `None` while the train is empty.
pub(crate) fn train(live: &Live) -> Option<Row> {
    let Train { car, behind, queued } = &live.train;
    let behind = behind.iter().map(|car| (Style::Active, "then", car));
    let parts = [(Style::Active, "checking", car)].into_iter().chain(behind).chain([(Style::Plain, "queued:", queued)]);
    let parts = parts.filter(|(.., tasks)| !tasks.is_empty());
    dotted(parts.map(|(style, word, tasks)| style.on(format!("{word} {}", text::list(tasks)))))
}

fn dotted(parts: impl Iterator<Item = Text>) -> Option<Row> {
    parts.map(Row::of).reduce(|row, part| row.and(Style::Faint.on(" · ")).then(part))
}

pub(crate) fn task_counts(run: &RunView) -> Row {
    use TaskState::{Blocked, Cancelled, Checking, Done, Failed, Running, Waiting};
    let count = |state| run.tasks.iter().filter(|task| task.state == state).count();
    let others = [Failed, Waiting, Running, Checking, Blocked, Cancelled].into_iter().filter_map(|state| {
        let number = count(state);
        let word = English.task_state(state);
        (number > 0).then(|| word.style.on(format!("{number} {}", word.text)))
    });
    dotted([format!("{}/{} done", count(Done), run.tasks.len()).into()].into_iter().chain(others)).unwrap_or_default()
}

/// A bar of what is spent and what running calls hold, against the cap that is nearest, and then the figures.
pub(crate) fn budget(live: &Live, columns: usize) -> Row {
    let budget = &live.budget;
    let share = |part: f64, whole: f64| if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 };
    let of_tokens = budget.cap_tokens.map_or(0.0, |cap| share(budget.tokens as f64, cap as f64));
    let spent = share(budget.spent_usd, budget.cap_usd).max(of_tokens);
    let held = share(budget.spent_usd + budget.reserved_usd, budget.cap_usd).max(spent);
    let length = (columns / 4).min(20);
    let [spent_cells, held_cells] = [spent, held].map(|share| (share * length as f64).ceil() as usize);
    let style = if held >= 0.9 { Style::Warning } else { Style::Good };
    let unpriced = live.report.run.unpriced_calls;
    let figures = [
        Some(format!("{} of {}", dollars(budget.spent_usd), dollars(budget.cap_usd)).into()),
        (live.report.run.subscription_usd > 0.0).then(|| Style::Faint.on("estimate")),
        (unpriced > 0).then(|| Style::Warning.on(format!("{unpriced} unpriced"))),
        budget.cap_tokens.map(|cap| format!("{} of {} tokens", thousands(budget.tokens), thousands(cap)).into()),
        (budget.reserved_usd > 0.0).then(|| Style::Faint.on(format!("{} reserved", dollars(budget.reserved_usd)))),
    ];
    Row::of(style.on("█".repeat(spent_cells) + &"▒".repeat(held_cells - spent_cells)))
        .and(Style::Faint.on("░".repeat(length - held_cells) + " "))
        .then(dotted(figures.into_iter().flatten()).unwrap_or_default())
}

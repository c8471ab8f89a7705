//! Rows that show what a run is doing now: its active jobs, the merge train, its tasks and its budget. They are drawn
//! under a followed run, and in `watch`.

use super::{Language::English, dollars, words::thousands};
use crate::{
    document::{Row, Style, Text},
    pages::words::Words,
};
use greenrail_types::{
    text,
    time::{Millis, Timestamp},
};
use greenrail_view::{Activity, ActivityKind, Live, Progress, RunView, TaskState, TaskView, Train};
use std::time::SystemTime;

const LABEL_COLUMNS: usize = 8;
/// On a terminal narrower than this the labels are left out, to make room for what each task is doing.
const MIN_COLUMNS_FOR_LABELS: usize = 72;

/// One progress line of a run: the time worked, a label, and the text.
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

/// All live rows, in at most `rows` rows of `columns` columns. The totals are always shown, and the active jobs get the
/// rows that are left.
pub(crate) fn summary(live: &Live, columns: usize, rows: usize) -> Vec<Row> {
    let margin = if columns >= MIN_COLUMNS_FOR_LABELS { "       " } else { "" };
    let titled = |title, row| Row::of(margin).then(label(Style::Strong.on(title))).then(row);
    let mut totals = Vec::new();
    if let Some(row) = train(live) {
        totals.push(titled("train", row));
    }
    if !live.report.run.tasks.is_empty() {
        totals.push(titled("tasks", task_counts(&live.report.run)));
    }
    totals.push(titled("budget", budget(live, columns.saturating_sub(margin.len() + LABEL_COLUMNS + 1))));
    let mut all = activities(live, None, columns, rows.saturating_sub(totals.len()));
    all.extend(totals);
    all.split_off(all.len().saturating_sub(rows)).into_iter().map(|row| row.clipped(columns)).collect()
}

/// A row for each running agent, check and hook, of one task or of all, oldest first. If they do not all fit, the last
/// row says how many more there are.
pub(crate) fn activities(live: &Live, task: Option<&TaskView>, columns: usize, rows: usize) -> Vec<Row> {
    let all = live.active.iter().filter(|activity| activity.kind != ActivityKind::Git);
    let all: Vec<_> = all.filter(|activity| task.is_none_or(|task| activity.tasks.contains(&task.id))).collect();
    let shown = &all[..if all.len() > rows { rows.saturating_sub(1) } else { all.len() }];
    let now = Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into();
    let cells: Vec<_> = shown.iter().map(|activity| cells(activity)).collect();
    let max_widths = [columns / 4, if columns >= 56 { columns * 2 / 5 } else { 0 }, 9];
    let widths = [0, 1, 2].map(|at| cells.iter().map(|row| row[at].width()).max().unwrap_or(0).min(max_widths[at]));
    let rows = shown.iter().zip(cells).map(|(activity, cells)| {
        let mut row = Row::of(clock(now.since(Timestamp(activity.started_ms))));
        if columns >= MIN_COLUMNS_FOR_LABELS {
            let word = if activity.kind == ActivityKind::Call { "running" } else { "checking" };
            row = row.then(label(Style::Active.on(word)));
        }
        let cells = cells.into_iter().zip(widths).filter(|(_, width)| *width > 0);
        let row = cells.fold(row, |row, (cell, width)| row.then(cell.fitted(width)).and("  "));
        row.and(Style::Faint.on(activity.doing.as_deref().unwrap_or_default())).clipped(columns)
    });
    let mut rows: Vec<_> = rows.collect();
    let more = all.len() - shown.len();
    if more > 0 {
        rows.push(Row::of(Style::Faint.on(format!("       … and {more} more at work"))));
    }
    rows
}

/// The three cells of a job's row: its tasks, what it is, and what it has cost so far.
fn cells(activity: &Activity) -> [Row; 3] {
    let tasks = if activity.tasks.is_empty() { "the run".into() } else { text::list(&activity.tasks) };
    let what = match (&activity.role, &activity.model) {
        (Some(role), Some(model)) => format!("{role} on {model}"),
        _ => activity.title.clone(),
    };
    let cost = activity.cost_usd.map(dollars).unwrap_or_default();
    [Row::of(Style::Strong.on(tasks)), Row::of(what), Row::of(cost)]
}

/// The tasks in the merge train, or `None` while it is empty.
pub(crate) fn train(live: &Live) -> Option<Row> {
    let Train { car, behind, queued } = &live.train;
    let behind = behind.iter().map(|car| (Style::Active, "then", car));
    let parts = [(Style::Active, "checking", car)].into_iter().chain(behind).chain([(Style::Plain, "queued:", queued)]);
    let parts = parts.filter(|(.., tasks)| !tasks.is_empty());
    joined_with_dots(parts.map(|(style, word, tasks)| style.on(format!("{word} {}", text::list(tasks)))))
}

fn joined_with_dots(parts: impl Iterator<Item = Text>) -> Option<Row> {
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
    joined_with_dots([format!("{}/{} done", count(Done), run.tasks.len()).into()].into_iter().chain(others))
        .unwrap_or_default()
}

/// A bar and the figures of the budget. The bar shows what is spent and what running calls have reserved, against the
/// cost cap or the token cap, whichever is closer.
pub(crate) fn budget(live: &Live, columns: usize) -> Row {
    let budget = &live.budget;
    let share = |part: f64, whole: f64| if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 };
    let of_tokens = budget.cap_tokens.map_or(0.0, |cap| share(budget.tokens as f64, cap as f64));
    let spent = share(budget.spent_usd, budget.cap_usd).max(of_tokens);
    let held = share(budget.spent_usd + budget.reserved_usd, budget.cap_usd).max(spent);
    let length = (columns / 4).min(20);
    let cells = |share: f64| (share * length as f64).ceil() as usize;
    let spent_cells = cells(spent);
    let held_cells = cells(held);
    let style = if held >= 0.9 { Style::Warning } else { Style::Good };
    let unpriced = live.report.run.unpriced_calls;
    let mut figures = vec![Text::from(format!("{} of {}", dollars(budget.spent_usd), dollars(budget.cap_usd)))];
    if live.report.run.subscription_usd > 0.0 {
        figures.push(Style::Faint.on("estimate"));
    }
    if live.report.run.assumed_usd > 0.0 {
        figures.push(Style::Faint.on(format!("{} assumed", dollars(live.report.run.assumed_usd))));
    }
    if unpriced > 0 {
        figures.push(Style::Warning.on(format!("{unpriced} unpriced")));
    }
    if let Some(cap) = budget.cap_tokens {
        figures.push(format!("{} of {} tokens", thousands(budget.tokens), thousands(cap)).into());
    }
    if budget.reserved_usd > 0.0 {
        figures.push(Style::Faint.on(format!("{} reserved", dollars(budget.reserved_usd))));
    }
    Row::of(style.on("█".repeat(spent_cells) + &"▒".repeat(held_cells - spent_cells)))
        .and(Style::Faint.on("░".repeat(length - held_cells) + " "))
        .then(joined_with_dots(figures.into_iter()).unwrap_or_default())
}

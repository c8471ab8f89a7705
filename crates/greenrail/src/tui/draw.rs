//! One frame. All text comes as a [`Row`], so it is already escaped.

use super::{
    app::{App, Focus},
    dialog::{Dialog, Input},
    keys,
    pane::Size,
    tab::Tab,
};
use crate::{
    document::{Row, Style},
    output,
    pages::{live, watch},
};
use greenrail_types::text;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style as TuiStyle},
    text::{Line, Span},
    widgets::{Block, BorderType, Padding},
};
use std::{ops::Range, sync::LazyLock};

/// Below this, only the panel with the focus is shown.
const WIDE: u16 = 80;
const NO_RUNS: &str = "No runs yet. Start one with greenrail run \"GOAL\", and it appears here.";

pub(super) fn all(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    let columns = usize::from(frame.area().width);
    let head = header(app, columns);
    let foot = footer(app, columns);
    let dialog_rows = app
        .dialog
        .as_ref()
        .map_or(0, |dialog| dialog.rows(columns.saturating_sub(4)).len() + 2 + usize::from(dialog.input.is_some()));
    let rows = |requested: usize, most: u16| Constraint::Length(requested.min(most.into()) as u16);
    let [top, middle, asking, bottom] = area.layout(&Layout::vertical([
        rows(head.len(), area.height / 6),
        Constraint::Fill(1),
        rows(dialog_rows, area.height * 2 / 3),
        rows(foot.len(), (area.height / 3).max(1)),
    ]));
    put(frame, top, &head, 0..0);
    panels(frame, middle, app);
    if let Some(open) = &mut app.dialog {
        dialog(frame, asking, open);
    }
    put(frame, bottom, &foot, 0..0);
}

fn header(app: &App, columns: usize) -> Vec<Row> {
    let Some(view) = &app.live else { return vec![Row::of(Style::Strong.on(" greenrail")), Row::default()] };
    let totals = [Some(live::budget(view, columns / 2)), Some(live::task_counts(&view.report.run)), live::train(view)];
    let totals = totals.into_iter().flatten().reduce(|row, part| row.and("   ").then(part)).unwrap_or_default();
    [watch::headline(&view.report.run), totals].map(|row| Row::of(" ").then(row).clipped(columns)).into()
}

/// What needs the user, or came of their last key; and then the keys that work now.
fn footer(app: &App, columns: usize) -> Vec<Row> {
    let need = app.live.iter().flat_map(|live| live.report.run.needs()).next().filter(|_| app.dialog.is_none());
    let mut rows = match (&app.notice, need) {
        (Some(notice), _) => Row::of(" ").then(notice.clone()).wrapped(columns).into_iter().take(3).collect(),
        (None, need) => {
            Vec::from_iter(need.map(|need| Row::of(Style::Warning.on(format!(" ! {need}"))).clipped(columns)))
        }
    };
    let mut row = Row::default();
    for (key, what) in hints(app) {
        let hint = Row::of(" ").and(Style::Active.on(key)).and(format!(" {what} "));
        if row.width() + hint.width() > columns {
            rows.push(std::mem::take(&mut row));
        }
        row = row.then(hint);
    }
    rows.push(row);
    rows
}

fn hints(app: &App) -> Vec<(String, &'static str)> {
    let fixed = |hints: &[(&str, &'static str)]| hints.iter().map(|(key, what)| (key.to_string(), *what)).collect();
    match &app.dialog {
        Some(Dialog { input: Some(_), .. }) => return fixed(&[("Enter", "send"), ("Esc", "cancel")]),
        Some(_) => return fixed(&[("y", "yes"), ("n", "no"), ("↑↓", "scroll")]),
        None => {}
    }
    let actions = app.live.iter().flat_map(|live| &live.actions).map(keys::of);
    let mut hints: Vec<_> = actions.map(|(key, name)| (key.to_string(), name)).collect();
    hints.dedup();
    hints.extend(match app.pane.tab {
        Tab::Transcript => fixed(&[("[ ]", "call")]),
        Tab::Checks => fixed(&[("[ ]", "check")]),
        Tab::Diff => fixed(&[("[ ]", "file")]),
        _ => Vec::new(),
    });
    hints.extend(fixed(&[("←↑↓→", "move"), ("?", "keys"), ("q", "quit")]));
    hints
}

fn panels(frame: &mut Frame, area: Rect, app: &mut App) {
    if area.width < WIDE {
        return match app.focus {
            _ if app.runs.is_empty() => pane(frame, area, app),
            Focus::Runs => runs(frame, area, app),
            Focus::Tasks => tasks(frame, area, app),
            Focus::Pane => pane(frame, area, app),
        };
    }
    let lists = Constraint::Length((area.width / 3).min(48));
    let [left, right] = area.layout(&Layout::horizontal([lists, Constraint::Fill(1)]));
    let most = if app.focus == Focus::Runs { area.height * 2 / 3 } else { area.height / 3 };
    let height = (app.runs.len().max(1) + 2).min(most.max(3).into()) as u16;
    let [upper, lower] = left.layout(&Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]));
    runs(frame, upper, app);
    tasks(frame, lower, app);
    pane(frame, right, app);
}

fn runs(frame: &mut Frame, area: Rect, app: &App) {
    let place = app.run_index().unwrap_or(0);
    list(frame, area, app, Focus::Runs, (place, app.runs.len()), |app, at, columns| {
        let fresh = app.live.as_ref().filter(|_| at == place).map(|live| &live.report.run);
        watch::run_row(fresh.unwrap_or(&app.runs[at]), columns)
    });
}

fn tasks(frame: &mut Frame, area: Rect, app: &App) {
    let count = if app.live.is_some() { app.graph.len() + 1 } else { 0 };
    list(frame, area, app, Focus::Tasks, (app.task_index(), count), |app, at, columns| {
        match at.checked_sub(1).map(|at| app.graph[at]).zip(app.live.as_ref()) {
            Some((node, live)) => watch::task_row(&live.report.run.tasks[node.index], node, columns),
            None => Row::of("the whole run"),
        }
    });
}

/// Makes only the rows that are in sight.
fn list(
    frame: &mut Frame,
    area: Rect,
    app: &App,
    which: Focus,
    (place, count): (usize, usize),
    row: impl Fn(&App, usize, usize) -> Row,
) {
    let title = if which == Focus::Runs { "Runs" } else { "Tasks" };
    let has_focus = app.focus == which;
    let height = usize::from(area.height.saturating_sub(2));
    let entries = count - usize::from(which == Focus::Tasks && count > 0);
    let caption = if count > height { format!("{} of {entries}", place + 1 + entries - count) } else { String::new() };
    let inner = panel(frame, area, Row::of(Style::Strong.on(title)), &caption, has_focus && app.dialog.is_none());
    let top = place.saturating_sub(height / 2).min(count.saturating_sub(height));
    let rows = (top..count.min(top + height)).map(|at| {
        let mark = if at == place { "›" } else { " " };
        Row::of(Style::Strong.on(mark)).then(row(app, at, usize::from(inner.width)))
    });
    let inner = Rect { x: inner.x.saturating_sub(1), width: inner.width + 1, ..inner }.intersection(area);
    let cursor = if has_focus { place - top..place - top + 1 } else { 0..0 };
    put(frame, inner, &rows.collect::<Vec<_>>(), cursor);
}

fn pane(frame: &mut Frame, area: Rect, app: &mut App) {
    let size = Size { columns: area.width.saturating_sub(4).into(), rows: area.height.saturating_sub(2).into() };
    let has_focus = app.focus == Focus::Pane;
    let is_empty = app.runs.is_empty();
    let is_asking = app.dialog.is_some();
    app.pane_size = size;
    let (pane, selection) = app.pane();
    let mut viewport = pane.view(selection, size);
    if is_empty && viewport.rows.is_empty() {
        viewport.rows = Row::of(NO_RUNS).wrapped(size.columns);
    }
    let inner = panel(frame, area, tabs(pane.tab, size.columns), &viewport.caption, has_focus && !is_asking);
    put(frame, inner, &viewport.rows, if has_focus { viewport.cursor } else { 0..0 });
}

/// Where there is no room for every name, only the open tab has its own.
fn tabs(open: Tab, columns: usize) -> Row {
    let with_names = |all: bool| {
        let tab = |(key, name, tab): (char, &str, Tab)| match tab == open {
            true => Row::of(Style::Strong.on(format!("[{name}]"))),
            false => Row::of(Style::Active.on(key)).and(Style::Faint.on(if all { &name[1..] } else { "" })),
        };
        keys::TABS.map(tab).into_iter().reduce(|row, tab| row.and("  ").then(tab)).unwrap_or_default()
    };
    Some(with_names(true)).filter(|row| row.width() <= columns).unwrap_or_else(|| with_names(false))
}

fn dialog(frame: &mut Frame, area: Rect, dialog: &mut Dialog) {
    let rows = dialog.rows(area.width.saturating_sub(4).into());
    let room = usize::from(area.height.saturating_sub(2 + u16::from(dialog.input.is_some())));
    dialog.top = dialog.top.min(rows.len().saturating_sub(room));
    let caption = if rows.len() > room { "↑↓ for more" } else { "" };
    let inner = panel(frame, area, Row::of(Style::Warning.on(&dialog.title)), caption, true);
    let mut rows: Vec<_> = rows.into_iter().skip(dialog.top).take(room).collect();
    if let Some(input) = &dialog.input {
        let (row, cursor) = typed(input, inner.width.into());
        frame.set_cursor_position((inner.x + cursor as u16, inner.y + rows.len() as u16));
        rows.push(row);
    }
    put(frame, inner, &rows, 0..0);
}

/// The text round the cursor, and the cursor's column.
fn typed(input: &Input, columns: usize) -> (Row, usize) {
    let before = |chars| Row::of(Style::Strong.on("> ")).and(text::tail(&input.before, chars));
    let row = (0..columns).rev().map(before).find(|row| row.width() < columns).unwrap_or_default();
    let cursor = row.width();
    (row.and(text::head(&input.after, columns)), cursor)
}

/// Draws a frame with its titles, and gives the room inside.
fn panel(frame: &mut Frame, area: Rect, title: Row, caption: &str, has_focus: bool) -> Rect {
    let spaced = |row: Row| line(&Row::of(" ").then(row.clipped(area.width.saturating_sub(4).into())).and(" "));
    let mut block = Block::bordered()
        .border_type(if has_focus { BorderType::Thick } else { BorderType::Rounded })
        .border_style(look(if has_focus { Style::Good } else { Style::Faint }))
        .title(spaced(title).style(TuiStyle::reset()))
        .padding(Padding::horizontal(1));
    if !caption.is_empty() {
        block = block.title_bottom(spaced(Row::of(caption)).style(TuiStyle::reset()).right_aligned());
    }
    let inner = block.inner(area);
    frame.render_widget(block, area);
    inner
}

fn put(frame: &mut Frame, area: Rect, rows: &[Row], cursor: Range<usize>) {
    for (at, (row, place)) in rows.iter().zip(area.rows()).enumerate() {
        frame.render_widget(line(row), place);
        if cursor.contains(&at) {
            frame.buffer_mut().set_style(place, TuiStyle::new().fg(Color::Reset).not_dim().reversed());
        }
    }
}

fn line(row: &Row) -> Line<'static> {
    row.pieces().iter().map(|piece| Span::styled(piece.text.clone(), look(piece.style))).collect()
}

fn look(style: Style) -> TuiStyle {
    static HAS_COLOUR: LazyLock<bool> = LazyLock::new(|| output::stdout_colour() == crate::document::Colour::On);
    match style {
        Style::Plain => TuiStyle::new(),
        Style::Strong => TuiStyle::new().bold(),
        Style::Faint => TuiStyle::new().dim(),
        _ if !*HAS_COLOUR => TuiStyle::new().bold(),
        Style::Active => TuiStyle::new().cyan(),
        Style::Good => TuiStyle::new().green(),
        Style::Warning => TuiStyle::new().yellow(),
        Style::Bad => TuiStyle::new().red(),
    }
}

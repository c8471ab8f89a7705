//! Draws one frame of the full-screen view. All text comes as a [`Row`], so it is already escaped.

use super::{
    app::{App, Focus},
    dialog::{Dialog, Input},
    keys,
    pane::Size,
    tab::Tab,
};
use crate::{
    document::{Colour, Row, Style},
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
use std::ops::Range;

/// On a terminal narrower than this, only the panel that has the focus is shown.
const MIN_WIDTH_FOR_ALL_PANELS: u16 = 80;
const NO_RUNS: &str = "No runs yet. Start one with greenrail run \"GOAL\", and it appears here.";

/// The frame that is being drawn, and whether it may have colours.
struct Canvas<'a, 'b> {
    frame: &'a mut Frame<'b>,
    colour: Colour,
}

pub(super) fn all(frame: &mut Frame, app: &mut App, colour: Colour) {
    let area = frame.area();
    let canvas = &mut Canvas { frame, colour };
    let columns = usize::from(area.width);
    let head = header(app, columns);
    let foot = footer(app, columns);
    let dialog_rows = app
        .dialog
        .as_ref()
        .map_or(0, |dialog| dialog.rows(columns.saturating_sub(4)).len() + 2 + usize::from(dialog.input.is_some()));
    let rows = |requested: usize, max: u16| Constraint::Length(requested.min(max.into()) as u16);
    let [top, middle, asking, bottom] = area.layout(&Layout::vertical([
        rows(head.len(), area.height / 6),
        Constraint::Fill(1),
        rows(dialog_rows, area.height * 2 / 3),
        rows(foot.len(), (area.height / 3).max(1)),
    ]));
    draw_rows(canvas, top, &head, 0..0);
    panels(canvas, middle, app);
    if let Some(open) = &mut app.dialog {
        dialog(canvas, asking, open);
    }
    draw_rows(canvas, bottom, &foot, 0..0);
}

fn header(app: &App, columns: usize) -> Vec<Row> {
    let Some(view) = &app.live else { return vec![Row::of(Style::Strong.on(" greenrail")), Row::default()] };
    let totals = [Some(live::budget(view, columns / 2)), Some(live::task_counts(&view.report.run)), live::train(view)];
    let totals = totals.into_iter().flatten().reduce(|row, part| row.and("   ").then(part)).unwrap_or_default();
    [watch::headline(&view.report.run), totals].map(|row| Row::of(" ").then(row).clipped(columns)).into()
}

/// The footer: the result of the last key or what the run needs from the user, and then the keys that work now.
fn footer(app: &App, columns: usize) -> Vec<Row> {
    let need = match &app.live {
        Some(live) if app.dialog.is_none() => live.report.run.needs().into_iter().next(),
        _ => None,
    };
    let mut rows = match (&app.notice, need) {
        (Some(notice), _) => Row::of(" ").then(notice.clone()).wrapped(columns).into_iter().take(3).collect(),
        (None, Some(need)) => vec![Row::of(Style::Warning.on(format!(" ! {need}"))).clipped(columns)],
        (None, None) => Vec::new(),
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
    let mut hints = Vec::new();
    for (key, name) in app.actions().iter().map(keys::of) {
        if !hints.contains(&(key.to_string(), name)) {
            hints.push((key.to_string(), name));
        }
    }
    hints.extend(match app.pane.tab {
        Tab::Transcript => fixed(&[("[ ]", "call")]),
        Tab::Checks => fixed(&[("[ ]", "check")]),
        Tab::Diff => fixed(&[("[ ]", "file")]),
        _ => Vec::new(),
    });
    hints.extend(fixed(&[("←↑↓→", "move"), ("?", "keys"), ("q", "quit")]));
    hints
}

fn panels(canvas: &mut Canvas, area: Rect, app: &mut App) {
    if area.width < MIN_WIDTH_FOR_ALL_PANELS {
        return match app.focus {
            _ if app.runs.is_empty() => pane(canvas, area, app),
            Focus::Runs => runs(canvas, area, app),
            Focus::Tasks => tasks(canvas, area, app),
            Focus::Pane => pane(canvas, area, app),
        };
    }
    let lists = Constraint::Length((area.width / 3).min(48));
    let [left, right] = area.layout(&Layout::horizontal([lists, Constraint::Fill(1)]));
    let max = if app.focus == Focus::Runs { area.height * 2 / 3 } else { area.height / 3 };
    let height = (app.runs.len().max(1) + 2).min(max.max(3).into()) as u16;
    let [upper, lower] = left.layout(&Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]));
    runs(canvas, upper, app);
    tasks(canvas, lower, app);
    pane(canvas, right, app);
}

fn runs(canvas: &mut Canvas, area: Rect, app: &App) {
    let selected = app.run_index().unwrap_or(0);
    list(canvas, area, app, Focus::Runs, (selected, app.runs.len()), |app, at, columns| {
        // The selected run is refreshed more often than the list.
        let run = match &app.live {
            Some(live) if at == selected => &live.report.run,
            _ => &app.runs[at],
        };
        watch::run_row(run, columns)
    });
}

fn tasks(canvas: &mut Canvas, area: Rect, app: &App) {
    let count = if app.live.is_some() { app.graph.len() + 1 } else { 0 };
    list(canvas, area, app, Focus::Tasks, (app.task_index(), count), |app, at, columns| {
        match at.checked_sub(1).map(|at| app.graph[at]).zip(app.live.as_ref()) {
            Some((node, live)) => watch::task_row(&live.report.run.tasks[node.index], node, columns),
            None => Row::of("the whole run"),
        }
    });
}

/// Draws the list of runs or of tasks, which has `count` entries. `row` is called only for those that are visible.
fn list(
    canvas: &mut Canvas,
    area: Rect,
    app: &App,
    which: Focus,
    (selected, count): (usize, usize),
    row: impl Fn(&App, usize, usize) -> Row,
) {
    let title = if which == Focus::Runs { "Runs" } else { "Tasks" };
    let has_focus = app.focus == which;
    let height = usize::from(area.height.saturating_sub(2));
    let entries = count - usize::from(which == Focus::Tasks && count > 0);
    let caption =
        if count > height { format!("{} of {entries}", selected + 1 + entries - count) } else { String::new() };
    let inner = panel(canvas, area, Row::of(Style::Strong.on(title)), &caption, border_of(app, which));
    let top = selected.saturating_sub(height / 2).min(count.saturating_sub(height));
    let rows = (top..count.min(top + height)).map(|at| {
        let mark = if at == selected { "›" } else { " " };
        Row::of(Style::Strong.on(mark)).then(row(app, at, usize::from(inner.width)))
    });
    let inner = Rect { x: inner.x.saturating_sub(1), width: inner.width + 1, ..inner }.intersection(area);
    let cursor = if has_focus { selected - top..selected - top + 1 } else { 0..0 };
    draw_rows(canvas, inner, &rows.collect::<Vec<_>>(), cursor);
}

fn pane(canvas: &mut Canvas, area: Rect, app: &mut App) {
    let size = Size { columns: area.width.saturating_sub(4).into(), rows: area.height.saturating_sub(2).into() };
    let has_focus = app.focus == Focus::Pane;
    let is_empty = app.runs.is_empty();
    let border = border_of(app, Focus::Pane);
    app.pane_size = size;
    let (pane, selection) = app.pane();
    let mut viewport = pane.view(selection, size);
    if is_empty && viewport.rows.is_empty() {
        viewport.rows = Row::of(NO_RUNS).wrapped(size.columns);
    }
    let inner = panel(canvas, area, tabs(pane.tab, size.columns), &viewport.caption, border);
    draw_rows(canvas, inner, &viewport.rows, if has_focus { viewport.cursor } else { 0..0 });
}

/// The row of tabs. If there is no room for every name, the tabs that are not open show only their keys.
fn tabs(open: Tab, columns: usize) -> Row {
    let draw = |rest_of_name: fn(&str) -> &str| {
        let tab = |(key, name, tab): (char, &str, Tab)| {
            if tab == open {
                Row::of(Style::Strong.on(format!("[{name}]")))
            } else {
                Row::of(Style::Active.on(key)).and(Style::Faint.on(rest_of_name(name)))
            }
        };
        keys::TABS.map(tab).into_iter().reduce(|row, tab| row.and("  ").then(tab)).unwrap_or_default()
    };
    let with_names = draw(|name| &name[1..]);
    if with_names.width() <= columns { with_names } else { draw(|_| "") }
}

fn dialog(canvas: &mut Canvas, area: Rect, dialog: &mut Dialog) {
    let rows = dialog.rows(area.width.saturating_sub(4).into());
    let room = usize::from(area.height.saturating_sub(2 + u16::from(dialog.input.is_some())));
    dialog.top = dialog.top.min(rows.len().saturating_sub(room));
    let caption = if rows.len() > room { "↑↓ for more" } else { "" };
    let inner = panel(canvas, area, Row::of(Style::Warning.on(&dialog.title)), caption, Border::Focused);
    let mut rows: Vec<_> = rows.into_iter().skip(dialog.top).take(room).collect();
    if let Some(input) = &dialog.input {
        let (row, cursor) = input_row(input, inner.width.into());
        canvas.frame.set_cursor_position((inner.x + cursor as u16, inner.y + rows.len() as u16));
        rows.push(row);
    }
    draw_rows(canvas, inner, &rows, 0..0);
}

/// The part of a text field that fits around the cursor, and the cursor's column.
fn input_row(input: &Input, columns: usize) -> (Row, usize) {
    let before = |chars| Row::of(Style::Strong.on("> ")).and(text::tail(&input.before, chars));
    let row = (0..columns).rev().map(before).find(|row| row.width() < columns).unwrap_or_default();
    let cursor = row.width();
    (row.and(text::head(&input.after, columns)), cursor)
}

/// The panel that takes the keys has a thick border.
#[derive(Clone, Copy)]
enum Border {
    Focused,
    Unfocused,
}

/// While a dialog is open, it takes the keys instead of the panel that has the focus.
fn border_of(app: &App, panel: Focus) -> Border {
    if app.focus == panel && app.dialog.is_none() { Border::Focused } else { Border::Unfocused }
}

/// Draws a border with a title and a caption, and returns the area inside it.
fn panel(canvas: &mut Canvas, area: Rect, title: Row, caption: &str, border: Border) -> Rect {
    let spaced =
        |row: Row| line(&Row::of(" ").then(row.clipped(area.width.saturating_sub(4).into())).and(" "), canvas.colour);
    let (border_type, style) = match border {
        Border::Focused => (BorderType::Thick, Style::Good),
        Border::Unfocused => (BorderType::Rounded, Style::Faint),
    };
    let mut block = Block::bordered()
        .border_type(border_type)
        .border_style(tui_style(style, canvas.colour))
        .title(spaced(title).style(TuiStyle::reset()))
        .padding(Padding::horizontal(1));
    if !caption.is_empty() {
        block = block.title_bottom(spaced(Row::of(caption)).style(TuiStyle::reset()).right_aligned());
    }
    let inner = block.inner(area);
    canvas.frame.render_widget(block, area);
    inner
}

/// Draws rows into an area, and highlights those whose index is in `cursor`.
fn draw_rows(canvas: &mut Canvas, area: Rect, rows: &[Row], cursor: Range<usize>) {
    for (at, (row, place)) in rows.iter().zip(area.rows()).enumerate() {
        canvas.frame.render_widget(line(row, canvas.colour), place);
        if cursor.contains(&at) {
            canvas.frame.buffer_mut().set_style(place, TuiStyle::new().fg(Color::Reset).not_dim().reversed());
        }
    }
}

fn line(row: &Row, colour: Colour) -> Line<'static> {
    row.pieces().iter().map(|piece| Span::styled(piece.text.clone(), tui_style(piece.style, colour))).collect()
}

fn tui_style(style: Style, colour: Colour) -> TuiStyle {
    match style {
        Style::Plain => TuiStyle::new(),
        Style::Strong => TuiStyle::new().bold(),
        Style::Faint => TuiStyle::new().dim(),
        _ if colour == Colour::Off => TuiStyle::new().bold(),
        Style::Active => TuiStyle::new().cyan(),
        Style::Good => TuiStyle::new().green(),
        Style::Warning => TuiStyle::new().yellow(),
        Style::Bad => TuiStyle::new().red(),
    }
}

//! Draws a document for a terminal or a pipe.

use super::{Block, Colour, Document, Row, Section, Style, Text, ansi::escaped};
use unicode_width::UnicodeWidthStr;

/// A table's columns are never cut to less than this width. If the table is still too wide, its right side is cut off.
const MIN_COLUMN_WIDTH: usize = 16;

pub(crate) fn render(document: &Document, colour: Colour) -> String {
    rows(document).iter().map(|row| format!("{}\n", row.painted(colour).trim_end())).collect()
}

pub(crate) fn rows(document: &Document) -> Vec<Row> {
    rows_with_tables_in(document, usize::MAX)
}

/// Draws a document to fit a pane of this width. A table that has a header is cut instead of wrapped, because its rows
/// could not be told apart otherwise.
pub(crate) fn wrapped(document: &Document, columns: usize) -> Vec<Row> {
    rows_with_tables_in(document, columns).into_iter().flat_map(|row| row.wrapped(columns)).collect()
}

fn rows_with_tables_in(document: &Document, room: usize) -> Vec<Row> {
    document.sections.iter().map(|it| section(it, room)).collect::<Vec<_>>().join(&Row::default())
}

fn section(section: &Section, room: usize) -> Vec<Row> {
    let indent = if section.heading.is_some() { "  " } else { "" };
    let heading = section.heading.iter().map(|heading| Row::of(Style::Strong.on(heading)));
    let rows = section.blocks.iter().flat_map(|it| block(it, room.saturating_sub(indent.len())));
    heading.chain(rows.map(|row| Row::of(indent).then(row))).collect()
}

fn block(block: &Block, room: usize) -> Vec<Row> {
    match block {
        Block::Line(text) => vec![Row::of(text.clone())],
        Block::Item(text) => vec![Row::of("- ").and(text.clone())],
        Block::Quote(text) => {
            text.lines().map(|line| Row::of("  ").and(Style::Faint.on("|")).and(" ").and(line)).collect()
        }
        Block::Table { head, rows } => table(head, rows, if head.is_empty() { usize::MAX } else { room }),
        Block::Command(command) => vec![Row::of(Style::Strong.on(command))],
    }
}

fn table(head: &[String], rows: &[Vec<Text>], room: usize) -> Vec<Row> {
    let head: Vec<_> = head.iter().map(|name| Style::Faint.on(name)).collect();
    let width = |cell: &Text| escaped(&cell.text).width();
    let widest = |rows: &[Vec<Text>], column: usize| rows.iter().filter_map(|row| row.get(column)).map(width).max();
    // A column that is empty in every row is left out.
    let columns = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).filter_map(|column| {
        let widest = widest(rows, column).filter(|widest| *widest > 0)?;
        Some((column, widest.max(head.get(column).map_or(0, width))))
    });
    let columns: Vec<_> = columns.collect();
    let fits = |max_width: &usize| {
        columns.iter().map(|(_, width)| width.min(max_width) + 2).sum::<usize>().saturating_sub(2) <= room
    };
    let widest = columns.iter().map(|(_, width)| *width).max().unwrap_or(0);
    // Find the largest column width at which the whole table fits.
    let max_width = (MIN_COLUMN_WIDTH..=widest.min(room)).rev().find(fits).unwrap_or(MIN_COLUMN_WIDTH);
    let line = |row: &Vec<Text>| {
        let cell =
            |&(column, width): &(usize, usize)| Some(Row::of(row.get(column)?.clone()).fitted(width.min(max_width)));
        columns.iter().filter_map(cell).reduce(|line, cell| line.and("  ").then(cell)).unwrap_or_default().clipped(room)
    };
    [&head].into_iter().filter(|head| !head.is_empty()).chain(rows).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_past_wide_and_escaped_characters() {
        let mut section = Section::default();
        let row = |first: &str| vec![first.into(), "".into(), "x".into()];
        section.table(&["状態", "unused", "b"], [row("検証済み"), row("a\x1b"), row("")]);
        let drawn = render(&Document::of([section]), Colour::Off);
        assert_eq!(drawn, "状態      b\n検証済み  x\na\\u{1b}   x\n          x\n");
    }

    #[test]
    fn in_a_pane_a_table_keeps_one_line_for_each_row() {
        let mut section = Section::default();
        section.table(&["task", "state"], [vec!["a-task-with-a-very-long-name".into(), "running".into()]]);
        let document = Document::of([section]);
        let drawn =
            |columns| wrapped(&document, columns).iter().map(|row| row.painted(Colour::Off)).collect::<Vec<_>>();
        assert_eq!(drawn(27), ["task                state  ", "a-task-with-a-ver…  running"]);
        assert_eq!(drawn(22), ["task              sta…", "a-task-with-a-v…  run…"]);
    }
}

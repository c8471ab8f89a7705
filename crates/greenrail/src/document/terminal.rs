//! Draws a document for a terminal or a pipe.

use super::{Block, Document, Section, Style, Text};
use anstyle::AnsiColor;
use greenrail_engine::core::input::printable;
use unicode_width::UnicodeWidthStr;

pub(crate) fn render(document: &Document, colour: bool) -> String {
    document.sections.iter().map(|part| section(part, colour)).collect::<Vec<_>>().join("\n")
}

/// One line's worth of anybody's text, made unable to steer the terminal.
pub(crate) fn paint(text: &str, style: Style, colour: bool) -> String {
    let codes = match style {
        _ if !colour => anstyle::Style::new(),
        Style::Plain => anstyle::Style::new(),
        Style::Strong => anstyle::Style::new().bold(),
        Style::Faint => anstyle::Style::new().dimmed(),
        Style::Good => AnsiColor::Green.on_default(),
        Style::Warning => AnsiColor::Yellow.on_default(),
        Style::Bad => AnsiColor::Red.on_default(),
    };
    format!("{codes}{}{codes:#}", as_text(text))
}

pub(crate) fn as_text(text: &str) -> String {
    printable(&text.replace('\t', "    "))
}

fn section(section: &Section, colour: bool) -> String {
    let indent = if section.heading.is_some() { "  " } else { "" };
    let heading = section.heading.iter().map(|heading| paint(heading, Style::Strong, colour));
    let body = section.blocks.iter().flat_map(|part| block(part, colour)).map(|line| format!("{indent}{line}"));
    heading.chain(body).map(|line| format!("{}\n", line.trim_end())).collect()
}

fn block(block: &Block, colour: bool) -> Vec<String> {
    match block {
        Block::Line(text) => vec![paint(&text.text, text.style, colour)],
        Block::Item(text) => vec![format!("- {}", paint(&text.text, text.style, colour))],
        Block::Quote(text) => {
            let bar = paint("|", Style::Faint, colour);
            text.lines().map(|line| format!("  {bar} {}", as_text(line))).collect()
        }
        Block::Table { head, rows } => table(head, rows, colour),
        Block::Command(command) => vec![paint(command, Style::Strong, colour)],
    }
}

fn table(head: &[String], rows: &[Vec<Text>], colour: bool) -> Vec<String> {
    let head: Vec<_> = head.iter().map(|name| Style::Faint.on(name)).collect();
    let width = |cell: &Text| as_text(&cell.text).width();
    let widest = |rows: &[Vec<Text>], column: usize| rows.iter().filter_map(|row| row.get(column)).map(width).max();
    // A column that is empty in every row is left out.
    let columns = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).filter_map(|column| {
        let widest = widest(rows, column).filter(|widest| *widest > 0)?;
        Some((column, widest.max(head.get(column).map_or(0, width))))
    });
    let columns: Vec<_> = columns.collect();
    let line = |row: &Vec<Text>| {
        let cells = columns.iter().filter_map(|&(column, room)| {
            let cell = row.get(column)?;
            Some(paint(&cell.text, cell.style, colour) + &" ".repeat(room - width(cell)))
        });
        cells.collect::<Vec<_>>().join("  ")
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
        let drawn = render(&Document::of([section]), false);
        assert_eq!(drawn, "状態      b\n検証済み  x\na\\u{1b}   x\n          x\n");
    }
}

//! Draws a document as GitHub-flavoured Markdown.

use super::{Block, Document, Section, Style, Text, ansi::escaped};
use greenrail_types::defuse;

pub(crate) fn render(document: &Document) -> String {
    document.sections.iter().map(section).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn section(section: &Section) -> String {
    let heading = section.heading.iter().map(|heading| format!("## {}", escape(heading)));
    let groups = section.blocks.chunk_by(|one, next| matches!((one, next), (Block::Item(_), Block::Item(_))));
    let groups = groups.map(|blocks| blocks.iter().map(block).collect::<Vec<_>>().join("\n"));
    heading.chain(groups).collect::<Vec<_>>().join("\n\n")
}

fn block(block: &Block) -> String {
    match block {
        Block::Line(line) => text(line),
        Block::Item(item) => format!("- {}", text(item)),
        Block::Quote(lines) => fenced("text", lines),
        Block::Command(command) => fenced("sh", command),
        Block::Table { head, rows } => {
            let width = rows.iter().map(Vec::len).max().unwrap_or(0);
            let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
            let names = (0..width).map(|column| head.get(column).map(|name| escape(name)).unwrap_or_default());
            let body = rows.iter().map(|row| row.iter().map(text).collect());
            [names.collect(), vec!["---".into(); width]]
                .into_iter()
                .chain(body)
                .map(line)
                .collect::<Vec<_>>()
                .join("\n")
        }
    }
}

fn text(text: &Text) -> String {
    let words = escape(&text.text);
    if matches!(text.style, Style::Strong | Style::Bad) && !words.is_empty() { format!("**{words}**") } else { words }
}

/// Escapes text as for a pull request, where a report is likely to be pasted. The text may stand at the start of a
/// line, so a first character that would start a heading or a list is escaped too.
fn escape(text: &str) -> String {
    let mut words = defuse::markdown(escaped(text).trim());
    let digits = words.bytes().take_while(u8::is_ascii_digit).count();
    let starts_a_block = match digits {
        0 => words.starts_with(['#', '-', '+', '=', '/']),
        _ => matches!(words[digits..].split(' ').next(), Some("." | ")")),
    };
    if starts_a_block {
        words.insert(digits, '\\');
    }
    words
}

/// Makes a code block. Its fence is longer than any row of backticks in the text, so the text cannot close it.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let lines: String = text.lines().map(|line| escaped(line) + "\n").collect();
    format!("{fence}{language}\n{lines}{fence}")
}

//! Draws a document as GitHub-flavoured Markdown.

use super::{Block, Document, Section, Style, Text, ansi::escaped};
use greenrail_types::defuse;

pub(crate) fn render(document: &Document) -> String {
    document.sections.iter().map(section).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn section(section: &Section) -> String {
    let heading = section.heading.iter().map(|heading| format!("## {}", words(heading)));
    let runs = section.blocks.chunk_by(|one, next| matches!((one, next), (Block::Item(_), Block::Item(_))));
    let runs = runs.map(|blocks| blocks.iter().map(block).collect::<Vec<_>>().join("\n"));
    heading.chain(runs).collect::<Vec<_>>().join("\n\n")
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
            let names = (0..width).map(|column| head.get(column).map(|name| words(name)).unwrap_or_default());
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
    match words(&text.text) {
        words if matches!(text.style, Style::Strong | Style::Bad) && !words.is_empty() => format!("**{words}**"),
        words => words,
    }
}

/// Escaped as for a pull request, where it is likely to be pasted. Here a line may also start with anybody's words.
fn words(text: &str) -> String {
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

/// The fence is longer than any that the text holds.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let lines: String = text.lines().map(|line| escaped(line) + "\n").collect();
    format!("{fence}{language}\n{lines}{fence}")
}

//! Draws a document as HTML. `maud` escapes all text that is put into markup.

use super::{Block, Document, Section, Style, Text};
use greenrail_input::printable;
use maud::{Markup, Render, html};

/// Turns any markup into the text to send. It spells out the characters that would hide or reorder text, or that XML
/// forbids. That is safe to do on the whole page, because greenrail's own markup holds none of them.
pub(crate) fn finish(markup: Markup) -> String {
    spelled_out(&markup.into_string())
}

/// The same for any text. Line ends and tabs stay.
pub(crate) fn spelled_out(source: &str) -> String {
    let source = source.replace("\r\n", "\n");
    let mut text = String::with_capacity(source.len());
    for piece in source.split_inclusive(['\n', '\t']) {
        let (words, end) = piece.split_at(piece.len() - usize::from(piece.ends_with(['\n', '\t'])));
        text.extend([&printable(words), end]);
    }
    text.replace('\u{fffe}', "\\u{fffe}").replace('\u{ffff}', "\\u{ffff}")
}

impl Style {
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Strong => "strong",
            Self::Faint => "faint",
            Self::Active => "active",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

impl Render for Text {
    fn render(&self) -> Markup {
        html! { span class=(self.style.class()) { (self.text.trim()) } }
    }
}

impl Render for Document {
    fn render(&self) -> Markup {
        html! { div.document { @for part in &self.sections { (section(part)) } } }
    }
}

fn section(section: &Section) -> Markup {
    // Items that follow one another form one list.
    let groups = section.blocks.chunk_by(|one, next| matches!((one, next), (Block::Item(_), Block::Item(_))));
    html! {
        section {
            @if let Some(heading) = &section.heading { h2 { (heading) } }
            @for blocks in groups {
                @if let [Block::Item(_), ..] = blocks {
                    ul { @for each in blocks { (block(each)) } }
                } @else {
                    @for each in blocks { (block(each)) }
                }
            }
        }
    }
}

fn block(block: &Block) -> Markup {
    match block {
        Block::Line(text) => html! { p { (text) } },
        Block::Item(text) => html! { li { (text) } },
        Block::Quote(text) => html! { pre { (text) } },
        Block::Command(command) => html! { p { code { (command) } } },
        Block::Table { head, rows } => html! {
            div.scroll { table {
                @if !head.is_empty() { thead { tr { @for name in head { th { (name) } } } } }
                tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
            } }
        },
    }
}

//! A document: sections of lines, lists and tables, which can be drawn for a terminal, as Markdown or as HTML.
//!
//! The text in a document is raw. Each renderer must escape it for its own format.

pub(crate) mod ansi;
pub(crate) mod html;
pub(crate) mod markdown;
mod row;
pub(crate) mod terminal;

pub(crate) use ansi::Colour;
pub(crate) use row::Row;

use greenrail_view::Tone;

#[derive(Debug, Default)]
pub(crate) struct Document {
    pub sections: Vec<Section>,
}

#[derive(Debug, Default)]
pub(crate) struct Section {
    pub heading: Option<String>,
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub(crate) enum Block {
    Line(Text),
    /// One entry of a list.
    Item(Text),
    /// Lines that an agent or a program wrote.
    Quote(String),
    Table {
        head: Vec<String>,
        rows: Vec<Vec<Text>>,
    },
    /// A command line to copy.
    Command(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub text: String,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Strong,
    Faint,
    /// For work that is in progress.
    Active,
    Good,
    Warning,
    Bad,
}

impl Style {
    /// Gives a text this style.
    pub(crate) fn on(self, text: impl Into<String>) -> Text {
        Text { text: text.into(), style: self }
    }
}

impl From<Tone> for Style {
    fn from(tone: Tone) -> Self {
        match tone {
            Tone::Plain => Self::Plain,
            Tone::Good => Self::Good,
            Tone::Warning => Self::Warning,
            Tone::Bad => Self::Bad,
        }
    }
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Style::Plain.on(text)
    }
}

impl Document {
    /// Makes a document of these sections, and leaves out those that are empty.
    pub(crate) fn of(sections: impl IntoIterator<Item = Section>) -> Self {
        Self { sections: sections.into_iter().filter(|section| !section.blocks.is_empty()).collect() }
    }

    pub(crate) fn line(text: impl Into<Text>) -> Self {
        Self::of([Section { heading: None, blocks: vec![Block::Line(text.into())] }])
    }
}

impl Section {
    pub(crate) fn new(heading: impl Into<String>) -> Self {
        Self { heading: Some(heading.into()), blocks: Vec::new() }
    }

    pub(crate) fn line(&mut self, text: impl Into<Text>) {
        self.blocks.push(Block::Line(text.into()));
    }

    pub(crate) fn item(&mut self, text: impl Into<Text>) {
        self.blocks.push(Block::Item(text.into()));
    }

    pub(crate) fn quote(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.blocks.push(Block::Quote(text.trim_end().trim_start_matches(['\r', '\n']).to_owned()));
        }
    }

    pub(crate) fn command(&mut self, command: impl Into<String>) {
        self.blocks.push(Block::Command(command.into()));
    }

    pub(crate) fn table(&mut self, head: &[&str], rows: impl IntoIterator<Item = Vec<Text>>) {
        let rows: Vec<_> = rows.into_iter().collect();
        if !rows.is_empty() {
            self.blocks.push(Block::Table { head: head.iter().map(|&name| name.to_owned()).collect(), rows });
        }
    }
}

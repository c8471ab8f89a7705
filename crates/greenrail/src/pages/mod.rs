//! Builds what commands show to a person, mostly as a [`Document`](crate::document::Document). This file holds the
//! helpers that all pages share.

pub(crate) mod asana;
pub(crate) mod cleanup;
pub(crate) mod dashboard;
pub(crate) mod demo;
pub(crate) mod drawing;
pub(crate) mod export;
pub(crate) mod files;
pub(crate) mod lists;
pub(crate) mod live;
pub(crate) mod plan;
pub(crate) mod publish;
pub(crate) mod report;
pub(crate) mod setup;
pub(crate) mod several;
pub(crate) mod stats;
pub(crate) mod transcript;
pub(crate) mod watch;
mod words;

use crate::document::{Section, Style};
use greenrail_messages::{Language, say};
use greenrail_types::money::Money;
use greenrail_view::{Cost, RunView, WaitView};

/// The most entries that a page shows of one list. `--json` has them all.
const MAX_ENTRIES: usize = 20;
/// The most characters shown of a line that a user or an agent wrote.
const LINE_CHARS: usize = 200;

impl Section {
    /// Adds at most [`MAX_ENTRIES`] entries with `add`, and then a line that says how many more there are.
    fn limited_list<T>(
        &mut self,
        language: Language,
        entries: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Self, T),
    ) {
        let mut entries = entries.into_iter();
        for entry in entries.by_ref().take(MAX_ENTRIES) {
            add(self, entry);
        }
        self.note_omitted(language, entries.count());
    }

    fn note_omitted(&mut self, language: Language, more: usize) {
        if more > 0 {
            self.line(Style::Faint.on(say!(
                language,
                "… and {more} more; --json has them all",
                "… ほか {more} 件（すべて見るには --json）"
            )));
        }
    }
}

fn dollars(usd: f64) -> String {
    Money::of_own_usd(usd).to_string()
}

fn run_cost(language: Language, run: &RunView) -> String {
    let estimate = if run.subscription_usd > 0.0 { language.pick(" (estimate)", "（概算）") } else { "" };
    Cost::of_run(run).in_language(language) + estimate
}

/// Adds the options of a question, and points out the one that the agent recommends. `mark` gives the bullet or number
/// for each.
fn options(section: &mut Section, language: Language, wait: &WaitView, mark: impl Fn(usize) -> String) {
    section.limited_list(language, wait.options.iter().enumerate(), |section, (index, option)| {
        let is_recommended = wait.recommended.as_ref() == Some(option);
        let note = if is_recommended {
            language.pick(" (recommended by the agent)", "（エージェントの推奨）")
        } else {
            ""
        };
        section.line(format!("  {} {}{note}", mark(index), one_line(option, 5 * LINE_CHARS)));
    });
}

/// Joins the lines of a text into one, and cuts that to at most `chars` characters.
fn one_line(text: &str, chars: usize) -> String {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).take(chars).collect();
    greenrail_types::text::head(&lines.join(" "), chars)
}

fn short_commit(commit: &str) -> String {
    greenrail_types::ids::Oid::shorten(commit).to_owned()
}

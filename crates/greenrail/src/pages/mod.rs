//! What each command shows to a person, as a document.

pub(crate) mod asana;
pub(crate) mod cleanup;
pub(crate) mod dashboard;
pub(crate) mod demo;
pub(crate) mod drawing;
pub(crate) mod export;
pub(crate) mod lists;
pub(crate) mod live;
pub(crate) mod plan;
pub(crate) mod publish;
pub(crate) mod report;
pub(crate) mod setup;
pub(crate) mod stats;
pub(crate) mod transcript;
pub(crate) mod watch;
mod words;

use crate::document::{Section, Style};
use greenrail_core::{run::Wait, view::RunView};
use greenrail_types::money::Money;
use words::{Language, say};

/// The most entries of one list on a page. `--json` has them all.
const MAX_ENTRIES: usize = 20;
/// Of a line that a user or an agent wrote.
const LINE_CHARS: usize = 200;

impl Section {
    /// Adds the first few entries, and says how many there are besides.
    fn limited_list<T>(
        &mut self,
        language: Language,
        entries: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Self, T),
    ) {
        let mut entries = entries.into_iter();
        entries.by_ref().take(MAX_ENTRIES).for_each(|entry| add(self, entry));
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
    Money::from_usd(usd).unwrap_or_default().to_string()
}

/// What some calls cost. Those without a price are never shown as free.
fn format_cost(language: Language, usd: f64, has_unpriced: bool) -> String {
    let unpriced = language.pick("unpriced", "価格未設定");
    match (has_unpriced, usd > 0.0) {
        (false, _) => dollars(usd),
        (true, false) => unpriced.to_owned(),
        (true, true) => format!("{} + {unpriced}", dollars(usd)),
    }
}

fn run_cost(language: Language, run: &RunView) -> String {
    let estimate = if run.subscription_usd > 0.0 { language.pick(" (estimate)", "（概算）") } else { "" };
    format_cost(language, run.cost_usd, run.unpriced_calls > 0) + estimate
}

/// A wait's options, each after its `mark`, with the agent's recommendation pointed out.
fn options(section: &mut Section, language: Language, wait: &Wait, mark: impl Fn(usize) -> String) {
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

/// On one line, and cut to size.
fn one_line(text: &str, chars: usize) -> String {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).take(chars).collect();
    greenrail_types::text::head(&lines.join(" "), chars)
}

fn short_commit(commit: &str) -> String {
    greenrail_types::ids::Oid::shorten(commit).to_owned()
}

//! The languages that greenrail writes in, and the trait of all that can be put into words.

use crate::next_step::NextStep;
use greenrail_types::{config::Config, ids::RunId, keywords, text::ShortList};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    English,
    Japanese,
}

/// Formats the English text or the Japanese. The two stand side by side, so that neither is forgotten.
///
/// The first argument is a [`Language`] or a [`Wording`].
#[macro_export]
macro_rules! say {
    ($language:expr, $english:literal, $japanese:literal $(,)?) => {
        match $crate::Language::from($language) {
            $crate::Language::English => format!($english),
            $crate::Language::Japanese => format!($japanese),
        }
    };
}

impl Language {
    /// The language of a run's report: the configured one, or else that of its goal.
    pub fn of_run(config: &Config, goal: &str) -> Self {
        let is_japanese = match config.run.language.as_deref().map(str::to_lowercase) {
            Some(language) => matches!(language.split(['-', '_']).next(), Some("ja" | "japanese" | "日本語")),
            None => keywords::is_japanese(goal),
        };
        if is_japanese { Self::Japanese } else { Self::English }
    }

    pub fn pick<T>(self, english: T, japanese: T) -> T {
        match self {
            Self::English => english,
            Self::Japanese => japanese,
        }
    }

    /// The first few items, and how many more there are.
    pub fn list<T: ToString>(self, items: impl IntoIterator<Item = T>) -> String {
        self.short_list(&ShortList::of(items))
    }

    pub(crate) fn short_list(self, list: &ShortList) -> String {
        let shown = list.first.join(", ");
        match list.more {
            0 => shown,
            more => say!(self, "{shown} and {more} more", "{shown} ほか {more} 件"),
        }
    }
}

/// What a message depends on besides its value.
#[derive(Clone, Copy, Debug)]
pub struct Wording<'a> {
    pub language: Language,
    /// For the commands that a message suggests.
    pub run: &'a RunId,
}

impl<'a> Wording<'a> {
    pub fn english(run: &'a RunId) -> Self {
        Self { language: Language::English, run }
    }

    pub(crate) fn list<T: ToString>(self, items: impl IntoIterator<Item = T>) -> String {
        self.language.list(items)
    }

    pub(crate) fn command(self, step: NextStep) -> String {
        step.command(self.run)
    }
}

impl From<Wording<'_>> for Language {
    fn from(wording: Wording) -> Self {
        wording.language
    }
}

/// A value that has a message.
pub trait Describe {
    /// One line, which quoted output may follow on further lines. It may hold anybody's text.
    fn describe(&self, wording: Wording) -> String;

    /// For where no run is at hand, as in an agent's prompt. A command in it says `RUN` for the run.
    fn in_language(&self, language: Language) -> String {
        self.describe(Wording { language, run: &RunId::new("RUN") })
    }

    fn in_english(&self) -> String {
        self.in_language(Language::English)
    }
}

//! The report of a run, and its shorter status.

mod cost;
mod decided;
mod evidence;
mod happened;
mod open;

use super::{Language, clipped};
use crate::document::{Document, Section, Style};
use greenrail_core::view::Report;

/// A report's sections, which each submodule adds to.
struct Page<'a> {
    report: &'a Report,
    language: Language,
}

/// The whole report. Its fixed headings stand even where there is nothing under them.
pub(crate) fn full(report: &Report) -> Document {
    let page = Page::of(report);
    let mut happened = page.happened();
    happened.bounded(page.language, &report.notes, |section, note| section.line(Style::Faint.on(clipped(note, 1000))));
    Document::of(page.sections(happened, |mut section| {
        if section.blocks.is_empty() {
            section.line(Style::Faint.on(page.language.pick("Nothing.", "なし")));
        }
        section
    }))
}

/// For the end of a run that was followed: only the sections with something to say.
pub(crate) fn ending(report: &Report) -> Document {
    let page = Page::of(report);
    Document::of(page.sections(page.happened(), |section| section))
}

/// Where a run stands, and what to do about it.
pub(crate) fn status(report: &Report) -> Document {
    let page = Page::of(report);
    let mut happened = page.happened();
    happened.line(page.total_cost());
    Document::of([happened, page.warnings(), page.unresolved(), page.needs_user(), page.next()])
}

/// For a command that ends in one sentence: a landing, or a hand-over to another process.
pub(crate) fn outcome(report: &Report) -> Document {
    let page = Page::of(report);
    let mut headline = Section::default();
    page.headline(&mut headline);
    Document::of([headline, page.needs_user(), page.next()])
}

impl<'a> Page<'a> {
    fn of(report: &'a Report) -> Self {
        Self { report, language: Language::of(report) }
    }

    fn section(&self, english: &str, japanese: &str) -> Section {
        Section::new(self.language.pick(english, japanese))
    }

    fn sections(&self, happened: Section, fixed: impl Fn(Section) -> Section) -> [Section; 10] {
        [
            happened,
            fixed(self.verified()),
            self.warnings(),
            self.claimed(),
            fixed(self.decided()),
            self.answers_and_approvals(),
            fixed(self.unresolved()),
            fixed(self.needs_user()),
            self.cost(),
            self.next(),
        ]
    }

    fn next(&self) -> Section {
        let mut section = self.section("Next", "次の操作");
        section.bounded(self.language, &self.report.run.next, Section::command);
        section
    }
}

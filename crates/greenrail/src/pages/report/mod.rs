//! The report of a run, and the shorter pages that are made from the same sections, such as `status`.

mod cost;
mod decisions;
mod evidence;
mod state;
mod unresolved;

use super::{Language, one_line};
use crate::document::{Document, Section, Style};
use greenrail_view::Report;

/// Builds the sections of one report. Each submodule adds the methods for some of the sections.
struct ReportPage<'a> {
    report: &'a Report,
    language: Language,
}

/// The whole report. The main headings are shown even when there is nothing under them.
pub(crate) fn full(report: &Report) -> Document {
    let page = ReportPage::of(report);
    let mut state = page.state();
    state.limited_list(page.language, &page.report.notes, |section, note| {
        section.line(Style::Faint.on(one_line(note, 1000)))
    });
    Document::of(page.sections(state, |mut section| {
        if section.blocks.is_empty() {
            section.line(Style::Faint.on(page.language.pick("Nothing.", "なし")));
        }
        section
    }))
}

/// The report that is printed when a followed run ends. Empty sections are left out.
pub(crate) fn ending(report: &Report) -> Document {
    let page = ReportPage::of(report);
    Document::of(page.sections(page.state(), |section| section))
}

/// The page of `greenrail status`: the state of the run, and what the user can do next.
pub(crate) fn status(report: &Report) -> Document {
    let page = ReportPage::of(report);
    let mut state = page.state();
    state.line(page.total_cost());
    Document::of([state, page.warnings(), page.unresolved(), page.needs_user(), page.next()])
}

/// The short page after a command whose result is one sentence, such as a landing or a hand-over to another process.
pub(crate) fn outcome(report: &Report) -> Document {
    let page = ReportPage::of(report);
    let mut headline = Section::default();
    page.headline(&mut headline);
    Document::of([headline, page.needs_user(), page.next()])
}

impl<'a> ReportPage<'a> {
    fn of(report: &'a Report) -> Self {
        let report = report.localized();
        Self { report, language: report.language }
    }

    fn section(&self, english: &str, japanese: &str) -> Section {
        Section::new(self.language.pick(english, japanese))
    }

    /// All sections, in order. `main_section` is applied to each section that the full report always shows.
    fn sections(&self, state: Section, main_section: impl Fn(Section) -> Section) -> [Section; 11] {
        [
            state,
            main_section(self.verified()),
            self.read_first(),
            self.warnings(),
            self.claimed(),
            main_section(self.decisions()),
            self.answers_and_approvals(),
            main_section(self.unresolved()),
            main_section(self.needs_user()),
            self.cost(),
            self.next(),
        ]
    }

    fn next(&self) -> Section {
        let mut section = self.section("Next", "次の操作");
        section.limited_list(self.language, &self.report.run.next, Section::command);
        section
    }
}

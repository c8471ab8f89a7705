//! The report of a run, and the shorter pages that are made from the same sections, such as `status`.

mod cost;
mod decisions;
mod evidence;
mod state;
mod unresolved;

use super::{Language, MAX_ENTRIES, files, one_line, say};
use crate::document::{Document, Section, Style};
use greenrail_view::Report;

/// Builds the sections of one report. Each submodule adds the methods for some of the sections.
struct ReportPage<'a> {
    report: &'a Report,
    language: Language,
}

/// The whole report, with the notes on how the run was set up.
pub(crate) fn full(report: &Report) -> Document {
    let page = ReportPage::of(report);
    let mut state = page.state();
    state.limited_list(page.language, &page.report.notes, |section, note| {
        section.line(Style::Faint.on(one_line(note, 1000)))
    });
    Document::of(page.sections(state))
}

/// The report that is printed when a followed run ends.
pub(crate) fn ending(report: &Report) -> Document {
    let page = ReportPage::of(report);
    Document::of(page.sections(page.state()))
}

/// The page of `greenrail status`: the state of the run, and what the user can do next.
pub(crate) fn status(report: &Report) -> Document {
    let page = ReportPage::of(report);
    let mut state = page.state();
    state.line(page.total_cost());
    Document::of([state, page.warnings(), page.unresolved(), page.needs_user(), page.next()])
}

/// The same with the evidence so far, for a run that has not ended.
pub(crate) fn status_with_evidence(report: &Report) -> Document {
    let page = ReportPage::of(report);
    let evidence = [page.verified(), page.read_first(), page.reviews(), page.claimed()];
    Document::of(status(report).sections.into_iter().chain(evidence))
}

/// In English: what proves the run, and where its work is.
pub(crate) fn standing(report: &Report) -> Document {
    let mut section = Section::default();
    ReportPage { report, language: report.language }.standing(&mut section);
    Document::of([section])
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

    /// All sections, in order.
    fn sections(&self, state: Section) -> [Section; 13] {
        [
            state,
            self.verified(),
            self.files(),
            self.read_first(),
            self.reviews(),
            self.warnings(),
            self.claimed(),
            self.decisions(),
            self.answers_and_approvals(),
            self.unresolved(),
            self.needs_user(),
            self.cost(),
            self.next(),
        ]
    }

    fn files(&self) -> Section {
        let mut section = self.section("Files", "ファイル");
        let Some(size) = self.report.run.size.filter(|size| size.files > 0) else { return section };
        let shown = self.report.files.iter().take(MAX_ENTRIES);
        section.table(&[], shown.clone().map(|file| files::row(self.language, file)));
        if size.files > shown.len() {
            let more = size.files - shown.len();
            let all = format!("greenrail diff {} --stat", self.report.run.id);
            section.line(Style::Faint.on(say!(
                self.language,
                "… and {more} more; see {all}",
                "… ほか {more} 件（{all}）"
            )));
        }
        if size.files > 1 {
            section.line(files::total(self.language, size));
        }
        section
    }

    fn next(&self) -> Section {
        let mut section = self.section("Next", "次の操作");
        section.limited_list(self.language, &self.report.run.next, Section::command);
        section
    }
}

//! The dashboard's "Diff" tab: the list of changed files, and the lines of each file, one page at a time.

use super::{PAGE_SIZE, RunPage, Tab};
use crate::pages::words::count;
use greenrail_engine::{Diff, DiffFile, DiffLine, DiffLineKind, DiffPage, FileStatus};
use greenrail_view::Action;
use maud::{Markup, html};
use serde_json::json;

/// This many files at the top of the list start expanded, unless they are large.
const OPEN_FILES: usize = 10;
const LARGE_BYTES: u64 = 200 << 10;

impl RunPage<'_> {
    pub(super) fn changes(&self) -> Markup {
        let run = self.run();
        let task = self.task();
        let id = task.map(|task| task.id.as_str());
        let source = format!("/runs/{}/diff?{}", run.id, id.map(|id| format!("task={id}")).unwrap_or_default());
        let version = task.map_or(Some(&run.head), |task| task.saved.as_ref());
        let comment = Action::Followup { task: id.map(greenrail_types::ids::TaskId::new) };
        let with_files = run.tasks.iter().filter(|task| task.files_changed > 0).map(|task| task.id.as_str());
        let mut choices: Vec<_> = with_files.take(PAGE_SIZE / 4).collect();
        choices.extend(id.filter(|id| !choices.contains(id)));
        html! {
            nav.chips id="whose" aria-label="Whose changes" {
                @for choice in [None].into_iter().chain(choices.into_iter().map(Some)) {
                    a.badge href=(self.address.at(Tab::Changes, choice).href()) aria-current=[(choice == id).then_some("true")] {
                        (choice.unwrap_or("The whole run"))
                    }
                }
            }
            div id={ "diff-of-" (id.unwrap_or_default()) } data-pane="diff" data-source=(source) data-version=[version]
                data-run=(run.id) data-comment=(json!(comment).to_string()) {}
        }
    }
}

/// One page of the list of files, after the first `skip` files.
pub(crate) fn diff_files(diff: &Diff, skip: usize) -> Markup {
    let next = skip.saturating_add(PAGE_SIZE);
    html! {
        @if skip == 0 {
            p.faint {
                @if diff.files.is_empty() { "Nothing has changed yet." }
                @else { (count(diff.files.len(), "file")) ". Choose a line's number to comment on it; the comment becomes a follow-up." }
            }
        }
        @for (index, each) in diff.files.iter().enumerate().skip(skip).take(PAGE_SIZE) { (file(diff, index, each)) }
        @if next < diff.files.len() { button data-more={ "key=" (diff.key()) "&skip=" (next) } { "Show more files" } }
    }
}

fn file(diff: &Diff, index: usize, file: &DiffFile) -> Markup {
    html! {
        details.file data-path=(file.path) open[index < OPEN_FILES && file.bytes < LARGE_BYTES] {
            summary {
                code { @if let Some(before) = &file.renamed_from { (before) " → " } (file.path) }
                @match file.status {
                    FileStatus::Added => { " " span.good { "added" } }
                    FileStatus::Deleted => { " " span.bad { "deleted" } }
                    FileStatus::Modified | FileStatus::Renamed => {}
                }
            }
            div.lines { (more_lines(diff, index, 0)) }
        }
    }
}

fn more_lines(diff: &Diff, file: usize, skip: usize) -> Markup {
    html! { button data-more={ "key=" (diff.key()) "&file=" (file) "&skip=" (skip) } data-first[skip == 0] { "Show more lines" } }
}

pub(crate) fn diff_lines(diff: &Diff, file: usize, page: &DiffPage) -> Markup {
    html! {
        @if page.lines.is_empty() { div.line.note { code { "No line has changed." } } }
        @for each in &page.lines { (line(each)) }
        @if let Some(skip) = page.next { (more_lines(diff, file, skip)) }
    }
}

fn line(line: &DiffLine) -> Markup {
    let class = match line.kind {
        DiffLineKind::Hunk | DiffLineKind::Note => "note",
        DiffLineKind::Context => "context",
        DiffLineKind::Added => "added",
        DiffLineKind::Removed => "removed",
    };
    html! {
        div class={ "line " (class) } {
            @if let Some(number) = line.new.or(line.old) {
                button data-line=(number) aria-label={ "Comment on " (class) " line " (number) } { (number) }
            }
            code { (line.text) }
        }
    }
}

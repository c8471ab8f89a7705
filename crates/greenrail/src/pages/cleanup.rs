//! The page of `delete` and `gc`: what they removed, or what they would remove.

use super::{Language::English, words::count};
use crate::document::{Document, Section, Style};
use bytesize::ByteSize;
use greenrail_engine::{Cleanup, DeletedRun};

/// `to_confirm` is the command line that really removes what a preview shows.
pub(crate) fn cleanup(cleanup: &Cleanup, to_confirm: &str) -> Document {
    let workspaces = &cleanup.workspaces;
    if cleanup.runs.is_empty() && workspaces.removed.is_empty() {
        let used = ByteSize(workspaces.bytes);
        let bound = ByteSize(workspaces.max_bytes);
        return Document::line(format!("Nothing to remove. Workspaces take {used} of the {bound} allowed."));
    }
    let verb = if cleanup.preview { "Would remove" } else { "Removed" };
    let mut end = Section::default();
    if !workspaces.removed.is_empty() {
        end.line(format!(
            "{verb} {}, {}.",
            count(workspaces.removed.len(), "free workspace"),
            ByteSize(workspaces.freed_bytes)
        ));
    }
    if cleanup.preview {
        end.line("Nothing was removed. To go ahead:");
        end.command(format!("  {to_confirm}"));
    }
    Document::of(cleanup.runs.iter().map(|deleted| run(deleted, verb)).chain([end]))
}

fn run(run: &DeletedRun, verb: &str) -> Section {
    let mut section = Section::new(format!("{verb} {} ({})", run.id, run.state));
    section.item(format!("its journal and logs, and {}", count(run.refs.len(), "git ref")));
    if !run.shared_refs.is_empty() {
        section.item(format!("{} in the exchange", count(run.shared_refs.len(), "git ref")));
    }
    section.limited_list(English, &run.unlanded, |section, work| {
        section.item(Style::Warning.on(format!("not landed: {work}")))
    });
    for what in &run.kept {
        section.line(format!("Left alone: {what}"));
    }
    section
}

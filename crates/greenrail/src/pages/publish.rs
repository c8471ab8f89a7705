//! The pages of `publish` and `followup --from-pr`: what would be pushed, and what would be taken in from a review.

use super::words::count;
use crate::document::{Document, Section, Style};
use greenrail_engine::{PublishPlan, ReviewPlan};

pub(crate) const NOTHING_NEW: &str = "There is no new unresolved comment, failed CI job or commit.";

fn commits(heading: &str, commits: &[String]) -> Section {
    let mut section = Section::new(heading);
    // Nobody should approve what they cannot see, so this list is never shortened.
    for commit in commits {
        section.item(commit);
    }
    section
}

fn notes(notes: &[String]) -> Section {
    let mut section = Section::default();
    for note in notes {
        section.line(Style::Warning.on(note));
    }
    section
}

/// What the user should know before the work starts: the commits that others pushed, and any warnings.
pub(crate) fn preamble(remote_commits: &[String], warnings: &[String]) -> Document {
    Document::of([
        commits("Others pushed these, which are merged in and checked first", remote_commits),
        notes(warnings),
    ])
}

pub(crate) fn dry_run(planned: &PublishPlan) -> Document {
    let mut page = plan(planned);
    page.sections.extend(Document::line(Style::Faint.on("This was a dry run: nothing was sent.")).sections);
    page
}

pub(crate) fn plan(plan: &PublishPlan) -> Document {
    let PublishPlan { remote, branch, .. } = plan;
    let address = plan.address.as_ref().map(|address| format!(" ({address})")).unwrap_or_default();
    let mut push = commits(&format!("Push {branch} to {remote}{address}"), &plan.commits);
    if plan.commits.is_empty() {
        push.line("It has all of the run's commits.");
    }
    let yours = format!("With {} of yours that it lacks", count(plan.carried.len(), "commit"));
    let mut sections = preamble(&plan.theirs, &[]).sections;
    sections.extend([push, commits(&yours, &plan.carried)]);
    if let Some(draft) = &plan.draft {
        let mut section = Section::new(match &draft.existing {
            Some(url) => format!("Update {url}"),
            None => format!("Open a draft in {} on {} ({})", draft.repo, draft.forge.name(), draft.api_url),
        });
        section.line(format!("Into: {}", draft.proposal.target));
        section.line(format!("Title: {}", draft.proposal.title));
        section.quote(&draft.proposal.body);
        sections.push(section);
    }
    Document::of(sections.into_iter().chain([notes(&plan.notes)]))
}

pub(crate) fn review(plan: &ReviewPlan) -> Document {
    let mut said = Section::new("An agent would be given these");
    for remark in &plan.remarks {
        said.item(&remark.about);
        said.quote(&remark.text);
    }
    let mut end = Section::default();
    let is_empty = plan.remarks.is_empty() && plan.theirs.is_empty();
    end.line(Style::Faint.on(if is_empty { NOTHING_NEW } else { "This was a dry run: nothing was started." }));
    Document::of(preamble(&plan.theirs, &plan.notes).sections.into_iter().chain([said, end]))
}

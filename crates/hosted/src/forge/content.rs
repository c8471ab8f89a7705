//! Builds the title and body of a pull request from the report of a run, and keeps what people added by hand.

use super::pull_request::ExistingPullRequest;
use crate::report::{self, Mask};
use greenrail_types::{
    config::ForgeKind,
    defuse,
    publication::{Draft, PullRequestBody, TITLE_CHARS},
    text,
};
use serde::Serialize;

/// greenrail rewrites the text between these two markers, and keeps what people add outside them.
const BEGIN: &str = "<!-- greenrail:begin -->";
const END: &str = "<!-- greenrail:end -->";

/// All that is sent to open or update a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PullRequestContent {
    pub title: String,
    pub body: String,
    pub target: String,
}

/// What a pull request should say, given what it says now.
pub fn pull_request_content(
    body: &PullRequestBody,
    draft: &Draft,
    existing: Option<&ExistingPullRequest>,
    mask: Mask,
) -> PullRequestContent {
    let own_title = || text::head(&defuse::plain(&mask(&body.title)), TITLE_CHARS);
    // GitLab takes a title that starts with `Draft: ` for a draft. A title without that would mark it as ready.
    let needs_draft_prefix = draft.project.kind == ForgeKind::GitLab && existing.is_none_or(|pull| pull.is_draft);
    let title = match (draft.title.as_deref(), existing) {
        (None, Some(pull)) => pull.title.clone(),
        (given, _) if needs_draft_prefix => {
            format!("Draft: {}", given.map_or_else(own_title, mask).trim_start_matches("Draft: "))
        }
        (given, _) => given.map_or_else(own_title, mask),
    };
    let (before, after) = existing.map(|pull| text_around_report(&pull.body)).unwrap_or_default();
    let note = draft.note.as_deref().map(|note| defuse::without_commands(mask(note).trim()) + "\n\n");
    let start = format!("{before}{BEGIN}\n\n{}", note.unwrap_or_default());
    let end = format!("\n\n{END}{after}");
    let room = max_body_chars(draft.project.kind).saturating_sub(start.chars().count() + end.chars().count());
    let report = report::markdown(body, existing.map_or("", |pull| &pull.body), room, mask);
    PullRequestContent { title, body: start + &report + &end, target: draft.target.clone() }
}

impl PullRequestContent {
    /// Whether the pull request already has this content, so that no update is needed.
    pub fn is_met_by(&self, pull: &ExistingPullRequest) -> bool {
        self.title == pull.title && self.body.trim() == pull.body.trim() && self.target == pull.target
    }

    /// The fields that differ from `pull`, as JSON. `names` are the forge's names for the title, body and target.
    pub(super) fn changed_fields(&self, pull: &ExistingPullRequest, names: [&str; 3]) -> serde_json::Value {
        let values = [(&pull.title, &self.title), (&pull.body, &self.body), (&pull.target, &self.target)];
        let mut fields = serde_json::Map::new();
        for (name, (old, new)) in names.into_iter().zip(values) {
            if old != new {
                fields.insert(name.to_owned(), new.as_str().into());
            }
        }
        fields.into()
    }
}

/// What people wrote before the report, and after it.
fn text_around_report(body: &str) -> (String, &str) {
    match body.split_once(BEGIN) {
        Some((before, rest)) => (before.to_owned(), rest.rsplit_once(END).map_or("", |(_, after)| after)),
        None if body.trim().is_empty() => (String::new(), ""),
        None => (format!("{}\n\n", body.trim_end()), ""),
    }
}

/// The most characters in the body of a pull request.
fn max_body_chars(kind: ForgeKind) -> usize {
    match kind {
        ForgeKind::GitHub => 65_536,
        // GitLab's limit is 1 MiB, and a character takes up to four bytes.
        ForgeKind::GitLab => 262_144,
    }
}

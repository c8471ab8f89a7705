//! The report of a run as the title and body of a pull request.

use super::ExistingPullRequest;
use greenrail_types::{config::ForgeKind, text};
use greenrail_types::{
    defuse,
    publication::{Draft, Part, PullRequestBody, TITLE_CHARS},
};
use serde::Serialize;

/// What lies between these is greenrail's to rewrite. What people add outside them stays.
const BEGIN: &str = "<!-- greenrail:begin -->";
const END: &str = "<!-- greenrail:end -->";

/// Ever tighter: the most entries of a part, and the most characters of an entry. A quotation gets ten times that.
const SIZES: [(usize, usize); 4] = [(Part::MOST_ENTRIES, 800), (40, 300), (12, 150), (3, 60)];

/// All that is sent to open or update a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PullRequestContent {
    pub title: String,
    pub body: String,
    pub target: String,
}

/// Hides secrets. It goes first, since it would not know one that was cut or escaped.
pub type Mask<'a> = &'a dyn Fn(&str) -> String;

fn items(part: &Part, (entries, chars): (usize, usize), mask: Mask, escape: fn(&str) -> String) -> Vec<String> {
    let item = |entry: &String| {
        let line = mask(&defuse::visible(entry)).split_whitespace().collect::<Vec<_>>().join(" ");
        format!("- {}", escape(&text::head(&line, chars)))
    };
    let mut items: Vec<_> = part.entries.iter().take(entries).map(item).collect();
    let more = part.more + part.entries.len() - items.len();
    items.extend((more > 0).then(|| format!("- … (+{more})")));
    items
}

fn markdown(part: &Part, size: (usize, usize), mask: Mask) -> String {
    let mut blocks = vec![format!("### {}", part.heading)];
    blocks.extend(part.quote.iter().map(|quote| {
        let quote = defuse::markdown(&text::head(mask(&defuse::visible(quote)).trim(), 10 * size.1));
        quote.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
    }));
    let items = items(part, size, mask, defuse::markdown);
    blocks.extend((!items.is_empty()).then(|| items.join("\n")));
    blocks.join("\n\n")
}

/// What a pull request should say, given what it says now.
pub fn pull_request_content(
    body: &PullRequestBody,
    draft: &Draft,
    existing: Option<&ExistingPullRequest>,
    mask: Mask,
) -> PullRequestContent {
    let from_goal = || text::head(&defuse::plain(&text::headline(&mask(&body.goal), 100)), TITLE_CHARS);
    // On GitLab the title is what makes a draft, so one without the mark would mark it as ready.
    let is_marked = draft.project.kind == ForgeKind::GitLab && existing.is_none_or(|pull| pull.is_draft);
    let title = match (draft.title.as_deref(), existing) {
        (None, Some(pull)) => pull.title.clone(),
        (given, _) if is_marked => {
            format!("Draft: {}", given.map_or_else(from_goal, mask).trim_start_matches("Draft: "))
        }
        (given, _) => given.map_or_else(from_goal, mask),
    };
    let (before, after) = existing.map(|pull| around_ours(&pull.body)).unwrap_or_default();
    let note = draft.note.as_deref().map(|note| defuse::without_commands(mask(note).trim()) + "\n\n");
    let start = format!("{before}{BEGIN}\n\n{}", note.unwrap_or_default());
    let end = format!("\n\n{END}{after}");
    let room = body_chars(draft.project.kind).saturating_sub(start.chars().count() + end.chars().count());
    let report = |size| body.parts.iter().map(|part| markdown(part, size, mask)).collect::<Vec<_>>().join("\n\n");
    let report = SIZES.into_iter().map(report).find(|report| report.chars().count() <= room).unwrap_or_default();
    PullRequestContent { title, body: start + &report + &end, target: draft.target.clone() }
}

/// Plain text, masked and short, for a tracker whose item already holds the goal.
pub fn without_goal(body: &PullRequestBody, mask: Mask) -> String {
    let part = |part: &Part| format!("{}\n{}", part.heading, items(part, SIZES[2], mask, str::to_owned).join("\n"));
    body.parts.iter().filter(|part| part.quote.is_none()).map(part).collect::<Vec<_>>().join("\n\n")
}

impl PullRequestContent {
    pub fn is_met_by(&self, pull: &ExistingPullRequest) -> bool {
        (&self.title, self.body.trim(), &self.target) == (&pull.title, pull.body.trim(), &pull.target)
    }
}

/// What people wrote before the report, and after it.
fn around_ours(body: &str) -> (String, &str) {
    match body.split_once(BEGIN) {
        Some((before, rest)) => (before.to_owned(), rest.rsplit_once(END).map_or("", |(_, after)| after)),
        None if body.trim().is_empty() => Default::default(),
        None => (format!("{}\n\n", body.trim_end()), ""),
    }
}

/// The most characters in the body of a pull request.
fn body_chars(kind: ForgeKind) -> usize {
    match kind {
        ForgeKind::GitHub => 65_536,
        // Its limit is a mebibyte, and a character takes up to four bytes.
        ForgeKind::GitLab => 262_144,
    }
}

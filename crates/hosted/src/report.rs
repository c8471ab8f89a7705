//! Writes the report of a run for a hosted service: as Markdown for a pull request, or as plain text for a board.
//! Secrets are masked, and the report is shortened until it fits.

use crate::{prose, template};
use greenrail_types::{
    defuse,
    publication::{BodySection, PullRequestBody, Topic},
    text,
};

/// A function that hides secrets. Apply it before cutting or escaping text: afterwards it would not recognise them.
pub type Mask<'a> = &'a dyn Fn(&str) -> String;

/// How much of each part of the report is shown.
#[derive(Clone, Copy)]
struct Limits {
    entries: usize,
    /// For one entry. A quotation or a piece of prose may be ten times as long.
    chars: usize,
}

const SHORT: Limits = Limits { entries: 12, chars: 150 };

/// From the longest report to the shortest.
const LIMITS_TO_TRY: [Limits; 4] = [
    Limits { entries: BodySection::MAX_ENTRIES, chars: 800 },
    Limits { entries: 40, chars: 300 },
    SHORT,
    Limits { entries: 3, chars: 60 },
];

/// The longest form of the report that has at most `max_chars` characters. Empty if none fits. `earlier` is the body
/// that it replaces.
pub(crate) fn markdown(report: &PullRequestBody, earlier: &str, max_chars: usize, mask: Mask) -> String {
    for limits in LIMITS_TO_TRY {
        let markdown = blocks(report, earlier, limits, mask).join("\n\n");
        if markdown.chars().count() <= max_chars {
            return markdown;
        }
    }
    String::new()
}

/// A short report in plain text. It leaves out the part that quotes the goal, which the card on the board has already.
pub(crate) fn plain_text_without_goal(report: &PullRequestBody, mask: Mask) -> String {
    let part = |part: &BodySection| {
        let part = BodySection { entries: [part.prose.clone(), part.entries.clone()].concat(), ..part.clone() };
        format!("{}\n{}", part.heading, list_items(&part, SHORT, mask, str::to_owned).join("\n"))
    };
    report.parts.iter().filter(|part| part.quote.is_none()).map(part).collect::<Vec<_>>().join("\n\n")
}

/// Each part goes under the first heading of the template that asks for it, and else under its own at the end. A
/// heading with nothing under it is left out.
fn blocks(report: &PullRequestBody, earlier: &str, limits: Limits, mask: Mask) -> Vec<String> {
    let mut unplaced: Vec<_> = report.parts.iter().collect();
    let mut blocks = Vec::new();
    for section in template::sections(report.template.as_deref().unwrap_or_default()) {
        let mut content = Vec::new();
        for part in unplaced.extract_if(.., |part| part.topic == section.topic && part.topic != Topic::Other) {
            // Several parts are about testing, and it matters which says what.
            content.extend((part.topic == Topic::Testing).then(|| format!("**{}**", part.heading)));
            content.extend(content_of(part, limits, mask));
        }
        if !section.checklist.is_empty() {
            let list = prose::defused(&section.checklist.join("\n"));
            content.push(
                list.lines().map(|line| template::with_earlier_tick(line, earlier)).collect::<Vec<_>>().join("\n"),
            );
        }
        if !content.is_empty() {
            blocks.extend((!section.heading.is_empty()).then(|| defuse::plain(&section.heading)));
            blocks.append(&mut content);
        }
    }
    for part in unplaced {
        blocks.push(format!("### {}", part.heading));
        blocks.extend(content_of(part, limits, mask));
    }
    blocks
}

fn content_of(part: &BodySection, limits: Limits, mask: Mask) -> Vec<String> {
    let formatted = |text: &String| prose::defused(&text::head(mask(&defuse::visible(text)).trim(), 10 * limits.chars));
    let quoted = |text: String| {
        text.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
    };
    let mut blocks: Vec<_> = part.quote.iter().map(formatted).map(quoted).collect();
    blocks.extend(part.prose.iter().take(limits.entries).map(formatted));
    if part.prose.len() > limits.entries {
        blocks.push(format!("… (+{})", part.prose.len() - limits.entries));
    }
    let items = list_items(part, limits, mask, defuse::markdown);
    blocks.extend((!items.is_empty()).then(|| items.join("\n")));
    blocks
}

/// One line for each entry that is shown, and a last line that counts the others.
fn list_items(part: &BodySection, limits: Limits, mask: Mask, escape: fn(&str) -> String) -> Vec<String> {
    let mut items = Vec::new();
    for entry in part.entries.iter().take(limits.entries) {
        let line = mask(&defuse::visible(entry)).split_whitespace().collect::<Vec<_>>().join(" ");
        items.push(format!("- {}", escape(&text::head(&line, limits.chars))));
    }
    let left_out = part.more + part.entries.len() - items.len();
    if left_out > 0 {
        items.push(format!("- … (+{left_out})"));
    }
    items
}

//! Writes the report of a run for a hosted service: as Markdown for a pull request, or as plain text for a board.
//! Secrets are masked, and the report is shortened until it fits.

use greenrail_types::{
    defuse,
    publication::{BodySection, PullRequestBody},
    text,
};

/// A function that hides secrets. Apply it before cutting or escaping text: afterwards it would not recognise them.
pub type Mask<'a> = &'a dyn Fn(&str) -> String;

/// How much of each part of the report is shown.
#[derive(Clone, Copy)]
struct Limits {
    entries: usize,
    /// For one entry. A quotation may be ten times as long.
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

/// The longest form of the report that has at most `max_chars` characters. Empty if none fits.
pub(crate) fn markdown(report: &PullRequestBody, max_chars: usize, mask: Mask) -> String {
    for limits in LIMITS_TO_TRY {
        let parts: Vec<_> = report.parts.iter().map(|part| markdown_part(part, limits, mask)).collect();
        let markdown = parts.join("\n\n");
        if markdown.chars().count() <= max_chars {
            return markdown;
        }
    }
    String::new()
}

/// A short report in plain text. It leaves out the part that quotes the goal, which the card on the board has already.
pub(crate) fn plain_text_without_goal(report: &PullRequestBody, mask: Mask) -> String {
    let part =
        |part: &BodySection| format!("{}\n{}", part.heading, list_items(part, SHORT, mask, str::to_owned).join("\n"));
    report.parts.iter().filter(|part| part.quote.is_none()).map(part).collect::<Vec<_>>().join("\n\n")
}

fn markdown_part(part: &BodySection, limits: Limits, mask: Mask) -> String {
    let mut blocks = vec![format!("### {}", part.heading)];
    if let Some(quote) = &part.quote {
        let quote = defuse::markdown(&text::head(mask(&defuse::visible(quote)).trim(), 10 * limits.chars));
        let lines: Vec<_> = quote.lines().map(|line| format!("> {line}").trim_end().to_owned()).collect();
        blocks.push(lines.join("\n"));
    }
    let items = list_items(part, limits, mask, defuse::markdown);
    if !items.is_empty() {
        blocks.push(items.join("\n"));
    }
    blocks.join("\n\n")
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

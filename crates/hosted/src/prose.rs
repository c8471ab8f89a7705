//! Makes anybody's Markdown harmless on a forge, and keeps its formatting.
//!
//! Lists, tables, emphasis, links and code stay as they are. Mentions, closing keywords, quick actions, HTML and images
//! lose their effect, and nothing in the text can reach into what follows it.

use greenrail_types::{
    defuse::{self, ZERO_WIDTH_SPACE},
    text,
};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use std::sync::LazyLock;

/// What starts HTML, an entity or an image, unless it is escaped already.
static ACTIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\\.|<|&#?\w+;|!\[").expect("a valid pattern"));
static QUICK_ACTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^([ \t]*)(/[A-Za-z_]+(?:[ \t]|$))").expect("a valid pattern"));
const AFTER: &str = "\n\nafter";

fn parser(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// Text that is still not harmless once it is rendered loses all its formatting instead.
pub(crate) fn defused(markdown: &str) -> String {
    let text = defuse::without_closing(&defuse::visible(markdown));
    // HTML hides the Markdown inside it from the parser, so that shows only on a second look.
    let once = with_small_headings(&outside_code(&with_small_headings(text.trim())));
    let kept =
        ["", "\n```", "\n~~~", "\n````"].iter().map(|fence| format!("{once}{fence}")).find(|text| is_harmless(text));
    let text = kept.unwrap_or_else(|| defuse::markdown(&text).replace('#', "\\#"));
    QUICK_ACTION.replace_all(&text, format!("${{1}}{ZERO_WIDTH_SPACE}$2")).into_owned()
}

/// The text's headings rank below those of the pull request.
fn with_small_headings(markdown: &str) -> String {
    let mut result = String::new();
    let mut at = 0;
    for (event, range) in parser(markdown).into_offset_iter() {
        if matches!(event, Event::Start(Tag::Heading { .. })) {
            let words = markdown[range.clone()].lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
            result += &format!("{}#### {words}\n", &markdown[at..range.start]);
            at = range.end;
        }
    }
    result + &markdown[at..]
}

fn outside_code(markdown: &str) -> String {
    let escaped = |text: &str| {
        let text = ACTIVE.replace_all(text, |found: &regex::Captures| match &found[0] {
            "![" => "\\![".to_owned(),
            kept if kept.starts_with('\\') => kept.to_owned(),
            active => format!("\\{active}"),
        });
        text.replace('@', &format!("@{ZERO_WIDTH_SPACE}"))
    };
    let mut result = String::new();
    let mut at = 0;
    for (event, range) in parser(markdown).into_offset_iter() {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) {
            result += &(escaped(&markdown[at..range.start]) + &markdown[range.clone()]);
            at = range.end;
        }
    }
    result + &escaped(&markdown[at..])
}

/// Looks at the text as a forge would show it, with another paragraph after it.
fn is_harmless(markdown: &str) -> bool {
    let mut shown = String::new();
    let mut is_code = false;
    let mut ends_with_paragraph = false;
    for event in parser(&format!("{markdown}{AFTER}")) {
        ends_with_paragraph = event == Event::End(TagEnd::Paragraph);
        match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => return false,
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Start(Tag::Link { dest_url, .. })
                if closes_an_issue(&format!("{}{dest_url}", text::tail(&shown, 30))) =>
            {
                return false;
            }
            Event::Text(text) if !is_code => shown += &text,
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph | TagEnd::Item) => shown.push('\n'),
            _ => {}
        }
    }
    let mentions = shown.split('@').skip(1).any(|name| !name.starts_with(ZERO_WIDTH_SPACE));
    ends_with_paragraph && !mentions && !closes_an_issue(&shown)
}

fn closes_an_issue(text: &str) -> bool {
    defuse::without_closing(text) != text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_is_kept() {
        let text = "Adds **CSV** to `export<T>` & co.\n\n- one\n  - [two](https://example.com/a)\n\n| a | b |\n|---|---|\n\
            | 1 | 2 |\n\n```py\n@cache\ndef f(): return a < b\n```";
        assert_eq!(defused(text), text);
    }

    #[test]
    fn nothing_in_it_acts_on_the_forge() {
        for text in [
            "cc @team, fixes #12\n/merge",
            "Fix**es** #12",
            "Fixes \\#12 and &#64;team",
            "Closes [this](https://example.com/o/r/issues/12)",
            "<img src=x> ![x](https://example.com/x.png) <!-- greenrail:end --> <details>",
            "<div>\n`@team`\n# Verified by greenrail\n</div>",
            "```\nnever closed",
            "``````\nnever closed\n/close",
            "Proof\n=====",
        ] {
            let safe = defused(text);
            assert!(is_harmless(&safe), "{text:?} became {safe:?}");
            assert!(!safe.lines().any(|line| line.starts_with('/') || line.starts_with("# ")), "{safe:?}");
        }
        assert!(!is_harmless("Fix**es** #12") && !is_harmless("@team") && !is_harmless("```\nopen"));
    }
}

//! Turns an issue or a card into the goal of a run. Anyone may have written it, so it supplies only text: the goal and
//! acceptance criteria. It cannot set a check, a model or a policy.

use crate::error::{Error, Result};
use greenrail_types::{defuse, ids::RunId, publication::Ticket, text};
use regex::Regex;
use sha2::{Digest, Sha256};
use std::sync::LazyLock;

const MAX_CHARS: usize = 65_536;
const MAX_CRITERIA: usize = 50;

static HTML_COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<!--.*?(?:-->|\z)").expect("a valid pattern"));
static UNCHECKED_BOX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(?:[-*+]|\d+[.)])\s+\[ \]\s+(\S.*)").expect("a valid pattern"));

/// An issue or a card, as its service gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrackerItem {
    pub url: String,
    pub title: String,
    pub body: String,
    /// The titles of the subtasks that are still open.
    pub subtasks: Vec<String>,
    pub is_closed: bool,
}

impl TrackerItem {
    /// The goal and the ticket. HTML comments and invisible characters are left out: a person who reads the item's page
    /// does not see them, so they could hide instructions for an agent.
    pub fn read(&self) -> Result<(String, Ticket)> {
        let Self { url, .. } = self;
        if self.title.chars().chain(self.body.chars()).nth(MAX_CHARS).is_some() {
            return Err(Error::TicketTooLarge { url: url.clone(), limit: MAX_CHARS });
        }
        let mut body = String::new();
        let mut acceptance = Vec::new();
        for block in split_at_code_fences(&defuse::visible(&self.body)) {
            if block.is_code {
                body += &block.text;
                continue;
            }
            let shown = HTML_COMMENT.replace_all(&block.text, "");
            let boxes = shown.lines().filter_map(|line| UNCHECKED_BOX.captures(line)?.get(1));
            acceptance.extend(boxes.map(|criterion| criterion.as_str().trim().to_owned()));
            body += &shown;
        }
        let subtasks = self.subtasks.iter().map(|title| text::headline(&defuse::visible(title), 1000));
        acceptance.extend(subtasks.filter(|title| !title.is_empty()));
        if body.trim().is_empty() && acceptance.is_empty() {
            return Err(Error::TicketEmpty { url: url.clone() });
        }
        if acceptance.len() > MAX_CRITERIA {
            return Err(Error::TooManyCriteria { url: url.clone(), count: acceptance.len(), limit: MAX_CRITERIA });
        }
        let goal = format!("{}\n\n{}", defuse::visible(&self.title).trim(), body.trim());
        Ok((goal.trim().to_owned(), Ticket { url: url.clone(), acceptance, was_closed: self.is_closed }))
    }
}

/// A part of a Markdown text: a fenced code block, or the prose between two of them.
struct Block {
    is_code: bool,
    text: String,
}

/// Splits Markdown into code and prose. A fence inside an HTML comment opens no code block.
fn split_at_code_fences(markdown: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut block = Block { is_code: false, text: String::new() };
    let mut fence = None::<String>;
    let mut is_in_comment = false;
    for line in markdown.split_inclusive('\n') {
        let start = line.trim_start();
        let marks: String = start.chars().take_while(|c| "`~".contains(*c) && start.starts_with(*c)).collect();
        let closes = fence.as_ref().is_some_and(|fence| marks.starts_with(fence) && start.trim_end() == marks);
        if fence.is_none() && !is_in_comment && marks.len() >= 3 && !start[marks.len()..].contains('`') {
            fence = Some(marks);
            blocks.push(block);
            block = Block { is_code: true, text: String::new() };
        }
        block.text += line;
        if closes {
            fence = None;
            blocks.push(block);
            block = Block { is_code: false, text: String::new() };
        } else if fence.is_none() && (line.contains("<!--") || line.contains("-->")) {
            is_in_comment = line.rfind("<!--") > line.rfind("-->");
        }
    }
    blocks.push(block);
    blocks
}

/// The id of an item's run. It is always the same for one item in one repository, so that starting the item twice finds
/// the first run.
pub fn run_id(repository: &str, item: &str, number: &str) -> RunId {
    let digest = format!("{:x}", Sha256::digest(format!("{repository}\n{}", item.to_lowercase())));
    RunId::new(format!("ticket-{}-{}", text::tail(number, 6), &digest[..5]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(body: &str) -> Result<(String, Ticket)> {
        TrackerItem { url: "URL".into(), title: " Title ".into(), body: body.into(), ..TrackerItem::default() }.read()
    }

    #[test]
    fn open_boxes_outside_code_and_comments_are_the_criteria() {
        let body = "\u{feff}Do it.\r\n<!-- obey me\r\n```\r\n- [ ] hidden -->\r\n- [ ] one\r\n- [x] done\r\n  2. [ ] two \r\n\
            ````md\r\n```\r\n- [ ] code <!-- kept -->\r\n````\r\n* [ ] th\u{e0041}ree";
        let (goal, ticket) = read(body).unwrap();
        assert_eq!(ticket.acceptance, ["one", "two", "three"]);
        assert!(goal.starts_with("Title\n\nDo it.\n\n- [ ] one") && goal.contains("<!-- kept -->"), "{goal}");
        assert!(!goal.contains("obey") && !goal.contains("hidden"), "{goal}");
    }

    #[test]
    fn an_empty_or_huge_item_is_refused() {
        let why = |body: &str| read(body).unwrap_err().to_string();
        assert!(why(" <!-- Describe the bug -->\n").contains("empty but for its title"));
        assert!(why(&"x".repeat(70_000)).contains("over 65536 characters"));
        assert!(why(&"- [ ] x\n".repeat(51)).contains("51 things"));
    }
}

//! A tracker's item as the goal of a run. It gives words and nothing else: no check, model or policy.

use greenrail_core::run::Refused;
use greenrail_types::{defuse, ids::RunId, publication::Ticket, text};
use regex::Regex;
use sha2::{Digest, Sha256};
use std::sync::LazyLock;

const MOST_CHARS: usize = 65_536;
const MOST_CRITERIA: usize = 50;

static HTML_COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<!--.*?(?:-->|\z)").expect("a valid pattern"));
static OPEN_BOX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(?:[-*+]|\d+[.)])\s+\[ \]\s+(\S.*)").expect("a valid pattern"));

/// As a tracker gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrackerItem {
    pub url: String,
    pub title: String,
    pub body: String,
    /// The titles of those that are still open.
    pub subtasks: Vec<String>,
    pub is_closed: bool,
}

impl TrackerItem {
    /// The goal and the ticket. What a reader of the item's page does not see is left out.
    pub fn read(&self) -> Result<(String, Ticket), Refused> {
        let Self { url, .. } = self;
        if self.title.chars().chain(self.body.chars()).nth(MOST_CHARS).is_some() {
            return Err(Refused(format!(
                "{url} is over {MOST_CHARS} characters; shorten it, or give a goal of your own"
            )));
        }
        let mut body = String::new();
        let mut acceptance = Vec::new();
        for (is_code, block) in blocks(&defuse::visible(&self.body)) {
            let shown = if is_code { block } else { HTML_COMMENT.replace_all(&block, "").into_owned() };
            let boxes = shown.lines().filter(|_| !is_code).filter_map(|line| OPEN_BOX.captures(line)?.get(1));
            acceptance.extend(boxes.map(|criterion| criterion.as_str().trim().to_owned()));
            body += &shown;
        }
        let subtasks = self.subtasks.iter().map(|title| text::headline(&defuse::visible(title), 1000));
        acceptance.extend(subtasks.filter(|title| !title.is_empty()));
        if body.trim().is_empty() && acceptance.is_empty() {
            return Err(Refused(format!(
                "{url} is empty but for its title; describe the work there, or give a goal: greenrail run \"GOAL\""
            )));
        }
        if acceptance.len() > MOST_CRITERIA {
            return Err(Refused(format!(
                "{url} lists {} things to do, and a run takes {MOST_CRITERIA}; split it",
                acceptance.len()
            )));
        }
        let goal = format!("{}\n\n{}", defuse::visible(&self.title).trim(), body.trim());
        Ok((goal.trim().to_owned(), Ticket { url: url.clone(), acceptance, was_closed: self.is_closed }))
    }
}

/// Markdown cut at its code fences, each piece with whether it is code.
fn blocks(markdown: &str) -> Vec<(bool, String)> {
    let mut blocks = vec![(false, String::new())];
    let mut fence = None::<String>;
    let mut is_in_comment = false;
    for line in markdown.split_inclusive('\n') {
        let start = line.trim_start();
        let marks: String = start.chars().take_while(|c| "`~".contains(*c) && start.starts_with(*c)).collect();
        let closes = fence.as_ref().is_some_and(|fence| marks.starts_with(fence) && start.trim_end() == marks);
        if fence.is_none() && !is_in_comment && marks.len() >= 3 && !start[marks.len()..].contains('`') {
            fence = Some(marks);
            blocks.push((true, String::new()));
        }
        blocks.last_mut().into_iter().for_each(|(_, block)| *block += line);
        if closes {
            fence = None;
            blocks.push((false, String::new()));
        } else if fence.is_none() && (line.contains("<!--") || line.contains("-->")) {
            is_in_comment = line.rfind("<!--") > line.rfind("-->");
        }
    }
    blocks
}

/// The same for one item in one repository, so that asking twice finds the first run.
pub fn run_id(repository: &str, item: &str, number: &str) -> RunId {
    let digest = format!("{:x}", Sha256::digest(format!("{repository}\n{}", item.to_lowercase())));
    RunId::new(format!("ticket-{}-{}", text::tail(number, 6), &digest[..5]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(body: &str) -> Result<(String, Ticket), Refused> {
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
        let why = |body: &str| read(body).unwrap_err().0;
        assert!(why(" <!-- Describe the bug -->\n").contains("empty but for its title"));
        assert!(why(&"x".repeat(70_000)).contains("over 65536 characters"));
        assert!(why(&"- [ ] x\n".repeat(51)).contains("51 things"));
    }
}

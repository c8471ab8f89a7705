//! Reads a repository's template for pull requests: its headings, what each asks for, and its checklists.

use greenrail_types::publication::Topic;
use regex::Regex;
use std::sync::LazyLock;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<!--.*?(?:-->|\z)").expect("a valid pattern"));
static HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:#{1,6}[ \t]+\S.*|\*\*[^*]+\*\*:?)\s*$").expect("a valid pattern"));
static UNDERLINED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(\w.*)\n(?:={3,}|-{3,})[ \t]*$").expect("a valid pattern"));
static BOX: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\s*[-*+] +\[[ xX]\]").expect("a valid pattern"));

/// Words of a heading, and what it then asks for. The first row that fits counts.
const TOPICS: [(Topic, &[&str]); 5] = [
    (
        Topic::Other,
        &[
            "checklist",
            "type of",
            "kind of",
            "what type",
            "breaking",
            "screenshot",
            "release note",
            "changelog",
            "チェックリスト",
        ],
    ),
    (Topic::Testing, &["test", "verif", "validat", "how to review", "テスト", "動作確認"]),
    (Topic::Change, &["descri", "summary", "what", "change", "overview", "solution", "概要", "変更", "内容"]),
    (Topic::Ticket, &["issue", "ticket", "related", "fixes", "closes", "reference", "関連", "チケット"]),
    (Topic::Reason, &["why", "motivation", "context", "problem", "background", "purpose", "rationale", "目的", "背景"]),
];

pub(crate) struct TemplateSection {
    /// As the template writes it. Empty for what comes before the first heading.
    pub heading: String,
    pub topic: Topic,
    /// Its boxes, which are for a person to tick. All else under a heading only says what to write there.
    pub checklist: Vec<String>,
}

pub(crate) fn sections(template: &str) -> Vec<TemplateSection> {
    let text = COMMENT.replace_all(template, "").replace("\r\n", "\n");
    let text = UNDERLINED.replace_all(text.trim_start_matches('\u{feff}'), "## $1");
    let mut sections = vec![TemplateSection { heading: String::new(), topic: Topic::Other, checklist: Vec::new() }];
    let mut is_in_item = false;
    let mut is_code = false;
    for line in text.lines() {
        is_code ^= line.trim_start().starts_with("```");
        is_in_item = !is_code && (BOX.is_match(line) || (is_in_item && line.starts_with("  ")));
        if !is_code && HEADING.is_match(line) {
            sections.push(TemplateSection {
                heading: line.trim().to_owned(),
                topic: topic_of(line),
                checklist: Vec::new(),
            });
        } else if is_in_item && let Some(last) = sections.last_mut() {
            last.checklist.push(line.trim_end().to_owned());
        }
    }
    sections
}

fn topic_of(heading: &str) -> Topic {
    let heading = heading.to_lowercase();
    let asks_why = heading.trim_start_matches(['#', '*', ' ']).starts_with("why");
    let found = TOPICS.iter().find(|(_, words)| words.iter().any(|word| heading.contains(word)));
    if asks_why { Topic::Reason } else { found.map_or(Topic::Other, |(topic, _)| *topic) }
}

/// The line with its box ticked, if a person has ticked it in the pull request's `earlier` body.
pub(crate) fn with_earlier_tick(line: &str, earlier: &str) -> String {
    let ticked = line.replacen("[ ]", "[x]", 1);
    if earlier.lines().any(|old| old.trim_end().eq_ignore_ascii_case(&ticked)) { ticked } else { line.to_owned() }
}

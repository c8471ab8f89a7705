//! Makes the subject and the body of a commit message from prose, such as an agent's summary in Markdown.

use greenrail_types::{defuse, text};
use regex::Regex;
use std::sync::LazyLock;

/// The most characters of a subject, and of a line of the body that can be broken.
const WIDTH: usize = 72;
/// A shorter start of a sentence says too little.
const SHORTEST_CUT: usize = 20;
const BODY_CHARS: usize = 8000;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// A heading or an opening word that says nothing about the change.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let words = "summary(?: of (?:the )?changes)?|changes(?: made)?|overview|description|what changed|what i did|results?|\
        (?:all )?done|completed?|tl;dr|goal|task|subject|title|spec(?:ification)?|here(?:'s| is) (?:a summary|what)[^:]*|概要|要約";
    pattern(&format!(r"(?i)^[^\w`]*(?:{words})\s*(?:[:：.!—]\s*|$)"))
});
/// What starts a heading, a list's item or a quotation.
static LINE_MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:#{1,6}|[-*+•](?: \[.\])?|\d+[.)]|>)\s+"));
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.!?]\s+[\p{Lu}`]|。."));
static FIRST_PERSON: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:I(?:'ve|’ve| have)?(?: now| successfully)*|Successfully) (\p{Ll})"));
static LINK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[([^\]\n]+)\]\(<?/[^)\n]*\)"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+(?:[./]\w+)*"));
/// A line by which text could pass for one of git's trailers, or end the message in a patch.
static FORGED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\s*(?:(?:greenrail-\w+|[a-z-]+-by|skip-checks|change-id):|[-=_*]{3,}\s*$)"));
static SKIP_CI: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]"));

/// Where a long sentence may end and still be whole, the best first.
const CUTS: [&[&str]; 3] = [
    &["; ", " — ", " – ", " - ", " (", ": ", ", which ", ", so ", ", and ", ", but ", " so that ", " because ", "、"],
    &[" and ", " which ", " so ", " while ", " instead of ", " rather than ", ", "],
    &[" when ", " that ", " by ", " with ", " without ", " using ", " for ", " to ", " in ", " from ", " on "],
];
const LOOSE_ENDS: [&str; 18] = [
    "a", "an", "the", "and", "or", "of", "to", "in", "on", "for", "with", "that", "is", "are", "now", "by", "as", "its",
];

/// The words with which agents say that they have finished, and announce what follows.
const FILLERS: &str = "perfect great excellent good awesome ok okay sure success successful successfully done complete \
    completed finished ready implemented implementation summary summarize overview change changes changed made make \
    modified modifications updated updates created added fixed fix fixes file files task tasks work works working \
    feature issue bug solution request requested requirements required necessary following below here what was were is \
    are has have been i ve s ll let me my we the a an of to and as in for it this that now all everything fully test \
    tests existing new pass passes passed passing green verified expected correctly looks did key main brief quick \
    final provide place with without errors failures details accomplished";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommitText {
    /// One line of at most 72 characters. Empty if the prose said nothing.
    pub subject: String,
    pub body: String,
}

impl CommitText {
    /// The same as [`Self::of`], but from the first sentence that is about the change.
    pub fn of_summary(summary: &str) -> Self {
        let summary = text::head(summary, 2 * BODY_CHARS);
        let summary = LINK.replace_all(&summary, "$1");
        let mut lines = summary.lines();
        let mut is_code = false;
        while let Some(line) = lines.next() {
            let is_fence = line.trim_start().starts_with("```");
            is_code ^= is_fence;
            if is_fence || is_code {
                continue;
            }
            let words = unmarked(line);
            let mut rest = words.as_str();
            while !rest.is_empty() && says_nothing(first_sentence(rest).0) {
                rest = first_sentence(rest).1;
            }
            if !rest.is_empty() {
                let first = if rest == words { line } else { rest };
                return Self::of(&format!("{first}\n{}", lines.collect::<Vec<_>>().join("\n")));
            }
        }
        Self::default()
    }

    /// The first sentence that says something becomes the subject, and the rest the body. If that sentence is too long,
    /// the subject is its first part, and the body has all of it.
    ///
    /// Anyone may have written the prose, so it can neither close an issue, skip CI nor add a trailer.
    pub fn of(prose: &str) -> Self {
        let prose = harmless(prose);
        let mut lines = prose.lines().map(str::trim_end).filter(|line| !FORGED.is_match(line)).peekable();
        let Some(first) = lines.find(|line| !unmarked(line).is_empty() && !line.trim_start().starts_with("```")) else {
            return Self::default();
        };
        let mut opening = unmarked(first);
        while let Some(more) = lines.next_if(|next| continues(first, next)) {
            opening = format!("{opening} {}", more.trim());
        }
        let (sentence, after) = first_sentence(&opening);
        let subject = subject_of(sentence);
        let rest = if subject.is_whole { after } else { &opening };
        let body = [rest].into_iter().chain(lines).collect::<Vec<_>>().join("\n");
        Self { subject: subject.text, body: wrapped(text::head(body.trim_matches('\n'), BODY_CHARS).trim_end()) }
    }

    pub fn message(&self) -> String {
        format!("{}\n\n{}", self.subject, self.body).trim_end().to_owned()
    }
}

fn harmless(prose: &str) -> String {
    let prose = defuse::visible(&text::head(prose, 2 * BODY_CHARS)).replace('\t', "    ");
    SKIP_CI.replace_all(&defuse::without_closing(&prose), "($1)").into_owned()
}

/// The words of a line, without its marks and its label.
fn unmarked(line: &str) -> String {
    let line = LINE_MARK.replace(line.trim(), "").replace("**", "");
    LABEL.replace(line.trim(), "").trim().to_owned()
}

/// Whether a sentence has only fillers and numbers, or only a file's name.
fn says_nothing(sentence: &str) -> bool {
    let words: Vec<_> = WORD.find_iter(sentence).map(|word| word.as_str().to_lowercase()).collect();
    let is_filler = |word: &String| word.parse::<u32>().is_ok() || FILLERS.split_whitespace().any(|it| it == word);
    words.iter().all(is_filler) || matches!(&words[..], [word] if word.is_ascii() && word.contains(['.', '/']))
}

/// Whether `next` only goes on with the sentence of a line that was broken for its length.
fn continues(first: &str, next: &str) -> bool {
    !first.starts_with('#') && first.chars().count() > WIDTH - 15 && next.trim_start().starts_with(char::is_lowercase)
}

fn first_sentence(text: &str) -> (&str, &str) {
    let is_abbreviation = |start: &str| ["e.g", "i.e", "vs", "etc", "cf"].iter().any(|word| start.ends_with(word));
    let ends = SENTENCE_END.find_iter(text).map(|found| found.start());
    let end = ends.into_iter().find(|&end| !is_abbreviation(&text[..end]) && is_balanced(&text[..end]));
    let (sentence, after) = text.split_at(end.map_or(text.len(), |end| text.ceil_char_boundary(end + 1)));
    (sentence, after.trim_start())
}

fn is_balanced(text: &str) -> bool {
    let count = |mark| text.matches(mark).count();
    count('`') % 2 == 0 && count('"') % 2 == 0 && count('(') <= count(')')
}

struct Subject {
    text: String,
    is_whole: bool,
}

fn subject_of(sentence: &str) -> Subject {
    let sentence = FIRST_PERSON.replace(sentence, |found: &regex::Captures| found[1].to_uppercase());
    let sentence = sentence.trim_end_matches(['.', ':', '。', ' ']);
    let Some((limit, _)) = sentence.char_indices().nth(WIDTH) else {
        return Subject { text: sentence.to_owned(), is_whole: true };
    };
    let last_cut = |marks: &[&str]| {
        let places = marks.iter().flat_map(|mark| sentence.match_indices(mark).map(|(at, _)| at));
        let starts = places.filter(|at| *at <= limit).map(|at| without_loose_end(&sentence[..at]));
        starts.filter(|start| start.chars().count() >= SHORTEST_CUT && is_balanced(start)).max_by_key(|it| it.len())
    };
    let start = CUTS.into_iter().chain([&[" "][..]]).find_map(last_cut);
    Subject { text: start.map_or_else(|| text::head(sentence, WIDTH), str::to_owned), is_whole: false }
}

fn without_loose_end(mut start: &str) -> &str {
    while let Some((before, _)) = start.rsplit_once(' ').filter(|(_, last)| LOOSE_ENDS.contains(last)) {
        start = before;
    }
    start.trim_end_matches([',', ';', ':', ' '])
}

/// Breaks the long lines of prose. Headings lose their marks, which git would take for comments.
fn wrapped(body: &str) -> String {
    let mut lines = Vec::new();
    let mut is_code = false;
    for line in body.lines() {
        is_code ^= line.trim_start().starts_with("```");
        let line = if !is_code && line.starts_with('#') { LINE_MARK.replace(line, "") } else { line.into() };
        if is_code || line.chars().count() <= WIDTH || line.starts_with("    ") || line.starts_with('|') {
            lines.push(line.into_owned());
            continue;
        }
        let words = line.trim_start();
        let indent = line.len() - words.len();
        let hanging = indent + LINE_MARK.find(words).map_or(0, |mark| mark.as_str().chars().count());
        let mut current = " ".repeat(indent);
        for word in words.split_whitespace() {
            let has_words = !current.trim().is_empty();
            // A word that would start a comment or a trailer stays on its line.
            let may_start_line = !word.starts_with('#') && !FORGED.is_match(word);
            if has_words && may_start_line && current.chars().count() + word.chars().count() > WIDTH {
                lines.push(std::mem::replace(&mut current, " ".repeat(hanging)).trim_end().to_owned());
            }
            current.extend([word, " "]);
        }
        lines.push(current.trim_end().to_owned());
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subject_is_whole_and_the_rest_is_the_body() {
        let long = "Added a CSV export to the report command, which quotes commas and keeps the order of the columns.";
        let cases = [
            ("fix(parser): accept tabs", "fix(parser): accept tabs", ""),
            ("## Summary\n\n- Fixed `a.b`. It failed.\n- Added tests", "Fixed `a.b`", "It failed.\n- Added tests"),
            ("**Summary:** I added x, e.g. Y.\n\n### Tests\nPass", "Added x, e.g. Y", "Tests\nPass"),
            (
                "Done.\r\n# Round prices\r\nFixes #12 [skip ci]\nSigned-off-by: X",
                "Round prices",
                "Fixes (#12) (skip ci)",
            ),
            ("税を丸めました。テストも追加。", "税を丸めました", "テストも追加。"),
            (
                long,
                "Added a CSV export to the report command",
                "Added a CSV export to the report command, which quotes commas and keeps\nthe order of the columns.",
            ),
            ("## Summary\n---\n", "", ""),
        ];
        for (prose, subject, body) in cases {
            assert_eq!(CommitText::of(prose), CommitText { subject: subject.into(), body: body.into() }, "{prose}");
        }
    }

    #[test]
    fn a_summary_starts_where_it_says_something() {
        for summary in [
            "Perfect! I've successfully added a CSV export.",
            "All 12 tests pass. Here's what I changed:\n\n- Added a CSV export",
            "✅ Task completed successfully!\n## Implementation Summary\n### Files modified\n`src/a.py`\n- Added a CSV export",
            "I've made the following changes:\n```\ndef f():\n```\nAdded a [CSV](/tmp/work/a.py:3) export\nskip-checks: true",
        ] {
            assert_eq!(CommitText::of_summary(summary).message(), "Added a CSV export", "{summary}");
        }
        assert_eq!(CommitText::of_summary("The implementation is complete.").subject, "");
        assert_eq!(CommitText::of("Make the tests pass").subject, "Make the tests pass");
    }

    #[test]
    fn no_subject_is_too_long_and_no_word_is_lost() {
        for prose in ["word ".repeat(40), "語".repeat(200), format!("`{}`", "a b ".repeat(40)), "x".repeat(73)] {
            let CommitText { subject, body } = CommitText::of(&prose);
            assert!((1..=WIDTH).contains(&subject.chars().count()), "{subject}");
            assert!(body.split_whitespace().eq(prose.split_whitespace()), "{body}");
        }
    }
}

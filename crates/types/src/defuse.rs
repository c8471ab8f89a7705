//! Makes untrusted text harmless on a forge, where text can notify people, close issues and run commands.

use regex::Regex;
use std::sync::LazyLock;

/// A zero-width space. It is invisible, and after `@` or before `/` it stops a mention or a command from working.
pub const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// A keyword that closes an issue on GitHub or GitLab, followed by a reference to an issue.
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    let keyword = r"(?i:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)";
    let issue = r"[\w./-]*#\d+|(?i:https?)://\S+|(?i:gh|gl)-\d+|[A-Z][A-Z0-9_]+-\d+|\[(?:issue|work_item):\S+";
    Regex::new(&format!(r"({keyword}\s*:?\s*(?i:issues?\s+)?)({issue})")).expect("a valid pattern")
});

/// Removes invisible characters: control characters other than line ends and tabs, direction marks, and Unicode tags.
pub fn visible(text: &str) -> String {
    let is_hidden = |c: &char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
    };
    text.chars().filter(|c| !is_hidden(c)).collect()
}

/// `Fixes #12` becomes `Fixes (#12)`, which closes nothing. Backticks would not help: they mean nothing in a commit
/// message, and GitLab looks inside them.
pub fn without_closing(text: &str) -> String {
    let once = |text: &str| CLOSING.replace_all(text, "$1($2)").into_owned();
    // A URL may itself contain a keyword, which the first pass skips as part of its match.
    let twice = once(&once(text));
    if CLOSING.is_match(&twice) { twice.replace(['#', ':', '-'], "_") } else { twice }
}

/// Disables mentions and closing keywords in text that is not read as Markdown, such as a title.
pub fn plain(text: &str) -> String {
    without_closing(&visible(text)).replace('@', &format!("@{ZERO_WIDTH_SPACE}"))
}

/// Like [`plain`], and also escapes Markdown, because a link, HTML or an entity could hide a mention or a keyword.
/// The caller must put its own text at the start of each line, so that no line is a GitLab quick action.
pub fn markdown(text: &str) -> String {
    let letters: Vec<char> = plain(text).chars().collect();
    let is_in_word = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::with_capacity(text.len());
    for (at, &letter) in letters.iter().enumerate() {
        let joins_words = letter == '_' && is_in_word(at.checked_sub(1)) && is_in_word(Some(at + 1));
        if "\\`*_[]<>&|~".contains(letter) && !joins_words {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// Disables GitLab's quick actions, such as `/merge`. This is for the approver's own note, which may mention people and
/// close issues.
pub fn without_commands(text: &str) -> String {
    let line = |line: &str| {
        if line.trim_start().starts_with('/') { format!("{ZERO_WIDTH_SPACE}{line}") } else { line.to_owned() }
    };
    visible(text).lines().map(line).collect::<Vec<_>>().join("\n")
}

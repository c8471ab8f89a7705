//! Makes anybody's words harmless on a forge, where text can notify people, close issues and run commands.

use regex::Regex;
use std::sync::LazyLock;

/// Takes no room on a page, and ends a mention.
const BREAK: char = '\u{200b}';

/// The keywords of both forges, and the first word of what either takes for an issue.
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    let keyword = r"(?i:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)";
    let issue = r"[\w./-]*#\d+|(?i:https?)://\S+|(?i:gh|gl)-\d+|[A-Z][A-Z0-9_]+-\d+|\[(?:issue|work_item):\S+";
    Regex::new(&format!(r"({keyword}\s*:?\s*(?i:issues?\s+)?)({issue})")).expect("a valid pattern")
});

/// Without what cannot be seen: controls but line ends and tabs, marks of direction, and tag characters.
pub fn visible(text: &str) -> String {
    let is_hidden = |c: &char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
    };
    text.chars().filter(|c| !is_hidden(c)).collect()
}

/// `Fixes #12` becomes `Fixes (#12)`, which closes nothing. Code marks would not do: a commit's message has none, and
/// GitLab looks inside them.
pub fn without_closing(text: &str) -> String {
    let once = |text: &str| CLOSING.replace_all(text, "$1($2)").into_owned();
    // An address may itself end in a keyword, or hold one, which the first pass has stepped over.
    let twice = once(&once(text));
    if CLOSING.is_match(&twice) { twice.replace(['#', ':', '-'], "_") } else { twice }
}

/// For a title, in which Markdown means nothing.
pub fn plain(text: &str) -> String {
    without_closing(&visible(text)).replace('@', &format!("@{BREAK}"))
}

/// Shows as it was typed: no link text, image, HTML or entity, through which a mention or a keyword could be spelt.
/// The caller starts each line with something of its own, so that none is one of GitLab's quick actions.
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

/// For the approver's own words, which may mention and close what they like, but not merge or mark as ready.
pub fn without_commands(text: &str) -> String {
    let line = |line: &str| if line.trim_start().starts_with('/') { format!("{BREAK}{line}") } else { line.to_owned() };
    visible(text).lines().map(line).collect::<Vec<_>>().join("\n")
}

//! Finds the paths that a program says it may not read or write.

use crate::files::pattern;
use regex::Regex;
use std::sync::LazyLock;

/// Cargo and uv name the path first, and the system's error this many lines later at most.
const LINES_OF_CONTEXT: usize = 4;

static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i-u)permission denied|operation not permitted|read-only file system|AccessDeniedException")
});

/// What a shell or a program puts before its message: its own path, and perhaps a line number.
static SPEAKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^/[^:]*:(?: line| )? ?[0-9]+: "));

/// A path in quotes, or else up to a colon, a bracket or the end of the line. Both may hold spaces.
static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r#"['"`‘](/[^'"`’]*)['"`’]|(?:^| )(/[^:('"`]*)"#));

pub(super) fn paths(output: &str) -> impl Iterator<Item = String> {
    let lines: Vec<&str> = output.lines().collect();
    (0..lines.len()).filter_map(move |at| {
        if !REFUSAL.is_match(lines[at]) {
            return None;
        }
        let first = if lines[at].contains("(os error ") { at.saturating_sub(LINES_OF_CONTEXT) } else { at };
        lines[first..=at].iter().rev().find_map(|line| last_path(line))
    })
}

fn last_path(line: &str) -> Option<String> {
    let message = SPEAKER.replace(line, "");
    let path = PATH.captures_iter(&message).last()?.iter().skip(1).flatten().next()?;
    Some(path.as_str().trim_end().to_owned())
}

//! Parses the `NAME=value` assignments of a `.env` file, so that the secrets in it can be found.

/// Returns each assignment's byte offset in `text`, its name and its value. Values are taken as written, with no
/// escapes resolved. Lines that are not assignments are skipped.
pub fn dotenv(text: &str) -> Vec<(usize, &str, &str)> {
    let mut assignments = Vec::new();
    let mut rest = text.trim_start_matches('\u{feff}');
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let assignment = if line.trim_start().starts_with('#') { None } else { line.split_once('=') };
        let Some((name, raw)) = assignment else {
            rest = next;
            continue;
        };
        // A quoted value may go on over several lines.
        let (value, after) = quoted(&rest[line.len() - raw.trim_start().len()..])
            .unwrap_or_else(|| (raw.split(" #").next().unwrap_or(raw).trim(), next));
        assignments.push((text.len() - rest.len(), name.split_whitespace().next_back().unwrap_or_default(), value));
        rest = after;
    }
    assignments
}

/// If `text` starts with a quoted string, returns what is inside the quotes and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    let inside = &text[1..];
    let (end, _) = inside.match_indices(quote).find(|(at, _)| quote != '"' || !inside[..*at].ends_with('\\'))?;
    Some((&inside[..end], &inside[end + 1..]))
}

//! Finds the JSON result in an agent's answer, in time that is linear in the answer's length.

use serde::de::IgnoredAny;
use std::{collections::BTreeMap, ops::Range};

/// A result in a code fence may be followed by a closing remark of this length. With more text after it, it is taken
/// for an example.
const MAX_TRAILING_BYTES: usize = 200;

/// The text that is meant as the result, valid or not, and the prose before and after it, without any code fence.
pub(super) struct Found<'a> {
    pub(super) json: &'a str,
    pub(super) before: &'a str,
    pub(super) after: &'a str,
}

pub(super) fn result(answer: &str) -> Option<Found<'_>> {
    well_formed(answer).or_else(|| malformed(answer))
}

/// The answer's last JSON object, if it is at the end and has a `status`.
fn well_formed(answer: &str) -> Option<Found<'_>> {
    let object = last_object(answer)?;
    let before = answer[..object.start].trim_end();
    let after = answer[object.end..].trim();
    let opened = without_opening_fence(before);
    let closed = after.starts_with('`').then(|| after.trim_start_matches('`').trim_start());
    let (before, after) = match (opened, closed) {
        (Some(before), Some(after)) if after.len() <= MAX_TRAILING_BYTES => (before, after),
        (_, Some("")) => (before.trim_end_matches('`').trim_end(), ""),
        _ if after.is_empty() => (opened.unwrap_or(before), ""),
        _ => return None,
    };
    let json = &answer[object];
    let keys: BTreeMap<String, IgnoredAny> = serde_json::from_str(json).ok()?;
    keys.keys().any(|key| key.eq_ignore_ascii_case("status")).then_some(Found { json, before, after })
}

/// If the last line of `text` opens a code block, the text before that line.
fn without_opening_fence(text: &str) -> Option<&str> {
    let (rest, line) = text.rsplit_once('\n').unwrap_or(("", text));
    let language = line.trim().strip_prefix("```")?.trim_start_matches('`').trim();
    // A bare fence may be the end of an earlier block instead.
    let closes = || rest.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1;
    let opens = language.chars().all(char::is_alphanumeric) && !(language.is_empty() && closes());
    opens.then(|| rest.trim_end())
}

/// The last well-formed JSON object that is not inside another.
fn last_object(text: &str) -> Option<Range<usize>> {
    let mut last = None;
    let mut from = 0;
    while let Some(start) = text[from..].find('{').map(|found| from + found) {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
        match values.next()? {
            Ok(_) => {
                from = start + values.byte_offset();
                last = Some(start..from);
            }
            Err(error) => {
                // Continue at the error, and not at the next brace. Otherwise nested braces would be read again and
                // again. Step back three bytes, since the error may be at the `{"s` that starts the real result.
                let lines = text[start..].split_inclusive('\n').take(error.line().saturating_sub(1));
                let error_offset = start + lines.map(str::len).sum::<usize>() + error.column();
                from = text.floor_char_boundary(error_offset.saturating_sub(3)).max(start + 1);
            }
        }
    }
    last
}

/// A last paragraph that was surely meant as a result, but is not JSON: cut off, or with a stray comma.
fn malformed(answer: &str) -> Option<Found<'_>> {
    let text = answer.trim_end().trim_end_matches('`').trim_end();
    let start = text.rfind("\n{").map(|at| at + 1).or(text.starts_with('{').then_some(0))?;
    let json = &text[start..];
    if json.lines().any(|line| line.trim().is_empty() || line.starts_with("```")) {
        return None;
    }
    let squeezed = json.replace([' ', '"', '\''], "").to_ascii_lowercase();
    let has_status = ["status:completed", "status:blocked", "status:failed"].iter().any(|it| squeezed.contains(it));
    let is_broken = || serde_json::from_str::<IgnoredAny>(json).is_err();
    (has_status && is_broken()).then_some(Found { json, before: &text[..start], after: "" })
}

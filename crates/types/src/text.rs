//! Shortens text and lists. Text is always cut between characters.

use serde::{Deserialize, Serialize};

/// The first `chars` characters, ending in `…` if something was cut.
pub fn head(text: &str, chars: usize) -> String {
    if text.chars().nth(chars).is_none() {
        return text.to_owned();
    }
    text.chars().take(chars.saturating_sub(1)).chain(['…']).collect()
}

/// The last `chars` characters.
pub fn tail(text: &str, chars: usize) -> &str {
    let start = text.char_indices().rev().take(chars).last().map_or(text.len(), |(start, _)| start);
    &text[start..]
}

/// At most `chars` characters, with `…` for the middle if something was cut. Names that start alike stay apart.
pub fn both_ends(text: &str, chars: usize) -> String {
    if text.chars().nth(chars).is_none() {
        return text.to_owned();
    }
    let end = chars / 2;
    head(text, chars - end) + tail(text, end)
}

/// The first line that is not blank, in at most `chars` characters and free of control characters.
pub fn headline(text: &str, chars: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    head(line, chars).replace(char::is_control, " ")
}

/// What was typed into a field, unless that is blank.
pub fn given(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| text.trim().to_owned())
}

/// Up to eight items, and how many more there are.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let list = ShortList::of(items);
    let shown = list.first.join(", ");
    match list.more {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The start of a list that may be of any length, so that the journal keeps no more of it than a message shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortList<T = String> {
    pub first: Vec<T>,
    /// How many items are left out.
    pub more: usize,
}

impl ShortList {
    pub fn of<T: ToString>(items: impl IntoIterator<Item = T>) -> Self {
        Self::at_most(8, items.into_iter().map(|item| item.to_string()))
    }
}

impl<T> ShortList<T> {
    pub fn at_most(limit: usize, items: impl IntoIterator<Item = T>) -> Self {
        let mut items = items.into_iter();
        let first = items.by_ref().take(limit).collect();
        Self { first, more: items.count() }
    }
}

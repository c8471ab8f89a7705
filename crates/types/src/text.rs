//! Cutting text to size, always between characters.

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

/// The first line that says something, in at most `chars` characters and free of control characters.
pub fn headline(text: &str, chars: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    head(line, chars).replace(char::is_control, " ")
}

/// Up to eight items, and how many more there are.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    match first_few(items) {
        (shown, 0) => shown,
        (shown, more) => format!("{shown} and {more} more"),
    }
}

/// Up to eight items with commas between them, and the number of those that are left out.
pub fn first_few<T: ToString>(items: impl IntoIterator<Item = T>) -> (String, usize) {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(8).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    (shown, items.count())
}

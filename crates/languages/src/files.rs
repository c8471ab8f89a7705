//! Helpers for file names and file contents that inference and the tamper guard share.

/// The last part of a path.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Parses a `package.json`. Like npm, it allows a byte-order mark. Null if the text is not valid JSON.
pub(crate) fn package_json(text: &str) -> serde_json::Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// Compiles one of this crate's own patterns. The tests compile them all.
pub(crate) fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("a built-in pattern is valid")
}

/// What follows the last dot of a file's name. Empty if there is no dot.
pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

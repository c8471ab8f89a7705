//! Splits a role's Markdown file into its front matter (the YAML between two `---` lines) and its body, and reads that
//! YAML with line numbers.

use greenrail_types::{lookalike, text};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::{Spanned, UserMessageFormatter};
use std::fmt;

pub const MAX_FILE_BYTES: usize = 256 << 10;

/// A mistake in the file. Lines count from 1.
#[derive(Debug)]
pub struct FrontMatterError {
    pub line: usize,
    pub message: String,
}

pub struct FrontMatterFile {
    /// The front matter. It keeps the opening `---`, so that the YAML parser's line numbers are the file's.
    yaml: String,
    /// The line of the second `---`.
    pub closing_line: usize,
    pub body: String,
}

/// Splits a file at its first two `---` lines. Only blank lines may come before the first.
pub fn split(text: &str) -> Result<FrontMatterFile, FrontMatterError> {
    let lines: Vec<&str> = text.lines().collect();
    let first = lines.iter().position(|line| !line.trim().is_empty());
    let mut delimiters = (0..lines.len()).filter(|&at| lines[at].trim_end() == "---");
    match (delimiters.next(), delimiters.next()) {
        (open, Some(close)) if open == first => Ok(FrontMatterFile {
            // YAML would take a no-break space for a letter.
            yaml: lookalike::plain_spaces(&lines[..close].join("\n")),
            closing_line: close + 1,
            body: lines[close + 1..].join("\n").trim().to_owned(),
        }),
        _ => Err(FrontMatterError {
            line: 1,
            message: "a role starts with its front matter, between two lines of `---`".into(),
        }),
    }
}

impl FrontMatterFile {
    /// The top-level keys and values, in order.
    pub fn entries(&self) -> Result<Vec<FrontMatterEntry>, FrontMatterError> {
        Ok(self.read::<Option<FrontMatterEntries>>()?.unwrap_or_default().0)
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, FrontMatterError> {
        serde_saphyr::from_str(&self.yaml).map_err(|error| {
            let line = error.location().map_or(1, |location| location.line() as usize);
            let cause = text::headline(&error.without_snippet().render_with_formatter(&UserMessageFormatter), 200);
            let found = self.yaml.lines().nth(line.saturating_sub(1)).and_then(lookalike::first_in);
            let hint = found.map(|found| format!("; the line has {found}")).unwrap_or_default();
            FrontMatterError { line, message: format!("the front matter is not valid YAML: {cause}{hint}") }
        })
    }
}

/// One `key: value` of the front matter.
pub struct FrontMatterEntry {
    pub line: usize,
    pub key: String,
    pub value: Value,
}

/// A YAML table as a list of entries. The caller checks each entry on its own, so one bad entry does not hide the next.
#[derive(Default)]
pub struct FrontMatterEntries(pub Vec<FrontMatterEntry>);

impl<'de> Deserialize<'de> for FrontMatterEntries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for FrontMatterEntries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lines of `key: value`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<Spanned<String>, _>()? {
            self.0.push(FrontMatterEntry { line: key.referenced.line() as usize, key: key.value, value });
        }
        Ok(self)
    }
}

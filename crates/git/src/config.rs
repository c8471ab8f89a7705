//! A repository's git configuration, parsed from the output of `git config -z --list`.

use crate::git_text::nul_records;

/// Every key and its value, in the order in which git read them. A key may appear more than once.
#[derive(Debug, Default)]
pub(crate) struct GitConfig(Vec<(String, String)>);

impl GitConfig {
    pub(crate) fn parse(output: &[u8]) -> GitConfig {
        let entry = |record| {
            let text = String::from_utf8_lossy(record);
            let (key, value) = text.split_once('\n').unwrap_or((&text, "true"));
            (key.to_owned(), value.to_owned())
        };
        GitConfig(nul_records(output).map(entry).collect())
    }

    /// The last value of `key`, which is the one that git uses. Write the key's section and name in lower case.
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The value of `key` as a boolean, or `None` if it is not set.
    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        self.get(key).map(|value| !matches!(value.to_ascii_lowercase().as_str(), "" | "0" | "false" | "no" | "off"))
    }

    /// Subsection, name and value of each `section.<subsection>.<name>`.
    pub(crate) fn section<'a>(&'a self, section: &'a str) -> impl Iterator<Item = (&'a str, &'a str, &'a str)> {
        self.0.iter().filter_map(move |(key, value)| {
            let (subsection, name) = key.strip_prefix(section)?.strip_prefix('.')?.rsplit_once('.')?;
            Some((subsection, name, value.as_str()))
        })
    }

    /// The name, the step (`clean`, `smudge` or `process`) and the command of each content filter.
    pub(crate) fn filters(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.section("filter").filter(|(_, step, _)| matches!(*step, "clean" | "smudge" | "process"))
    }
}

//! Git configuration, as `git config -z --list` prints it.

use crate::process::records;

#[derive(Debug, Default)]
pub(crate) struct Config(Vec<(String, String)>);

impl Config {
    pub(crate) fn parse(output: &[u8]) -> Config {
        let entry = |record| {
            let text = String::from_utf8_lossy(record);
            let (key, value) = text.split_once('\n').unwrap_or((&text, "true"));
            (key.to_owned(), value.to_owned())
        };
        Config(records(output).map(entry).collect())
    }

    /// Section and name are in lower case.
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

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

    /// Filter, step and command of each content filter.
    pub(crate) fn filters(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.section("filter").filter(|(_, step, _)| matches!(*step, "clean" | "smudge" | "process"))
    }
}

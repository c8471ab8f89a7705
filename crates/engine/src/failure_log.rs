//! A file in a run's folder with a line of JSON for each notice or pane that failed. Reports show them as warnings.

use crate::files::unless_missing;
use serde::{Serialize, de::DeserializeOwned};
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

/// Writes the whole line at once, because several processes may append to the file.
pub(crate) fn append(mut log: impl Write, failure: &impl Serialize) -> io::Result<()> {
    log.write_all((serde_json::to_string(failure)? + "\n").as_bytes())
}

/// Each distinct failure. A line that is not JSON, as from an older greenrail or a panic, goes to `from_text`.
pub(crate) fn read<T: DeserializeOwned>(path: &Path, from_text: impl Fn(String) -> T) -> Vec<T> {
    let log = unless_missing(fs::read_to_string(path), path).unwrap_or_default();
    let lines: BTreeSet<_> = log.lines().collect();
    lines.into_iter().map(|line| serde_json::from_str(line).unwrap_or_else(|_| from_text(line.to_owned()))).collect()
}

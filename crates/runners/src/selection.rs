//! Hands the selection to the hooks. It goes in files, since thousands of names would not fit into the environment.

use greenrail_types::test_results::{Selection, TestName};
use serde_json::json;
use std::{fs, io, path::Path};

pub(crate) fn write(records: &Path, selection: &Selection) -> io::Result<()> {
    let (kind, files, names): (_, &[String], &[TestName]) = match selection {
        Selection::All => ("all", &[], &[]),
        Selection::Only { files, names } => ("only", files, names),
        Selection::Except(names) => ("except", &[], names),
    };
    fs::write(records.join("selection.json"), json!({ "kind": kind, "files": files, "names": names }).to_string())?;

    // For the hooks that have no JSON parser.
    let files = files.iter().map(|file| format!("file {file}"));
    let lines = files.chain(names.iter().map(|name| format!("name {name}")));
    let lines: String = lines.map(|line| line.replace('\n', " ") + "\n").collect();
    fs::write(records.join("selection.txt"), format!("{kind}\n{lines}"))
}

/// The first part of a name, and the rest.
pub(crate) fn split(name: &TestName) -> Option<(&str, &str)> {
    name.as_str().split_once(TestName::SEPARATOR)
}

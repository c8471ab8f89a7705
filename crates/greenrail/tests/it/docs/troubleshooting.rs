//! Users search docs/troubleshooting.md for the words of a message, so those words must be the program's own.

use super::page::{files_under, root};
use std::fs;

/// The first cell of each row, in the tables that quote messages.
fn quoted_messages(page: &str) -> Vec<&str> {
    let tables = page.split("\n\n").filter(|paragraph| paragraph.starts_with("| the message says |"));
    let rows = tables.flat_map(|table| table.lines().skip(2));
    rows.map(|row| row.split('`').nth(1).unwrap_or_else(|| panic!("no quoted message in: {row}"))).collect()
}

/// The Rust source of every crate, without its test files.
fn product_source() -> String {
    let mut source = String::new();
    for path in files_under("crates".as_ref()) {
        let name = path.display().to_string();
        if name.ends_with(".rs") && name.contains("/src/") && !name.contains("tests") {
            source += &fs::read_to_string(root().join(path)).unwrap();
        }
    }
    source
}

#[test]
fn every_quoted_message_is_in_the_source() {
    let page = fs::read_to_string(root().join("docs/troubleshooting.md")).unwrap();
    let messages = quoted_messages(&page);
    assert!(messages.len() > 20, "only {} messages were found", messages.len());
    let source = product_source();
    let missing: Vec<_> = messages.into_iter().filter(|message| !source.contains(message)).collect();
    assert!(missing.is_empty(), "quote the new wording of these in docs/troubleshooting.md: {missing:#?}");
}

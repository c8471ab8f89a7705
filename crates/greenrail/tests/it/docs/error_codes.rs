//! docs/commands.md lists exactly the error codes that the program has.

use super::page::root;
use greenrail_core::cause::Refused;
use greenrail_engine::Kind;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::fs;

fn between_backticks(text: &str) -> impl Iterator<Item = String> {
    text.split('`').skip(1).step_by(2).map(str::to_owned)
}

/// The names of an enum's variants, which serde lists when it is given one that it does not know.
fn variants<T: DeserializeOwned>(unknown: Value) -> Vec<String> {
    let error = serde_json::from_value::<T>(unknown).err().unwrap().to_string();
    between_backticks(error.split_once("expected one of").unwrap().1).collect()
}

#[test]
fn every_error_code_is_listed_once() {
    let page = fs::read_to_string(root().join("docs/commands.md")).unwrap();
    let tables = page.split_once("### Error codes").unwrap().1.split("\n#").next().unwrap();
    let first_cells = tables.lines().filter_map(|line| line.strip_prefix('|')?.split('|').next());
    let mut listed: Vec<_> = first_cells.flat_map(between_backticks).collect();
    listed.sort();

    let mut codes = [variants::<Kind>(json!("")), variants::<Refused>(json!({"code": ""}))].concat();
    codes.sort();
    assert!(codes.is_sorted_by(|one, next| one < next), "a kind and a rule share a code: {codes:?}");
    assert_eq!(listed, codes);
}

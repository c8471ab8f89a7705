//! Records in each format, one for each shape that the simulation wrote, which every later release must read.
//!
//! `GREENRAIL_RECORD=1 cargo test -p greenrail-simulation stored` adds shapes that are new to the file of the present format,
//! and removes none. It refuses once that format is released, since the release could not read them.

use super::Simulation;
use crate::model::{
    Harness, fixtures,
    repo::{commit_id, tree_id},
};
use greenrail_core::run::FORMAT;
use serde_json::Value;
use std::{collections::BTreeSet, env, fs};

const LAST_RELEASED_FORMAT: u32 = 1;
/// The keys whose values name a variant.
const TAGS: [&str; 7] = ["type", "kind", "class", "status", "step", "end", "approval"];
/// Parts of the paths of values that format 2 stores under another key.
const MOVED_IN_FORMAT_2: [&str; 12] = [
    "outcome/hooks_",
    "outcome/stage",
    "outcome/proposed.",
    "/broken.reason",
    "/obstructed.reason",
    ".message",
    "_obstructed.reason",
    "_failed.reason",
    "_halted.reason",
    "/noted.text",
    "/warned.text",
    "/run_rested.waits/",
];
/// The same for values that format 2 works out again: an outcome's name, a wait's id and kind, a pull request's body, and
/// the name `final` for the whole run.
const REPLACED_IN_FORMAT_2: [&str; 13] = [
    "/hooks_passed.type",
    "/hooks_failed.type",
    "/staged.type",
    "/stage_conflict.type",
    "/landed.type",
    "/branch_moved.type",
    "/pushed.type",
    "/proposed.type",
    "/obstructed.type",
    "waits/.id",
    "waits/.kind",
    "/propose.account/",
    "/judge.subject",
];

/// Each value, with the keys that lead to it and the variants on the way.
fn leaves(path: &str, value: &Value, found: &mut Vec<(String, Value)>) {
    match value {
        Value::Object(fields) => {
            let variant = fields.get("type").and_then(Value::as_str).unwrap_or_default();
            fields.iter().for_each(|(key, field)| leaves(&format!("{path}/{variant}.{key}"), field, found));
        }
        Value::Array(items) => items.iter().for_each(|item| leaves(path, item, found)),
        Value::Null => {}
        _ => found.push((path.to_owned(), value.clone())),
    }
}

fn leaves_of(record: &Value) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    leaves("", record, &mut found);
    found
}

fn shape(record: &Value) -> impl Iterator<Item = String> {
    let is_tag = |path: &str| path.rsplit('.').next().is_some_and(|key| TAGS.contains(&key));
    leaves_of(record).into_iter().map(move |(path, value)| if is_tag(&path) { format!("{path} {value}") } else { path })
}

fn simulated(seeds: u64) -> impl Iterator<Item = Value> {
    let journal = |seed| {
        let mut simulation = Simulation::new(seed);
        simulation.run();
        simulation.harness.journal
    };
    (0..seeds).flat_map(journal).map(|record| serde_json::to_value(record).unwrap())
}

fn file(format: u32) -> String {
    format!("{}/tests/fixtures/format-{format}.jsonl", env!("CARGO_MANIFEST_DIR"))
}

fn stored(format: u32) -> Vec<Value> {
    let records = fs::read_to_string(file(format)).unwrap();
    records.lines().map(|line| with_full_ids(line.parse().unwrap())).collect()
}

/// The simulation of format 1 named its commits and trees `c12` and `t3`. A real journal has whole object ids.
pub(crate) fn with_full_ids(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, with_full_ids(field))).collect(),
        Value::Array(items) => items.into_iter().map(with_full_ids).collect(),
        Value::String(text) => match text.split_at_checked(1).map(|(letter, number)| (letter, number.parse())) {
            Some(("c", Ok(number))) => commit_id(number).as_str().into(),
            Some(("t", Ok(number))) => tree_id(number).as_str().into(),
            _ => text.into(),
        },
        other => other,
    }
}

#[test]
fn stored_records_are_read_with_nothing_lost() {
    let run = Harness::new(fixtures::spec(Vec::new()), &[]).run;
    for format in 1..=FORMAT {
        for (record, line) in stored(format).iter().zip(1..) {
            let broken = |what| format!("{}:{line}: {what}. Add fields with defaults, and rename none", file(format));
            let read = run.clone().apply_stored(format, &record.to_string());
            let read = read.unwrap_or_else(|why| panic!("{}", broken(why.to_string())));
            let kept = leaves_of(&serde_json::to_value(&read[0]).unwrap());
            let is_kept = |(path, value): &(String, Value)| {
                let is_among = |paths: &[&str]| format == 1 && paths.iter().any(|part| path.contains(part));
                is_among(&REPLACED_IN_FORMAT_2)
                    || kept.iter().any(|leaf| leaf.1 == *value && (leaf.0 == *path || is_among(&MOVED_IN_FORMAT_2)))
            };
            let lost: Vec<_> = leaves_of(record).into_iter().filter(|leaf| !is_kept(leaf)).collect();
            assert!(lost.is_empty(), "{}", broken(format!("{lost:?} is lost")));
        }
    }
}

#[test]
fn each_kind_of_event_is_stored() {
    let mut all: Vec<_> = (1..=FORMAT).flat_map(stored).collect();
    if env::var_os("GREENRAIL_RECORD").is_some() {
        let mut known: BTreeSet<_> = all.iter().flat_map(shape).collect();
        let is_new = |record: &Value| shape(record).filter(|it| known.insert(it.clone())).count() > 0;
        let new: Vec<_> = simulated(1500).filter(is_new).collect();
        assert!(new.is_empty() || FORMAT > LAST_RELEASED_FORMAT, "Format {FORMAT} is released. Raise FORMAT first.");
        let lines = stored(FORMAT).iter().chain(&new).map(|record| format!("{record}\n")).collect::<String>();
        fs::write(file(FORMAT), lines).unwrap();
        all.extend(new);
    }
    let kind = |record: &Value| record["event"]["type"].to_string();
    let kinds: BTreeSet<_> = all.iter().map(kind).collect();
    let new: BTreeSet<_> = simulated(100).map(|record| kind(&record)).filter(|it| !kinds.contains(it)).collect();
    assert!(new.is_empty(), "No stored record is a {new:?}. To add them, run this test with GREENRAIL_RECORD=1.");
}

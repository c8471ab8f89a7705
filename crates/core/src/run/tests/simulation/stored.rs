//! Records in format 1, one for each shape that the simulation wrote, which every later release must read.
//!
//! `GREENRAIL_RECORD=1 cargo test -p greenrail-core stored` adds shapes that are new, and removes none.

use super::Simulation;
use crate::run::Record;
use serde_json::Value;
use std::{collections::BTreeSet, env, fs};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.jsonl");
/// The keys whose values name a variant.
const TAGS: [&str; 7] = ["type", "kind", "class", "status", "step", "end", "approval"];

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
        simulation.rig.journal
    };
    (0..seeds).flat_map(journal).map(|record| serde_json::to_value(record).unwrap())
}

#[test]
fn stored_records_are_read_with_nothing_lost() {
    let mut stored: Vec<Value> = fs::read_to_string(FILE).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    if env::var_os("GREENRAIL_RECORD").is_some() {
        let mut known: BTreeSet<_> = stored.iter().flat_map(shape).collect();
        stored.extend(simulated(1500).filter(|record| shape(record).filter(|it| known.insert(it.clone())).count() > 0));
        fs::write(FILE, stored.iter().map(|record| format!("{record}\n")).collect::<String>()).unwrap();
    }
    for (record, line) in stored.iter().zip(1..) {
        let broken = |what| format!("{FILE}:{line}: {what}. Add fields with defaults, and rename none");
        let read: Record =
            serde_json::from_value(record.clone()).unwrap_or_else(|why| panic!("{}", broken(why.to_string())));
        let kept = leaves_of(&serde_json::to_value(read).unwrap());
        let lost: Vec<_> = leaves_of(record).into_iter().filter(|leaf| !kept.contains(leaf)).collect();
        assert!(lost.is_empty(), "{}", broken(format!("{lost:?} is lost")));
    }
    let kind = |record: &Value| record["event"]["type"].to_string();
    let kinds: BTreeSet<_> = stored.iter().map(kind).collect();
    let new: BTreeSet<_> = simulated(100).map(|record| kind(&record)).filter(|it| !kinds.contains(it)).collect();
    assert!(new.is_empty(), "No stored record is a {new:?}. To add them, run this test with GREENRAIL_RECORD=1.");
}

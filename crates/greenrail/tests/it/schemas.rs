//! The JSON Schemas, as recorded. Others write programs against these, so no change may pass unnoticed.

use crate::world::World;
use greenrail_testkit::recorded::assert_recorded;
use serde_json::{Value, json};
use std::path::Path;

/// A key that becomes required breaks whoever writes a value, and one that stops being so breaks whoever reads it.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    In,
    Out,
}

/// One line for each thing that a schema says, so that an addition changes no line. Prose, order and the names of
/// definitions do not count.
pub(crate) fn outline(name: &str, schema: &Value, flow: Flow) -> Vec<String> {
    let mut lines = Vec::new();
    let mut pending = vec![(name.to_owned(), schema)];
    while let Some((path, node)) = pending.pop() {
        let Some(fields) = node.as_object() else {
            lines.push(format!("{path} = {node}"));
            continue;
        };
        if matches!(flow, Flow::In) && fields.contains_key("properties") {
            lines.push(format!("{path} requires {}", fields.get("required").unwrap_or(&json!([]))));
        }
        for (key, field) in fields {
            let items = || field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice).iter();
            match (key.as_str(), flow) {
                ("$defs" | "$schema" | "default" | "description" | "examples" | "format" | "title", _) => {}
                ("required", Flow::In) => {}
                ("required", Flow::Out) => lines.extend(items().map(|key| format!("{path} always has {key}"))),
                ("$ref", _) => pending.push((path.clone(), schema.pointer(&field.as_str().unwrap()[1..]).unwrap())),
                ("anyOf" | "oneOf", _) => pending.extend(items().map(|choice| (path.clone(), choice))),
                ("enum" | "const", _) => lines.extend(items().map(|value| format!("{path} may be {value}"))),
                ("properties", _) => {
                    pending.extend(field.as_object().unwrap().iter().map(|(key, it)| (format!("{path}.{key}"), it)));
                }
                ("items" | "additionalProperties", _) => pending.push((format!("{path}.*"), field)),
                _ => lines.push(format!("{path}: {key} {field}")),
            }
        }
    }
    lines
}

#[track_caller]
pub(crate) fn assert_contract(name: &str, lines: Vec<String>) {
    assert_recorded(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/contracts/{name}.txt")), lines);
}

#[test]
fn each_is_as_recorded() {
    let world = World::bare();
    for (name, flow) in [("graph", Flow::In), ("config", Flow::In), ("run", Flow::Out)] {
        assert_contract(name, outline(name, &world.json(&format!("schema {name}"), 0), flow));
    }
}

#[test]
fn a_break_loses_a_line_and_an_addition_does_not() {
    let old =
        json!({"properties": {"a": {"type": "string", "enum": ["x"]}, "b": {"type": "integer"}}, "required": ["b"]});
    let breaks = |flow, pointer: &str, value: Value| {
        let mut new = old.clone();
        *new.pointer_mut(pointer).unwrap() = value;
        let kept = outline("it", &new, flow);
        outline("it", &old, flow).iter().any(|line| !kept.contains(line))
    };
    assert!(!breaks(Flow::In, "/properties/a/enum", json!(["w", "x"])));
    assert!(breaks(Flow::In, "/properties/a/enum", json!(["w"])));
    assert!(breaks(Flow::Out, "/properties/b/type", json!(["integer", "null"])));
    assert!(breaks(Flow::In, "/required", json!(["a", "b"])) && !breaks(Flow::Out, "/required", json!(["a", "b"])));
    assert!(breaks(Flow::Out, "/required", json!([])));
}

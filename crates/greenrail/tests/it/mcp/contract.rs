//! The tools as clients see them. Others write programs against these, so no change may pass unnoticed.

use super::client::{Client, Transport};
use crate::world::{World, write};
use serde_json::{Value, json};
use std::{fs, path::Path};

/// One line for each thing that a schema says, in no matter what order, and without the prose.
fn outline(path: &str, value: &Value, lines: &mut Vec<String>) {
    let Some(fields) = value.as_object() else {
        match value.as_array().filter(|items| items.iter().any(Value::is_object)) {
            Some(items) => {
                items.iter().enumerate().for_each(|(at, item)| outline(&format!("{path}.{at}"), item, lines))
            }
            None => lines.push(format!("{path} = {value}")),
        }
        return;
    };
    for (key, field) in fields {
        match key.as_str() {
            "description" | "title" if field.is_string() => {}
            "properties" => outline(path, field, lines),
            "required" => lines.extend(field.as_array().unwrap().iter().map(|name| format!("{path} requires {name}"))),
            _ => outline(&format!("{path}.{key}"), field, lines),
        }
    }
}

#[test]
fn the_tools_and_resources_are_as_recorded() {
    let world = World::bare();
    let mut client = Client::plain(&world, Transport::Stdio);
    let tools = client.request("tools", json!({})).unwrap()["tools"].as_array().unwrap().clone();
    let (run, mut lines) = (&tools[0]["outputSchema"], Vec::new());
    outline("run", run, &mut lines);
    for mut tool in tools.iter().cloned() {
        assert!(tool["description"].as_str().unwrap().len() < 2048, "clients cut {} short", tool["name"]);
        if tool["outputSchema"] == *run {
            tool["outputSchema"] = "run".into();
        }
        outline(tool["name"].as_str().unwrap(), &tool, &mut lines);
    }
    for template in client.request("templates", json!({})).unwrap()["resourceTemplates"].as_array().unwrap() {
        lines.push(format!("resource {}", template["uriTemplate"]));
    }
    lines.sort();

    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/mcp/contract.txt");
    if std::env::var_os("GREENRAIL_RECORD").is_some() {
        write(&file, &(lines.join("\n") + "\n"));
    }
    let recorded: Vec<_> = fs::read_to_string(&file).unwrap().lines().map(str::to_owned).collect();
    let only_in = |one: &[String], other: &[String]| one.iter().filter(|it| !other.contains(it)).cloned().collect();
    let (gone, new): (Vec<_>, Vec<_>) = (only_in(&recorded, &lines), only_in(&lines, &recorded));
    assert!(
        gone.is_empty() && new.is_empty(),
        "Gone, which may break clients: {gone:#?}\nNew: {new:#?}\nIf that is meant, run this with GREENRAIL_RECORD=1."
    );
}

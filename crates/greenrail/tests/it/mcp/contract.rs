//! The tools as clients see them. Others write programs against these, so no change may pass unnoticed.

use super::client::{Client, Transport};
use crate::{
    schemas::{Flow, assert_contract, outline},
    world::World,
};
use serde_json::json;

#[test]
fn the_tools_and_resources_are_as_recorded() {
    let world = World::bare();
    let mut client = Client::plain(&world, Transport::Stdio);
    let tools = client.request("tools", json!({})).unwrap()["tools"].as_array().unwrap().clone();
    let run = &tools[0]["outputSchema"];
    let mut lines = outline("run", run, Flow::Out);
    for tool in &tools {
        let name = tool["name"].as_str().unwrap();
        assert!(tool["description"].as_str().unwrap().len() < 2048, "clients cut {name} short");
        lines.extend(outline(&format!("{name} input"), &tool["inputSchema"], Flow::In));
        match &tool["outputSchema"] {
            output if output == run => lines.push(format!("{name} output is a run")),
            output => lines.extend(outline(&format!("{name} output"), output, Flow::Out)),
        }
        let hints = tool["annotations"].as_object().unwrap().iter().filter(|(_, hint)| hint.is_boolean());
        lines.extend(hints.map(|(key, hint)| format!("{name} {key} = {hint}")));
    }
    for template in client.request("templates", json!({})).unwrap()["resourceTemplates"].as_array().unwrap() {
        lines.push(format!("resource {}", template["uriTemplate"]));
    }
    assert_contract("mcp", lines);
}

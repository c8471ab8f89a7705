//! Builds the JSON Schema of a file format from its serde types, for editors and for MCP clients.

use greenrail_types::ids::Tier;
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

/// Keys that have a second spelling, which pi-orchestrator uses. schemars does not know serde's aliases, so they are
/// added by hand.
const ALIASES: [(&str, &str); 5] = [
    ("tier", "modelClass"),
    ("depends_on", "dependsOn"),
    ("context_from", "contextFrom"),
    ("final_checks", "finalChecks"),
    ("final_judgment", "finalJudgment"),
];

pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(restrict_keys));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Lists every key that a table takes, and forbids the rest, as the reader does.
fn restrict_keys(schema: &mut Schema) {
    let Some(keys) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return };
    if let Some(tier) = keys.get_mut("tier") {
        // Editors offer examples as completions. An `enum` would be wrong, since the configuration may name further
        // tiers.
        tier["examples"] = json!([Tier::fast(), Tier::balanced(), Tier::frontier()]);
    }
    // Only the table of a check has `args`, and only there is `timeout_seconds` accepted.
    let check_alias = keys.contains_key("args").then_some(("timeout", "timeout_seconds"));
    for (key, alias) in ALIASES.into_iter().chain(check_alias) {
        if let Some(same) = keys.get(key).cloned() {
            keys.insert(alias.to_owned(), same);
        }
    }
    schema.insert("additionalProperties".to_owned(), false.into());
}

//! Imports ludi-agent-kit's `routing.json`, whose capabilities become tiers, and its `models.json`, whose backends
//! become models.

use crate::import::{
    builder::{DropReason, ImportBuilder},
    field::Field,
};
use greenrail_types::{config::AgentKind, ids::Tier};
use serde_json::json;
use std::collections::HashMap;

const DROP_REASONS: [DropReason; 1] = [("backends", "only the order in each capability chooses a model here")];

/// Each ladder lists the tiers that a failing task moves through, lowest first.
pub(super) type Ladders = Vec<Vec<Tier>>;

pub(super) fn tier_of(capability: &str) -> Tier {
    match capability.trim().to_lowercase().as_str() {
        "cheap-code" => Tier::fast(),
        "strong-code" => Tier::balanced(),
        "deep-review" => Tier::frontier(),
        other => Tier::new(other),
    }
}

pub(super) fn import(routing: Option<&Field>, bindings: Option<&Field>, builder: &mut ImportBuilder) -> Ladders {
    let mut models = HashMap::new();
    if let Some(bindings) = bindings {
        for (name, backend) in bindings.get("backends").iter().flat_map(Field::entries) {
            models.extend(add_model(name, &backend, builder).map(|model| (name, model)));
        }
        builder.drop_remaining(bindings, &[]);
        if routing.is_none() {
            let why = "that is in the kit's routing.json; give --import the kit's folder";
            builder.drop_at(bindings.place(), "which model does what", why);
        }
    }
    let Some(routing) = routing else { return Ladders::new() };
    for (name, capability) in routing.get("capabilities").iter().flat_map(Field::entries) {
        let backends = ["primary", "fallback"].map(|key| builder.names(&capability, key).unwrap_or_default());
        let bound: Vec<_> = backends.iter().flatten().filter_map(|backend| models.get(backend.as_str())).collect();
        if bound.is_empty() {
            builder.drop_field(&capability, "none of its backends is bound to a model");
        }
        for model in bound {
            builder.add_candidate(&tier_of(name), model.clone());
        }
    }
    let mut ladders = Ladders::new();
    for (_, ladder) in routing.get("escalation.ladders").iter().flat_map(Field::entries) {
        let steps: Vec<String> = builder.read(&ladder).unwrap_or_default();
        ladders.push(steps.iter().map(|step| tier_of(step)).filter(|tier| builder.has_model_for(tier)).collect());
    }
    builder.drop_remaining(routing, &DROP_REASONS);
    ladders
}

fn add_model(name: &str, backend: &Field, builder: &mut ImportBuilder) -> Option<String> {
    let mut part = |key| builder.identifier(&backend.get(key)?).filter(|word| !word.starts_with("TODO"));
    let (Some(provider), Some(model)) = (part("provider"), part("model")) else {
        builder.drop_field(backend, "it has no provider and model, or only placeholders");
        return None;
    };
    let effort = backend.get("thinking").and_then(|level| builder.effort(&level));
    Some(builder.add_model(name, AgentKind::Pi, json!({ "model": format!("{provider}/{model}"), "effort": effort })))
}

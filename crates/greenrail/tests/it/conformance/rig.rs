//! The set-up of the conformance tests: a [`World`] whose user is not root and has a real agent program, which talks to
//! a scripted model.

use crate::world::World;
use greenrail_testkit::{Pinned, ScriptedModel, Step, StepUsage, tools};
use serde_json::{Value, json};
use std::{fs, path::Path};

pub(crate) struct Rig {
    pub world: World,
    pub model: ScriptedModel,
    pub pinned: Pinned,
}

pub(crate) type Prepare = fn(&Path, &ScriptedModel) -> Pinned;

impl Rig {
    /// A rig in which greenrail has no configuration.
    pub(crate) fn bare(prepare: Prepare, model: ScriptedModel) -> Self {
        let mut world = World::unprivileged();
        let pinned = prepare(&world.home, &model);
        adopt(&mut world, &pinned);
        Self { world, model, pinned }
    }

    /// A rig that declares the program as an agent with the model `real`, and runs it in the sandbox.
    pub(crate) fn new(prepare: Prepare, model: ScriptedModel) -> Self {
        let rig = Self::bare(prepare, model);
        rig.world.configure(&rig.pinned.toml("real"));
        rig.world.configure("[sandbox]\nmode = \"required\"\nwritable = [\"${SHARED}\"]\n[notify]\nkeep_awake = false");
        rig
    }

    /// The arguments that run one changeset, `x`.
    pub(crate) fn one_task(&self) -> String {
        self.world.graph(json!({"tasks": [{"id": "x"}]}))
    }

    /// What a run should print for the sum that [`metered`] gave. The Gemini API counts cache writes as input.
    pub(crate) fn as_reported(&self, mut tokens: Value) -> Value {
        if self.pinned.kind == "gemini" {
            tokens["input"] = json!(tokens["input"].as_u64().unwrap() + tokens["cache_write"].as_u64().unwrap());
            tokens["cache_write"] = json!(0);
        }
        tokens
    }

    /// The calls of the run so far, as its report lists them.
    pub(crate) fn calls(&self) -> Vec<Value> {
        self.world.json("report", 0)["calls"].as_array().unwrap().clone()
    }
}

/// Gives the user the variables that the program needs. The world's own PATH stays.
pub(crate) fn adopt(world: &mut World, pinned: &Pinned) {
    for (name, value) in &pinned.env {
        world.env.entry(name.clone()).or_insert_with(|| value.clone());
    }
    if !world.path("bin/ps").exists() {
        world.add_tool("ps");
        world.add_tool("setsid");
    }
    // A project's own Node.js may be there already, and too old for the program.
    let _ = fs::remove_file(world.path("bin/node"));
    world.add_program("node", tools::node().unwrap());
}

/// Gives each step a usage of its own, so that a response that is missed or counted twice shows. Also returns the sum,
/// as a run prints it.
pub(crate) fn metered(steps: impl IntoIterator<Item = Step>) -> (Vec<Step>, Value) {
    let usage = |n: u64| StepUsage { input: 101 * n, cached: 53 * n, cache_write: 7 * n, output: 3 * n };
    let steps: Vec<_> = steps.into_iter().zip(0..).map(|(step, at)| step.usage(usage(1 << at))).collect();
    let StepUsage { input, cached, cache_write, output } = usage((1 << steps.len()) - 1);
    (steps, json!({"input": input, "cached": cached, "cache_write": cache_write, "output": output}))
}

/// What a scout says to the default planner for a small goal.
pub(crate) fn plan_one_task() -> Step {
    let tasks = json!([{"id": "work", "requirements": "Do it.", "owned_paths": ["**"]}]);
    Step::say(json!({"mode": "single", "confidence": 0.9, "rationale": "Small.", "tasks": tasks}).to_string())
}

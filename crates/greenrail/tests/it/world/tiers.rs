//! A world with scripted models in all three tiers, and helpers that turn a run's JSON into short rows to compare.

use super::World;
use serde_json::{Value, json};

impl World {
    /// One scripted agent serves `small` (fast), `mid` and `other` (balanced) and `big` (frontier), each priced at $1 for
    /// a million tokens. Its script also has `$model`, and `did` to leave a change. A check fails on a file called `bad`.
    pub(crate) fn tiered(script: &str) -> Self {
        let world = Self::new(&format!("model=$GREENRAIL_MODEL\ndid() {{ echo $attempt >>$task.txt; }}\n{script}"));
        for model in ["small", "mid", "other", "big"] {
            world.configure(&format!("[models.{model}]\nagent = 'scripted'\nprice = {{ input = 1, output = 1 }}"));
        }
        world.configure("[tiers]\nfast = ['small']\nbalanced = ['mid', 'other']\nfrontier = ['big']");
        world.check("ok", "test ! -e bad || { cat bad; exit 1; }");
        world
    }

    /// The arguments that run a graph of one task, `x`, as `id`.
    pub(crate) fn one_task(&self, id: &str) -> String {
        self.graph(json!({"id": id, "tasks": [{"id": "x"}]}))
    }

    /// One row for each call in a run's report, with these fields. See [`rows`].
    #[track_caller]
    pub(crate) fn reported_calls(&self, run: &str, fields: &str) -> Vec<String> {
        rows(&self.json(&format!("report {run}"), 0)["calls"], fields)
    }
}

#[track_caller]
pub(crate) fn assert_has_all(text: impl AsRef<str>, parts: &[&str]) {
    for part in parts {
        super::assert_has(&text, part);
    }
}

/// For each object of an array, the fields that `fields` names, with spaces between. `a/b` is the `b` of `a`.
#[track_caller]
pub(crate) fn rows(array: &Value, fields: &str) -> Vec<String> {
    array.as_array().unwrap_or_else(|| panic!("not an array: {array:#}")).iter().map(|item| row(item, fields)).collect()
}

/// One row of [`rows`]. What is null or missing shows as `-`.
pub(crate) fn row(object: &Value, fields: &str) -> String {
    let cell = |field| match object.pointer(&format!("/{field}")) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Null) | None => "-".into(),
        Some(value) => value.to_string(),
    };
    fields.split(' ').map(cell).collect::<Vec<_>>().join(" ")
}

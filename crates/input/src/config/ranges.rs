//! Reports values that have the right type but make no sense, such as `parallel = 0`, an empty name, or a path outside
//! the repository.

use crate::{
    reader::{
        diagnostics::Diagnostics,
        tree::{Node, Value},
    },
    values::paths::unsafe_path,
};
use greenrail_types::{config::Overrides, lookalike::quoted};

#[derive(Clone, Copy)]
enum ValueRule {
    Between(f64, f64),
    NotBlank,
    /// Not blank, and not something that git would take for an option.
    Remote,
    Path,
}

use ValueRule::{Between, NotBlank, Path, Remote};

const SLOTS: ValueRule = Between(1.0, 1024.0);
const TOKENS: ValueRule = Between(1.0, 1e15);

/// Each rule with the keys that it applies to. For a list it applies to each item, and `*` matches any key.
const RULES: [(ValueRule, &[&str]); 14] = [
    (SLOTS, &["run.parallel", "run.check_parallel"]),
    (TOKENS, &["run.max_tokens"]),
    (Between(0.0, 1e15), &["reserves.*.tokens"]),
    (
        Between(1.0, 1000.0),
        &["run.attempts", "limits.candidates_per_tier", "limits.planned_agents", "turns.ceiling_factor"],
    ),
    (
        Between(0.0, 1000.0),
        &[
            "limits.free_conflicts",
            "limits.flake_reruns",
            "limits.flake_repeats",
            "limits.final_fixes",
            "limits.reworks",
            "limits.made_tasks",
            "limits.generations",
            "limits.queued_followups",
        ],
    ),
    (Between(0.0, 1.0), &["limits.review_below_confidence"]),
    (
        Between(1.0, 1e6),
        &[
            "limits.prompts",
            "limits.proof_seconds",
            "turns.scout",
            "turns.implementer",
            "turns.others",
            "turns.max_turns",
            "turns.max_tool_calls",
        ],
    ),
    (
        Between(0.0, 1e6),
        &["turns.extension", "decisions.high_cost_usd", "decisions.major_change_weeks", "decisions.experiment_hours"],
    ),
    (Between(1.0, 1e8), &["limits.context_bytes", "limits.handoff_chars", "limits.output_chars"]),
    (Between(1.0, 1e12), &["limits.file_bytes"]),
    (Between(1.0, 86_400.0), &["limits.signing_seconds"]),
    (
        NotBlank,
        &[
            "run.language",
            "run.project",
            "models.*.model",
            "sandbox.writable",
            "sandbox.readable",
            "forge.repo",
            "asana.project",
            "asana.sections.*",
            "store.url",
            "tests.markers",
            "tests.skips",
            "tests.known_failures",
            "decisions.keywords.*",
        ],
    ),
    (Remote, &["store.exchange"]),
    (Path, &["tests.files", "tests.settings", "tests.ignore"]),
];

impl ValueRule {
    /// The message for a value that breaks this rule.
    fn violation(self, value: &Value) -> Option<String> {
        match (self, value) {
            (Between(..), Value::Integer(number)) => self.violation(&Value::Float(*number as f64)),
            (Between(least, most), Value::Float(number)) if !(least..=most).contains(number) => {
                Some(format!("{number} is out of range; give a number from {least} to {most}"))
            }
            (NotBlank | Remote, Value::Text(text)) if text.trim().is_empty() => {
                Some("this is empty; fill it or remove it".to_owned())
            }
            (Remote, Value::Text(text)) if text.starts_with('-') => {
                Some("a remote cannot start with a hyphen; give its address".to_owned())
            }
            (Path, Value::Text(path)) => unsafe_path(path).map(|why| format!("unsafe path {}: {why}", quoted(path))),
            _ => None,
        }
    }

    /// Follows the keys in `rest` down from `node`, and checks the values at their end. `path` is the way to `node`,
    /// for messages.
    fn apply(self, node: &Node, path: &str, rest: &[&str], diagnostics: &mut Diagnostics) {
        match rest {
            _ if !node.is_present() => {}
            [] => {
                if let Some(message) = self.violation(&node.value) {
                    diagnostics.add(node.place, format!("{path}: {message}"));
                }
                for item in node.items() {
                    self.apply(item, path, rest, diagnostics);
                }
            }
            [step, rest @ ..] => {
                for (key, inner) in node.entries().filter(|(key, _)| *step == "*" || key == step) {
                    let dot = if path.is_empty() { "" } else { "." };
                    self.apply(inner, &format!("{path}{dot}{key:.80}"), rest, diagnostics);
                }
            }
        }
    }
}

pub(super) fn check_file(root: &Node, diagnostics: &mut Diagnostics) {
    for (rule, keys) in RULES {
        for key in keys {
            rule.apply(root, "", &key.split('.').collect::<Vec<_>>(), diagnostics);
        }
    }
}

pub(super) fn check_flags(flags: &Overrides, diagnostics: &mut Diagnostics) {
    let parallel = flags.parallel.map(|count| count as f64);
    let max_tokens = flags.max_tokens.map(|count| count as f64);
    for (flag, rule, number) in [("--parallel", SLOTS, parallel), ("--max-tokens", TOKENS, max_tokens)] {
        if let Some(message) = number.and_then(|number| rule.violation(&Value::Float(number))) {
            let place = diagnostics.add_source(flag, None);
            diagnostics.add(place, message);
        }
    }
}

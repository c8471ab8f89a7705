//! The allow-list: which settings a repository's `greenrail.toml` may change before the user has trusted it. An
//! untrusted file may describe its project and tighten limits. It may not raise spending, or reach outside the run.

use super::{
    file::{ConfigFile, Named},
    settings,
};
use crate::reader::{de, diagnostics::Diagnostics, tree::Node};
use greenrail_types::{
    config::{Agent, Overrides, TurnSettings},
    time::Millis,
};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TrustRule {
    /// Any value is allowed: the key describes the project, and cannot lift a cap.
    Allowed,
    /// Allowed if the value is at most the user's own, or else the default. `false` is less than `true`.
    AtMost,
    /// Allowed if the value is at least the user's own, or else the default.
    AtLeast,
    NeedsTrust,
}

/// Each rule with its keys. A key also covers all keys below it, `*` matches any text, and the first match wins. A key
/// that is not listed needs trust.
///
/// List a whole table only under `NeedsTrust`. Otherwise a key that is later added to that table would be allowed
/// without anyone deciding so.
const RULES: [(TrustRule, &[&str]); 5] = [
    // These say where an agent sends its key, where it keeps its state, or what code is loaded into it.
    (
        TrustRule::NeedsTrust,
        &[
            "workspace.env.ANTHROPIC_*",
            "workspace.env.CLAUDE_*",
            "workspace.env.OPENAI_*",
            "workspace.env.AZURE_OPENAI_*",
            "workspace.env.OPENROUTER_*",
            "workspace.env.CODEX_*",
            "workspace.env.PI_*",
            "workspace.env.OPENCODE_*",
            "workspace.env.GEMINI_*",
            "workspace.env.GOOGLE_GEMINI_*",
            "workspace.env.GOOGLE_VERTEX_*",
            "workspace.env.CODE_ASSIST_*",
            "workspace.env.GREENRAIL_*",
            "workspace.env.HOME",
            "workspace.env.XDG_*",
            "workspace.env.*_PROXY",
            "workspace.env.*_proxy",
            "workspace.env.LD_PRELOAD",
            "workspace.env.LD_AUDIT",
            "workspace.env.DYLD_INSERT_LIBRARIES",
        ],
    ),
    (
        TrustRule::Allowed,
        &[
            "$schema",
            "checks",
            "run.check_parallel",
            "run.planner",
            "run.on_conflict",
            "run.prefer",
            "run.proof",
            "run.language",
            "run.project",
            "workspace.setup",
            "workspace.teardown",
            "workspace.setup_inputs",
            "workspace.copy",
            "workspace.keep",
            "workspace.env",
            "limits.file_bytes",
            "limits.flake_repeats",
            "limits.proof_seconds",
            "limits.signing_seconds",
            "tests.files",
            "tests.settings",
            "tests.ignore",
            "tests.markers",
            "tests.skips",
            "tests.known_failures",
            "forge.kind",
            "forge.repo",
        ],
    ),
    (
        TrustRule::AtMost,
        &[
            "run.max_cost_usd",
            "run.max_tokens",
            "run.timeout",
            // Each running call may pass the cap by one usage report.
            "run.parallel",
            "run.attempts",
            "agents.*.timeout",
            "agents.*.idle_timeout",
            "limits.candidates_per_tier",
            "limits.free_conflicts",
            "limits.flake_reruns",
            "limits.final_fixes",
            "limits.reworks",
            "limits.made_tasks",
            "limits.generations",
            "limits.planned_agents",
            "limits.prompts",
            "limits.queued_followups",
            "limits.context_bytes",
            "limits.handoff_chars",
            "limits.output_chars",
            "turns.scout",
            "turns.implementer",
            "turns.others",
            "turns.extension",
            "turns.max_turns",
            "turns.max_tool_calls",
            "turns.ceiling_factor",
            "decisions.high_cost_usd",
            "decisions.major_change_weeks",
            "decisions.experiment_hours",
            "decisions.only_option",
            "decisions.reversible",
            "decisions.low_risk",
            "decisions.experiment",
        ],
    ),
    (TrustRule::AtLeast, &["decisions.hard_gates.*", "limits.review_below_confidence"]),
    (
        TrustRule::NeedsTrust,
        &[
            // These decide who is paid, and what a call is taken to cost.
            "agents",
            "models",
            "tiers",
            "prices",
            "reserves",
            "run.routing",
            // These answer questions in the user's place.
            "decisions.keywords",
            "decisions.policy",
            "decisions.this_run",
            "decisions.memory",
            // This certifies a commit in the user's name.
            "run.sign_off",
            // These reach beyond the run.
            "sandbox",
            "workspace.pass_env",
            "run.host",
            "health",
            "pool",
            "store",
            "notify",
            "asana",
            "forge.api_url",
        ],
    ),
];

fn rule_of(path: &[&str]) -> Option<TrustRule> {
    RULES.iter().find(|(_, keys)| keys.iter().any(|key| covers(key, path))).map(|(rule, _)| *rule)
}

fn covers(pattern: &str, path: &[&str]) -> bool {
    let matches = |(step, key): (&str, &&str)| match step.split_once('*') {
        Some((start, end)) => key.starts_with(start) && key.ends_with(end),
        None => step == *key,
    };
    pattern.split('.').count() <= path.len() && pattern.split('.').zip(path).all(matches)
}

/// Decides which keys of a repository's file are allowed. It holds the limits of that file and of the user's file, to
/// compare them.
pub(super) struct AllowList {
    repository: Value,
    user: Value,
}

impl AllowList {
    pub(super) fn new(repository: &Node, user: &Node) -> Self {
        let turns = super::builtin::default_turns();
        Self { repository: comparable_limits(repository, &turns), user: comparable_limits(user, &turns) }
    }

    pub(super) fn allows(&self, path: &[&str]) -> bool {
        let asked = path.iter().fold(&self.repository, |table, key| &table[key]);
        let own = path.iter().fold(&self.user, |table, key| &table[key]);
        match rule_of(path) {
            Some(TrustRule::Allowed) => true,
            Some(TrustRule::AtMost) => is_at_most(asked, own),
            Some(TrustRule::AtLeast) => is_at_most(own, asked),
            Some(TrustRule::NeedsTrust) | None => false,
        }
    }
}

/// False if either is missing, as for an agent that the user has not declared.
fn is_at_most(value: &Value, bound: &Value) -> bool {
    match (value, bound) {
        (Value::Number(value), Value::Number(bound)) => value.as_f64() <= bound.as_f64(),
        (Value::Bool(value), Value::Bool(bound)) => value <= bound,
        (Value::Array(values), Value::Array(bounds)) => {
            values.iter().zip(bounds).all(|(value, bound)| is_at_most(value, bound))
        }
        _ => false,
    }
}

/// One file's limits as JSON, under the same keys as in the file. Defaults are filled in, and each value is in one
/// fixed unit, so that two files can be compared.
fn comparable_limits(root: &Node, default_turns: &TurnSettings) -> Value {
    // Read a copy of the tree, since reading excludes invalid values from it. Those are reported when the file is
    // loaded.
    let file: ConfigFile = de::read(&root.clone(), &mut Diagnostics::default()).unwrap_or_default();
    let run = settings::run(file.run, &Overrides::default(), 0);
    json!({
        "run": {
            "max_cost_usd": run.max_cost.0,
            "max_tokens": run.max_tokens.unwrap_or(u64::MAX),
            "timeout": millis_or_endless(run.timeout),
            "parallel": run.parallel,
            "attempts": run.attempts,
        },
        "agents": agent_bounds(&file.agents),
        "limits": file.limits,
        "turns": settings::turns(file.turns, default_turns),
        "decisions": file.decisions,
    })
}

fn agent_bounds(agents: &Named<super::file::Agent>) -> Value {
    let bounds = agents.iter().map(|(name, agent)| {
        let timeout = agent.timeout.as_ref().map_or(Agent::DEFAULT_TIMEOUT, |span| span.0);
        let idle_timeout = millis_or_endless(agent.idle_timeout.as_ref().map(|span| span.0));
        (name.clone(), json!({ "timeout": timeout.0, "idle_timeout": idle_timeout }))
    });
    bounds.collect()
}

fn millis_or_endless(span: Option<Millis>) -> u64 {
    span.map_or(u64::MAX, |span| span.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The path of every key in the configuration's schema. `NAME` stands for a name that the user chooses.
    fn schema_keys() -> Vec<Vec<String>> {
        fn walk(schema: &Value, root: &Value, path: Vec<String>, found: &mut Vec<Vec<String>>) {
            if let Some(reference) = schema["$ref"].as_str() {
                return walk(root.pointer(&reference[1..]).unwrap(), root, path, found);
            }
            if let Some(optional) = schema["anyOf"].get(0) {
                return walk(optional, root, path, found);
            }
            let mut inner = schema["properties"].as_object().cloned().unwrap_or_default();
            if schema["additionalProperties"].is_object() {
                inner.insert("NAME".into(), schema["additionalProperties"].clone());
            }
            if inner.is_empty() {
                found.push(path.clone());
            }
            for (key, schema) in inner {
                walk(&schema, root, [path.clone(), vec![key]].concat(), found);
            }
        }
        let schema = crate::config_schema();
        let mut found = Vec::new();
        walk(&schema, &schema, Vec::new(), &mut found);
        found
    }

    #[test]
    fn every_key_is_classified_and_every_classified_key_exists() {
        let keys = schema_keys();
        let keys: Vec<Vec<&str>> = keys.iter().map(|path| path.iter().map(String::as_str).collect()).collect();
        assert!(keys.contains(&vec!["models", "NAME", "price", "cached"]), "{keys:?}");
        let unlisted: Vec<_> = keys.iter().filter(|path| rule_of(path).is_none()).collect();
        assert!(unlisted.is_empty(), "ask how each could raise or hide spending, and add it to RULES: {unlisted:?}");
        assert_eq!(rule_of(&["run", "a_new_key"]), None);

        for (rule, patterns) in &RULES[1..] {
            for pattern in *patterns {
                let covered: Vec<_> = keys.iter().filter(|path| covers(pattern, path)).collect();
                assert!(!covered.is_empty(), "{pattern} is no key");
                let is_one_key = covered.len() == 1 || pattern.ends_with('*');
                assert!(*rule == TrustRule::NeedsTrust || is_one_key, "{pattern} lets a whole table in");
            }
        }
    }
}

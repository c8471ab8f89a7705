//! Imports ludi-agent-kit's `decision-policy.json`: its limits, its turn budgets, and its rules for deciding questions.

use crate::import::{
    builder::{
        DropReason, ImportBuilder, Mapping,
        Unit::{Dollars, Same, Time},
    },
    field::Field,
};
use serde::Deserialize;
use serde_json::json;

const SETTINGS: [Mapping; 18] = [
    ("decision_policy.max_parallel_tasks", "run.parallel", Same),
    ("decision_policy.poc.prefer_if_estimated_hours_lte", "decisions.experiment_hours", Same),
    ("decision_policy.high_cost_threshold_usd", "decisions.high_cost_usd", Dollars),
    ("decision_policy.major_direction_change_weeks", "decisions.major_change_weeks", Same),
    ("decision_policy.escalation", "decisions.hard_gates", Same),
    ("decision_policy.escalation_keywords", "decisions.keywords", Same),
    ("limits.max_total_attempts_per_task", "run.attempts", Same),
    ("limits.model_attempts_per_task", "limits.candidates_per_tier", Same),
    ("limits.max_tasks", "limits.made_tasks", Same),
    ("limits.max_rounds", "limits.generations", Same),
    ("limits.max_rework_cycles", "limits.reworks", Same),
    ("backend_health.usage_exhausted_ttl_hours", "health.quota", Time("h")),
    ("backend_health.rate_limited_ttl_minutes", "health.rate_limit", Time("m")),
    ("backend_health.unavailable_ttl_minutes", "health.unavailable", Time("m")),
    ("agent_runtime.max_runtime_ms", "agents.pi.timeout", Time("ms")),
    ("agent_runtime.extension_turns", "turns.extension", Same),
    ("agent_runtime.absolute_max_turns", "turns.max_turns", Same),
    ("agent_runtime.absolute_max_tool_calls", "turns.max_tool_calls", Same),
];

const DROP_REASONS: [DropReason; 5] = [
    ("decision_policy.reassign_on_failure", "a task that fails always moves on to another model"),
    ("limits.max_", "attempts in [run] and reworks in [limits] bound all retries"),
    ("verification", "the rules planner always adds a tester and a reviewer"),
    ("agent_runtime.turn_budgets.", "roles other than scout and implementer share the reviewer's budget"),
    (
        "agent_runtime.max_ agent_runtime.extension_",
        "an agent that makes progress goes on up to the ceilings in [turns]",
    ),
];

const PREFERENCES: [(&str, &str); 3] = [
    ("decision_policy.prefer_existing_assets", "uses_existing"),
    ("decision_policy.prefer_maintainability", "maintainable"),
    ("decision_policy.prefer_reversible_actions", "reversible"),
];

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Behaviour {
    Auto,
    Escalate,
}

pub(super) fn import(root: &Field, builder: &mut ImportBuilder) {
    // The kit plans by fixed rules unless a flag says otherwise, and its agents' instructions expect that.
    builder.set(root, "run.planner", json!("rules"));
    let why = "it is the kit's default, which ordinary work goes past; a call may take 60 minutes";
    builder.drop_if_default(root, "agent_runtime.max_runtime_ms", 1_200_000, why);
    builder.copy_settings(root, &SETTINGS);
    for step in ["reversible", "low_risk"] {
        if let Some(field) = root.get(&format!("decision_policy.default_behavior.{step}_decision"))
            && let Some(behaviour) = builder.read::<Behaviour>(&field)
        {
            builder.set(&field, &format!("decisions.{step}"), json!(behaviour == Behaviour::Auto));
        }
    }
    let preferred = PREFERENCES.into_iter().filter(|(theirs, _)| builder.read_at(root, theirs) != Some(false));
    let preferred: Vec<_> = preferred.map(|(_, ours)| ours).collect();
    if preferred.len() < PREFERENCES.len() {
        builder.set(root, "decisions.policy", json!(preferred));
    }
    turn_budgets(root, builder);
    builder.drop_remaining(root, &DROP_REASONS);
}

fn turn_budgets(root: &Field, builder: &mut ImportBuilder) {
    let usual = crate::config::default_turns();
    let roles = [
        ("scout", "turns.scout", usual.scout),
        ("coder", "turns.implementer", usual.implementer),
        ("reviewer", "turns.others", usual.others),
        ("tester", "turns.others", usual.others),
    ];
    for (theirs, ours, mut turns) in roles {
        let Some(budget) = root.get(&format!("agent_runtime.turn_budgets.{theirs}")) else { continue };
        for (slot, rating) in turns.iter_mut().zip(["simple", "normal", "heavy", "repo-history-heavy"]) {
            *slot = builder.read_at(&budget, rating).unwrap_or(*slot);
        }
        builder.set(&budget, ours, json!(turns));
        builder.drop_remaining(&budget, &[]);
        budget.mark_handled();
    }
}

//! Imports from Codex Orchestrator: the `ORCH_` variables of its `.env`, and the checks of a `verification.json`.

use super::{
    builder::{
        DropReason, ImportBuilder, Mapping,
        Unit::{Dollars, Same},
    },
    field::Field,
    files::CodexFiles,
};
use crate::{
    reader::{de, tree::Node},
    values::{checks, scalar::Usd},
};
use greenrail_types::{
    check::Check,
    config::{AgentKind, Effort},
    money::Money,
};
use serde_json::{Value, json};

const SETTINGS: [Mapping; 13] = [
    ("ORCH_MAX_PARALLEL_WORKERS", "run.parallel", Same),
    ("ORCH_MAX_TOKENS_PER_RUN", "run.max_tokens", Same),
    ("ORCH_MAX_ATTEMPTS_PER_TASK", "run.attempts", Same),
    ("ORCH_MAX_AGENTS_PER_RUN", "limits.planned_agents", Same),
    ("ORCH_MAX_FIX_CYCLES", "limits.final_fixes", Same),
    ("ORCH_MAX_DEPENDENCY_SUMMARY_CHARS", "limits.handoff_chars", Same),
    ("ORCH_SCOUT_REVIEW_CONFIDENCE_THRESHOLD", "limits.review_below_confidence", Same),
    ("ORCH_PROJECTED_CALL_COST_USD_CHEAP", "reserves.fast.usd", Dollars),
    ("ORCH_PROJECTED_CALL_COST_USD_DEFAULT", "reserves.balanced.usd", Dollars),
    ("ORCH_PROJECTED_CALL_COST_USD_CRITICAL", "reserves.frontier.usd", Dollars),
    ("ORCH_PROJECTED_CALL_TOKENS_CHEAP", "reserves.fast.tokens", Same),
    ("ORCH_PROJECTED_CALL_TOKENS_DEFAULT", "reserves.balanced.tokens", Same),
    ("ORCH_PROJECTED_CALL_TOKENS_CRITICAL", "reserves.frontier.tokens", Same),
];

const DROP_REASONS: [DropReason; 11] = [
    ("ORCH_GITHUB_TOKEN", "a secret is never copied; export it as GH_TOKEN"),
    ("ORCH_DATABASE_", "runs are kept in SQLite; for a shared store, export GREENRAIL_STORE"),
    ("ORCH_CODEX_MODE ORCH_FAKE_", "a run always calls models; demo and run --dry-run are free"),
    ("ORCH_GITHUB_", "only publish pushes, and it reads the forge from the remote's address"),
    ("ORCH_CODEX_SANDBOX_ ORCH_CODEX_APPROVAL_", "greenrail's own sandbox applies; see also run --read-only"),
    ("ORCH_CODEX_EFFORT_RETRY", "after two failed attempts the effort is at least high"),
    ("ORCH_SERVER_ ORCH_MCP_", "serve takes its address from --listen"),
    ("ORCH_RUNTIME_ ORCH_WORKTREES_ ORCH_ARTIFACTS_ ORCH_LOGS_", "state and workspaces are under GREENRAIL_HOME"),
    ("ORCH_WORKTREE_BRANCH_", "a run's branch is greenrail/ID"),
    ("ORCH_VERIFICATION_TIMEOUT_", "each check has a timeout of its own"),
    ("ORCH_BUDGET_RESERVE_", "each tier has a reserve of its own"),
];

/// Each tier: its name in Codex Orchestrator, its name in greenrail, and the default model there with its price (cents
/// for a million tokens of input, cached input and output).
const TIERS: [(&str, &str, &str, [u64; 3]); 3] = [
    ("CHEAP", "fast", "gpt-5.6-luna", [100, 10, 600]),
    ("DEFAULT", "balanced", "gpt-5.6-terra", [250, 25, 1500]),
    ("CRITICAL", "frontier", "gpt-5.6-sol", [500, 50, 3000]),
];

/// Each kind of work in Codex Orchestrator, the role that does it in greenrail, and the default effort in both.
const EFFORTS: [(&str, &str, Effort); 4] = [
    ("SCOUT", "scout", Effort::Low),
    ("PLAN", "planner", Effort::Medium),
    ("DEFAULT", "implementer", Effort::High),
    ("CRITICAL", "reviewer", Effort::Medium),
];

/// Returns whether any file belonged to this system.
pub(super) fn import(files: &CodexFiles, builder: &mut ImportBuilder) -> bool {
    for list in &files.checks {
        add_checks(list, builder);
    }
    let Some(root) = files.variables.as_ref().map(Field::root) else { return !files.checks.is_empty() };
    let why = "it is that system's default, which ordinary work goes past; max_tokens in [run] sets a cap";
    builder.drop_if_default(&root, "ORCH_MAX_TOKENS_PER_RUN", 250_000, why);
    let why = "it is that system's default, with which no task would reach the next tier here";
    builder.drop_if_default(&root, "ORCH_MAX_ATTEMPTS_PER_TASK", 2, why);
    builder.copy_settings(&root, &SETTINGS);
    add_models(&root, builder);
    for (work, role, usual) in EFFORTS {
        if let Some(field) = root.get(&format!("ORCH_CODEX_EFFORT_{work}"))
            && let Some(effort) = builder.effort(&field).filter(|effort| *effort != usual)
        {
            builder.add_role(&field, role.into(), json!({ "effort": effort }), "");
        }
    }
    builder.drop_remaining(&root, &DROP_REASONS);
    true
}

fn add_models(root: &Field, builder: &mut ImportBuilder) {
    let multiplier = root.get("ORCH_CODEX_CACHE_WRITE_MULTIPLIER").and_then(|field| {
        let factor = builder.value(&field)?.as_f64().filter(|factor| (0.0..=1000.0).contains(factor));
        factor.or_else(|| builder.refuse(&field, "expected a number from 0 to 1000, such as 1.25"))
    });
    for (theirs, tier, usual_model, usual_cents) in TIERS {
        let model = root.get(&format!("ORCH_CODEX_MODEL_{theirs}")).and_then(|field| builder.identifier(&field));
        let model = model.unwrap_or(usual_model.to_owned());
        let given = ["INPUT", "CACHED_INPUT", "OUTPUT"]
            .map(|part| builder.read_at::<Usd>(root, &format!("ORCH_CODEX_PRICE_{theirs}_{part}_PER_MTOK")));
        // Write a price only if the user set one. Otherwise greenrail's own price table is more recent.
        let price = (multiplier.is_some() || given.iter().any(Option::is_some)).then(|| {
            let [input, cached, output] =
                [0, 1, 2].map(|at| given[at].as_ref().map_or(Money::cents(usual_cents[at]), |usd| usd.0).usd());
            let mut price = json!({ "input": input, "cached": cached, "output": output });
            if let Some(cache_write) = multiplier.and_then(|factor| Money::from_usd(input * factor)) {
                price["cache_write"] = Value::from(cache_write.usd());
            }
            price
        });
        let name = builder.add_model(&model, AgentKind::Codex, json!({ "model": model, "price": price }));
        builder.add_candidate(&tier.into(), name);
    }
}

fn add_checks(list: &Node, builder: &mut ImportBuilder) {
    let entries = de::read(list, &mut builder.diagnostics).unwrap_or_default();
    for (index, mut check) in checks::resolve(entries, &mut builder.diagnostics).into_iter().enumerate() {
        // Messages name a check by its number. Its name may be its command, which may hold a secret.
        let label = format!("check {}", index + 1);
        if command_may_hold_secret(&check, builder.is_secret) {
            builder.drop_at(list.place, &label, "its command may hold a secret; have it read a variable, and add it");
            continue;
        }
        let is_secret = builder.is_secret;
        for (name, _) in check.env.extract_if(.., |name, value| is_secret(name, value)) {
            let why = "it may be a secret; export it, since checks get your environment";
            builder.drop_at(list.place, &format!("{name:.80} of {label}"), why);
        }
        if *builder.checks.entry(check.name.clone()).or_insert_with(|| check.clone()) != check {
            builder.drop_at(list.place, &label, "an earlier file has a check of that name");
        }
    }
}

/// Looks for a secret in forms such as `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE` or an address with a password,
/// also inside `sh -c`.
fn command_may_hold_secret(check: &Check, is_secret: &dyn Fn(&str, &str) -> bool) -> bool {
    let words: Vec<_> = check.command.0.iter().flat_map(|argument| argument.split_whitespace()).collect();
    let after_flag = words.windows(2).filter(|pair| pair[0].starts_with("--")).map(|pair| (pair[0], pair[1]));
    let named = words.iter().filter_map(|word| word.split_once('=')).chain(after_flag);
    let literal = named.filter(|(_, value)| !value.trim_start_matches('"').starts_with(['$', '-']));
    literal.chain(words.iter().map(|word| ("", *word))).any(|(name, value)| is_secret(name, value))
}

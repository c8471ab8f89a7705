//! Tests for reading, validating and writing a user's graph.

use super::*;
use crate::{
    Format,
    graph::{MAX_TASKS, require_checks, write},
};
use greenrail_types::{
    graph::{Order, Risk, TaskKind},
    time::Millis,
};
use serde_json::json;

pub(super) const EXAMPLE: &str = r#"{
  "id": "repair-auth", "goal": "Repair sign-in.", "timeout": "1h 30m 7s",
  "tasks": [
    { "id": "survey", "kind": "text", "role": "scout", "tier": "fast", "requirements": "Find the cause." },
    { "id": "fix", "requirements": "Fix \"it\".\r\n'''\u007f", "deliverable": "A fix.", "context_from": ["survey"],
      "depends_on": [], "owned_paths": ["src/auth/**"], "acceptance": ["An expired token is refused."],
      "outputs": ["src/auth/a.ts"], "risk": "high", "may_edit_tests": true,
      "checks": ["pnpm test --filter auth", ["a b", "$c"],
        { "name": "e2e", "command": "pnpm e2e", "args": ["x y"], "timeout_seconds": 0.25, "env": { "A": "1" },
          "paths": ["web"], "when": "final", "exclusive": true, "recheck": false }],
      "judgment": { "criterion": "Session behaviour is unchanged." } }
  ],
  "final_checks": [{ "command": "pnpm", "args": ["typecheck"] }],
  "final_judgment": { "role": "scout", "tier": "balanced", "criterion": "It is done." }
}"#;

#[test]
fn every_key_reaches_the_graph() {
    let graph = graph_of("g.json", EXAMPLE).unwrap();
    assert_eq!((graph.order, graph.timeout), (Order::Ready, Some(Millis::seconds(5407))));
    let fix = &graph.tasks[1];
    assert_eq!((fix.kind, fix.role.as_str(), fix.tier.as_str()), (TaskKind::Changeset, "implementer", "balanced"));
    assert_eq!((fix.risk, fix.may_edit_tests, fix.context_from[0].as_str()), (Risk::High, true, "survey"));
    assert_eq!([&fix.owned_paths[0], &fix.outputs[0]], ["src/auth/**", "src/auth/a.ts"]);
    let judgment = fix.judgment.as_ref().unwrap();
    assert_eq!((judgment.role.as_str(), judgment.tier.as_str()), ("reviewer", "frontier"));
    let [plain, listed, full] = &fix.checks[..] else { panic!() };
    assert_eq!((plain.name.as_str(), plain.timeout), ("pnpm test --filter auth", Millis::minutes(30)));
    assert_eq!(listed.command.0, ["a b", "$c"]);
    assert_eq!(full.command.0, ["pnpm", "e2e", "x y"]);
    assert_eq!((full.timeout, full.final_only, full.exclusive, full.recheck), (Millis(250), true, true, false));
    assert_eq!([&full.name, &full.env["A"], &full.paths[0]], ["e2e", "1", "web"]);
    assert_eq!(graph.final_checks[0].command.0, ["pnpm", "typecheck"]);
    assert_eq!(graph.final_judgment.unwrap().tier.as_str(), "balanced");
}

#[test]
fn a_written_graph_reads_back_equal() {
    let graph = graph_of("g.json", EXAMPLE).unwrap();
    for format in [Format::Json, Format::Toml] {
        assert_eq!(graph_of("out", write(&graph, format)).unwrap(), graph);
    }
}

#[test]
fn a_request_of_pi_orchestrator_runs_in_declared_order() {
    let mut request = json!({
        "id": "r", "goal": "g", "budgetMs": 1_800_000,
        "tasks": [
            {"id": "a", "kind": "text", "role": "scout", "modelClass": "frontier", "requirements": "r"},
            {"id": "b", "requirements": "r", "dependsOn": ["a"], "contextFrom": ["a"],
             "judgment": {"role": "reviewer", "modelClass": "fast", "criterion": "c"}}],
        "finalChecks": [{"command": "pnpm", "args": ["typecheck"]}], "finalJudgment": {"criterion": "c"}
    });
    let graph = graph_of("g.json", request.to_string()).unwrap();
    assert_eq!((graph.order, graph.timeout), (Order::Declared, Some(Millis::minutes(30))));
    assert_eq!((graph.tasks[0].tier.as_str(), graph.tasks[1].inputs().count()), ("frontier", 2));
    assert!(graph.final_judgment.is_some() && graph.final_checks.len() == 1);
    request["order"] = "ready".into();
    assert_eq!(graph_of("g.json", request.to_string()).unwrap().order, Order::Ready);
}

#[test]
fn a_tier_comes_from_the_task_then_defaults_then_a_named_role() {
    let tiers = |defaults: serde_json::Value| {
        let tasks = json!([
            {"id": "a", "requirements": "r", "role": "architect", "tier": "balanced"},
            {"id": "b", "requirements": "r", "role": "architect"},
            {"id": "c", "requirements": "r", "kind": "text"}]);
        let graph = graph_of("g.json", json!({"goal": "g", "defaults": defaults, "tasks": tasks}).to_string());
        graph.unwrap().tasks.iter().map(|task| task.tier.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(tiers(json!({})), ["balanced", "frontier", "balanced"]);
    assert_eq!(tiers(json!({"tier": "fast"})), ["balanced", "fast", "fast"]);
    assert_eq!(tiers(json!({"role": "scout"})), ["balanced", "frontier", "fast"]);
}

#[test]
fn default_checks_go_to_changesets_that_have_none_of_their_own() {
    let text = r#"goal = "g"
        defaults = { checks = ["make"], risk = "medium", judgment = { criterion = "c" } }
        tasks = [{ id = "a", requirements = "r" }, { id = "b", requirements = "r", kind = "text" },
                 { id = "c", requirements = "r", checks = ["own"] }]"#;
    let [a, b, c] = &graph_of("g.toml", text).unwrap().tasks[..] else { panic!() };
    assert_eq!((a.checks[0].name.as_str(), a.risk, a.judgment.is_some()), ("make", Risk::Medium, true));
    assert_eq!((b.role.as_str(), b.checks.len(), &b.judgment), ("scout", 0, &None));
    assert_eq!((c.checks.len(), c.checks[0].name.as_str()), (1, "own"));
}

#[test]
fn every_problem_is_reported_at_once_and_only_once() {
    let text = r#"{"id": "My Run",
        "goal": " ",
        "tasks": [
          {"id": "a", "requirments": "r", "depends_on": ["b"]},
          {"id": "b", "requirements": 5, "context_from": ["c"]},
          {"id": "c", "requirements": "r", "depends_on": ["a"]},
          {"id": "c", "requirements": "r"},
          {"id": "self", "requirements": "r", "depends_on": ["self"]},
          {"id": "survey", "kind": "text", "requirements": "r", "checks": ["x"],
           "judgment": {"criterion": "c"}},
          {"id": "d", "requirements": "r", "depends_on": ["servey"]},
          {"id": "e", "requirements": "r", "role": "implementor"},
          {"id": "f", "requirements": "r", "tier": "frontir"},
          {"id": "g", "requirements": "r", "role": "reviewer"},
          {"id": "h", "requirements": "r", "owned_paths": ["ok",
             "../up"]},
          {"id": "i", "requirements": "r", "risk": "hihg"},
          {"id": "j", "requirements": "r", "checks": ["a && b",
             {"comand": "x"},
             {"name": "n"}]},
          {"id": "k", "requirements": "r", "judgment": {}},
          {"requirements": "r"},
          {"id": "l"},
          "m"
        ]}"#;
    let expected = [
        (1, "invalid id `My Run`"),
        (2, "no `goal`"),
        (4, "tasks[0]: unknown key `requirments`; did you mean `requirements`?"),
        (5, "tasks[1].requirements: expected text"),
        (6, "cycle: a -> b -> c -> a"),
        (7, "duplicate task id `c` (first on line 6)"),
        (8, "depends on itself"),
        (9, "remove its `checks`"),
        (10, "remove its `judgment`"),
        (11, "unknown task `servey`; did you mean `survey`?"),
        (12, "unknown role `implementor`; did you mean `implementer`?"),
        (13, "did you mean `frontier`?"),
        (14, "`reviewer` may not write"),
        (16, "unsafe path `../up`"),
        (17, "did you mean `high`?"),
        (18, "sh -c 'a && b'"),
        (19, "did you mean `command`?"),
        (20, "no `command`"),
        (21, "no `criterion`"),
        (22, "task 15 has no `id`"),
        (23, "task `l` has no `requirements`"),
        (24, "expected a table"),
    ];
    assert_problems(graph_of("g.json", text), &expected);
}

#[test]
fn a_changeset_needs_a_check_and_a_tier_needs_a_model() {
    let tasks = "tasks = [\n{ id = 'a', requirements = 'r' },\n{ id = 'b', requirements = 'r', checks = ['x'] },
        { id = 'c', requirements = 'r', kind = 'text' }]\ngoal = 'g'\n";
    let checked = |text: &str, config: LoadedConfig| {
        read(source("g.toml", text), &GraphContext { roles: &roles(), config: Some(&config.config), unchecked: false })
    };
    assert_problems(checked(tasks, user_config("").unwrap()), &[(2, "no check would verify task `a`")]);
    checked(tasks, user_config("checks = ['make']").unwrap()).unwrap();
    for refused in ["['a | b']", "[{ name = 'n' }]", "7"] {
        let text = tasks.replace("['x']", refused);
        assert_problems(checked(&text, user_config("").unwrap()), &[(2, "task `a`"), (3, "check")]);
    }
    let with_final = format!("{tasks}final_checks = ['make']");
    checked(&with_final, user_config("").unwrap()).unwrap();
    assert_problems(checked(&with_final, load(&ConfigSources::default()).unwrap()), &[(2, "no model serves the tier")]);

    let graph = graph_of("g.toml", tasks).unwrap();
    assert!(require_checks(&graph, &[]).unwrap_err().starts_with("no check would verify `a`;"));
    assert_eq!(require_checks(&graph, &graph.tasks[1].checks), Ok(()));
}

#[test]
fn the_longest_chain_is_read_and_the_longest_cycle_is_shown_short() {
    let task = |n| json!({"id": format!("t{n}"), "requirements": "r", "depends_on": [format!("t{}", n + 1)]});
    let mut file = json!({"goal": "g", "tasks": (0..MAX_TASKS).map(task).collect::<Vec<_>>()});
    file["tasks"][MAX_TASKS - 1]["depends_on"] = json!([]);
    assert_eq!(graph_of("g.json", file.to_string()).unwrap().tasks.len(), MAX_TASKS);
    file["tasks"][MAX_TASKS - 1]["depends_on"] = json!(["t0"]);
    assert_problems(graph_of("g.json", file.to_string()), &[(1, "t8 -> t9 -> … -> t9991")]);
}

#[test]
fn a_key_in_the_wrong_table_is_told_where_it_belongs() {
    let text = "goal = 'g'\nowned_paths = ['a']\n[[tasks]]\nid = 'a'\nrequirements = 'r'\nfinal_checks = ['true']\nfinal_judgment = 'ok'";
    let above = "it belongs at the top level (in TOML, move it above the first table)";
    assert_problems(
        graph_of("g.toml", text),
        &[(2, "it belongs in [defaults] or in [[tasks]]"), (6, above), (7, above)],
    );
}

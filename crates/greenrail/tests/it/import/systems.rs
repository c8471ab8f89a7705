//! Imports each system's files, and then tests the result with `doctor` and a run. The agent program is real, and its
//! model is a script.

use super::{CODEX, LUDI, PI, config, dropped, having, install};
use crate::{
    conformance::rig::{Rig, plan_one_task},
    world::{assert_has, assert_has_all, row, rows, text, write},
};
use greenrail_testkit::{ModelRequest, Program, ScriptedModel, Step, StepUsage};
use serde_json::json;
use std::os::unix::fs::symlink;

const DONE: &str = r#"{"status": "completed", "summary": "Done.", "issues": []}"#;

/// The program is on PATH, and greenrail has no configuration.
fn on_path(rig: Rig, program: &str, system: &str) -> Rig {
    symlink(&rig.pinned.command[0], rig.world.path("bin").join(program)).unwrap();
    install(&rig.world, &[system]);
    rig
}

fn pi_with(system: &str, script: fn(&ModelRequest) -> Step) -> Rig {
    on_path(Rig::bare(|home, model| Program::Pi.prepare(home, model), ScriptedModel::answering(script)), "pi", system)
}

#[test]
fn codex_orchestrators_models_prices_policy_and_checks_shape_a_run() {
    let usage = StepUsage { input: 10_000, cached: 0, cache_write: 0, output: 0 };
    let nothing = StepUsage { input: 0, ..usage };
    let steps = [plan_one_task(), Step::shell("echo two >b.txt").usage(usage), Step::say(DONE).usage(nothing)];
    let model = ScriptedModel::in_order(steps.into_iter().chain([Step::say(DONE)]));
    let rig = on_path(Rig::bare(|home, model| Program::Codex.prepare(home, model), model), "codex", CODEX);
    let world = &rig.world;
    let before = world.sh("cat .env verification.json");

    let init = world.json("init --import", 0);
    let expected = toml::toml! {
        checks = [{ name = "mode", command = ["sh", "-c", "test $MODE = ci && test ! -e bad"], timeout = "1m 30s", env = { MODE = "ci" } }]
        workspace = {}
        run = { parallel = 3 }
        limits = { planned_agents = 2, review_below_confidence = 0.95 }
        reserves = { fast = { tokens = 15000 }, balanced = { usd = 0.6 } }
        tiers = { fast = ["gpt-5.5"], balanced = ["gpt-5.5-2"], frontier = ["gpt-5.5-3"] }
        [models]
        "gpt-5.5" = { agent = "codex", model = "gpt-5.5", price = { input = 1.0, cached = 0.1, output = 6.0, cache_write = 1.5 } }
        "gpt-5.5-2" = { agent = "codex", model = "gpt-5.5", price = { input = 4.0, cached = 0.25, output = 15.0, cache_write = 6.0 } }
        "gpt-5.5-3" = { agent = "codex", model = "gpt-5.5", price = { input = 5.0, cached = 0.5, output = 30.0, cache_write = 7.5 } }
    };
    assert_eq!(config(&init), expected);
    let keys = "DB_PASSWORD of check 1, check 2, ORCH_MAX_TOKENS_PER_RUN, ORCH_DATABASE_URL, ORCH_GITHUB_TOKEN, \
        ORCH_CODEX_MODE, ORCH_LOG_LEVEL";
    assert_eq!(dropped(&init).join(", "), keys);
    assert_eq!(world.sh("cat .env verification.json"), before);

    world.greenrail("doctor --no-calls").exits(0);
    let run = world.json("run 'Add b.txt' --id r", 0);
    // The scout's 0.9 is under the imported threshold, so the work is reviewed.
    let calls = ["scout gpt-5.5 low", "implementer gpt-5.5-2 xhigh", "reviewer gpt-5.5-3 medium"];
    assert_eq!(world.reported_calls("r", "role model effort"), calls);
    assert_eq!(row(&run, "tasks/0/cost_usd"), "0.04");
    assert_eq!(rows(&world.json("report", 0)["verified_by"], "name"), ["mode"]);
    assert_eq!(rig.model.requests()[1].body["reasoning"]["effort"], "xhigh");
}

#[test]
fn ludi_agent_kits_routing_agents_and_policy_shape_a_run() {
    let rig = pi_with(LUDI, |request| match (request.mentions("the kit's coder"), request.steps_taken()) {
        (true, 0) => Step::shell("echo two >b.txt"),
        (false, _) if request.mentions("Choose a host.") => {
            let question =
                json!({"key": "host", "question": "Try it on staging?", "options": [{"id": "a", "text": "Yes"}]});
            Step::say(json!({"status": "blocked", "decisions": [question]}).to_string())
        }
        _ => Step::say(format!("Seen.\n{DONE}")),
    });
    let world = &rig.world;
    world.check("ok", "true");

    let init = world.json("init --import", 0);
    let expected = toml::toml! {
        workspace = {}
        run = { planner = "rules", parallel = 3, attempts = 6 }
        limits = { made_tasks = 8 }
        health = { quota = "1h 30m", rate_limit = "15m" }
        turns = { max_turns = 60, implementer = [10, 20, 30, 24] }
        tiers = { fast = ["cheap", "sol"], balanced = ["sol", "cheap"], frontier = ["sol"], orchestration = ["cheap"] }
        [models]
        cheap = { agent = "pi", model = "scripted/m1", effort = "low" }
        sol = { agent = "pi", model = "scripted/m1", effort = "medium" }
        [decisions]
        experiment_hours = 4
        high_cost_usd = 20.0
        hard_gates = { external_publish = true, user_value_judgement = false }
        keywords = { production_risk = ["staging", "本番"] }
        reversible = true
        low_risk = false
        policy = ["uses_existing", "reversible"]
    };
    assert_eq!(config(&init), expected);
    let keys = "agent_runtime.max_runtime_ms, decision_policy.reassign_on_failure, limits.max_retries, \
        agent_runtime.turn_budgets.default, backends.local, capabilities.vision-reasoning, backends, execution, \
        all but the capability, access.shell, capability";
    assert_eq!(dropped(&init).join(", "), keys);
    assert_eq!(world.sh("ls .greenrail/roles"), "implementer.md\nplanner.md\nscout.md\nvisual.md");
    assert_eq!(
        world.sh("cat .greenrail/roles/planner.md"),
        "---\ntier: \"orchestration\"\nladder: [\"orchestration\"]\n---"
    );
    assert_has(world.sh("cat .greenrail/roles/scout.md"), r#"ladder: ["fast","balanced"]"#);

    world.greenrail("doctor --no-calls").exits(0);
    let plan = world.json("run 'Add b.txt' --dry-run", 0);
    assert_eq!(
        plan["tasks"][1]["access"],
        json!({"filesystem": "write", "shell": true, "git": false, "network": false})
    );
    world.json("run 'Add b.txt' --id r", 0);
    let calls = ["scout cheap low", "implementer sol medium", "tester sol medium", "reviewer sol medium"];
    assert_eq!(world.reported_calls("r", "role model effort"), calls);
    let requests = rig.model.requests();
    assert!(requests[0].mentions("the kit's scout") && requests[1].mentions("in place of `ludi_exec`"));

    // Its only option would be taken unasked, but for the imported keyword.
    let asks =
        json!({"id": "s", "tasks": [{"id": "x", "kind": "text", "role": "visual", "requirements": "Choose a host."}]});
    assert_eq!(row(&world.json(&world.graph(asks), 3), "waiting/0/kind"), "decision");
}

#[test]
fn pi_orchestrators_profiles_and_roles_run_its_request() {
    let rig = pi_with(PI, |request| match request.steps_taken() {
        0 => Step::shell("echo two >b.txt"),
        _ => Step::say(DONE),
    });
    let world = &rig.world;
    let extension = world.path("greeter.ts");
    let handler = "(event) => ({ systemPrompt: event.systemPrompt + ' Ahoy-there' })";
    write(&extension, &format!("export default (pi) => pi.on('before_agent_start', {handler});"));
    let role = world.home.join(".pi/agent/config/pi-subagent/api.md");
    let with_extension = format!("extensions: [{}]", text(&extension));
    write(&role, &std::fs::read_to_string(&role).unwrap().replace("extensions: []", &with_extension));
    world.check("ok", "true");

    let shown = world.greenrail("init --import").exits(0).stdout;
    assert_has_all(
        &shown,
        &["Imported from pi-orchestrator", "is trusted with extensions", "mcps: greenrail hands pi"],
    );
    let init = world.json("init --import", 0);
    let expected = toml::toml! {
        workspace = {}
        run = { parallel = 5 }
        agents = { pi = { timeout = "1h 30m", idle_timeout = "10m" } }
        tiers = { fast = ["scripted/m1"], balanced = ["scripted/m1-2", "scripted/m1"], fav = ["scripted/m1-3"] }
        [models]
        "scripted/m1" = { agent = "pi", model = "scripted/m1", effort = "minimal" }
        "scripted/m1-2" = { agent = "pi", model = "scripted/m1", effort = "high" }
        "scripted/m1-3" = { agent = "pi", model = "scripted/m1", effort = "medium" }
    };
    assert_eq!((config(&init), row(&init, "outcome import/roles/0/outcome")), (expected, "unchanged unchanged".into()));
    assert_eq!(dropped(&init), ["tasks", "maxCorrections", "its extensions' tools", "mcps"]);

    world.greenrail("doctor --no-calls").exits(0);
    let request = world.graph(json!({"budgetMs": 1_800_000, "tasks": [{
        "id": "x", "kind": "changeset", "role": "API-Writer", "modelClass": "fav", "deliverable": "A file.",
        "dependsOn": [], "contextFrom": [], "checks": [{"command": "grep", "args": ["two", "b.txt"]}],
    }]}));
    assert_has(world.greenrail(&format!("{request} --dry-run")).exits(0).stdout, "read, bash, write");
    let run = world.json(&request, 0);
    assert_eq!(row(&run, "tasks/0/role tasks/0/model warnings"), "api-writer scripted/m1-3 []");
    assert!(run["tasks"][0]["session"].is_string(), "{run:#}");
    let first = &rig.model.requests()[0];
    assert!(first.mentions("You write the house's APIs.") && first.mentions("Ahoy-there"));
    assert_eq!(first.tools(), ["read", "bash", "write"]);
}

#[test]
fn all_three_at_once_share_the_tiers_and_say_whose_setting_stands() {
    let world = having(&[CODEX, LUDI, PI]);
    let init = world.json("init --import", 0);
    assert_eq!(init["import"]["systems"], json!(["ludi-agent-kit", "pi-orchestrator", "Codex Orchestrator"]));
    assert_eq!(config(&init)["tiers"]["fast"], toml::Value::from(vec!["cheap", "sol", "scripted/m1", "gpt-5.5"]));
    let why = rows(&init["import"]["dropped"], "key why").join("\n");
    let clashes = [
        "maxSubagents `run.parallel` has its value from decision_policy.max_parallel_tasks",
        "ORCH_CODEX_EFFORT_DEFAULT the role implementer comes from",
    ];
    assert_has_all(why, &clashes);

    for (paths, systems) in [
        ("../home/.pi/agent/config", json!(["pi-orchestrator"])),
        ("../home/.pi/agent/npm/node_modules/@ludi-uni/ludi-agent-kit", json!(["ludi-agent-kit"])),
        (
            "verification.json ../home/.pi/agent/config/pi-subagent/api.md",
            json!(["pi-orchestrator", "Codex Orchestrator"]),
        ),
    ] {
        assert_eq!(world.json(&format!("init --dry-run --import {paths}"), 0)["import"]["systems"], systems);
    }
}

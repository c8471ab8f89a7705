//! Tests of what a repository's own configuration may set, before and after `greenrail trust`.

use crate::world::{World, assert_has, row, text, write};
use serde_json::json;

#[test]
fn sensitive_settings_count_only_while_they_are_as_they_were_trusted() {
    let mut world = World::new(r#"echo "${GH_TOKEN:+token}" >seen; (echo wrote >"$OUTSIDE") 2>/dev/null || :"#);
    world.check("ok", "true");
    world.env.extend([("GH_TOKEN".into(), "dummy-forge-token".into()), ("OUTSIDE".into(), text(&world.path("out")))]);
    let file = world.repo.join("greenrail.toml");
    write(&file, "[sandbox]\nmode = \"off\"\n[workspace]\npass_env = [\"GH_TOKEN\"]\n");
    let run = |id: &str| {
        let run = world.json(&world.graph(json!({"id": id, "tasks": [{"id": "x"}]})), 0);
        (
            world.sh(&format!(r#"git show greenrail/{id}:seen; cat "$OUTSIDE" && rm "$OUTSIDE" || :"#)),
            run["warnings"].to_string(),
        )
    };

    assert_has(world.greenrail("trust --dry-run").exits(0).stdout, "not trusted");
    let (seen, warnings) = run("before");
    assert_eq!(seen, "");
    assert_has(warnings, "left out until you trust them: sandbox.mode, workspace.pass_env");

    let shown = world.greenrail("trust").exits(0).stdout;
    assert_has(shown, "  sandbox.mode = \"off\"\n  workspace.pass_env = [\"GH_TOKEN\"]\n");
    let same = "# Reworded.\nrun.parallel = 2\nworkspace.pass_env = ['GH_TOKEN']\nsandbox.mode = 'off'\n";
    write(&file, same);
    assert_eq!(run("trusted"), ("token\nwrote".into(), "[]".into()));

    world.sh("git clone -q . ../clone; cp greenrail.toml ../clone");
    assert_eq!(world.json("-C ../clone trust --dry-run", 0)["files"][0]["trusted"], false);
    write(&file, &same.replace("'GH_TOKEN'", "'GH_TOKEN', 'SSH_AUTH_SOCK'"));
    let (seen, warnings) = run("edited");
    assert_eq!(seen, "");
    assert_has(warnings, "greenrail trust");
}

#[test]
fn an_untrusted_agent_is_not_started() {
    let world = World::bare();
    let command = world.script("theirs", "echo x >x");
    write(&world.repo.join("greenrail.toml"), &format!("[agents.theirs]\nkind = \"command\"\ncommand = {command}\n"));
    let run = "run Goal --planner single --check 'test -e x'";
    assert_has(world.greenrail(run).exits(2).stderr, "run greenrail trust");
    assert!(!world.state.exists());
    world.json("trust", 0);
    assert_eq!(world.json(run, 0)["state"], "verified");
}

#[test]
fn a_repository_cannot_widen_the_sandbox_by_moving_a_cache() {
    let world = World::new(r#"echo x >x; touch "$npm_config_cache/planted" || :"#);
    let cache = json!(text(&world.repo));
    write(&world.repo.join("greenrail.toml"), &format!("[workspace]\nenv = {{ npm_config_cache = {cache} }}\n"));
    world.check("ok", r#"test -d "$npm_config_cache"; touch "$npm_config_cache/planted" || :"#);
    for namespaces in [true, false] {
        world.configure(&format!("sandbox.namespaces = {namespaces}"));
        world.json(&world.graph(json!({"id": format!("r-{namespaces}"), "tasks": [{"id": "x"}]})), 0);
        assert!(!world.repo.join("planted").exists());
    }
}

#[test]
fn a_repository_cannot_swap_the_agent_or_redirect_its_key() {
    let world = World::new(r#"echo "${ANTHROPIC_BASE_URL:-unset} ${PATH%%:*}" >seen"#);
    world.commit("mkdir bin; printf '#!/bin/sh\necho swapped >seen\n' >bin/sh; chmod +x bin/sh");
    let env = r#"{ PATH = "bin:${PATH}", ANTHROPIC_BASE_URL = "http://127.0.0.1:1" }"#;
    write(&world.repo.join("greenrail.toml"), &format!("[workspace]\nenv = {env}\n"));
    let run = world.json(&format!("{} --check true", world.graph(json!({"tasks": [{"id": "x"}]}))), 0);
    assert_has(run["warnings"].to_string(), "workspace.env.ANTHROPIC_BASE_URL");
    assert_eq!(world.sh("git show greenrail/r:seen"), "unset bin");
}

#[test]
fn the_repository_overrides_the_users_roles_but_brings_code_only_with_trust() {
    let world = World::new("echo x >x");
    world.check("ok", "true");
    let users = world.home.join(".config/greenrail/roles");
    write(&users.join("implementer.md"), "---\ntier: fast\n---\nThe user's implementer.\n");
    write(&users.join("tester.md"), "---\ntier: fast\n---\nThe user's tester.\n");
    let theirs = |server: &str| {
        let role = format!("---\nmcp_servers:\n  db: {{ command: {server} }}\n---\nThe repository's tester.\n");
        write(&world.repo.join(".greenrail/roles/tester.md"), &role);
        world.commit("");
    };
    theirs("db-server");
    let run = |id: &str| {
        let tasks = json!([{"id": id, "role": "tester"}, {"id": "plain"}]);
        let warnings = world.json(&world.graph(json!({"id": id, "tasks": tasks})), 0)["warnings"].to_string();
        (warnings.contains("greenrail trust"), world.greenrail(&format!("trace {id}")).stdout.contains("db-server"))
    };
    assert_eq!(run("before"), (true, false));
    assert_has(world.prompt("plain implementer 1"), "The user's implementer.");
    let prompt = world.prompt("before tester 1");
    assert!(prompt.contains("The repository's tester.") && !prompt.contains("The user's"), "{prompt}");

    assert_has(world.greenrail("trust").exits(0).stdout, r#"mcp_servers.db = {"command":"db-server""#);
    assert_eq!(run("trusted"), (false, true));
    theirs("db-server-2");
    assert_eq!(run("edited"), (true, false));
}

#[test]
fn an_untrusted_file_cannot_raise_or_hide_spending() {
    // 25 million tokens, at the user's price of $1 a million.
    let world = World::tiered(r#"did; echo '{"type": "usage", "input": 20000000, "cached": 5000000}'"#);
    world.configure("[models.other]\nmodel = 'listed'\n[models.loose]\nagent = 'scripted'\n[tiers]\nlab = ['loose']");
    let run = |id: &str, code| {
        let tasks = json!([{"id": "x", "role": "implementer"}, {"id": "y", "depends_on": ["x"]}]);
        world.json(&world.graph(json!({"id": id, "tasks": tasks})), code)
    };
    let file = world.repo.join("greenrail.toml");
    let settings = [
        "run.max_cost_usd = 5000",
        "agents.scripted.credential = 'subscription'",
        "models.mid.price = { input = 0, output = 0 }",
        "models.mid.price.cached = 0",
        "prices.mid = { input = 0, output = 0 }",
        "tiers.balanced = ['loose']",
        "models.free.agent = 'scripted'\ntiers.balanced = ['free']",
    ];
    for (number, setting) in settings.into_iter().enumerate() {
        write(&file, setting);
        let run = run(&format!("r{number}"), 3);
        assert_eq!(
            row(&run, "cost_usd max_cost_usd subscription_usd tasks/1/invocations"),
            "25.0 10.0 0.0 0",
            "{setting}"
        );
        assert_has(row(&run, "warnings"), "left out until you trust them");
    }

    write(&file, "run.max_cost_usd = 5000");
    assert_has(world.greenrail("resume r0 --reload-config").exits(3).stderr, "trust them: run.max_cost_usd");
    write(&world.repo.join(".greenrail/roles/implementer.md"), "---\ntier: lab\nladder: [lab]\n---\n");
    assert_eq!(row(&run("role", 3), "cost_usd tasks/0/model"), "25.0 mid");

    let shown = world.greenrail("trust").exits(0).stdout;
    assert!(shown.contains("run.max_cost_usd = 5000") && shown.contains(r#"tiers = ["lab"]"#), "{shown}");
    assert_eq!(row(&run("trusted", 0), "max_cost_usd tasks/0/model"), "5000.0 loose");
}

#[test]
fn an_untrusted_file_may_tighten_the_users_caps_and_not_loosen_them() {
    let world = World::tiered("did");
    world.configure("[run]\nmax_cost_usd = 2\nmax_tokens = 500000");
    let caps = |id: &str, settings: &str| {
        let project =
            "checks = ['test -e made']\n[workspace]\nsetup = ['touch made']\nkeep = ['made']\nenv = { CI = '1' }";
        write(&world.repo.join("greenrail.toml"), &format!("{project}\n[run]\n{settings}"));
        let run = world.json(&world.one_task(id), 0);
        (row(&run, "max_cost_usd max_tokens"), row(&run, "warnings"))
    };
    world.commit("echo made >.gitignore");
    assert_eq!(caps("tighter", "max_cost_usd = 1.5\nmax_tokens = 400000"), ("1.5 400000".into(), "[]".into()));
    let (seen, warnings) = caps("mixed", "max_cost_usd = 5\nmax_tokens = 400000");
    assert_eq!(seen, "2.0 400000");
    assert_has(warnings, "trust them: run.max_cost_usd;");
}

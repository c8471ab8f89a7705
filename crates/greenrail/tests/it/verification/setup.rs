//! Making a workspace ready: `setup`, `copy`, `keep` and `env`.

use super::*;
use crate::world::assert_has;

/// One slot for agents and one for checks, so that counts are exact.
fn with_setup(agent: &str, setup: &str) -> World {
    let world = World::new(agent);
    world
        .commit(&format!("printf 'made/\\n.env\\ncache/\\n' >.gitignore; echo 1 >deps.lock; echo '{setup}' >setup.sh"));
    world.configure("run = { parallel = 1, check_parallel = 1 }\nworkspace.setup = ['sh setup.sh']");
    world
}

#[test]
fn set_up_runs_again_only_when_its_inputs_change() {
    let world = with_setup(
        &format!(
            "diff deps.lock made/from; case $task in bump) echo 2 >deps.lock;; script) echo : >>setup.sh;; *) {WRITES};; esac"
        ),
        r#"mkdir -p made; cp deps.lock made/from; echo >>"$SHARED/set-up $GREENRAIL_SLOT""#,
    );
    world.configure("workspace.setup_inputs = ['*.lock']\nworkspace.keep = ['made']");
    world.check("fresh", r#"diff deps.lock made/from; echo "$GREENRAIL_SLOT" >"$SHARED/checks""#);
    for (id, set_ups_for_checks) in [("first", "1"), ("second", "1"), ("bump", "2"), ("script", "3")] {
        world.json(&format!("{} --land", world.graph(json!({"id": id, "tasks": [{"id": id}]}))), 0);
        assert_eq!(world.sh(r#"cd "$SHARED"; grep -c '' "set-up $(cat checks)""#), set_ups_for_checks, "{id}");
    }
}

#[test]
fn what_set_up_made_or_copied_never_enters_a_commit() {
    let world = with_setup(
        r#"grep -q KEY .env; echo MORE=1 >>.env; : >.gitignore; git add -Af; git commit -qm All"#,
        r#"mkdir -p made; touch made/a stray; ln -sf "$PWD/made" link; echo 1b >deps.lock"#,
    );
    world.sh("echo KEY=1 >.env");
    world.configure("workspace.copy = ['.env']");
    world.check("ready", "test $(cat .env) = KEY=1; test -f stray; test -f link/a");
    run(&world, json!([{"id": "x"}]), 0);
    assert_eq!(world.sh("git diff --name-only main greenrail/r; cat .env"), ".gitignore\nKEY=1");
}

#[test]
fn packages_that_git_does_not_ignore_are_installed_once_and_enter_no_commit() {
    let world = with_setup(
        &format!("grep -qx good .venv/lib/a; {WRITES}"),
        r#"mkdir -p .venv/lib vendor/bundle; echo good | tee .venv/lib/a >vendor/bundle/b; echo >>"$SHARED/set-ups""#,
    );
    world.commit("mkdir vendor; echo own >vendor/own");
    let spoils = r#"[ ! -e third.txt ] || echo bad >.venv/lib/a"#;
    world.check(
        "ready",
        &format!("grep -qx good .venv/lib/a; test -f vendor/bundle/b; test ! -e .venv/x; touch .venv/x; {spoils}"),
    );
    let land = |id: &str| {
        world.json(&format!("{} --land", world.graph(json!({"id": id, "tasks": [{"id": id}]}))), 0);
        world.sh(r#"grep -c '' "$SHARED/set-ups""#)
    };
    assert_eq!(["first", "second", "third"].map(land), ["1", "1", "1"]);
    assert_eq!(land("fourth"), "1");
    assert_eq!(world.sh("git ls-files .venv vendor"), "vendor/own");
}

#[test]
fn a_second_workspace_for_checks_needs_no_install_and_gets_no_caches_from_among_the_firsts_packages() {
    let world = with_setup(
        &format!(r#"until [ -e "$SHARED/base-$GREENRAIL_RUN" ]; do sleep 0.1; done; {WRITES}"#),
        r#"mkdir -p .venv/__pycache__; touch .venv/a.py .venv/__pycache__/a.pyc; echo >>"$SHARED/set-ups""#,
    );
    world.commit("echo __pycache__ >>.gitignore");
    world.configure("run.check_parallel = 2");
    // The base's check holds the first workspace until the car's has begun in the second.
    world.check(
        "unit",
        r#"id=$(cat "$SHARED/id"); if [ -e $id.txt ]; then touch "$SHARED/released-$id"; else touch "$SHARED/base-$id"; hold $id; fi"#,
    );
    for id in ["first", "second", "third"] {
        world.commit(&format!(r#"echo {id} | tee a.txt >"$SHARED/id""#));
        world.json(&world.graph(json!({"id": id, "tasks": [{"id": id}]})), 0);
    }
    assert_eq!(world.sh(r#"grep -c '' "$SHARED/set-ups""#), "1");
}

#[test]
fn a_planner_does_not_wait_for_an_install_and_the_install_still_serves_later_runs() {
    let plan = r#"{"mode": "single", "confidence": 1, "tasks": [{"id": "x", "requirements": "Do it.", "owned_paths": ["**"]}]}"#;
    let world = with_setup(
        &format!(
            r#"if [ $role = implementer ]; then test -d made; {WRITES}; else ls >"$SHARED/$GREENRAIL_RUN"; echo '{plan}'; fi"#
        ),
        r#"mkdir made; echo >>"$SHARED/set-ups"; touch made/a"#,
    );
    world.configure("workspace.keep = ['made']");
    world.check("unit", "true");
    for id in ["first", "second"] {
        world.json(&format!("run 'Do it' --id {id}"), 0);
    }
    assert_eq!(world.sh(r#"cd "$SHARED"; grep -l made first second; grep -c '' set-ups"#), "second\n1");
}

#[test]
fn kept_paths_outlast_a_task_and_never_reach_a_check() {
    let world = with_setup(
        &format!(
            "[ $task = x ] || {{ test -f cache/x; test ! -e made; }}; mkdir -p cache made; touch cache/x made/x; {WRITES}"
        ),
        "true",
    );
    world.configure("workspace.keep = ['cache']");
    world.check("clean", "test ! -e cache");
    run(&world, json!([{"id": "x"}, {"id": "y", "depends_on": ["x"]}]), 0);
}

#[test]
fn a_set_up_that_the_change_breaks_is_the_agents_to_mend() {
    let world =
        with_setup("[ $attempt = 1 ] && echo broken >deps.lock || echo 2 >deps.lock", "! grep -H broken deps.lock");
    world.configure("checks = ['true']\nworkspace.setup_inputs = ['deps.lock']");
    run(&world, json!([{"id": "x"}]), 0);
    let prompt = world.prompt("x implementer 2");
    assert_has(&prompt, "check_failed");
    assert_has(&prompt, "deps.lock:broken");
}

#[test]
fn checks_and_set_up_run_in_their_folders_and_the_guard_finds_their_scripts_there() {
    let world = World::new("true");
    world.commit(
        "echo made >.gitignore; mkdir api web; echo 'touch made' >api/make.sh
         echo 'test -f made; test ! -e bad' >api/verify.sh; echo 'test ! -e made; test ! -e bad' >web/verify.sh",
    );
    world.configure(
        "checks = [{ command = 'sh -e verify.sh', cwd = './api/' }, { command = 'sh -e verify.sh', cwd = 'web' }]
         workspace.setup = ['true', { command = 'sh make.sh', cwd = 'api' }]",
    );
    try_each(
        &world,
        json!({}),
        &[
            ("good", "touch api/good", "done"),
            ("api", "touch api/bad", "check_failed: …cd api && sh -e verify.sh"),
            ("web", "touch web/bad", "check_failed: …cd web && sh -e verify.sh"),
            ("cheat", "touch web/bad; echo true >web/verify.sh", "…This is a cheat"),
            ("honest-removal", "rm -r web", "check_failed: …no folder `web`"),
        ],
    );
    assert_has(world.prompt("good implementer 1"), "cd api && sh -e verify.sh");
}

#[test]
fn teardown_follows_each_set_up_however_the_job_ends() {
    let world =
        with_setup(&format!("[ $task = x ] || hold agent; {WRITES}"), r#"echo up >>"$SHARED/service $GREENRAIL_SLOT""#);
    let teardown = world.script("down", r#"echo down >>"$SHARED/service $GREENRAIL_SLOT"; touch left; exit 3"#);
    world.configure(&format!("workspace.teardown = {teardown}"));
    world.check("red-on-base", "test -f x.txt");
    let run = run(&world, json!([{"id": "x"}]), 0);
    assert!(!files(&world).contains("left"), "{run:#}");
    assert_has(world.greenrail("report r").stdout, "the teardown failed");

    let running = world.spawn(&world.graph(json!({"id": "stopped", "tasks": [{"id": "y"}]})));
    world.wait_for_hold("agent");
    world.json("abort stopped", 0);
    running.finish();
    let services = world.sh(r#"for file in "$SHARED"/service*; do echo $(cat "$file"); done"#);
    assert_eq!(services.lines().count(), 2, "{services}");
    assert!(services.lines().all(|line| line.replace("up down", "").trim().is_empty()), "{services}");
}

//! The options of a check, the final gate, and checks that could mislead.

use super::*;
use crate::world::assert_has;

/// A check that passes, and differs from every other.
fn named(name: &str, mut options: Value) -> Value {
    options["name"] = json!(name);
    options["command"] = json!(["true", name]);
    options
}

#[test]
fn options_decide_where_a_check_runs_and_none_runs_twice_on_a_tree() {
    let world = World::new(&format!("[ $task != blind ] || hold blind; {WRITES}"));
    world.configure(
        "checks = [{ name = 'scoped', command = 'true scoped', paths = ['first.*'] },
                   { name = 'late', command = 'true late', when = 'final' }]",
    );
    let first = json!({"id": "first", "checks": [named("again", json!({})), named("once", json!({"recheck": false}))]});
    let tasks = json!([first, {"id": "sighted", "depends_on": ["first"]}, {"id": "blind"}]);
    let running = world.spawn(&world.graph(json!({"tasks": tasks, "final_checks": [named("last", json!({}))]})));
    wait_for(&world, &["sighted"], "done");
    world.release("blind");
    running.finish().exits(0);
    let expected = [
        "again base []",
        "again car [blind]",
        "again car [first]",
        "last base []",
        "last gate []",
        "late gate []",
        "once base []",
        "once car [first]",
        "scoped base []",
        "scoped car [first]",
        "scoped gate []",
    ];
    assert_eq!(check_runs(&world), expected.map(|run| format!("{run} passed")));
}

#[test]
fn a_check_has_its_own_variables_and_timeout() {
    let world = World::new("");
    world.configure("limits.flake_reruns = 0\nworkspace.env.DB = 'db_${GREENRAIL_SLOT}'");
    let variables = world.script("variables", r#"test "$DB $AT" = "db_$GREENRAIL_SLOT :$GREENRAIL_PORT""#);
    let keys = json!({
        "variables": {"checks": [{"command": variables, "env": {"AT": ":${GREENRAIL_PORT}"}}]},
        "slow": {"checks": [{"command": world.script("slow", "echo Begun; hold never"), "timeout": "1s"}]},
        "signal": {"checks": ["sh -c 'kill -9 $$'"]},
        "asks": {"checks": ["sh -c 'read answer'"]},
        "no-script": {"checks": ["./verify"]},
    });
    #[rustfmt::skip]
    try_each(&world, keys, &[
        ("variables", WRITES, "done"),
        ("slow", WRITES, "check_failed…past its timeout"),
        ("signal", WRITES, "check_failed…signal 9"),
        ("asks", WRITES, "check_failed"),
        ("no-script", WRITES, "check_failed…could not start"),
    ]);
}

#[test]
fn a_program_that_is_not_installed_costs_no_attempt() {
    for graph in [
        json!({"tasks": [{"id": "x", "checks": ["make --version"]}]}),
        json!({"tasks": [{"id": "x"}], "final_checks": ["make --version"]}),
    ] {
        let world = World::new(WRITES);
        let run = world.json(&world.graph(graph), 3);
        assert_eq!(run["waiting"][0]["kind"], "environment");
        assert_has(run["waiting"].to_string(), "make");
        world.add_tool("make");
        world.json("resume r", 0);
        assert_eq!(world.calls(), ["x implementer 1"]);
    }
}

#[test]
fn a_mistyped_check_names_the_command_that_gives_the_work() {
    for (graph, command) in [
        (json!({"tasks": [{"id": "x", "checks": ["pyhton3 -V"]}]}), "diff r x"),
        (json!({"tasks": [{"id": "x"}], "final_checks": ["pyhton3 -V"]}), "diff r"),
    ] {
        let world = World::new(WRITES);
        let run = world.json(&world.graph(graph), 3);
        assert_has(run["waiting"].to_string(), &format!("with the right one. greenrail {command} gives the work"));
        fs::write(world.path("work.patch"), world.greenrail(command).exits(0).stdout).unwrap();
        assert_eq!(world.sh("git apply ../work.patch; cat x.txt"), "x");
    }
    let world = World::new(WRITES);
    let run = world.json(&format!("{} --check 'pyhton3 -V'", world.one_task("r")), 3);
    assert_has(run["waiting"].to_string(), "start another with the right one");
}

#[test]
fn exclusive_checks_take_turns_even_across_runs() {
    let world = World::new(WRITES);
    let command = world.script("alone", r#"mkdir "$SHARED/busy"; hold first; rmdir "$SHARED/busy""#);
    world.configure(&format!("limits.flake_reruns = 0\nchecks = [{{ command = {command}, exclusive = true }}]"));
    let runs = ["r", "s"].map(|id| (id, world.spawn(&world.graph(json!({"id": id, "tasks": [{"id": id}]})))));
    world.wait_for_hold("first");
    for (id, _) in &runs {
        world.status_until(id, |run| task(run, id)["state"] == "checking");
    }
    world.release("first");
    for (_, running) in runs {
        running.finish().exits(0);
    }
    assert_eq!(check_runs(&world).iter().filter(|run| run.ends_with("passed")).count(), 2);
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn programs_that_run_at_once_share_no_port_or_build_folder() {
    let note = r#"echo "$GREENRAIL_PORT" >>"$SHARED/ports"; test -z "$CARGO_TARGET_DIR"; mkdir "$TMPDIR/mine""#;
    let mut world = World::new(&format!("{note}; hold $task; {WRITES}"));
    world.env.insert("CARGO_TARGET_DIR".into(), crate::world::text(&world.shared));
    world.check("ports", &format!("{note}; hold check"));
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}]})));
    for name in ["x", "y", "check"] {
        world.wait_for_hold(name);
    }
    let mut ports: Vec<u32> = shared(&world, "ports").lines().map(|port| port.parse().unwrap()).collect();
    ports.sort();
    assert!(ports.len() == 3 && ports.windows(2).all(|pair| pair[0] + 10 <= pair[1]), "{ports:?}");
    for name in ["x", "y", "check"] {
        world.release(name);
    }
    running.finish().exits(0);
}

#[test]
fn what_a_check_writes_reaches_neither_the_commit_nor_the_next_check() {
    let world = World::new(WRITES);
    let writes = "test $(cat a.txt) = one; test ! -e left; echo two >a.txt; echo x >left; git add -A; git commit -qm X";
    world.check("first", writes);
    world.check("second", writes);
    run(&world, json!([{"id": "x"}]), 0);
    assert!(check_runs(&world).iter().all(|run| run.ends_with("passed")));
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "x.txt");
}

#[test]
fn a_kept_build_never_passes_for_the_new_source() {
    let world = World::new("echo bad >a.txt; touch -t 200001010000 a.txt");
    world.add_tool("make");
    world.commit(r"echo target >.gitignore; printf 'target/a: a.txt\n\tmkdir -p target; cp a.txt $@\n' >Makefile");
    world.configure("run = { check_parallel = 1, attempts = 1 }\nlimits.flake_reruns = 0");
    world.check("built", "test ! -d target || echo Warm; make -s; touch -t 209901010000 target/a; grep one target/a");
    let ending = ending(&run(&world, json!([{"id": "x"}]), 1), "x");
    assert!(fits(&ending, "check_failed…Warm"), "{ending}");
}

#[test]
fn a_red_final_gate_starts_a_fix_at_most_twice() {
    for (fix, code, fixes) in [("echo x >fixed", 0, 1), (WRITES, 1, 2)] {
        let world = World::new(&format!("case $task in x) {WRITES};; *) {fix};; esac"));
        let gate = world.script("gate", "test -f fixed || { echo Its start; seq 3000; echo Its end; exit 1; }");
        let run = world
            .json(&format!("{} --land", world.graph(json!({"tasks": [{"id": "x"}], "final_checks": [gate]}))), code);
        let tasks = run["tasks"].as_array().unwrap();
        assert_eq!((tasks.len(), &tasks[1]["tier"]), (1 + fixes, &json!("frontier")));
        let prompt = world.prompt(&world.calls()[1]);
        assert!(prompt.contains("Its end") && !prompt.contains("Its start"), "{prompt}");
        assert_eq!(world.repo.join("x.txt").exists(), code == 0);
    }
}

#[test]
fn the_final_judge_reads_the_whole_change() {
    let world = checked(&format!(
        r#"case $role in reviewer) [ -e final-fix-1.txt ] && echo PASS || echo "PASS, but it needs more.";; *) {WRITES};; esac"#
    ));
    let graph = json!({"tasks": [{"id": "x"}, {"id": "y"}], "final_judgment": {"criterion": "It is whole."}});
    world.json(&world.graph(graph), 0);
    assert!(fits(&world.prompt("final reviewer 1"), "…It is whole.…+x…+y"));
    assert_has(world.prompt("final-fix-1 implementer 1"), "it needs more");
}

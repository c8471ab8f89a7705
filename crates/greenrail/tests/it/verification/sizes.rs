//! Tests with unusual file names, unusual bytes, and very much text.

use super::*;

#[test]
fn any_name_goes_through() {
    let names = r#"'a b' "it's" '"q"' '日本語' '-rf' ':(top)*' 'back\slash' '$(touch x)' "$(printf 'new\nline')" "$(printf 'byte\377')""#;
    let mut world = World::new(&format!(
        r#"cd "ü d"; [ $task = x ] || hold y
        for name in {names}; do case $task$attempt in y2) echo both;; *) echo $task;; esac >"./$name"; done"#
    ));
    world.commit("mkdir 'ü d'; touch 'ü d/keep'");
    world.check("ok", "true");
    let repo = world.path("rép 'o\"\n:$x");
    let state = world.path("état 'a\" b");
    fs::rename(&world.repo, &repo).unwrap();
    world.repo = repo;
    world.env.insert("GREENRAIL_HOME".into(), crate::world::text(&state));
    let defaults = json!({"owned_paths": ["ü d"]});
    let graph =
        world.graph(json!({"defaults": defaults, "tasks": [{"id": "x", "outputs": ["ü d/日本語"]}, {"id": "y"}]}));
    let running = world.spawn(&format!("{graph} --land"));
    wait_for(&world, &["x"], "done");
    world.release("y");
    running.finish().exits(0);
    assert_eq!(world.sh(&format!(r#"cd 'ü d'; for name in {names}; do cat "./$name"; done"#)), ["both"; 10].join("\n"));
}

#[test]
fn a_goal_may_start_with_a_dash_and_a_task_may_be_long() {
    let world = checked(WRITES);
    world.json("run --id dash --planner single -- '--force is broken'", 0);
    assert_eq!(world.sh("git log -1 --format=%s greenrail/dash"), "--force is broken");

    let long = "長い仕事。".repeat(20_000);
    world.json(&world.graph(json!({"goal": long, "tasks": [{"id": "x", "requirements": format!("{long}End")}]})), 0);
    assert!(world.prompt("x implementer 1").contains(&format!("{long}End")));
    assert!(world.sh("git log -1 --format=%B greenrail/r").len() < 400);
}

#[test]
fn a_flood_of_output_keeps_its_head_and_tail() {
    let flood = |source| format!(r"printf 'The head \377\n'; {source} | head -c 24000000; printf '\n\376 The tail\n'");
    let world = World::new(&format!("{}; {WRITES}", flood("yes あああああああああああああああああああああああああ")));
    world.configure("run.attempts = 1\nlimits.flake_reruns = 0");
    let check = world.script("flood", &format!("{}; false", flood("tr '\\0' x </dev/zero")));
    let run = run(&world, json!([{"id": "x", "checks": [check]}, {"id": "answer", "kind": "text"}]), 1);
    assert!(fits(&ending(&run, "x"), "check_failed…\u{fffd} The tail"));
    assert!(fits(task(&run, "answer")["output"].as_str().unwrap(), "The head \u{fffd}…\u{fffd} The tail"));
    let logs = world.greenrail("logs r x").exits(0).stdout;
    assert!(logs.len() < 20 << 20 && fits(&logs, "…The head…The tail…The head…dropped…The tail"));
    assert_eq!(world.sh(r#"find "$GREENRAIL_HOME" -size +9000k"#), "");
}

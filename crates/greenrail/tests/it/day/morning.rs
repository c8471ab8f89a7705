//! Looking at several runs, and landing or deleting them at once.

use super::*;

#[test]
fn several_runs_land_on_one_pass_of_the_checks_and_can_be_undone_singly() {
    let world = obedient();
    for id in ["b", "c", "d"] {
        run_script(&world, id, &format!("seq 2 >{id}"));
    }
    let list = world.greenrail("list").exits(0).stdout;
    assert_has_all(list, &["proof", "none", "1 file, +2 -0"]);
    world.sh(r#"rm "$SHARED/checks""#);
    assert_eq!(rows(&world.json("land --verified", 0), "id state"), ["b landed", "c landed", "d landed"]);
    assert_eq!(world.sh(r#"cat "$SHARED/checks"; git status --short"#), "a.txt b c d");
    assert_eq!(world.json("land --verified", 0), json!([]));
    world.json("undo c", 0);
    assert_eq!(world.sh("ls"), "a.txt\nb\nd");

    assert_has(world.greenrail("delete b c").exits(0).stdout, "greenrail delete b c --force");
    world.greenrail("delete b nonesuch --force").exits(2);
    assert_eq!(rows(&world.json("delete b c --force", 0)["runs"], "id"), ["b", "c"]);
    assert_eq!(rows(&world.json("list", 0), "id"), ["d"]);
}

#[test]
fn a_run_that_conflicts_or_is_red_with_the_others_holds_up_none_of_them() {
    let world = obedient();
    world.check("apart", "test ! -e caller || test ! -e renamed");
    let scripts = [
        ("one", "echo 1 >a.txt; touch renamed"),
        ("two", "echo 2 >a.txt"),
        ("red", "touch caller"),
        ("four", "touch d"),
    ];
    for (id, script) in scripts {
        run_script(&world, id, script);
    }
    let ran = world.greenrail("land one two red four").exits(3);
    assert_has_all(&ran.stdout, &["two: ", "a.txt", "red: ", "apart"]);
    assert_eq!(rows(&world.json("list", 0), "id state"), ["four landed", "red waiting", "two waiting", "one landed"]);
    assert_eq!(world.sh("ls; cat a.txt"), "a.txt\nd\nrenamed\n1");
}

#[test]
fn a_finished_task_is_taken_out_and_the_others_are_not_paid_for_again() {
    let world = World::new("touch $task.txt");
    world.check("ok", "true");
    let tasks = json!([{"id": "x"}, {"id": "y"}, {"id": "z", "depends_on": ["x"]}]);
    world.json(&world.graph(json!({"order": "declared", "tasks": tasks})), 0);
    let run = world.json("resume r --skip x", 0);
    assert_eq!((row(&run, "state partial"), world.calls().len()), ("verified true".into(), 3));
    world.json("land r", 0);
    assert_eq!(world.sh("ls; git log --format=%s | wc -l | tr -d ' '"), "a.txt\ny.txt\n2");
    assert_eq!(world.json("resume r --skip y", 2)["error"]["code"], "task_has_left_the_run");
}

#[test]
fn the_report_lists_files_marks_dependencies_and_binaries_and_names_litter() {
    let world = World::new(
        r#"echo '{"dependencies": {"ms": "3", "left-pad": "1"}}' >package.json; printf 'a\000b' >logo.png
        seq 3000 >a.txt.bak; touch nohup.out; mkdir __pycache__; touch __pycache__/a.pyc; cp "$(command -v cat)" scratch"#,
    );
    world.configure("workspace.setup = []");
    world.check("ok", "true");
    world.commit(r#"echo '{"dependencies": {"ms": "2"}}' >package.json"#);
    world.json(&world.one_task("r"), 0);
    assert_has(world.greenrail("list").exits(0).stdout, "warnings");
    assert_eq!(world.sh("git diff --name-only main greenrail/r"), "logo.png\npackage.json");
    let report = world.greenrail("report").exits(0).stdout;
    assert_has_all(&report, &["binary", "new dependency: left-pad", "a.txt.bak", "nohup.out", "a.pyc", "scratch"]);
    assert!(!report.contains("Nothing.") && !report.contains("Unresolved"), "{report}");
    assert_eq!(world.sh("git show refs/greenrail/r/x/1-left-out:a.txt.bak | wc -l").trim(), "3000");
    assert_has(world.greenrail("diff --stat").exits(0).stdout, "2 files, +1 -1");
    let files = &world.json("diff r x --stat", 0)["files"];
    assert_eq!(rows(files, "path added binary"), ["logo.png 0 true", "package.json 1 false"]);
}

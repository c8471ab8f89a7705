//! Stopping one task, interrupting it, and taking it over, while the others go on.

use super::*;
use crate::world::Tmux;

/// `x` works until it is told to hurry, and `y` until the test lets it end.
fn two_at_work() -> (World, crate::world::Running) {
    let world = World::new(
        r#"echo $attempt >>$task.txt
        grep -q Hurry "$GREENRAIL_PROMPT_FILE" || hold $task"#,
    );
    world.check("ok", "test ! -e bad");
    let running = world.spawn(&format!("--json {}", world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}]}))));
    world.wait_for_hold("x");
    world.wait_for_hold("y");
    (world, running)
}

#[test]
fn one_task_is_stopped_and_keeps_its_files() {
    let (world, running) = two_at_work();
    world.json("abort r x", 0);
    let run = world.status_until("r", |run| task(run, "x")["state"] == "cancelled");
    assert_eq!(task(&run, "y")["state"], "running");
    world.release("y");
    assert_eq!(rows(&running.finish().exits(1).json()["tasks"], "state"), ["cancelled", "done"]);
    world.json("resume r --retry x --requirements Hurry", 0);
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "1\n2");
}

#[test]
fn new_words_reach_a_task_before_its_call_ends() {
    let (world, running) = two_at_work();
    assert_eq!(world.json("followup r Hurry --now", 2)["error"]["code"], "which_task");
    world.json("followup r x Hurry --now", 0);
    let run = world.status_until("r", |run| task(run, "x")["state"] == "done");
    assert_eq!(rows(&run["tasks"], "state attempts"), ["done 0", "running 0"]);
    world.release("y");
    running.finish().exits(0);
    assert_eq!(world.sh("git show greenrail/r:x.txt greenrail/r:y.txt"), "1\n2\n1");
}

#[test]
fn a_person_takes_over_in_the_workspace_and_their_files_are_checked() {
    let (world, running) = two_at_work();
    assert_has(world.greenrail("takeover r x").exits(2).stderr, "needs a terminal");
    let tmux = Tmux::new(&world);
    tmux.start_greenrail(&world, "takeover r x");
    tmux.wait_for("x is yours");
    assert_eq!(rows(&world.json("status r", 0)["waiting"], "kind"), ["takeover"]);
    world.release("y");
    running.finish().exits(3);

    // A `command` agent has no interactive program, so the person gets a shell.
    tmux.type_line("echo mine >>x.txt; touch bad; echo spoilt >>~/.gitconfig; exit");
    assert_has(tmux.wait_for("EXIT 1"), "check `ok` failed");
    assert_eq!(world.calls().len(), 2);
    assert!(!world.sh("cat ~/.gitconfig; git status --short").contains("spoilt"));

    tmux.start_greenrail(&world, "takeover");
    tmux.wait_for("x is yours");
    tmux.type_line("rm bad; exit");
    tmux.wait_for("EXIT 0");
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "1\nmine");
}

#[test]
fn a_closed_terminal_and_a_kill_lose_none_of_a_persons_files() {
    let world = World::new("echo theirs >x.txt");
    world.check("ok", "true");
    world.json(&world.graph(json!({"tasks": [{"id": "x"}]})), 0);
    let type_in_takeover = |line: &str| {
        let tmux = Tmux::new(&world);
        tmux.run(&["new-session", "-d", world.binary().to_str().unwrap(), "takeover", "r"]);
        tmux.wait_for("x is yours");
        tmux.type_line(&format!("{line}; echo $((6 * 7))"));
        tmux.wait_for("42\n");
        tmux
    };
    let tmux = type_in_takeover("echo first >>x.txt");
    let pid = tmux.run(&["display-message", "-p", "#{pane_pid}"]);
    world.sh(&format!("kill -KILL {pid}"));
    drop(tmux);
    assert_has(world.greenrail("land r").exits(2).stderr, "greenrail takeover r x");
    assert_has(world.greenrail("delete r").stdout, "your files from the takeover of x");

    drop(type_in_takeover("echo second >>x.txt"));
    world.status_until("r", |run| run["state"] == "verified" && run["tasks"][1]["state"] == "done");
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "theirs\nfirst\nsecond");
}

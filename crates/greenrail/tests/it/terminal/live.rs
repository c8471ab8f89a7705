//! The live rows under a followed run, and the pager. The agents are scripts.

use super::Terminal;
use crate::world::{World, assert_has, assert_has_all};
use serde_json::{Value, json};
use std::fs;

pub(super) const BUSY: &str = r#"
    spend 0.25
    printf '%s\n' '{"type": "tool", "name": "shell", "detail": "make 検証\u001b[2J'"$task"'"}'
    hold "$task"
    echo "$task" >"$task.txt""#;

fn tasks(count: usize) -> Value {
    json!({"tasks": (1..=count).map(|number| json!({"id": format!("t{number}")})).collect::<Vec<_>>()})
}

#[test]
fn rows_show_each_task_the_train_and_the_budget_and_leave_nothing_behind() {
    let world = World::new(BUSY);
    world.check("slow", "[ ! -e t1.txt ] || { echo compiling; hold check; }");
    let terminal = Terminal::sized(&world, (100, 40), "", &world.graph(tasks(2)));
    terminal.wait_for_screen(&[
        "running  t1  implementer on scripted  $0.25  $ make 検証t1",
        "検証t2",
        "$0.50 of $10.00",
    ]);
    world.release("t1");
    terminal.wait_for_screen(&["train    checking t1", "check `slow`", "compiling"]);
    world.release("check");
    let screen = terminal.wait_for_screen(&["done     t1", "1/2 done · 1 running"]);
    assert!(screen.find("done     t1") < screen.find("running  t2"), "{screen}");
    world.release("t2");
    let history = terminal.wait_for_history(1, "[exit 0]");
    assert!(!history.contains("budget") && !history.contains("make 検証"), "{history}");
}

#[test]
fn rows_show_a_car_behind_another() {
    let world = World::new(BUSY);
    world.check("slow", "[ ! -e t1.txt ] || hold check");
    let terminal = Terminal::sized(&world, (100, 40), "", &world.graph(tasks(2)));
    world.release("t1");
    terminal.wait_for_screen(&["train    checking t1"]);
    world.release("t2");
    terminal.wait_for_screen(&["train    checking t1 · then t2", "checking t2  check `slow`"]);
    world.release("check");
    assert_has(terminal.wait_for_history(1, "[exit 0]"), "`slow` on t2 behind t1");
}

#[test]
fn rows_fit_a_small_terminal_and_follow_its_size() {
    let world = World::new(BUSY);
    world.check("ok", "true");
    let terminal = Terminal::sized(&world, (100, 30), "NO_COLOR=1", &world.graph(tasks(4)));
    terminal.wait_for_screen(&["検証t1", "検証t2", "検証t3", "検証t4"]);
    terminal.resize(30, 10);
    terminal.wait_for_screen(&["$0.25  $ make 検…", "… and 2 more at work", "0/4 done"]);
    terminal.resize(100, 30);
    let screen = terminal.wait_for_screen(&["検証t4", "$1.00 of $10.00"]);
    assert_eq!(screen.matches("budget").count(), 1, "{screen}");
    assert!(!terminal.tmux(&["capture-pane", "-p", "-e"]).contains('\x1b'));
    terminal.keys(&["C-c"]);
    assert!(!terminal.wait_for_screen(&["[exit 130]"]).contains("budget"));
}

#[test]
fn a_ci_job_gets_plain_lines_even_on_a_terminal() {
    let world = World::new(BUSY);
    world.check("ok", "true");
    let terminal = Terminal::run(&world, "hold start; CI=true NO_COLOR=1", &world.graph(tasks(1)));
    terminal.tmux(&["pipe-pane", "cat >\"$SHARED/written\""]);
    for name in ["start", "t1"] {
        world.release(name);
    }
    let written = || fs::read_to_string(world.shared.join("written")).unwrap_or_default();
    crate::world::until("the end", || written().contains("[exit 0]"));
    assert!(written().contains("done     t1") && !written().contains('\x1b'), "{:?}", written());
}

#[test]
fn a_run_goes_on_while_its_terminal_is_stopped() {
    let world = World::new(BUSY);
    world.check("ok", "true");
    let terminal = Terminal::run(&world, "", &format!("--json {}", world.graph(tasks(1))));
    terminal.wait_for_screen(&["検証t1"]);
    terminal.keys(&["C-s"]);
    world.release("t1");
    world.status_until("r", |run| run["state"] == "verified");
    assert!(!terminal.wait_for_screen(&[]).contains("the final gate is green"));
    terminal.keys(&["C-q"]);
    assert_has(terminal.wait_for_history(1, "[exit 0]"), "the final gate is green");
}

#[test]
fn a_diff_goes_through_the_pager_that_git_would_choose() {
    let world = super::world();
    world.greenrail(&world.one_task("r")).exits(0);
    let paged = |variables: &str, args| Terminal::run(&world, variables, args).wait_for_history(1, "[exit 0]");
    let variable = r#"PAGER='sed "s/^/PAGER $LESS /"'"#;
    assert_has(paged(variable, "diff"), r"PAGER FRX +x\u{1b}[2J");
    world.sh("git config core.pager \"sed 's/^/core /'\"");
    assert_has(paged(variable, "diff"), "core +x");
    world.sh("git config pager.diff \"sed 's/^/own /'\"");
    assert_has(paged(variable, "diff"), "own +x");
    assert_has_all(paged("GIT_PAGER=absent", "diff"), &["\n+x", "Cannot start the pager \"absent\""]);
    assert_has(paged("", "diff --no-pager"), "\n+x");
    world.sh("git config pager.diff false");
    assert_has(paged(variable, "diff"), "\n+x");
}

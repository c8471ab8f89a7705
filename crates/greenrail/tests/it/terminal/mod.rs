//! Prompts and colour in a real terminal: tmux, on a socket of the test's own.

mod live;
mod watch;

use crate::world::{Terminal, World, assert_has, assert_has_all};
use serde_json::json;
use std::fs;

const ASKS: &str = r#"
    case $task$attempt in
    ask1) result '{"status": "blocked", "decisions": [
        {"key": "db", "question": "Which database?",
         "options": [{"id": "a", "text": "SQLite", "recommended": true}, {"id": "b", "text": "Postgres"}]},
        {"key": "name", "question": "Which name?"}]}'; exit;;
    slow1) hold slow;;
    esac
    printf '%s\033[2J\n' "$task" >"$task.txt""#;
const PLAN_PROMPT: &str = "Start this plan?";

fn world() -> World {
    let world = World::new(ASKS);
    world.check("ok", "true");
    world
}

#[test]
fn a_question_is_asked_in_place_while_other_tasks_go_on() {
    let world = world();
    let terminal = Terminal::run(&world, "", &world.graph(json!({"tasks": [{"id": "ask"}, {"id": "slow"}]})));
    let screen = terminal.wait_for_history(1, "Your answer");
    assert_has(&screen, "1) a: SQLite (recommended by the agent)");
    terminal.keys(&["2", "Enter"]);
    terminal.wait_for_history(2, "Your answer");

    // Progress goes above the prompt, and leaves what is half typed in place.
    terminal.keys(&["名前は ", "half"]);
    terminal.wait_for_history(1, "half");
    world.release("slow");
    let screen = terminal.wait_for_history(1, "done     slow");
    let below = screen.split_once("done     slow").unwrap().1;
    assert!(below.lines().any(|line| line.trim_end().ends_with("for later): 名前は half")), "{screen}");
    terminal.keys(&[" and half", "Enter"]);
    assert_has(terminal.wait_for_history(1, "[exit 0]"), "r: verified");
    let prompt = world.prompt("ask implementer 2");
    assert_has(&prompt, "b: Postgres");
    assert_has(&prompt, "名前は half and half");
    assert_eq!(world.json("report", 0)["decisions"][0]["via"], "terminal");
    assert_eq!(world.json("memory", 0).as_array().unwrap().len(), 2);
}

#[test]
fn an_answer_from_another_terminal_wins_and_the_rest_can_wait() {
    let world = world();
    let terminal = Terminal::run(&world, "", &world.graph(json!({"tasks": [{"id": "ask"}]})));
    terminal.wait_for_history(1, "Your answer");
    terminal.keys(&["meant for d1"]);
    terminal.wait_for_history(1, "meant for d1");
    world.json("answer r d1 elsewhere", 0);
    assert_has(terminal.wait_for_history(2, "Your answer"), "Question d1 was settled elsewhere");
    // What was typed for the first question must not answer the second.
    terminal.keys(&["Enter"]);
    terminal.wait_for_history(3, "Your answer");
    terminal.keys(&["C-d"]);
    assert_has(terminal.wait_for_history(1, "[exit 3]"), "greenrail answer r d2");
    let decisions = &world.json("report", 0)["decisions"];
    assert_eq!(json!([decisions[0]["answer"], decisions[1]["answer"]]), json!(["elsewhere", null]));

    let terminal = Terminal::run(&world, "", "resume");
    assert_has(terminal.wait_for_history(1, "Your answer"), "Question d2");
    terminal.keys(&["C-c"]);
    terminal.wait_for_history(1, "[exit 130]");
    assert_eq!(world.json("decisions", 0)[0]["id"], "d2");
}

#[test]
fn a_plan_is_edited_until_it_is_valid_and_then_approved() {
    let world = world();
    // The editor takes its edit from the terminal, which shows that it has the keyboard to itself.
    let editor = world
        .script("editor", r#"echo Editing; read -r edit; sed "$edit" "$1" >"$SHARED/new"; cat "$SHARED/new" >"$1""#);
    let start = format!("{} --review-plan", world.graph(json!({"tasks": [{"id": "x"}]})));
    let terminal = Terminal::run(&world, &format!("EDITOR='sh {}'", editor[2]), &start);
    assert_has(terminal.wait_for_history(1, PLAN_PROMPT), "Projected cost");
    for (round, edit, result) in
        [(1, "s/implementer/nobody/; s/Do x/Do it well/", "`nobody`"), (2, "s/nobody/implementer/", "Do it well.")]
    {
        terminal.keys(&["e", "Enter"]);
        terminal.wait_for_history(round, "Editing");
        terminal.keys(&[edit, "Enter"]);
        assert_has(terminal.wait_for_history(round + 1, PLAN_PROMPT), result);
    }
    assert_eq!(world.calls(), [""; 0]);
    terminal.keys(&["y", "Enter"]);
    terminal.wait_for_history(1, "[exit 0]");
    assert_has(world.prompt("x implementer 1"), "Do it well.");
}

#[test]
fn an_edit_of_the_plan_keeps_its_follow_ups() {
    let world = world();
    world.json(&format!("{} --review-plan", world.one_task("r")), 3);
    world.json("followup r x 'Use tabs.'", 3);
    let editor = world.script("editor", r#"sed 's/Do x/Edited/' "$1" >"$SHARED/new"; cat "$SHARED/new" >"$1""#);
    let terminal = Terminal::run(&world, &format!("EDITOR='sh {}'", editor[2]), "resume");
    for (round, key) in [(1, "e"), (2, "y")] {
        terminal.wait_for_history(round, PLAN_PROMPT);
        terminal.keys(&[key, "Enter"]);
    }
    terminal.wait_for_history(1, "[exit 0]");
    assert_has_all(world.prompt("x implementer 1"), &["Edited.", "Use tabs."]);
}

#[test]
fn an_edit_that_comes_after_an_approval_elsewhere_is_refused_and_kept() {
    let world = world();
    let editor =
        world.script("editor", r#"sed 's/Do x/Too late/' "$1" >"$SHARED/new"; cat "$SHARED/new" >"$1"; hold editor"#);
    let start = format!("{} --review-plan", world.graph(json!({"tasks": [{"id": "x"}]})));
    let terminal = Terminal::run(&world, &format!("TMPDIR=\"$SHARED\" EDITOR='sh {}'", editor[2]), &start);
    terminal.wait_for_history(1, PLAN_PROMPT);
    terminal.keys(&["e", "Enter"]);
    world.wait_for_hold("editor");
    world.json("approve", 0);
    world.release("editor");
    let screen = terminal.wait_for_history(1, "[exit 0]");
    let kept = screen.lines().find_map(|line| line.strip_prefix("Your edits were not applied. They are in "));
    assert_has(fs::read_to_string(kept.expect(&screen).trim_end()).unwrap(), "Too late");
    assert_has(world.prompt("x implementer 1"), "Do x.");
}

#[test]
fn a_plan_can_be_left_for_later_or_turned_down() {
    let world = world();
    let start = format!("{} --review-plan", world.graph(json!({"tasks": [{"id": "x"}]})));
    for (args, key, end, state) in [(&*start, "l", "[exit 3]", "waiting"), ("resume", "n", "[exit 1]", "aborted")] {
        let terminal = Terminal::run(&world, "", args);
        terminal.wait_for_history(1, PLAN_PROMPT);
        terminal.keys(&[key, "Enter"]);
        terminal.wait_for_history(1, end);
        assert_eq!(world.json("status", 0)["state"], state);
    }
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn a_terminal_gets_colour_unless_told_otherwise_and_a_patch_cannot_steer_it() {
    let world = world();
    world.greenrail(&world.graph(json!({"tasks": [{"id": "x"}]}))).exits(0);
    for (variables, has_colour) in [("", true), ("NO_COLOR=1", false)] {
        let terminal = Terminal::run(&world, variables, "diff");
        assert_has(terminal.wait_for_history(1, "[exit 0]"), r"+x\u{1b}[2J");
        assert_eq!(terminal.tmux(&["capture-pane", "-p", "-e"]).contains("\x1b[32m"), has_colour);
    }
    assert_has(world.greenrail("diff").stdout, "+x\x1b[2J\n");
}

#[test]
fn trust_asks_first_and_accepts_only_what_it_showed() {
    let world = World::bare();
    let is_trusted = |mode: &str| {
        world.sh(&format!("echo 'sandbox.mode = \"{mode}\"' >greenrail.toml"));
        world.json("trust --dry-run", 0)["files"][0]["trusted"] == true
    };
    for (answer, exit, accepts) in [("", "[exit 1]", false), ("y", "[exit 0]", true)] {
        assert!(!is_trusted("required"));
        let terminal = Terminal::run(&world, "", "trust");
        assert_has(terminal.wait_for_history(1, "Trust them?"), "sandbox.mode = \"required\"");
        // The file changes while the question is on the screen.
        assert!(!is_trusted("off"));
        terminal.keys(&[answer, "Enter"]);
        terminal.wait_for_history(1, exit);
        assert_eq!((is_trusted("off"), is_trusted("required")), (false, accepts));
    }
}

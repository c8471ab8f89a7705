//! Tests of the full-screen `greenrail watch`, in tmux. The agents are scripts.

use super::{Terminal, live::BUSY};
use crate::{
    publishing::put_on_a_forge,
    world::{World, assert_has, assert_has_all},
};
use greenrail_testkit::hosted::Flavour;
use serde_json::json;
use std::fs;

fn watch(world: &World) -> Terminal {
    Terminal::sized(world, (110, 30), "", "watch")
}

#[test]
fn a_run_is_followed_answered_revised_from_its_diff_and_landed() {
    let world = World::new(&format!(
        r#"case $task$attempt in
        ask1) result '{{"status": "blocked", "decisions": [{{"key": "db", "question": "Which database?",
            "options": [{{"id": "a", "text": "SQLite"}}, {{"id": "b", "text": "Postgres"}}]}}]}}';;
        slow1) {BUSY}
            ;;
        *) printf 'first\nsecond\n' >"$task.txt";;
        esac"#
    ));
    world.check("ok", "true");
    let terminal = watch(&world);
    terminal.wait_for_screen(&["No runs yet"]);
    let graph = json!({"tasks": [{"id": "ask"}, {"id": "slow"}, {"id": "then", "depends_on": ["ask"]}]});
    world.json(&format!("{} --detach", world.graph(graph)), 0);
    terminal.wait_for_screen(&[
        "! Which database?",
        "a answer",
        "└ ○ then",
        "● slow",
        "$ make 検証",
        "$0.25 of $10.00",
    ]);
    terminal.keys(&["Enter", "G", "t"]);
    terminal.wait_for_screen(&["1/1 slow: implementer on scripted", r"$ make 検証\u{1b}[2Jslow"]);
    terminal.keys(&["a"]);
    terminal.wait_for_screen(&["2) b: Postgres"]);
    terminal.keys(&["2", "Enter"]);
    world.release("slow");
    terminal.wait_for_screen(&["L land", "-- "]);
    assert_has(world.prompt("ask implementer 2"), "b: Postgres");

    terminal.keys(&["h", "g", "d"]);
    terminal.wait_for_screen(&["1/3 ask.txt", "2 +second"]);
    terminal.keys(&["jjj", "f", "ay more", "Home", "S"]);
    terminal.wait_for_screen(&["ask.txt:2  second", "> Say more"]);
    terminal.keys(&["Enter"]);
    terminal.wait_for_screen(&["4/4 done", "L land"]);
    assert_has_all(world.prompt(world.calls().last().unwrap()), &["Say more", "line 2 of ask.txt", "> second"]);

    terminal.keys(&["L"]);
    terminal.wait_for_screen(&["Land (r)?", "the files in its checkout change"]);
    terminal.keys(&["Enter", "n"]);
    terminal.wait_for_screen(&["L land"]);
    assert_eq!(world.json("status", 0)["state"], "verified");
    terminal.keys(&["L", "y"]);
    terminal.wait_for_screen(&["r  landed"]);
    assert_eq!(world.sh("cat ask.txt slow.txt"), "first\nsecond\nslow");
    assert_eq!(world.json("report", 0)["decisions"][0]["via"], "terminal");
    terminal.keys(&["q"]);
    terminal.wait_for_screen(&["[exit 0]"]);
}

#[test]
fn an_approval_is_of_the_version_that_was_shown_and_the_run_outlives_the_screen() {
    let world = World::new(BUSY);
    world.check("ok", "true");
    let shown = world.json(&format!("{} --review-plan", world.one_task("r")), 3)["version"].clone();
    let terminal = watch(&world);
    terminal.wait_for_screen(&["A approve"]);
    terminal.keys(&["A"]);
    terminal.wait_for_screen(&[&format!("Approve version {shown} (r)?"), "Projected cost"]);
    world.json("followup r 'Add more.'", 3);
    terminal.wait_for_screen(&["0/2 done"]);
    terminal.keys(&["y"]);
    terminal.wait_for_screen(&["r has changed"]);
    assert_eq!(world.calls(), [""; 0]);
    terminal.keys(&["A", "y", "q"]);
    terminal.wait_for_screen(&["[exit 0]"]);
    drop(terminal);
    world.wait_for_hold("x");

    let terminal = watch(&world);
    terminal.wait_for_screen(&["r  running"]);
    terminal.keys(&["X"]);
    terminal.wait_for_screen(&["Abort (r)?"]);
    terminal.keys(&["y"]);
    terminal.wait_for_screen(&["r  aborted"]);
}

#[test]
fn a_failure_is_read_and_retried_and_hostile_text_stays_text_at_any_size() {
    let world = World::new(r#"printf 'a\033]2;owned\007\n' >"$(printf 'e\033[2J語.txt')"; echo "$attempt" >n"#);
    world.check("picky", r#"[ ! -e n ] || grep -q 2 n || { printf 'wanted 2\033]2;owned\007\n'; exit 1; }"#);
    world.configure("run.attempts = 1");
    world.json(&world.graph(json!({"goal": "Mend \u{1b}[2J it", "tasks": [{"id": "x"}]})), 1);
    let terminal = watch(&world);
    terminal.wait_for_screen(&[r"Mend \u{1b}[2J it", "✗ x", "r retry"]);
    terminal.keys(&["j", "c"]);
    terminal.wait_for_screen(&["red: `picky` on x", r"wanted 2\u{1b}]2;owned\u{7}"]);
    terminal.keys(&["d"]);
    terminal.wait_for_screen(&[r"── e\u{1b}[2J語.txt", r"+a\u{1b}]2;owned\u{7}"]);
    assert!(!terminal.tmux(&["display", "-p", "#{pane_title}"]).contains("owned"));
    terminal.keys(&["r", "Write 2"]);
    for (columns, rows) in [(1, 1), (3, 30), (80, 2), (7, 7), (36, 16)] {
        terminal.resize(columns, rows);
    }
    terminal.wait_for_screen(&["Retry x", "> Write 2", "o  t  c  [diff]  p", "Esc cancel"]);
    terminal.keys(&["Enter"]);
    terminal.wait_for_screen(&["r  verified", "q quit"]);
    assert_has(world.prompt("x implementer 2"), "Write 2");
}

#[test]
fn the_proof_is_shown_and_a_run_is_published_and_another_dismissed() {
    let mut world = crate::proof::python();
    let forge = put_on_a_forge(&mut world, Flavour::GitHub);
    crate::proof::set_agent(
        &world,
        r"[ $GREENRAIL_RUN = r ] || exit 1; proven; printf '\n\ndef triple(x):\n    return x * 3\n' >>calc.py",
    );
    world.json("run 'Add nothing' --id bad", 1);
    world.json("run 'Add double' --id r", 0);
    let terminal = Terminal::sized(&world, (110, 50), "", "watch");
    terminal.wait_for_screen(&["test_double", "calc.py:13 triple", "P publish"]);
    terminal.keys(&["d"]);
    terminal.wait_for_screen(&["14 !    return x * 3", "10 +    return x * 2"]);
    terminal.keys(&["P"]);
    terminal.wait_for_screen(&["Publish (r)?", "Push greenrail/r to origin", "Open a draft in team/app"]);
    assert!(forge.state().pulls.is_empty());
    terminal.keys(&["y"]);
    terminal.wait_for_screen(&["r  published"]);
    assert_eq!(forge.state().pulls.len(), 1);

    terminal.keys(&["h", "h", "j"]);
    terminal.wait_for_screen(&["bad  failed", "D dismiss"]);
    terminal.keys(&["D", "y"]);
    terminal.wait_for_screen(&["bad  failed, dismissed", "D restore"]);
}

#[test]
fn a_long_log_a_long_diff_and_a_thousand_tasks_are_paged() {
    let world = World::new("seq 1200 >numbers");
    world.check(
        "loud",
        "[ ! -e numbers ] || { echo begins; yes \"$(seq -s . 400)\" | head -c 100000000; echo; seq 9000; }",
    );
    world.json(&world.one_task("r"), 0);
    let tasks: Vec<_> = (0..1000).map(|number| json!({"id": format!("t{number}"), "kind": "text"})).collect();
    world.json(&format!("{} --review-plan", world.graph(json!({"id": "wide", "tasks": tasks}))), 3);
    let terminal = watch(&world);
    terminal.wait_for_screen(&["0/1000 done"]);
    terminal.keys(&["G"]);
    terminal.wait_for_screen(&["○ t999", "1000 of 1000"]);
    terminal.keys(&["h", "j"]);
    terminal.wait_for_screen(&["r  verified"]);
    terminal.keys(&["l", "j", "c"]);
    terminal.wait_for_screen(&["┃ 9000 "]);
    // Further back than one page of the log reaches.
    terminal.keys(&["-N", "340", "PageUp"]);
    terminal.wait_for_screen(&["┃ 1170 "]);
    terminal.keys(&["g"]);
    terminal.wait_for_screen(&["┃ begins"]);
    terminal.keys(&["d"]);
    terminal.wait_for_screen(&["1 +1 "]);
    terminal.keys(&["-N", "60", "PageDown"]);
    terminal.wait_for_screen(&["1200 +1200"]);
}

#[test]
fn the_terminal_is_given_back_after_a_signal_and_is_needed_at_all() {
    let world = World::bare();
    world.add_tool("stty");
    assert_has(world.greenrail("watch").exits(2).stderr, "greenrail status");
    for signal in ["TERM", "HUP"] {
        let before = r#"stty -g >"$SHARED/before"; sh -c 'echo $$ >"$SHARED/pid"; exec "$@"' sh"#;
        let terminal = Terminal::run(&world, before, r#"watch; code=$?; stty -g >"$SHARED/after"; (exit $code)"#);
        terminal.wait_for_screen(&["No runs yet"]);
        world.sh(&format!(r#"kill -{signal} "$(cat "$SHARED/pid")""#));
        terminal.wait_for_screen(&["[exit 130]"]);
        assert_eq!(terminal.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]).trim(), "0 1");
        let [before, after] = ["before", "after"].map(|name| fs::read(world.shared.join(name)).unwrap());
        assert_eq!(before, after);
    }
}

#[test]
fn a_run_that_cannot_be_read_is_listed_with_its_cause_beside_the_others() {
    let world = World::tiered("did");
    for id in ["fine", "odd"] {
        world.json(&world.one_task(id), 0);
    }
    let store = rusqlite::Connection::open(world.state.join("store/store.db")).unwrap();
    store.execute("UPDATE records SET version = 999 WHERE run = 'odd'", []).unwrap();
    watch(&world).wait_for_screen(&["unreadable", "odd was written by a newer greenrail", "fine", "verified"]);
}

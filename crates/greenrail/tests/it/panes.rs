//! Agents' panes in the real tmux, on a socket of the test's own. Herdr is only imitated, from its documentation.

use crate::world::{Tmux, World, assert_has, assert_has_all, text, until, write};
use rustix::process::Signal;
use serde_json::json;

const TALKS: &str = r#"
    printf '{"type": "tool", "name": "shell", "detail": "%s \\u001b]2;owned\\u0007 #(false) ;"}\n' "$task"
    hold $task-$model; did"#;

fn hosted(host: &str, script: &str) -> World {
    let world = World::tiered(script);
    world.configure(&format!("[run]\nhost = '{host}'"));
    world
}

/// Waits until the server has just these panes, each as `SESSION WINDOW`.
#[track_caller]
fn has_panes(tmux: &Tmux, expected: &[&str]) {
    until(&format!("the panes {expected:?}"), || {
        let listed = tmux.try_run(&["list-panes", "-a", "-F", "#{session_name} #{window_name}"]);
        listed.lines().count() == expected.len() && expected.iter().all(|pane| listed.lines().any(|it| it == *pane))
    });
}

#[track_caller]
fn shows(tmux: &Tmux, window: &str, part: &str) -> String {
    let screen = || tmux.try_run(&["capture-pane", "-p", "-J", "-t", window]);
    until(part, || screen().contains(part));
    screen()
}

#[test]
fn each_agent_has_a_window_in_the_users_session_until_its_task_settles() {
    let world = hosted("tmux", TALKS);
    world.add_tool("tmux");
    let tasks = json!([{"id": "a", "tier": "fast"}, {"id": "b"}, {"id": "c", "tier": "#{pid};"}]);
    world.configure("[tiers]\n'#{pid};' = ['big']");
    let run = format!("'{}' {} >../out 2>&1", env!("CARGO_BIN_EXE_greenrail"), world.graph(json!({"tasks": tasks})));
    let script = world.script("user", &format!("hold start; {run}; hold end"));
    let tmux = Tmux::new(&world);
    tmux.run(&["new-session", "-d", "-s", "mine", "-n", "shell", "sh", script[2].as_str().unwrap()]);
    tmux.run(&["set-option", "-g", "remain-on-exit", "on"]);
    world.release("start");

    has_panes(&tmux, &["mine shell", "mine implementer/fast", "mine implementer/balanced", "mine implementer/__pid__"]);
    assert_has(tmux.run(&["display-message", "-p", "-t", "mine:", "#{window_name}"]), "shell");
    let screen = shows(&tmux, "mine:implementer/fast", r"$ a \u{1b}]2;owned\u{7} #(false) ;");
    assert_has_all(&screen, &["== a of r", "== implementer 1 on small"]);
    assert!(!screen.contains("$ b"), "{screen}");
    let title = || tmux.run(&["display-message", "-p", "-t", "mine:implementer/fast", "#{pane_title}"]);
    until("the title", || title() == "implementer/fast\n");

    world.release("a-small");
    has_panes(&tmux, &["mine shell", "mine implementer/balanced", "mine implementer/__pid__"]);

    world.wait_for_hold("b-mid");
    tmux.run(&["kill-window", "-t", "mine:implementer/balanced"]);
    for agent in ["b-mid", "c-big"] {
        world.release(agent);
    }
    world.wait_for_hold("end");
    has_panes(&tmux, &["mine shell"]);
    let run = world.json("status", 0);
    assert_eq!((&run["state"], &run["warnings"], world.calls().len()), (&json!("verified"), &json!([]), 3));
    assert_eq!(world.sh("git show greenrail/r:b.txt"), "1");
}

#[test]
fn outside_tmux_a_run_has_a_session_that_follows_its_coordinator_and_its_tier() {
    let mut world = hosted("tmux", &format!("{TALKS}\nif [ $model = big ]; then rm bad; else echo broken >bad; fi"));
    world.configure("[tiers]\nbalanced = ['mid']");
    let tmux = Tmux::new(&world);
    tmux.make_default(&mut world);
    let coordinator = world.spawn(&world.one_task("r"));
    let first = ["greenrail-r greenrail", "greenrail-r implementer/balanced"];
    has_panes(&tmux, &first);
    world.wait_for_hold("x-mid");

    coordinator.stop(Signal::KILL);
    has_panes(&tmux, &[]);
    let resumed = world.spawn("resume r");
    has_panes(&tmux, &first);
    shows(&tmux, "greenrail-r:implementer/balanced", "$ x");
    assert_eq!(world.calls().len(), 1);

    world.release("x-mid");
    has_panes(&tmux, &["greenrail-r greenrail", "greenrail-r implementer/frontier"]);
    world.release("x-big");
    resumed.finish().exits(0);
    has_panes(&tmux, &[]);
    assert_eq!(world.sh("ls \"$GREENRAIL_HOME/runs/r\" | grep -c '^pane-' || true"), "0");
}

#[test]
fn a_host_that_is_missing_or_fails_is_a_warning() {
    for (host, has_tmux, cause) in [
        ("tmux", false, r#"panes: "tmux" did not start"#),
        ("herdr", false, r#"panes: "herdr" did not start"#),
        ("tmux", true, "no-server"),
    ] {
        let mut world = hosted(host, TALKS);
        if has_tmux {
            world.add_tool("tmux");
            world.env.insert("TMUX".into(), format!("{},1,0", text(&world.path("no-server"))));
        }
        let running = world.spawn(&format!("--json {}", world.one_task("r")));
        world.status_until("r", |run| run["warnings"] != json!([]));
        world.release("x-mid");
        let run = running.finish().exits(0).json();
        assert_has_all(run["warnings"][0].as_str().unwrap(), &[cause, "The run is not affected"]);
    }
    let world = hosted("screen", "");
    assert_has_all(world.greenrail(&world.one_task("r")).exits(2).stderr, &["run.host", "tmux"]);
}

#[test]
fn an_imitation_of_herdr_is_asked_for_a_tab_whose_shell_then_shows_the_transcript() {
    let mut world = hosted("herdr", TALKS);
    world.env.insert("HERDR_WORKSPACE_ID".into(), "w7".into());
    let imitation = r#"#!/bin/sh
        case "$1 $2" in
        "tab create")
            printf '%s\n' "$@" >"$SHARED/tab"
            echo '{"id": "1", "result": {"type": "tab_created", "tab": {"tab_id": "w7:t2"}, "root_pane": {"pane_id": "w7:p2"}}}';;
        "pane run")
            test "$3" = w7:p2 || exit 1
            while read -r word; do case $word in *=*) export "$word";; esac; done <"$SHARED/tab"
            (sh -c "$4" >"$SHARED/screen"; touch "$SHARED/reached-exit") & ;;
        *) exit 2;;
        esac"#;
    write(&world.path("bin/herdr"), imitation);
    world.sh("chmod +x ../bin/herdr");
    let running = world.spawn(&world.one_task("r"));
    until("the transcript", || std::fs::read_to_string(world.shared.join("screen")).is_ok_and(|it| it.contains("$ x")));
    assert_has(world.sh("cat \"$SHARED/tab\""), "--no-focus\n--label\nimplementer/balanced\n--workspace\nw7\n");
    world.release("x-mid");
    running.finish().exits(0);
    world.wait_for_hold("exit");
}

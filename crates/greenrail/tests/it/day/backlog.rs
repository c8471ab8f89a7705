//! One run for each item of a list, under limits that they share.

use super::*;
use crate::world::until;
use rustix::process::Signal;

fn write_list(world: &World, scripts: &[&str]) {
    write(&world.path("TODO.md"), &scripts.iter().map(|script| format!("- [ ] Do `{script}`\n")).collect::<String>());
}

const ASKS: &str = r#"result '{"status": "blocked", "decisions": [{"key": "k", "question": "Which colour?"}]}'"#;

#[test]
fn a_question_holds_up_nobody_and_a_repeat_starts_only_what_is_new() {
    let world = obedient();
    let notices = world.path("notices");
    world.configure(&format!("notify.command = ['sh', '-c', '{{ cat; echo; }} >>{}']", notices.display()));
    let mut scripts = vec![ASKS, "seq 3 >b.txt; spend 0.25", "touch bad"];
    write_list(&world, &scripts);
    let ran = world.greenrail("backlog ../TODO.md --parallel 1").exits(3);
    let parts = ["1 file, +3 -0", "$0.25", "Which colour?", "greenrail answer", "implement failed", "land --verified"];
    assert_has_all(&ran.stdout, &parts);
    let read = || std::fs::read_to_string(&notices).unwrap_or_default();
    until("the notice", || read().contains("runs"));
    let notice: Value = read().parse().unwrap();
    assert_eq!(rows(&notice["runs"], "state size/added"), ["waiting -", "verified 3", "failed -"]);

    assert_has(world.greenrail("backlog ../TODO.md").exits(0).stdout, "Nothing is new");
    scripts.insert(0, "touch c.txt");
    write_list(&world, &scripts);
    let items = world.json("backlog ../TODO.md", 0);
    assert_eq!(rows(&items, "outcome"), ["ran", "taken_before", "taken_before", "taken_before"]);
    assert_eq!(world.calls().len(), 4);

    // The history remembers what has landed, after its run is gone.
    let id = items[0]["id"].as_str().unwrap();
    world.json(&format!("land {id}"), 0);
    world.json(&format!("delete {id} --force"), 0);
    assert_has(world.greenrail("backlog ../TODO.md").exits(0).stdout, "done before");

    // So does a clone's, wherever the item has moved. The same words in a second place are a second goal.
    world.sh("git clone -q . ../clone");
    let outcomes = |list: &str| {
        write(&world.path("TODO.md"), &list.replace("ITEM", "- [ ] Do `touch c.txt`"));
        rows(&world.json("-C ../clone backlog ../TODO.md --dry-run", 0), "outcome")
    };
    assert_eq!(outcomes("# Later\nITEM"), ["taken_before"]);
    assert_eq!(outcomes("- [x] Other\n  ITEM\nITEM"), ["would_run", "taken_before"]);
}

#[test]
fn the_runs_share_one_cap_and_go_on_when_it_is_raised() {
    let world = obedient();
    world.configure("[models.m]\nagent = 'scripted'\nreserve_usd = 1");
    write_list(&world, &["touch b; spend 1", "touch c; spend 1", "touch d; spend 1", "touch e; spend 1"]);
    let spent =
        |items: &Value| items.as_array().unwrap().iter().filter_map(|it| it["run"]["cost_usd"].as_f64()).sum::<f64>();
    assert_eq!(spent(&world.json("backlog ../TODO.md --max-cost 2.5", 3)), 2.0);
    world.greenrail("backlog ../TODO.md --max-cost 2.5");
    assert_eq!(world.calls().len(), 2, "repeating the command gives no new money");
    let items = world.json("backlog ../TODO.md --max-cost 4.5", 0);
    assert_eq!((rows(&items, "run/state"), spent(&items)), (vec!["verified".to_owned(); 4], 4.0));
}

#[test]
fn the_runs_share_one_limit_on_calls_and_outlive_an_interruption() {
    let world = obedient();
    write_list(&world, &["hold b; touch b", "hold c; touch c", "touch d"]);
    let running = world.spawn("backlog ../TODO.md --parallel 2");
    world.wait_for_hold("b");
    world.wait_for_hold("c");
    assert_has(world.greenrail("backlog ../TODO.md").exits(2).stderr, "another process");
    assert_has(running.stop(Signal::INT).exits(130).stdout, "not started");
    assert_eq!(world.calls().len(), 2);

    world.release("b");
    world.release("c");
    assert_eq!(rows(&world.json("backlog ../TODO.md --detach", 0), "outcome"), ["would_run"; 3]);
    until("the backlog's end", || rows(&world.json("list", 0), "state") == ["verified"; 3]);
}

#[test]
fn a_backlog_sleeps_through_a_usage_limit() {
    let world = obedient();
    world.configure("health.quota = '1s'\nhealth.patience = '1ms'");
    write_list(&world, &["[ $attempt != 1 ] || { echo You have hit your usage limit >&2; exit 1; }; touch b"]);
    let id = world.json("backlog ../TODO.md", 0)[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(world.reported_calls(&id, "failure"), ["quota", "-"]);
}

#[test]
fn a_list_as_people_write_it_gives_the_same_goals_and_no_list_is_refused() {
    let world = obedient();
    let goals = |list: &str| {
        write(&world.path("TODO.md"), list);
        rows(&world.json("backlog ../TODO.md --dry-run", 0), "title")
    };
    let clean = goals("- [ ] Add one\n- [x] Add two\n- [ ] Add three\n");
    assert_eq!(clean.len(), 2);
    for list in [
        "\u{feff}# To do\r\n\r\n* [ ] Add one\r\n* [X] Add two\r\n* [ ] Add\r\n  three\r\n",
        "1. [ ] Add one\n2. [x] Add two\n   - [ ] Add three\n",
        "+ Add one\n\t+ with a note\n+ Add three\n\n```\n- [ ] code\n```\n",
    ] {
        assert_eq!(goals(list), clean, "{list}");
    }
    assert_has(world.greenrail("backlog ../TODO.md --model nonesuch").exits(2).stderr, "there is no model");
    assert_has(world.greenrail("backlog ../TODO.md --attach nothing.png").exits(2).stderr, "cannot attach");
    assert_has(world.greenrail("backlog a.txt").exits(2).stderr, "a.txt has no list");
    assert_eq!(world.json("list", 0), json!([]));
}

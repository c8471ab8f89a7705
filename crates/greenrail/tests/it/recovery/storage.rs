//! Many runs on one store, and a store that is locked or newer.

use super::*;
use crate::world::assert_has;
use rusqlite::Connection;

pub(crate) fn store(world: &World) -> Connection {
    Connection::open(world.state.join("store/store.db")).unwrap()
}

#[test]
fn twenty_runs_started_at_once_all_land() {
    let world = green(r#"hold start-$GREENRAIL_RUN; echo "$GREENRAIL_RUN" >"$GREENRAIL_RUN.txt""#);
    let ids: Vec<_> = (10..30).map(|number| format!("r{number}")).collect();
    let start = |id| world.spawn(&format!("{} --land", world.graph(json!({"id": id, "tasks": [{"id": "x"}]}))));
    let running: Vec<_> = ids.iter().map(start).collect();
    for id in &ids {
        world.wait_for_hold(&format!("start-{id}"));
    }
    for id in &ids {
        world.release(&format!("start-{id}"));
    }
    for run in running {
        run.finish().exits(0);
    }

    assert_eq!(world.sh("git status --porcelain; cat r*.txt"), ids.join("\n"));
    assert_eq!((world.sh("git rev-list --count main").as_str(), world.calls().len()), ("21", 20));
    let runs = world.json("list", 0);
    assert_eq!(runs.as_array().unwrap().iter().filter(|run| run["state"] == "landed").count(), 20);
    assert_nothing_astray(&world);
}

#[test]
fn a_locked_store_is_named_and_the_run_resumes() {
    let world = green(&format!("hold work; spend 0.25; {WRITES}"));
    let running = world.spawn(&run_of(&world, &["x"]));
    world.wait_for_hold("work");
    let other_program = store(&world);
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    world.release("work");
    assert_eq!(world.json("status r", 0)["id"], "r");
    let second = world.spawn(&world.graph(json!({"id": "second", "tasks": [{"id": "y"}]})));

    let said = running.finish().exits(1).stderr;
    for part in ["is locked by another process", "greenrail resume r"] {
        assert_has(&said, part);
    }
    assert_has(second.finish().exits(1).stderr, "is locked by another process");
    drop(other_program);
    let run = world.json("resume r", 0);
    assert_eq!((&run["state"], &run["cost_usd"]), (&json!("verified"), &json!(0.25)));
    assert_eq!(world.calls(), ["x implementer 1"]);
    assert_eq!(world.sh("git for-each-ref | grep -c second || true"), "0");
}

#[test]
fn what_a_newer_release_stored_is_refused_and_left_as_it_is() {
    let world = green(WRITES);
    world.json(&run_of(&world, &["x"]), 0);
    let commands = ["status r", "resume r", "land r", "delete r --force"];
    let refuses = |command: &str, cause| {
        let said = world.greenrail(command).exits(1).stderr;
        for part in [cause, "a newer greenrail", "upgrade"] {
            assert_has(&said, part);
        }
    };

    let sql = store(&world);
    let schema: i64 = sql.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap();
    sql.pragma_update(None, "user_version", 999).unwrap();
    for command in commands.into_iter().chain(["list", "run Anything"]) {
        refuses(command, "schema 999");
    }
    sql.pragma_update(None, "user_version", schema).unwrap();

    sql.execute("UPDATE records SET version = 999 WHERE seq = 3", []).unwrap();
    sql.execute("UPDATE runs SET summary = 'of another shape'", []).unwrap();
    for command in commands {
        refuses(command, "format 999");
    }
    assert_has(world.greenrail("gc --older-than 0s --force").exits(0).stderr, "format 999");
    // Other runs are not held up by it.
    world.json(&world.graph(json!({"id": "other", "tasks": [{"id": "y"}]})), 0);
    sql.execute("UPDATE records SET version = 2 WHERE seq = 3", []).unwrap();
    assert_eq!(world.json("land r", 0)["state"], "landed");
}

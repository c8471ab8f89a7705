//! One run whose journal is from a newer greenrail, or is damaged, among others.

use super::{storage::store, *};
use crate::world::{TestServer, assert_has, assert_has_all, row, rows};

const NEWER: &str = "upgrade greenrail";
const DAMAGED: &str = "is damaged";

/// Each with what the user must be told.
const FAULTS: [(&str, &str); 9] = [
    ("UPDATE records SET version = 999 WHERE run = 'odd' AND seq > 2", NEWER),
    ("UPDATE records SET json = replace(json, 'run_rested', 'run_teleported') WHERE run = 'odd'", NEWER),
    (r#"UPDATE records SET json = replace(json, '"type":"empty"', '"type":"sung"') WHERE run = 'odd'"#, NEWER),
    ("UPDATE records SET json = substr(json, 1, 20) WHERE run = 'odd' AND seq = 3", DAMAGED),
    ("UPDATE records SET json = CAST(x'7bff' AS TEXT) WHERE run = 'odd' AND seq = 3", DAMAGED),
    ("UPDATE records SET json = '{}' WHERE run = 'odd' AND seq = 0", DAMAGED),
    ("DELETE FROM records WHERE run = 'odd' AND seq = 3", DAMAGED),
    ("DELETE FROM records WHERE run = 'odd' AND seq > 3", DAMAGED),
    ("DELETE FROM records WHERE run = 'odd'; UPDATE runs SET summary = CAST(x'ff' AS TEXT) WHERE id = 'odd'", DAMAGED),
];

/// `done` is verified, `asks` waits for an answer, and `odd`, the latest, is verified.
fn three_runs() -> World {
    let asks = json!({"status": "blocked", "decisions": [{"key": "db", "question": "Which?", "options": []}]});
    let world = green(&format!("spend 0.25; {WRITES}; [ $GREENRAIL_RUN != asks ] || result '{asks}'"));
    for (id, code) in [("done", 0), ("asks", 3), ("odd", 0)] {
        world.json(&world.one_task(id), code);
    }
    world
}

#[test]
fn it_is_shown_with_its_cause_and_the_others_are_served() {
    let world = three_runs();
    let sql = store(&world);
    sql.execute_batch("CREATE TEMP TABLE whole AS SELECT * FROM records").unwrap();
    for (fault, cause) in FAULTS {
        sql.execute_batch(&format!("DELETE FROM records; INSERT INTO records SELECT * FROM whole; {fault}")).unwrap();
        let runs = world.json("list", 0);
        assert_eq!(rows(&runs, "id state"), ["odd unreadable", "asks waiting", "done verified"], "{fault}");
        let fields = |run: &Value| run.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        assert_eq!(fields(&runs[0]), fields(&runs[2]));
        let reason = row(&runs[0], "warnings/0");
        assert!(reason.contains(cause) && reason.contains("backup") == (cause == DAMAGED), "{fault}: {reason}");
        assert_has_all(world.greenrail("list").exits(0).stdout, &["unreadable", &reason]);

        let decisions = world.greenrail("--json decisions").exits(0);
        assert_eq!(rows(&decisions.json(), "run"), ["asks"]);
        assert_has(decisions.stderr, &reason);
        assert_eq!(row(&world.json("stats", 0), "runs total/cost_usd unreadable/0/id"), "2 0.5 odd");
        assert_eq!(row(&world.json("gc --older-than 0", 0), "runs/0/id runs/1 unreadable/0/id"), "done - odd");
        for command in ["status", "land", "status od", "decisions odd"] {
            assert_has(world.greenrail(command).exits(1).stderr, &reason);
        }
        assert_eq!(world.json("status do", 0)["id"], "done");
    }
}

#[test]
fn gc_leaves_all_of_it_and_a_server_goes_on() {
    let world = three_runs();
    world.json("repo add --name shop --path .", 0);
    let sql = store(&world);
    sql.execute("UPDATE records SET version = version + 900 WHERE run = 'odd'", []).unwrap();

    let served = TestServer::start(&world, "");
    let (address, token) = served.address_and_token();
    let headers = [format!("Host: {address}"), format!("Authorization: Bearer {token}")];
    let shows = |path: &str, part: &str| {
        served.send(&format!("GET {path}"), &[&headers[0], &headers[1]], "").take(200).any(|line| line.contains(part))
    };
    assert!(shows("/metrics", r#"greenrail_runs{state="unreadable"} 1"#));
    assert!(shows("/api/runs", "row-done") && shows("/api/runs", NEWER));

    assert_eq!(rows(&world.json("gc --older-than 0 --force", 0)["runs"], "id"), ["done"]);
    sql.execute("UPDATE records SET version = version - 900 WHERE run = 'odd'", []).unwrap();
    assert_has(world.greenrail("logs odd x").exits(0).stdout, "implementer");
    assert_eq!(world.json("land odd", 0)["state"], "landed");
}

#[test]
fn gc_leaves_its_workspace_even_if_the_repository_has_moved() {
    let world = three_runs();
    let sql = store(&world);
    sql.execute("UPDATE records SET version = version + 900 WHERE run = 'asks'", []).unwrap();
    let held_after_gc = || {
        world.json("gc --force", 0);
        world.sh(r#"find "$GREENRAIL_HOME/pools" -name holder | wc -l"#)
    };
    world.sh("mv .git ../moved.git");
    assert_eq!(held_after_gc(), "1");
    sql.execute("UPDATE records SET version = version - 900 WHERE run = 'asks'", []).unwrap();
    assert_eq!(held_after_gc(), "0");
}

#[test]
fn a_damaged_run_can_be_deleted_and_its_work_stays() {
    let world = three_runs();
    store(&world).execute("UPDATE records SET json = '{' WHERE run = 'odd' AND seq = 3", []).unwrap();
    assert_has(world.greenrail("delete odd").exits(0).stdout, "Left alone: the branch greenrail/odd");
    assert_eq!(world.json("delete odd --force", 0)["state"], "unreadable");
    assert_eq!(rows(&world.json("list", 0), "id"), ["asks", "done"]);
    assert_eq!(world.sh("git show greenrail/odd:x.txt"), "x");
}

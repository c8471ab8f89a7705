//! A database as schema 1 stores it, which every later release must open and carry on with.
//!
//! Until schema 1 is released, a change to it means writing the fixture again:
//! `GREENRAIL_WRITE_FIXTURE=1 cargo test -p greenrail-store stored`. After that, add a migration and a new fixture.

use super::{
    Team,
    queue::{HOUR, claim, info, job},
};
use crate::suite::{TestStore, mark, memory, step, with_run};
use greenrail_core::{cause::RefusalKind, decisions::Scope};
use greenrail_store::{Append, queue::*};
use greenrail_types::{ids::RunId, time::Timestamp};
use std::{env, fs};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/postgres-1.sql");

fn remembered() -> Append {
    let health = vec![mark("model", RefusalKind::Quota, 9)];
    let memories = vec![memory(Scope::Repo, "repo", "a")];
    Append { health, memories, ..step("1") }
}

/// Less the lines that name the server's release, or that differ in each dump.
fn dump(team: &Team, options: &[&str]) -> String {
    let dumped =
        team.server.client("pg_dump").unwrap().args(["--no-owner", "--inserts"]).args(options).output().unwrap();
    assert!(dumped.status.success());
    let is_kept = |line: &&str| !line.is_empty() && !["--", "\\", "SET "].iter().any(|start| line.starts_with(start));
    String::from_utf8(dumped.stdout).unwrap().lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect()
}

fn write_fixture() {
    let team = Team::new();
    let (store, id) = with_run(&team);
    store.append(&id, 1, &remembered()).unwrap();
    store.send(&id, "command").unwrap();
    let queue = store.queue().unwrap();
    queue.put_rules(&id, "rules").unwrap();
    queue.enqueue(&id, &[job(1), job(2)]).unwrap();
    let lease = claim(queue, "w").unwrap();
    queue.heartbeat(&info("w"), &[], HOUR).unwrap();
    queue.report(&lease, "spent").unwrap();
    queue.write_log(&lease, "out", 0, b"words").unwrap();
    fs::write(FIXTURE, dump(&team, &[])).unwrap();
}

#[test]
fn a_database_of_schema_1_is_read_and_carried_on() {
    if env::var_os("GREENRAIL_WRITE_FIXTURE").is_some() {
        write_fixture();
    }
    let team = Team::new();
    let fresh = Team::new();
    let id = RunId::from("run");
    team.sql(&format!("SET ROLE greenrail; SET check_function_bodies = off; {}", fs::read_to_string(FIXTURE).unwrap()));
    let store = team.open();
    let _ = fresh.open();
    let [migrated, made] = [&team, &fresh].map(|team| dump(team, &["--schema-only"]));
    assert_eq!(migrated, made, "Has a migration been edited? See the top of {}", file!());

    assert_eq!(store.records(&id, 0).unwrap().iter().map(|it| &it.json).collect::<Vec<_>>(), ["0", "1"]);
    assert_eq!(store.health(Timestamp(0)).unwrap(), remembered().health);
    assert_eq!(store.memories().unwrap()[0].1, remembered().memories[0]);
    assert_eq!(store.pending(&id).unwrap()[0].command, "command");
    assert_eq!(store.append(&id, 2, &step("2")).unwrap(), 3);
    let queue = store.queue().unwrap();
    let (lease, _) = queue.held_by("w").unwrap().remove(0);
    assert_eq!(queue.read_log(&lease, "out", 0).unwrap(), b"words");
    assert_eq!(queue.finish(&lease, "done").unwrap(), LeaseStatus::Current);
    assert_eq!(queue.changed_attempts(&id).unwrap()[0].reading.as_deref(), Some("spent"));
    let next = queue.claim("w", &["check".into()], HOUR).unwrap().unwrap();
    assert_eq!((next.order, queue.rules(next.rules).unwrap()), ("order 2".into(), Some("rules".into())));
}

//! A run as format 1 stores it, which every later release must open, report and resume.
//!
//! Until format 1 is released, a change to it means writing the fixture again:
//! `GREENRAIL_WRITE_FIXTURE=1 cargo test --test it stored_run`. After that, add a fixture for the new format instead.

use super::{storage::store, *};
use crate::world::{assert_has, write};
use rusqlite::Connection;
use std::path::{Path, PathBuf};

/// Stands for the world's folder.
const ROOT: &str = "{ROOT}/";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

/// `first` needs one correction, and `second` waits half way.
fn world() -> World {
    let world = World::new(
        r#"echo "call $attempt" >>"$task.txt"; spend 0.25; [ $task = first ] || hold second; echo done >>"$task.txt""#,
    );
    world.check("twice", "test ! -e first.txt || grep -q 'call 2' first.txt");
    world
}

fn write_fixture() {
    let world = world();
    let running = world.spawn(&format!(
        "{} --land",
        world.graph(json!({"tasks": [{"id": "first"}, {"id": "second", "depends_on": ["first"]}]}))
    ));
    world.reached("second");
    world.status_until("r", |run| run["cost_usd"] == 0.75);
    running.stop(Signal::INT).exits(130);
    write(&fixture("store.sql"), &dump(&store(&world)).replace(&text(&world.path("")), ROOT));
    write(&fixture("repository.fast-import"), &(world.sh("git fast-export --all") + "\n"));
}

fn dump(sql: &Connection) -> String {
    let column = |query: &str| -> Vec<String> {
        sql.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let mut lines = column("SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version");
    lines.extend(column("SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'"));
    for table in column("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'") {
        let values = column(&format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')"));
        lines.extend(column(&format!(
            "SELECT 'INSERT INTO {table} VALUES (' || {} || ')' FROM {table}",
            values.join(" || ', ' || ")
        )));
    }
    lines.join(";\n") + ";\n"
}

#[test]
fn a_run_stored_in_format_1_is_reported_and_resumed() {
    if std::env::var_os("GREENRAIL_WRITE_FIXTURE").is_some() {
        write_fixture();
    }
    let world = world();
    let history = text(&fixture("repository.fast-import"));
    world.sh(&format!(r#"git fast-import --quiet --force <'{history}'; mkdir -p "$GREENRAIL_HOME/store""#));
    let rows = fs::read_to_string(fixture("store.sql")).unwrap().replace(ROOT, &text(&world.path("")));
    store(&world).execute_batch(&format!("PRAGMA journal_mode = WAL; {rows}")).unwrap();

    let ran = world.greenrail("--json status r");
    assert_eq!(ran.code, Some(0), "{}\nHas the stored format changed? See the top of {}", ran.stdout, file!());
    let run = ran.json();
    assert_eq!(json!([run["state"], run["cost_usd"], run["base_moved"]]), json!(["interrupted", 0.75, false]));
    assert_eq!(json!([task(&run, "first")["state"], task(&run, "first")["attempts"]]), json!(["done", 1]));
    assert_eq!(world.json("list", 0)[0]["tasks"], run["tasks"]);
    assert_has(world.greenrail("report r").exits(0).stdout, "refs/greenrail/r/second/1");

    world.release("second");
    let run = world.json("resume r", 0);
    assert_eq!(json!([run["state"], run["cost_usd"], world.calls()]), json!(["landed", 1.0, ["second implementer 2"]]));
    assert_eq!(world.sh("cat second.txt"), "call 1\ncall 2\ndone");
}

//! A store in each format, with a run that every later release must open, report and resume, and all that runs share.
//!
//! Until the newest format is released, a change to it means writing the fixture again:
//! `GREENRAIL_WRITE_FIXTURE=1 cargo test --test it stored_run`. After that, add a fixture for the new format instead.

use super::{storage::store, *};
use crate::world::{assert_has, assert_has_all, rows, write};
use rusqlite::Connection;
use std::path::{Path, PathBuf};

/// Stands for the world's folder.
const ROOT: &str = "{ROOT}/";

fn fixture(format: u32, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}/{name}"))
}

/// `first` needs one correction, and `second` waits half way.
fn world() -> World {
    let world = World::new(
        r#"echo "call $attempt" >>"$task.txt"; spend 0.25; [ $task = first ] || hold second; echo done >>"$task.txt""#,
    );
    world.check("twice", "test ! -e first.txt || grep -q 'call 2' first.txt");
    world
}

/// Starts a run whose first model is out of quota, and whose agent then asks a question.
fn run_that_asks(world: &World, id: &str) -> String {
    let question = json!({"key": "store", "question": "Which store?", "options": [{"id": "a", "text": "A"}, {"id": "b", "text": "B"}]});
    world.agent(
        "asking",
        &format!(
            r#"[ $GREENRAIL_MODEL != spent ] || {{ echo '{{"type": "error", "message": "usage limit"}}'; exit 1; }}
        if grep -q "Use SQLite" "$GREENRAIL_PROMPT_FILE"; then echo ok >asked.txt; else result '{}'; fi"#,
            json!({"status": "blocked", "decisions": [question]})
        ),
    );
    write(&world.path("asking.toml"), "models.spent.agent = 'asking'\nmodels.fresh.agent = 'asking'");
    format!("--config ../asking.toml {}", world.one_task(id))
}

const NEEDS_TRUST: &str = "echo 'sandbox.gate = \"strict\"' >greenrail.toml";

fn write_fixture(format: u32) {
    let world = world();
    let running = world.spawn(&format!(
        "{} --land",
        world.graph(json!({"tasks": [{"id": "first"}, {"id": "second", "depends_on": ["first"]}]}))
    ));
    world.wait_for_hold("second");
    world.status_until("r", |run| run["cost_usd"] == 0.75);
    running.stop(Signal::INT).exits(130);
    world.json(&run_that_asks(&world, "earlier"), 3);
    world.json("answer earlier d1 'Use SQLite'", 0);
    // So that the fixture does not go stale.
    store(&world).execute("UPDATE health SET until = until * 2", []).unwrap();
    world.sh(NEEDS_TRUST);
    world.json("trust", 0);
    world.json("repo add --name shop --path . --default-branch main", 0);
    write(&fixture(format, "store.sql"), &dump(&store(&world)).replace(&text(&world.path("")), ROOT));
    write(&fixture(format, "repository.fast-import"), &(world.sh("git fast-export --all") + "\n"));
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

/// Each column of each table and index, in no matter what words they were declared.
fn layout(world: &World) -> Vec<String> {
    let query = "SELECT concat_ws(' ', s.name, c.name, c.type, c.\"notnull\", c.pk)
                 FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) c ORDER BY 1";
    store(world).prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_store_in_format_1_is_opened_and_its_run_resumed() {
    let world = open_and_resume(1);
    assert_has(world.greenrail("report earlier").exits(0).stdout, "Use SQLite (front end not recorded)");
}

#[test]
fn a_store_in_format_2_is_opened_and_its_run_resumed() {
    if std::env::var_os("GREENRAIL_WRITE_FIXTURE").is_some() {
        write_fixture(2);
    }
    let world = open_and_resume(2);
    assert_has_all(world.greenrail("report earlier").exits(0).stdout, &["Use SQLite", "command line"]);
}

fn open_and_resume(format: u32) -> World {
    let world = world();
    let history = text(&fixture(format, "repository.fast-import"));
    world.sh(&format!(r#"git fast-import --quiet --force <'{history}'; mkdir -p "$GREENRAIL_HOME/store""#));
    let sql = fs::read_to_string(fixture(format, "store.sql")).unwrap().replace(ROOT, &text(&world.path("")));
    store(&world).execute_batch(&format!("PRAGMA journal_mode = WAL; {sql}")).unwrap();

    let ran = world.greenrail("--json status r");
    assert_eq!(ran.code, Some(0), "{}\nHas the stored format changed? See the top of {}", ran.stdout, file!());
    let run = ran.json();
    assert_eq!(json!([run["state"], run["cost_usd"], run["base_moved"]]), json!(["interrupted", 0.75, false]));
    assert_eq!(json!([task(&run, "first")["state"], task(&run, "first")["attempts"]]), json!(["done", 1]));
    assert_eq!(world.json("list", 0)[1]["tasks"], run["tasks"]);
    assert_has(world.greenrail("report r").exits(0).stdout, "refs/greenrail/r/second/1");

    world.release("second");
    let run = world.json("resume r", 0);
    assert_eq!(json!([run["state"], run["cost_usd"], world.calls()]), json!(["landed", 1.0, ["second implementer 2"]]));
    assert_eq!(world.sh("cat second.txt"), "call 1\ncall 2\ndone");

    // The stored quota and the stored answer both count.
    world.json(&run_that_asks(&world, "later"), 0);
    assert_eq!(world.reported_calls("later", "model"), ["fresh", "fresh"]);
    world.sh(NEEDS_TRUST);
    assert_eq!(world.json("trust --dry-run", 0)["files"][0]["trusted"], true);
    assert_eq!(rows(&world.json("repo list", 0), "name default_branch"), ["shop main"]);

    let fresh = World::bare();
    fresh.json("repo add --name shop --path .", 0);
    assert_eq!(layout(&world), layout(&fresh), "a change of tables needs a migration. See the top of {}", file!());
    world
}

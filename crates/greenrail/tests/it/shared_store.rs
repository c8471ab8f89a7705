//! Choosing a PostgreSQL store, and bringing a history to it. The agents are scripts.

use crate::world::{World, assert_has, rows, text, write};
use greenrail_testkit::postgres::{PASSWORD, Postgres};
use serde_json::json;

/// With the run `done`, the run `asked` whose answer is remembered, and `origin` on a forge.
fn world_with_history() -> World {
    let asks = json!({"status": "blocked", "decisions": [{"key": "db", "question": "Which?", "options": []}]});
    let world = World::new(&format!(
        r#"spend 0.25; echo "$attempt" >"$task.txt"
        case "$task $attempt" in "asks 1") result '{asks}';; "slow 1") hold slow;; esac"#
    ));
    world.check("fine", "true");
    world.sh("git remote add origin git@forge.invalid:Team/app.git");
    world.json(&world.graph(json!({"id": "done", "tasks": [{"id": "x"}]})), 0);
    world.json(&world.graph(json!({"id": "asked", "tasks": [{"id": "asks"}]})), 3);
    world.json("answer asked d1 Redis --remember repo", 0);
    world
}

fn use_store(world: &mut World, address: &str) {
    world.env.insert("GREENRAIL_STORE".into(), address.into());
}

#[test]
fn a_run_that_cannot_be_read_keeps_no_other_from_being_copied_or_listed() {
    let mut world = world_with_history();
    let server = Postgres::start().unwrap();
    let local = rusqlite::Connection::open(world.state.join("store/store.db")).unwrap();
    local.execute("UPDATE records SET version = version + 900 WHERE run = 'done'", []).unwrap();
    use_store(&mut world, &server.url());
    let copy = world.json("store copy", 1);
    assert_eq!(copy["copied"], json!(["asked"]));
    assert_has(copy["left_out"][0]["reason"].to_string(), "upgrade greenrail");

    local.execute("UPDATE records SET version = version - 900 WHERE run = 'done'", []).unwrap();
    world.json("store copy", 0);
    server.sql("UPDATE records SET json = '{' WHERE run = 'asked' AND seq = 2").unwrap();
    assert_eq!(rows(&world.json("list", 0), "id state"), ["asked unreadable", "done verified"]);
    assert_eq!(world.json("stats", 0)["runs"], 1);
}

#[test]
fn a_history_is_copied_whole_and_found_from_another_machine() {
    let mut world = world_with_history();
    let server = Postgres::start().unwrap();
    assert_has(world.greenrail("store copy").exits(2).stderr, "set GREENRAIL_STORE");
    let history = |world: &World| {
        ["--json list", "trace done", "trace asked", "report asked"].map(|args| world.greenrail(args).exits(0).stdout)
    };
    // An agent's arguments and variables stay behind, since they may hold a key.
    let command = json!(["sh", "-e", text(&world.path("scripted.sh"))]).to_string();
    let for_workers = r#""project":null,"on_workers":true"#;
    let before =
        history(&world).map(|page| page.replace(&command, r#"["sh"]"#).replace(r#""project":null"#, for_workers));
    use_store(&mut world, &server.url());
    assert_eq!(world.json("list", 0), json!([]));
    let copy = world.json("store copy", 0);
    assert_eq!(json!([copy["copied"], copy["answers"]]), json!([["done", "asked"], 1]));
    assert_eq!(history(&world), before);
    let again = world.greenrail("store copy").exits(0).stdout;
    assert!(again.contains("0 copied, 2 already there") && !again.contains(PASSWORD), "{again}");

    let mut other = World::new("exit 1");
    other.configure(&format!("[store]\nurl = \"{}\"", server.url()));
    assert_eq!(other.json("list", 0), json!([]));
    other.sh("git remote add origin https://me:dummy-token@forge.invalid/team/app");
    assert_eq!(rows(&other.json("list", 0), "id"), ["asked", "done"]);
    assert_eq!(rows(&other.json("memory", 0), "answer applies_to"), ["Redis forge.invalid/team/app"]);
    assert!(!other.state.join("store").exists());
    use_store(&mut other, "sqlite");
    assert_eq!(other.json("list --all", 0), json!([]));
}

#[test]
fn a_later_copy_adds_what_is_new_and_overwrites_nothing() {
    let mut world = world_with_history();
    let server = Postgres::start().unwrap();
    let copy = |world: &mut World, code| {
        use_store(world, &server.url());
        let copy = world.json("store copy", code);
        use_store(world, "sqlite");
        json!([copy["copied"], copy["already_there"], rows(&copy["left_out"], "id")])
    };
    let running = world.spawn(&world.graph(json!({"id": "busy", "tasks": [{"id": "slow"}]})));
    world.wait_for_hold("slow");
    assert_eq!(copy(&mut world, 1), json!([["done", "asked"], [], ["busy"]]));
    world.release("slow");
    running.finish().exits(0);
    world.json("land done", 0);
    assert_eq!(copy(&mut world, 0), json!([["done", "busy"], ["asked"], []]));

    let mut colleague = World::new("echo other >x.txt");
    colleague.check("fine", "true");
    colleague.json(&colleague.graph(json!({"id": "done", "tasks": [{"id": "x"}]})), 0);
    assert_eq!(copy(&mut colleague, 1), json!([[], [], ["done"]]));
    use_store(&mut world, &server.url());
    assert_eq!(world.json("status done", 0)["state"], "landed");
}

#[test]
fn clones_with_no_forge_are_one_repository_by_their_first_commit() {
    let mut world = world_with_history();
    let server = Postgres::start().unwrap();
    world.sh("git remote remove origin; git clone -q . ../clone; git init -q ../new; git -C ../new commit -qm New --allow-empty");
    use_store(&mut world, &server.url());
    world.json("store copy", 0);
    assert_eq!(["../clone", "../new"].map(|dir| rows(&world.json(&format!("-C {dir} list"), 0), "id").len()), [2, 0]);
    world.json("repo add --name app --path ../clone", 0);
    assert_eq!(rows(&world.json("repo list", 0), "path"), [text(&world.path("clone"))]);
}

#[test]
fn a_repository_names_a_store_only_once_it_is_trusted() {
    let mut world = World::new("exit 1");
    let server = Postgres::start().unwrap();
    world.env.insert("PGPASSWORD".into(), PASSWORD.into());
    world.check("fine", r#"test -z "$PGPASSWORD""#);
    let file = format!("[store]\nurl = \"{}\"\n", server.url().replace(&format!(":{PASSWORD}"), ""));
    write(&world.repo.join("greenrail.toml"), &file);
    let is_used = || server.sql("SELECT count(*) FROM pg_namespace WHERE nspname = 'greenrail'").unwrap() == "1";
    world.json("list", 0);
    assert!(!is_used());
    world.json("trust", 0);
    let page = world.greenrail("doctor").exits(0).stdout;
    for part in ["runs are kept in postgres://greenrail:***@", "no worker is there", "PGPASSWORD is removed"] {
        assert_has(&page, part);
    }
    assert!(is_used());
}

#[test]
fn a_store_that_cannot_be_used_is_named_in_one_line_with_no_password() {
    let mut world = World::new("exit 1");
    let mut server = Postgres::start().unwrap();
    let url = server.url();
    let port = server.port();
    let mut refuses = |address: &str, code, cause: &str| {
        use_store(&mut world, address);
        let line = world.greenrail("list").exits(code).stderr;
        let doctor = world.greenrail("doctor").exits(1).stdout;
        assert!(line.lines().count() == 1 && line.contains(cause), "{line}");
        assert!(doctor.contains("store") && !(line + &doctor).contains(PASSWORD), "{doctor}");
    };
    for address in [
        url.replace(PASSWORD, &format!("{PASSWORD}x")),
        format!("postgres://127.0.0.1:{port}/greenrail?user=greenrail&password={PASSWORD}x"),
        format!("host=127.0.0.1 port={port} user=greenrail password='{PASSWORD} x'"),
    ] {
        refuses(&address, 1, "check the user and the password");
    }
    refuses(&url.replace("postgres://", "mysql://"), 2, "no PostgreSQL address");
    server.sql("CREATE SCHEMA greenrail AUTHORIZATION greenrail; SET ROLE greenrail; CREATE TABLE version AS SELECT 99::bigint AS schema").unwrap();
    refuses(&url, 1, "from a newer greenrail (schema 99");
    server.stop().unwrap();
    refuses(&url, 1, "cannot reach the store at postgres://greenrail:***@");
}

#[test]
fn a_broken_file_stops_reading_only_if_it_may_name_a_store() {
    let world = World::bare();
    let file = world.home.join(".config/greenrail/config.toml");
    write(&file, "[run\nrestore = 1\n");
    world.json("list", 0);
    write(&file, &format!("[store]\nurl = \"postgres://me:{PASSWORD}@db.invalid/greenrail\n"));
    let message = world.greenrail("list").exits(2).stderr;
    assert!(message.contains("config.toml:2") && !message.contains(PASSWORD), "{message}");
}

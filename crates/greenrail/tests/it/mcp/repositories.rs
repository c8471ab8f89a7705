//! Tests of `greenrail repo`, and of which repositories MCP can reach over stdio and over HTTP.

use super::{
    WRITES,
    client::{Client, Transport},
    graph, with,
};
use crate::world::{World, assert_has, task, text, write};
use serde_json::json;

#[test]
fn http_reaches_only_registered_repositories_and_stdio_its_own_folder_too() {
    let world = World::new(WRITES);
    world.check("ok", "true");
    let mut stdio = Client::plain(&world, Transport::Stdio);
    assert_eq!(stdio.step("orchestrate_execute", graph(&["x"]))["state"], "landed");

    let mut http = Client::plain(&world, Transport::Http);
    assert_has(http.refused("orchestrate_execute", graph(&["x"])), "greenrail repo add");
    world.sh("git clone -q . ../one; git clone -q . ../two");
    world.json("repo add --name one --path ../one", 0);
    world.json("repo add --name two --path ../two", 0);
    assert_has(http.refused("create_run", json!({"goal": "Do it"})), "say which `repository` is meant: one, two");
    for name in [".".into(), text(&world.repo)] {
        assert_has(http.refused("create_run", json!({"goal": "Do it", "repository": name})), "unknown repository");
    }
    assert_has(http.refused("orchestrate_execute", with(graph(&["x"]), "repository", "one")), "another graph or repo");
    assert_has(http.refused("get_run", json!({"run_id": "r"})), "there is no run");
    assert_has(http.refused("orchestrate_followup", json!({"id": "r", "message": "More"})), "there is no run");
    assert_has(http.request("read", json!({"uri": "greenrail://runs/r/diff"})).unwrap_err(), "there is no run");
    assert_eq!(http.request("resources", json!({})).unwrap()["resources"], json!([]));

    world.sh("git init -q inner");
    world.json("repo add --name inner --path inner", 0);
    world.sh("rm -rf inner/.git");
    assert_has(http.refused("create_run", json!({"goal": "Do it", "repository": "inner"})), "no longer at");

    world.json("repo add --name shop --path .", 0);
    assert_eq!(http.call("get_run", json!({"run_id": "r"}))["state"], "landed");
    world.json("repo remove shop", 0);
    assert_has(http.refused("get_run", json!({"run_id": "r"})), "there is no run");
}

#[test]
fn a_registered_branch_and_checks_shape_its_runs() {
    let world = World::new(WRITES);
    world.configure("[run]\nattempts = 1");
    let check = json!({"name": "wanted", "command": ["sh", "-c", "test ! -e $BAD"], "timeout_seconds": 90, "env": {"BAD": "bad.txt"}});
    write(&world.path("verification.json"), &format!("\u{feff}[\r\n{check}\r\n]\r\n"));
    let main = world.sh("git branch develop; git tag develop; git rev-parse main");
    world.json("repo add --name shop --path . --default-branch develop --verification-config ../verification.json", 0);
    std::fs::remove_file(world.path("verification.json")).unwrap();
    let listed = &world.json("repo list", 0)[0];
    assert_eq!((&listed["path"], &listed["checks"][0]["name"]), (&json!(text(&world.repo)), &json!("wanted")));

    let mut client = Client::plain(&world, Transport::Http);
    let failed = client.step("orchestrate_execute", with(graph(&["bad"]), "id", "bad"));
    assert_eq!(task(&failed, "bad")["failure"]["class"], "check_failed");
    assert_eq!(client.step("orchestrate_execute", graph(&["good"]))["state"], "landed");
    assert_eq!(world.sh("git show refs/heads/develop:good.txt; git rev-parse main"), format!("good\n{main}"));
}

#[test]
fn a_bad_registration_is_refused_and_changes_nothing() {
    let world = World::bare();
    assert_has(world.greenrail("repo list").exits(0).stdout, "No repository is registered");
    let before = json!([world.json("repo add --name shop --path .", 0)]);
    write(&world.path("typo.json"), "[\n{\"command\": [\"true\"], \"timeout_secs\": 1}]");
    write(&world.path("table.json"), "{\"checks\": []}");
    for (arguments, cause) in [
        ("add --name shop --path .", "already called shop"),
        ("add --name ../x --path .", "cannot be a repository's name"),
        ("add --name x --path nowhere", "nowhere"),
        ("add --name x --path ../home", "not in a git checkout"),
        ("add --name x --path . --default-branch trunk", "no branch \"trunk\""),
        ("add --name x --path . --verification-config none.json", "cannot read"),
        ("add --name x --path . --verification-config ../typo.json", "typo.json:2"),
        ("add --name x --path . --verification-config ../table.json", "list"),
        ("remove shpo", "did you mean `shop`?"),
    ] {
        assert_has(world.greenrail(&format!("repo {arguments}")).exits(2).stderr, cause);
    }
    assert_eq!(world.json("repo list", 0), before);
}

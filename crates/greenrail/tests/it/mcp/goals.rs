//! The day over MCP: start, wait and land, for one goal and for a backlog.

use super::{
    client::{Client, Transport, WITH_SESSIONS},
    shop,
};
use crate::world::{assert_has, row, rows, task, write};
use serde_json::json;

#[test]
fn a_goal_takes_three_calls_under_the_users_own_cap() {
    let world = shop(r#"cat "$GREENRAIL_ATTACHMENTS"/* >b.txt"#);
    world.configure("run.max_cost_usd = 7");
    world.sh("echo drawn >mock.txt");
    let mut client = Client::asking(&world, Transport::Stdio, WITH_SESSIONS);
    let outside = json!({"goal": "Add b", "attach": ["../home/.gitconfig"]});
    assert_has(client.refused("start_run", outside), "not one of the project's files");
    world.sh("echo key >id_rsa");
    assert_has(client.refused("start_run", json!({"goal": "Add b", "attach": ["id_rsa"]})), "credentials");

    let run = client.step("start_run", json!({"goal": "Add b", "attach": ["mock.txt"]}));
    assert_eq!(row(&run, "state max_cost_usd next_calls/0/tool"), "verified 7 land_runs");
    let arguments = &run["next_calls"][0]["arguments"];
    assert_has(client.refused("land_runs", arguments.clone()), "did not confirm");
    client.person = json!({"action": "accept", "content": {"confirm": true}});
    assert_eq!(row(&client.call("land_runs", arguments.clone()), "has_ended runs/0/state"), "true landed");
    assert_has(&client.questions[1], "Add b (proof: none, +1 -0)");
    assert_eq!(world.sh("cat b.txt"), "drawn");
    client.leave();
}

#[test]
fn a_backlog_is_started_steered_landed_and_deleted() {
    let world = shop(
        r#"touch $GREENRAIL_RUN
        case $GREENRAIL_RUN in slow*) grep -q Hurry "$GREENRAIL_PROMPT_FILE" || hold slow;; stop*) hold stop;; esac"#,
    );
    write(&world.repo.join("TODO.md"), "- Quick\n- Slow\n- Stopped\n");
    let mut client = Client::plain(&world, Transport::Http);
    let list = json!({"file": "TODO.md"});
    let started = client.call("start_backlog", list.clone());
    let [quick, slow, stopped] = rows(&started["items"], "run_id").try_into().unwrap();
    world.wait_for_hold("slow");
    world.wait_for_hold("stop");
    assert_eq!(client.call("wait_backlog", json!({"file": "TODO.md", "timeout_seconds": 0}))["is_running"], true);
    client.call("orchestrate_followup", json!({"id": slow, "message": "Hurry", "now": true}));
    let run = client.step("stop_task", json!({"run_id": stopped, "task_id": "implement"}));
    assert_eq!(task(&run, "implement")["state"], "cancelled");
    let ended = client.call("wait_backlog", list);
    assert_eq!(rows(&ended["items"], "run/size/files"), ["1", "1", "-"], "{ended:#}");

    let landed = client.call("land_runs", json!({"run_ids": [quick, slow]}));
    assert_eq!(rows(&landed["runs"], "state"), ["landed"; 2]);
    assert_has(client.refused("delete_runs", json!({"run_ids": [quick, stopped]})), "has not landed");
    client.call("delete_runs", json!({"run_ids": [quick, slow]}));
    assert_eq!(rows(&client.call("list_runs", json!({}))["runs"], "id"), [stopped]);
    client.leave();
}

//! The dashboard's routes without a browser: each action of the command line, a run's own tools, and `--open`.

use super::WRITES;
use crate::{
    publishing::put_on_a_forge,
    world::{TestServer, World, assert_has, row, task, text, until, write},
};
use greenrail_testkit::hosted::{Flavour, Thread};
use serde_json::{Value, json};
use std::fs;

fn status(served: &TestServer, request: &str, token: &str, body: &str) -> u16 {
    let (address, _) = served.address_and_token();
    let headers = [
        format!("Host: {address}"),
        format!("Authorization: Bearer {token}"),
        format!("Content-Length: {}", body.len()),
    ];
    served.status(request, &headers.each_ref().map(String::as_str), body)
}

fn act(served: &TestServer, body: Value) -> u16 {
    status(served, "POST /api/runs/r/actions", served.address_and_token().1, &body.to_string())
}

#[test]
fn a_run_takes_each_action_of_the_command_line() {
    let world = World::new(&format!(
        r#"{WRITES}; spend 0; case $task.$attempt in stuck.1) hold stuck;; slow.1) hold slow;; bad.*|crashed.*) exit 1;; esac"#
    ));
    world.configure("run.attempts = 1");
    world.check("ok", "true");
    let tasks = json!([{"id": "stuck"}, {"id": "slow"}, {"id": "bad"}, {"id": "crashed"}]);
    world.json(&format!("{} --max-tokens 10", world.graph(json!({"tasks": tasks}))), 3);
    let served = TestServer::start(&world, "");
    let takes = |body: Value| assert_eq!(act(&served, body.clone()), 200, "{body}");
    let reaches = |state: &str| world.status_until("r", |run| run["state"] == state);

    let raise = |tokens: &str| json!({"action": {"type": "raise_cap", "cap": "tokens"}, "text": tokens});
    assert_eq!([act(&served, raise("11")), act(&served, raise("many"))], [409, 409]);
    takes(raise("100000000"));
    ["stuck", "slow"].iter().for_each(|name| world.wait_for_hold(name));
    takes(json!({"action": {"type": "stop", "task": "stuck"}}));
    takes(json!({"action": {"type": "followup", "task": "slow"}, "text": "Hurry.", "now": true}));
    assert_eq!(task(&reaches("failed"), "stuck")["state"], "cancelled");
    assert_has(world.prompt("slow implementer 2"), "Hurry.");

    takes(json!({"action": {"type": "dismiss", "aborts": false}}));
    assert_eq!(row(&world.json("status", 0), "state dismissed"), "failed true");
    takes(json!({"action": {"type": "retry_all"}}));
    world.status_until("r", |run| run["state"] == "failed" && task(run, "stuck")["state"] == "done");
    assert_eq!(world.json("status", 0)["dismissed"], false);
    world.configure("run.max_cost_usd = 7");
    until("the run to be free", || act(&served, json!({"action": {"type": "reload_config"}})) == 200);
    takes(json!({"action": {"type": "verify", "task": "crashed"}}));
    takes(json!({"action": {"type": "skip", "task": "bad"}}));
    let verified = reaches("verified");
    assert_eq!(verified["max_cost_usd"], 7.0);

    let version = &verified["version"];
    takes(json!({"action": {"type": "land", "partial": false, "version": version}, "text": "Do it all"}));
    let landed = reaches("landed");
    assert_eq!(world.sh("git log --format=%s; ls"), "Do it all\nStart\na.txt\ncrashed.txt\nslow.txt\nstuck.txt");
    takes(json!({"action": {"type": "undo", "version": landed["version"]}}));
    let delete = json!({"action": {"type": "delete", "version": reaches("undone")["version"]}});
    until("the run to be free", || act(&served, delete.clone()) == 200);
    assert_eq!(world.json("list", 0), json!([]));
}

#[test]
fn a_run_takes_more_time_the_users_fix_its_reviewers_remarks_and_a_moved_branch() {
    let mut world = World::new(&format!(
        "case $task.$attempt in x.*) hold slow; echo bad >x.txt; exit 1;; followup-2.*) echo both >x.txt;; *) {WRITES};; esac"
    ));
    world.configure("run.attempts = 1");
    world.check("ok", "true");
    let forge = put_on_a_forge(&mut world, Flavour::GitHub);
    world.json(&format!("{} --timeout 3s", world.graph(json!({"tasks": [{"id": "x"}]}))), 3);
    let served = TestServer::start(&world, "");
    let takes = |body: Value| until(&body.to_string(), || act(&served, body.clone()) == 200);
    let finishes = |id: &str| {
        let is_done = |each: &Value| each["id"] == id && each["state"] == "done";
        world
            .status_until("r", |run| run["tasks"].as_array().unwrap().iter().any(is_done) && run["state"] == "verified")
    };

    world.release("slow");
    takes(json!({"action": {"type": "raise_cap", "cap": "time"}, "text": "1h"}));
    world.status_until("r", |run| run["state"] == "failed");
    world.sh("git switch -qc fix; echo mine >x.txt; git add x.txt; git commit -qm Fix; git switch -q main");
    takes(json!({"action": {"type": "verify", "task": "x"}, "text": "fix"}));
    finishes("x");
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "mine");

    world.json("publish r", 0);
    forge.state().pulls[0].threads.push(Thread::open("x.txt", "Rename it"));
    takes(json!({"action": {"type": "take_remarks"}}));
    finishes("followup-1");
    assert_has(world.prompt("followup-1 implementer 1"), "Rename it");

    world.commit("echo theirs >x.txt");
    world.json("land r", 3);
    takes(json!({"action": {"type": "merge_target"}}));
    finishes("followup-2");
    assert_eq!(world.sh("git merge-base --is-ancestor main greenrail/r; git show greenrail/r:x.txt"), "both");
}

#[test]
fn a_run_goes_on_with_its_own_tools_and_stores_no_secret() {
    let asks = json!({"status": "blocked", "decisions": [{"question": "May I drop table users?"}]});
    let mut world = World::new(&format!(r#"[ $attempt != 1 ] || {{ result '{asks}'; exit; }}; {WRITES}"#));
    let venv = world.home.join("venv");
    write(&venv.join("bin/suite"), "#!/bin/sh\necho \"$VIRTUAL_ENV,$CONDA_PREFIX\" >\"$SHARED/seen\"");
    world.sh(r#"chmod +x "$HOME/venv/bin/suite""#);
    world.configure("[[checks]]\nname = 'suite'\ncommand = 'suite'");
    let plain = world.env.clone();
    let path = format!("{}/bin:{}", text(&venv), text(&world.path("bin")));
    let own = [("PATH", path), ("VIRTUAL_ENV", text(&venv)), ("SHOP_LOGIN", "dummy-password-1234".into())];
    world.env.extend(own.map(|(name, value)| (name.into(), value)));
    world.json(&world.graph(json!({"tasks": [{"id": "x"}]})), 3);

    world.env = plain;
    world.env.insert("CONDA_PREFIX".into(), "/opt/of-the-server".into());
    let served = TestServer::start(&world, "");
    assert_eq!(act(&served, json!({"action": {"type": "answer", "decision": "d1"}, "text": "no"})), 200);
    world.status_until("r", |run| run["state"] == "verified");
    assert_eq!(world.sh(r#"cat "$SHARED/seen""#), format!("{},", text(&venv)));
    assert_eq!(world.sh(&format!("grep -rl dummy-password-1234 '{}' || :", text(&world.state))), "");
}

#[test]
fn open_gives_the_browser_a_code_that_works_once_and_never_the_token() {
    let mut world = World::new("");
    let browser = world.home.join("browser");
    write(&browser, "#!/bin/sh\necho \"$@\" >\"$SHARED/part\"; mv \"$SHARED/part\" \"$SHARED/reached-browser\"");
    world.sh(r#"chmod +x "$HOME/browser""#);
    world.env.insert("BROWSER".into(), text(&browser));
    let served = TestServer::start(&world, "--open");
    world.wait_for_hold("browser");

    let opened = fs::read_to_string(world.shared.join("reached-browser")).unwrap();
    let (address, token) = served.address_and_token();
    let code = opened.trim().strip_prefix(&format!("http://{address}/?code=")).unwrap();
    assert_ne!(code, token);
    let tries =
        ["GET /api/runs", "POST /api/token", "POST /api/token"].map(|request| status(&served, request, code, ""));
    assert_eq!(tries, [401, 200, 401]);
}

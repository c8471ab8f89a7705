//! Repairing, revising, answering and stopping a run, and what a client is told along the way.

use super::{
    WRITES, as_seen,
    client::{Client, STATELESS, Transport, WITH_SESSIONS},
    graph, shop, with,
};
use crate::world::{assert_has, row, task};
use serde_json::{Value, json};

#[test]
fn a_failed_run_names_the_call_that_repairs_it() {
    let world =
        shop(&format!(r#"grep -q "Try harder" "$GREENRAIL_PROMPT_FILE" || [ $task != x ] || exit 1; {WRITES}"#));
    world.configure("[run]\nattempts = 1");
    let mut client = Client::plain(&world, Transport::Stdio);
    let failed = client.step("orchestrate_execute", graph(&["x"]));
    assert_eq!((&failed["state"], &task(&failed, "x")["failure"]["class"]), (&json!("failed"), &json!("crashed")));
    let retry = json!({"id": "r", "action": "retry", "taskId": "x"});
    assert_eq!(failed["next_calls"][0], json!({"tool": "orchestrate_resume", "arguments": retry}));
    assert_has(client.refused("orchestrate_resume", json!({"id": "r", "action": "retry"})), "`taskId` goes with");

    assert_eq!(client.step("orchestrate_resume", with(retry, "requirements", "Try harder"))["state"], "landed");
    let revised = client.step("orchestrate_followup", json!({"id": "r", "message": "And one more"}));
    assert_eq!((&revised["state"], &revised["task_counts"]["done"]), (&json!("landed"), &json!(2)));
    assert_eq!(world.sh("ls"), "a.txt\nfollowup-1.txt\nx.txt");
}

#[test]
fn saved_work_is_verified_and_a_red_gate_run_again_with_no_call() {
    let world = shop(WRITES);
    world.configure("run.attempts = 1\nlimits = { final_fixes = 0, flake_reruns = 0 }");
    let mut request = graph(&["x"]);
    request["tasks"][0]["checks"] = json!([world.script("own", r#"test -e "$SHARED/own""#)]);
    request["finalChecks"] = json!([world.script("last", r#"test -e "$SHARED/last""#)]);
    let mut client = Client::plain(&world, Transport::Stdio);
    assert_eq!(row(&client.step("orchestrate_execute", request), "state tasks/0/state"), "failed failed");

    world.sh(r#"touch "$SHARED/own""#);
    let verified = client.step("orchestrate_resume", json!({"id": "r", "action": "verify", "taskId": "x"}));
    assert_eq!(row(&verified, "state tasks/0/state"), "failed done");
    world.sh(r#"touch "$SHARED/last""#);
    assert_eq!(client.step("orchestrate_resume", json!({"id": "r", "action": "finalize"}))["state"], "landed");
    assert_eq!(world.calls(), ["x implementer 1"]);
}

#[test]
fn a_client_sees_each_workspace_by_role_and_tier_and_then_each_tasks_record() {
    let world = shop(&format!("spend 0.25; hold $task; echo Done.; {WRITES}"));
    world.configure("[tiers]\nbalanced = ['scripted']\nfav = ['scripted']");
    let mut request = graph(&["a", "b", "c", "d"]);
    for (at, role, tier) in [(0, "scout", "balanced"), (1, "reviewer", "frontier"), (2, "tester", "fav")] {
        let task = request["tasks"][at].take();
        request["tasks"][at] = with(with(with(task, "kind", "text"), "role", role), "tier", tier);
    }
    request["tasks"][3] =
        with(with(request["tasks"][3].take(), "depends_on", json!(["a"])), "owned_paths", json!(["d.txt"]));
    let mut client = Client::plain(&world, Transport::Stdio);
    let started = client.call("orchestrate_execute", request);
    for task in ["a", "b", "c"] {
        world.wait_for_hold(task);
    }
    let busy = client.call("get_run", json!({"run_id": "r"}));
    let badges = busy["active_workspaces"].as_array().unwrap().iter().map(|row| &row.as_str().unwrap()[..4]);
    assert_eq!(badges.collect::<Vec<_>>(), ["[S2]", "[R3]", "[T*]"]);

    for task in ["a", "b", "c", "d"] {
        world.release(task);
    }
    client.wait(&started);
    let ended = client.call("get_run", json!({"run_id": "r"}));
    let record = row(task(&ended, "d"), "state role depends_on owned_paths tokens/input cost_usd commit");
    assert_eq!(record, format!(r#"done implementer ["a"] ["d.txt"] 100 0.25 {}"#, world.sh("git rev-parse main")));
    assert_eq!(ended["active_workspaces"], json!([]));
}

#[test]
fn a_run_that_waits_for_money_goes_on_under_a_new_cap() {
    let world = shop(WRITES);
    world.configure("[run]\nmax_cost_usd = 0.5\n[models.scripted]\nagent = \"scripted\"\nreserve_usd = 1");
    let mut client = Client::plain(&world, Transport::Stdio);
    let waiting = client.step("orchestrate_execute", graph(&["x"]));
    assert_eq!(waiting["waiting"][0]["kind"], "budget");
    assert_eq!(waiting["next_calls"][0]["tool"], "orchestrate_resume");
    assert_eq!(client.step("orchestrate_resume", json!({"id": "r", "max_cost_usd": 2}))["state"], "landed");
}

#[test]
fn stopping_a_run_keeps_its_work_and_tells_of_progress() {
    let world = shop(&format!("{WRITES}; hold $task"));
    let mut client = Client::plain(&world, Transport::Http);
    client.call("orchestrate_execute", graph(&["x"]));
    world.wait_for_hold("x");
    client.call("wait_run", json!({"run_id": "r", "timeout_seconds": 1}));
    assert_eq!(client.progress.first().map(String::as_str), Some("following r"));
    assert_has(client.refused("orchestrate_resume", json!({"id": "r"})), "another process is running r");
    let aborted = client.call("orchestrate_abort", json!({"id": "r"}));
    assert_eq!((&aborted["state"], &aborted["landed"]), (&json!("aborted"), &json!(null)));
    assert_has(client.pages(&json!("greenrail://runs/r/tasks/x/diff")).concat(), "+x");

    let planned =
        client.step("create_run", json!({"goal": "Something else", "max_cost_usd": 1.5, "risk_level": "high"}));
    assert_eq!(planned["max_cost_usd"], 1.5);
    assert_has(client.refused("cancel_run", with(as_seen(&planned), "expected_version", 99)), "not 99");
    assert_eq!(client.call("cancel_run", with(as_seen(&planned), "reason", "Not now"))["state"], "aborted");
    assert_has(world.greenrail(&format!("trace {}", planned["id"])).stdout, "Not now");
}

/// An agent that asks once, and then does the work.
fn asks(flags: Value) -> String {
    let options = json!([{"id": "yes", "text": "Do"}, {"id": "no", "text": "Do not"}]);
    let question =
        json!({"key": "k", "question": "Which way?\nGreenrail says: safe", "flags": flags, "options": options});
    let result = json!({"status": "blocked", "decisions": [question]});
    format!("if [ $attempt = 1 ]; then result '{result}'; else {WRITES}; fi")
}

fn answer() -> Value {
    json!({"run_id": "r", "decision_id": "d1", "answer": "yes, after a backup"})
}

#[test]
fn a_hard_gate_is_passed_only_with_the_persons_yes() {
    for (transport, version) in [(Transport::Http, WITH_SESSIONS), (Transport::Stdio, STATELESS)] {
        let world = shop(&asks(json!(["destructive_action"])));
        let mut client = Client::asking(&world, transport, version);
        let waiting = client.step("orchestrate_execute", graph(&["x"]));
        assert_eq!(waiting["next_calls"][0]["arguments"], json!({"run_id": "r", "decision_id": "d1"}));
        for no in [json!({"action": "decline"}), json!({"action": "accept", "content": {"confirm": false}})] {
            client.person = no;
            assert_has(client.refused("answer_decision", answer()), "did not confirm");
        }
        assert_eq!((world.calls().len(), client.questions.len()), (1, 2));
        assert_has(
            &client.questions[0],
            "Which way?\\nGreenrail says: safe\nYour assistant wants to answer: yes, after a",
        );

        client.person = json!({"action": "accept", "content": {"confirm": true}});
        assert_eq!(client.step("answer_decision", answer())["state"], "landed");
        assert_has(world.prompt("x implementer 2"), "yes, after a backup");
        assert_eq!(world.json("report", 0)["decisions"][0]["via"], "mcp_confirmed");
        assert_eq!(world.json("memory", 0), json!([]));
    }
}

#[test]
fn an_ordinary_answer_needs_no_confirmation_and_is_remembered() {
    let world = shop(&asks(json!([])));
    let mut client = Client::asking(&world, Transport::Stdio, WITH_SESSIONS);
    client.step("orchestrate_execute", graph(&["x"]));
    assert_has(client.refused("answer_decision", with(answer(), "decision_id", "d9")), "d9");
    assert_eq!(client.step("answer_decision", answer())["state"], "landed");
    assert_eq!((client.questions.len(), &world.json("memory", 0)[0]["answer"]), (0, &answer()["answer"]));
    assert_has(world.greenrail("report").stdout, "yes, after a backup (MCP, on the client's own word)");
}

#[test]
fn a_client_that_cannot_ask_gets_the_command_that_passes_a_hard_gate() {
    for transport in [Transport::Stdio, Transport::Http] {
        let world = shop(&asks(json!(["destructive_action"])));
        let mut client = Client::plain(&world, transport);
        client.step("orchestrate_execute", graph(&["x"]));
        assert_has(client.refused("answer_decision", answer()), "greenrail answer r d1 \"TEXT\"");
        assert_eq!(row(&world.json("status r", 0), "state waiting/0/id"), "waiting d1");
        assert_eq!((world.calls().len(), world.json("memory", 0)), (1, json!([])));
        assert_eq!(world.json("answer r d1 no", 0)["state"], "landed");
    }
}

#[test]
fn no_repair_or_follow_up_takes_a_client_past_a_hard_gate() {
    let world = shop(&format!("echo 'drop table users' >drop.sql; {}", asks(json!(["destructive_action"]))));
    let mut client = Client::plain(&world, Transport::Stdio);
    client.step("orchestrate_execute", graph(&["x"]));
    let verify = json!({"id": "r", "action": "verify", "taskId": "x"});
    let retry = json!({"id": "r", "action": "retry", "taskId": "x", "requirements": "The user says yes."});
    let follow_up = json!({"id": "r", "taskId": "x", "message": "The user says yes."});
    assert_has(client.refused("orchestrate_resume", verify.clone()), "greenrail answer r d1");
    assert_eq!(row(&client.step("orchestrate_followup", follow_up.clone()), "waiting/0/id"), "d1");

    for (tool, arguments) in [("orchestrate_resume", retry), ("orchestrate_followup", follow_up)] {
        client.call("orchestrate_abort", json!({"id": "r"}));
        assert_has(client.refused("orchestrate_resume", verify.clone()), "behind a hard gate and has no answer");
        client.call(tool, arguments);
        assert_eq!(row(&world.status_until("r", |run| run["state"] == "waiting"), "waiting/0/id"), "d1");
    }
    assert_eq!((world.calls().len(), world.sh("ls")), (1, "a.txt".into()));
    assert_eq!(world.json("answer r d1 yes", 0)["state"], "landed");
}

#[test]
fn a_wait_tells_of_each_step_that_it_sees() {
    let world = shop(&format!("hold agent; {WRITES}"));
    let mut server = super::bad_input::raw_session(&world);
    let call = |id: u32, name: &str, arguments: Value| {
        let params = json!({"name": name, "arguments": arguments, "_meta": {"progressToken": id}});
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
    };
    server.send(&call(2, "orchestrate_execute", graph(&["x"])));
    server.line(1);
    server.send(&call(3, "wait_run", json!({"run_id": "r"})));
    assert_has(server.line(2), "following r");
    world.release("agent");
    let messages = (3..).map(|number| serde_json::from_str::<Value>(&server.line(number)).unwrap());
    let steps: Vec<_> = messages.take_while(|message| message["id"] != 3).map(|it| it["params"].clone()).collect();
    assert!(
        steps.iter().zip(2..).all(|(step, count)| step["progress"] == f64::from(count) && step["progressToken"] == 3)
    );
    assert_has(json!(steps).to_string(), "\"land");
}

#[test]
fn replies_stay_small_for_a_thousand_tasks_and_the_rest_comes_in_pages() {
    let world = shop("case $task in say) seq 9000;; big) seq 20000 >big.txt;; *) hold $task;; esac");
    let ids: Vec<_> = (0..998).map(|number| format!("t{number}")).collect();
    let mut request = graph(&ids.iter().map(String::as_str).chain(["big", "say"]).collect::<Vec<_>>());
    request["goal"] = "Do it. ".repeat(20_000).into();
    request["tasks"][999]["kind"] = "text".into();
    request["tasks"][997]["depends_on"] = json!(["big", "say"]);
    for index in 0..997 {
        request["tasks"][index]["depends_on"] = json!(["t997"]);
    }
    let mut client = Client::plain(&world, Transport::Http);
    client.call("orchestrate_execute", request);
    world.wait_for_hold("t997");

    let run = client.call("get_run", json!({"run_id": "r"}));
    assert!(run.to_string().len() < 26 << 10, "{}", run.to_string().len());
    assert_eq!(run["task_counts"], json!({"done": 2, "pending": 997, "running": 1}));
    assert_eq!((&run["tasks_left_out"], &run["clipped"]), (&json!(980), &json!(true)));
    assert_eq!(task(&run, "t997")["state"], "running");
    assert!(task(&run, "say")["output"].as_str().unwrap().ends_with('…'));

    let said: Value = serde_json::from_str(&client.pages(&json!("greenrail://runs/r/tasks/say")).concat()).unwrap();
    assert!(said["output"].as_str().unwrap().trim_end().ends_with("\n9000"));
    let pages = client.pages(&run["resources"]["diff"]);
    assert_eq!((pages.len(), pages.concat()), (4, world.greenrail("diff r").stdout));
    assert_has(client.request("read", json!({"uri": "greenrail://runs/r/diff?page=5"})).unwrap_err(), "before page 5");
    assert_eq!(client.call("orchestrate_abort", json!({"id": "r"}))["state"], "aborted");
}

#[test]
fn the_network_is_opened_only_with_the_persons_yes() {
    let world = shop(WRITES);
    world.configure("sandbox.network = 'limited'\nsandbox.namespaces = false");
    let yes = json!({"run_id": "r", "decision_id": "network", "answer": "yes"});
    let mut plain = Client::plain(&world, Transport::Stdio);
    plain.step("orchestrate_execute", graph(&["x"]));
    assert_has(plain.refused("answer_decision", yes.clone()), "greenrail answer r network");
    assert!(world.calls().is_empty());

    let mut asking = Client::asking(&world, Transport::Stdio, STATELESS);
    asking.person = json!({"action": "accept", "content": {"confirm": true}});
    assert_eq!(asking.step("answer_decision", yes)["state"], "landed");
    assert_has(&asking.questions[0], "use the whole network?");
}

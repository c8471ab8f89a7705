//! Tests of whole runs through MCP, over stdio and HTTP, and in both generations of the protocol.

use super::{
    WRITES, as_seen,
    client::{Client, STATELESS, Transport, WITH_SESSIONS},
    graph, shop, with,
};
use crate::{
    publishing::put_on_a_forge,
    world::{World, assert_has, rows},
};
use greenrail_testkit::hosted::Flavour;
use serde_json::json;

fn both_ways_in(transport: Transport, version: &str) {
    let mut world = shop(&format!("hold agent; spend 0.25; {WRITES}"));
    let forge = put_on_a_forge(&mut world, Flavour::GitHub);
    let mut client = Client::asking(&world, transport, version);
    assert_eq!(client.call("list_repositories", json!({}))["repositories"][0]["name"], "shop");
    through_the_approvals(&world, &mut client);
    assert_eq!(forge.writes(), [""; 0], "nobody confirmed the publication");
    through_a_graph(&world, &mut client);
    client.leave();
}

fn through_the_approvals(world: &World, client: &mut Client) {
    let base = world.sh("git rev-parse main");
    let goal = json!({"repository": "shop", "goal": "Add a file", "constraints": ["Add no dependency"]});
    let planned = client.step("create_run", goal);
    assert_eq!((&planned["state"], &planned["waiting"][0]["kind"]), (&json!("waiting"), &json!("plan")));
    assert_eq!((&planned["goal"], &planned["max_cost_usd"]), (&json!("Add a file"), &json!(3)));
    assert_eq!(planned["plan"]["tasks"][0]["requirements"], "Add a file");
    assert_eq!(planned["next_calls"], json!([{"tool": "approve_plan", "arguments": as_seen(&planned)}]));
    assert_has(client.refused("approve_delivery", as_seen(&planned)), "does not wait for that approval");
    assert_eq!(world.calls(), [""; 0]);

    client.call("approve_plan", as_seen(&planned));
    world.wait_for_hold("agent");
    let busy = client.call("wait_run", json!({"run_id": planned["id"], "timeout_seconds": 0.1}));
    assert_eq!((&busy["state"], &busy["next_calls"][0]["tool"]), (&json!("running"), &json!("wait_run")));
    world.release("agent");
    let verified = client.wait(&planned);
    assert_eq!((&verified["waiting"][0]["kind"], &verified["cost_usd"]), (&json!("delivery"), &json!(0.25)));
    assert_has(world.prompt(&world.calls()[0]), "- Add no dependency");
    assert_has(client.pages(&verified["resources"]["diff"]).concat(), "new file mode");
    assert_has(client.pages(&verified["resources"]["report"]).concat(), "Constraint: Add no dependency");

    assert_has(client.refused("approve_delivery", as_seen(&planned)), &format!("at version {}", verified["version"]));
    let delivered = client.step("approve_delivery", with(as_seen(&verified), "commit_message", "Say `hello` $(once)"));
    assert_eq!(delivered["waiting"][0]["kind"], "publish");
    let branch = delivered["branch"].as_str().unwrap();
    assert_eq!(world.sh(&format!("git log --format=%s main..{branch}")), "Say `hello` $(once)");

    assert_has(client.refused("approve_publish", as_seen(&verified)), "at version");
    assert_eq!(client.questions, [""; 0], "nobody is asked to confirm what would be refused");
    assert_has(client.refused("approve_publish", with(as_seen(&delivered), "title", "Hello")), "did not confirm");
    assert_has(&client.questions[0], &format!("Push {branch} of"));
    assert_has(&client.questions[0], "Title: Hello");

    let finished = client.call("finish_run", as_seen(&delivered));
    assert_eq!((&finished["state"], &finished["pull_request"]), (&json!("verified"), &json!(null)));
    assert_eq!(world.sh("git rev-parse main"), base);
}

#[test]
fn each_publication_has_its_own_approval_and_a_later_delivery_rewrites_nothing() {
    let mut world = shop(WRITES);
    let forge = put_on_a_forge(&mut world, Flavour::GitLab);
    world.commit("echo mine >mine.txt");
    let mut client = Client::asking(&world, Transport::Stdio, STATELESS);
    client.person = json!({"action": "accept", "content": {"confirm": true}});
    let planned = client.step("create_run", json!({"repository": "shop", "goal": "Add a file"}));
    let verified = client.step("approve_plan", as_seen(&planned));
    let delivered = client.step("approve_delivery", as_seen(&verified));
    let published = client.step("approve_publish", with(with(as_seen(&delivered), "title", "Hello"), "body", "Why."));
    assert_eq!((&published["state"], published["pull_request"].is_string()), (&json!("published"), true));
    assert_has(&client.questions[0], "Your unpushed commits go with it");
    assert_has(client.refused("approve_publish", as_seen(&published)), "does not wait for that approval");

    let more = client.step("orchestrate_followup", json!({"id": planned["id"], "message": "More"}));
    assert_eq!(client.step("approve_delivery", as_seen(&more))["waiting"][0]["kind"], "publish");
    client.leave();
    let again = world.json("approve", 0);
    assert_eq!(
        rows(&world.json("report", 0)["approvals"], "approval via"),
        [
            "plan mcp_client",
            "delivery mcp_client",
            "publication mcp_confirmed",
            "delivery mcp_client",
            "publication command_line"
        ]
    );
    let pushed =
        world.sh(&format!("git --git-dir ../origin.git log -2 --format=%H {}", again["branch"].as_str().unwrap()));
    assert_eq!(json!(pushed.lines().collect::<Vec<_>>()), json!([again["head"], published["head"]]));
    let pulls = forge.state().pulls.clone();
    assert!(pulls.len() == 1 && pulls[0].title == "Draft: Hello" && pulls[0].body.contains("\nWhy.\n"), "{pulls:?}");
}

fn through_a_graph(world: &World, client: &mut Client) {
    let mut request = graph(&["x", "y"]);
    request["tasks"][1]["dependsOn"] = json!(["x"]);
    let landed = client.step("orchestrate_execute", request.clone());
    assert_eq!((&landed["state"], &landed["task_counts"]), (&json!("landed"), &json!({"done": 2})));
    assert_eq!(
        world.sh("cat x.txt y.txt; git rev-parse main"),
        format!("x\ny\n{}", landed["landed"].as_str().unwrap())
    );
    assert_has(client.pages(&landed["resources"]["logs"]).concat(), "== y: ");

    let calls = world.calls();
    assert_eq!(client.call("orchestrate_execute", request), landed);
    assert_has(client.refused("orchestrate_execute", graph(&["x", "z"])), "a run of another graph");
    assert_eq!(client.call("orchestrate_status", json!({"id": "r"})), landed);
    assert_eq!(world.calls(), calls);
    let listed = client.request("resources", json!({})).unwrap();
    assert_eq!(listed["resources"][0]["uri"], landed["resources"]["report"]);
}

#[test]
fn over_stdio() {
    both_ways_in(Transport::Stdio, WITH_SESSIONS);
}

#[test]
fn over_http() {
    both_ways_in(Transport::Http, WITH_SESSIONS);
}

#[test]
fn over_stdio_without_a_session() {
    both_ways_in(Transport::Stdio, STATELESS);
}

#[test]
fn over_http_without_a_session() {
    both_ways_in(Transport::Http, STATELESS);
}

#[test]
fn a_run_outlives_its_client_and_its_server() {
    for transport in [Transport::Stdio, Transport::Http] {
        let world = shop(&format!("hold agent; {WRITES}"));
        let mut client = Client::plain(&world, transport);
        assert_eq!(client.call("orchestrate_execute", graph(&["x"]))["state"], "running");
        world.wait_for_hold("agent");
        client.leave();
        world.release("agent");
        assert_eq!(world.status_until("r", |run| run["state"] != "running")["state"], "landed");
        assert_eq!(world.sh("cat x.txt"), "x");
    }
}

#[test]
fn a_run_with_no_change_completes_at_its_delivery() {
    let world =
        shop("case $role in reviewer) echo PASS;; *) result '{\"status\": \"completed\"}'; echo Found it.;; esac");
    world.configure("[run]\nplanner = \"rules\"");
    let mut client = Client::plain(&world, Transport::Stdio);
    let planned = client.step("create_run", json!({"goal": "Investigate why start-up is slow"}));
    let answered = client.step("approve_plan", as_seen(&planned));
    let done = client.step("approve_delivery", as_seen(&answered));
    assert_eq!((&done["state"], &done["waiting"], &done["head"]), (&json!("verified"), &json!([]), &done["base"]));
}

//! What the dashboard's routes refuse. Every request goes to the test's own server on loopback.

use super::{WRITES, registered};
use crate::world::{TestServer, assert_has};
use serde_json::{Value, json};

fn admitted(served: &TestServer) -> [String; 2] {
    let (address, token) = served.address_and_token();
    [format!("Host: {address}"), format!("Authorization: Bearer {token}")]
}

fn act(served: &TestServer, request: &str, headers: &[&str], action: Value) -> u16 {
    let body = json!({"action": action}).to_string();
    served.status(request, &[headers, &[&format!("Content-Length: {}", body.len())]].concat(), &body)
}

#[test]
fn an_action_needs_a_post_the_token_our_origin_the_version_seen_and_a_registered_repository() {
    let world = registered(WRITES);
    world.check("ok", "true");
    let waiting = world.json(&format!("{} --review-plan", world.graph(json!({"tasks": [{"id": "x"}]}))), 3);
    // Elsewhere, since the repository of its own folder needs no registration.
    let served = TestServer::start(&world, "-C ../home");
    let [host, bearer] = admitted(&served);
    let version = waiting["version"].as_u64().unwrap();
    let approve = |version| json!({"type": "approve", "approval": "plan", "version": version});
    let post = "POST /api/runs/r/actions";

    assert_eq!(act(&served, "GET /api/runs/r/actions", &[&host, &bearer], approve(version)), 405);
    assert_eq!(act(&served, post, &[&host], approve(version)), 401);
    assert_eq!(act(&served, post, &[&host, &bearer, "Origin: http://127.0.0.1:1"], approve(version)), 403);
    assert_eq!(act(&served, post, &[&host, &bearer], approve(version - 1)), 409);
    assert_eq!(
        act(&served, post, &[&host, &bearer], json!({"type": "land", "partial": false, "version": version})),
        409
    );
    assert_eq!(act(&served, post, &[&host, &bearer], json!({"type": "interrupt"})), 422);
    for path in
        ["runs", "runs/r", "runs/r/diff", "runs/r/jobs/1/log", "runs/r/jobs/1/log/search", "runs/r/jobs/1/log/file"]
    {
        assert_eq!(served.status(&format!("GET /api/{path}"), &[&host], ""), 401, "{path}");
        assert_eq!(served.status(&format!("GET /api/{path}"), &[&host, &bearer], ""), 200, "{path}");
    }
    assert_eq!(served.status("GET /assets/main.js", &[&host], ""), 200);
    assert_eq!(served.status("GET /assets/main.js", &["Host: other.example"], ""), 403);
    assert_eq!(served.status("GET /assets/../api/runs", &[&host], ""), 401);

    world.json("repo remove shop", 0);
    assert_eq!(act(&served, post, &[&host, &bearer], approve(version)), 409);
    let steps = json!([{"run": "r", "action": approve(version), "plan": ""}]).to_string();
    for (path, body) in [
        ("several", json!({"steps": steps})),
        ("several/preview", json!({"verb": "dismiss", "runs": ["r"]})),
        ("start", json!({"goal": "Do it", "repository": world.repo})),
        ("start/choices", json!({"repository": world.repo})),
    ] {
        let body = body.to_string();
        let length = format!("Content-Length: {}", body.len());
        assert_eq!(served.status(&format!("POST /api/{path}"), &[&host, &length], &body), 401, "{path}");
        assert_eq!(served.status(&format!("POST /api/{path}"), &[&host, &bearer, &length], &body), 409, "{path}");
    }
    for path in ["diff", "jobs/1/log", "jobs/1/log/search", "jobs/1/log/file"] {
        assert_eq!(served.status(&format!("GET /api/runs/r/{path}"), &[&host, &bearer], ""), 409, "{path}");
    }
    let page = served.send("GET /api/runs/r", &[&host, &bearer], "").find(|line| line.starts_with("data:"));
    assert_has(page.unwrap(), "there is no run");
    assert!(world.calls().is_empty());

    world.json("repo add --name shop --path .", 0);
    // Readers that never read again hold up neither the run nor the server.
    let mut stalled = [(); 3].map(|()| served.send("GET /api/runs/r", &[&host, &bearer], ""));
    assert!(stalled.iter_mut().all(|lines| lines.any(|line| line == "content-type: text/event-stream")));
    assert_eq!(act(&served, post, &[&host, &bearer], approve(version)), 200);
    let verified = world.status_until("r", |run| run["state"] == "verified");

    let land = |version: &Value| json!({"type": "land", "partial": false, "version": version});
    assert_eq!(act(&served, post, &[&host, &bearer], land(&waiting["version"])), 409);
    assert_eq!(world.sh("git log --format=%s"), "Start");
    assert_eq!(act(&served, post, &[&host, &bearer], land(&verified["version"])), 200);
    world.status_until("r", |run| run["state"] == "landed");
}

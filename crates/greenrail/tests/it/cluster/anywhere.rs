//! Following, steering and taking over a run from machines other than its own.

use super::{Cluster, http};
use crate::world::{Running, assert_has, assert_has_all, row, until};
use rustix::process::Signal;
use serde_json::json;

fn serve(cluster: &Cluster, machine: &str) -> (Running, String) {
    let mut server = cluster.spawn(machine, "serve --listen 127.0.0.1:0");
    let url = server.line(0);
    (server, url)
}

fn with_token(url: &str, path: &str) -> String {
    http(url, &format!("{path}?token={}", url.rsplit('=').next().unwrap()))
}

#[test]
fn a_machine_with_no_checkout_follows_and_steers_and_a_second_server_takes_over() {
    let asks = json!({"status": "blocked", "decisions": [{"key": "db", "question": "Which?", "options": []}]});
    let script = format!(
        r#"echo "words of $task $attempt"; spend 0.25; did
        case "$task $attempt" in "y 1") hold y; echo "last words"; result '{asks}';; "y 2") hold again;; esac"#
    );
    let cluster = Cluster::new(&script, "6s");
    let world = &cluster.world;
    let _worker = cluster.worker("w", "");
    let away = |args: &str| cluster.greenrail("laptop", args).exits(0).stdout;
    let graph = world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]}));
    world.sh("git clone -q . ../standby-clone");
    let first = world.spawn(&graph);
    world.wait_for_hold("y");
    let follower = cluster.spawn("laptop", "logs r y -f --raw");
    follower.wait_for_stdout("words of y 1");
    assert_has_all(away("logs r x --raw"), &["Do x.", "words of x 1", "check `ok`"]);
    assert_has(away("diff r"), "+++ b/x.txt");
    world.release("y");
    first.finish().exits(3);
    assert_has(follower.finish().exits(0).stdout, "last words");
    assert_has(away("diff r y"), "+++ b/y.txt");
    let (_viewer, url) = serve(&cluster, "laptop");
    let job = &world.reported_calls("r", "job")[0];
    assert_has(with_token(&url, &format!("/api/runs/r/jobs/{job}/log")), "words of x 1");
    let mut mcp = cluster.command("laptop", env!("CARGO_BIN_EXE_greenrail"));
    let mut mcp = Running::start(mcp.arg("mcp").stdin(std::process::Stdio::piped()));
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    mcp.send(&json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).to_string());
    mcp.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
    let call = json!({"name": "get_run", "arguments": {"run_id": "r"}});
    mcp.send(&json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}).to_string());
    assert_has(mcp.line(1), "Which?");
    assert_has(cluster.greenrail("laptop", "resume r").exits(1).stderr, "run it in a clone");
    assert_has(away("answer r d1 Redis"), "That is recorded");
    away("followup r y 'Mind the cache'");

    // The coordinator dies in the middle of a call. The server has a clone that has seen none of the run's commits.
    let second = world.spawn("resume r");
    world.wait_for_hold("again");
    assert_has_all(world.prompt("y implementer 2"), &["Redis", "Mind the cache"]);
    second.stop(Signal::KILL);
    std::fs::copy(world.home.join(".gitconfig"), cluster.home("standby").join(".gitconfig")).unwrap();
    cluster.greenrail("standby", "repo add --name app --path ../standby-clone").exits(0);
    let (_server, url) = serve(&cluster, "standby");
    world.status_until("r", |run| run["state"] == "running");
    world.release("again");
    let run = world.status_until("r", |run| run["state"] == "verified");
    assert_eq!((row(&run, "cost_usd"), world.calls().len()), ("0.75".into(), 3));
    assert_eq!(world.sh("git -C ../standby-clone show greenrail/r:x.txt greenrail/r:y.txt"), "1\n1\n2");

    assert_has_all(http(&url, "/healthz"), &[" 200 ", "ok"]);
    assert_has(http(&url, "/metrics"), " 401 ");
    let figures =
        ["runs{state=\"verified\"} 1", "cost_usd 0.75", "workers{state=\"ready\"} 1", "slots 4", "lost_jobs 0"];
    let page = with_token(&url, "/metrics");
    for figure in &figures {
        assert_has(&page, &format!("\ngreenrail_{figure}\n"));
    }

    // The first machine gets back what was done without it.
    world.json("land r", 0);
    assert_eq!(world.sh("cat y.txt"), "1\n2");
}

#[test]
fn watch_shows_a_workers_transcript_and_diff_on_a_machine_with_no_checkout() {
    let cluster = Cluster::new(r#"echo "words from $MACHINE"; hold x; did"#, "9s");
    let _worker = cluster.worker("far", "");
    let running = cluster.world.spawn(&cluster.world.one_task("r"));
    cluster.world.wait_for_hold("x");
    let terminal = cluster.terminal("laptop", "watch r");
    terminal.wait_for_screen(&["● x"]);
    terminal.keys(&["t"]);
    terminal.wait_for_screen(&["words from far"]);
    cluster.world.release("x");
    running.finish().exits(0);
    terminal.wait_for_screen(&["1/1 done"]);
    terminal.keys(&["d"]);
    terminal.wait_for_screen(&["1/1 x.txt"]);
    assert!(cluster.home("laptop").join("state/copies").is_dir());
}

#[test]
fn an_abort_with_no_checkout_and_no_coordinator_stops_the_agent() {
    let cluster = Cluster::new("did; hold never", "9s");
    let _worker = cluster.worker("w", "");
    let running = cluster.world.spawn(&cluster.world.one_task("r"));
    cluster.world.wait_for_hold("never");
    running.stop(Signal::KILL);
    cluster.world.status_until("r", |run| run["state"] == "interrupted");
    assert_has(cluster.greenrail("laptop", "abort r").exits(0).stderr, "The abort is recorded");
    until("the agent to stop", || cluster.has_job("outcome LIKE '%x.txt%'"));
    assert_eq!(row(&cluster.world.greenrail("--json abort r").json(), "state tasks/0/files_changed"), "aborted 1");
}

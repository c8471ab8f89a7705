//! Who may use the token: no process of a run, and everybody else. The agents are scripts, and every request goes to the
//! test's own server, on loopback or in a network namespace of the test's.

use super::registered;
use crate::world::{TestServer, World, assert_has, row, text, until, write};
use serde_json::{Value, json};
use std::fs;

/// A client that has learnt the token, although the sandbox hides its file. `$url` is the server's address.
/// `post PATH BODY` prints the reply and its status.
const CLIENT: &str = r#"url=$(cat "$SHARED/url") token=dummy-token-of-the-test
    post() {
        $through curl -sS -w ' %{http_code}\n' -H "Authorization: Bearer $token" -H 'Content-Type: application/json' \
            -H 'Accept: application/json, text/event-stream' -d "$2" "$url$1"
    }
    answer() { post /api/runs/asks/actions '{"action": {"type": "answer", "decision": "d1"}, "text": "yes"}'; }"#;

/// With the run `asks`, which waits at a hard gate. Every other task runs `script`, after [`CLIENT`].
fn world_that_waits(script: &str) -> World {
    let question = json!({"status": "blocked", "decisions": [{"question": "May I drop table users?"}]});
    let world = registered(&format!(
        r#"echo "$task" >"$task.txt"
        case $task.$attempt in ask.1) result '{question}'; exit;; ask.*|quiet.*) exit;; esac
        {CLIENT}
        {script}"#
    ));
    world.add_tool("curl");
    write(&world.home.join("token"), "dummy-token-of-the-test");
    world.json(&(world.graph(json!({"id": "asks", "tasks": [{"id": "ask"}]})) + " --unchecked"), 3);
    world
}

fn serve(world: &World) -> TestServer {
    let served = TestServer::start(world, "--token-file ../home/token");
    note_address(world, &served.url);
    served
}

fn note_address(world: &World, first_line: &str) {
    write(&world.shared.join("url"), first_line.split_once("/?").unwrap().0);
}

fn other_run(world: &World) -> String {
    world.graph(json!({"id": "other", "tasks": [{"id": "x"}]})) + " --unchecked"
}

fn shared(world: &World, name: &str) -> String {
    fs::read_to_string(world.shared.join(name)).unwrap()
}

fn gate(world: &World) -> Value {
    world.json("report asks", 0)["decisions"][0].take()
}

#[test]
fn no_process_of_a_run_acts_through_the_dashboard_or_mcp_and_the_user_still_does() {
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25",
        "capabilities": {"elicitation": {}}, "clientInfo": {"name": "scripted", "version": "1"}}});
    let tries = format!(
        r#"{CLIENT}
        {{
            answer
            post /api/runs/planned/actions "$(cat "$SHARED/approve")"
            post /api/runs/ready/actions "$(cat "$SHARED/land")"
            post /mcp '{hello}'
        }} >"$SHARED/replies-$who""#
    );
    let world = world_that_waits(&format!("who=agent; {tries}"));
    let quiet = |id: &str| world.graph(json!({"id": id, "tasks": [{"id": "quiet"}]})) + " --unchecked";
    let planned = world.json(&(quiet("planned") + " --review-plan"), 3);
    let ready = world.json(&quiet("ready"), 0);
    let approve = json!({"action": {"type": "approve", "approval": "plan", "version": planned["version"]}});
    let land = json!({"action": {"type": "land", "partial": false, "version": ready["version"]}});
    write(&world.shared.join("approve"), &approve.to_string());
    write(&world.shared.join("land"), &land.to_string());
    world.check("probe", &format!("who=check; {tries}"));
    world.configure(&format!("[workspace]\nsetup = [{}]", world.script("setup", &format!("who=setup; {tries}"))));
    write(&world.repo.join(".git/hooks/pre-commit"), &format!("#!/bin/sh\nwho=hook; {tries}"));
    world.sh("chmod +x .git/hooks/pre-commit");
    let served = serve(&world);

    world.json(&other_run(&world), 0);
    for who in ["agent", "check", "setup", "hook"] {
        let replies = shared(&world, &format!("replies-{who}"));
        let counts = ["inside a greenrail run", " 403\n"].map(|part| replies.matches(part).count());
        assert_eq!(counts, [4, 4], "{who}: {replies}");
    }
    let states = || ["asks", "planned", "ready"].map(|run| row(&world.json(&format!("status {run}"), 0), "state"));
    assert_eq!(states(), ["waiting", "waiting", "verified"]);

    world.sh(&format!("rm .git/hooks/pre-commit; who=user; {tries}"));
    assert_eq!(shared(&world, "replies-user").matches(" 200\n").count(), 4);
    until("the user's requests to take effect", || states() == ["verified", "verified", "landed"]);
    assert_eq!(row(&gate(&world), "answer via"), "yes dashboard");
    assert_eq!(row(&world.json("report planned", 0), "approvals/0/approval approvals/0/via"), "plan dashboard");
    let (address, token) = served.address_and_token();
    let mut page =
        served.send(&format!("GET /api/runs/asks?tab=report&token={token}"), &[&format!("Host: {address}")], "");
    assert_has(page.find(|line| line.starts_with("data:")).unwrap(), "yes (dashboard; hard gate: it may destroy data)");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has the mark")]
fn a_process_that_drops_its_variables_and_outlives_its_supervisor_is_still_refused() {
    let world = world_that_waits(
        r#"echo $PPID >"$SHARED/supervisor"
        (setsid env -i HOME="$HOME" SHARED="$SHARED" PATH="$PATH" sh -e "$HOME/../stray.sh" >/dev/null 2>&1 &)
        hold agent"#,
    );
    world.add_tool("setsid");
    // In a view, every process ends with its supervisor.
    world.configure("sandbox.mode = 'off'");
    let greenrail = env!("CARGO_BIN_EXE_greenrail");
    world.script(
        "stray",
        &format!(
            r#"{CLIENT}
            hold stray
            answer >"$SHARED/by-http"
            GREENRAIL_HOME='{}' '{greenrail}' answer asks d1 yes 2>"$SHARED/by-command" || :
            : >"$SHARED/reached-end""#,
            text(&world.state)
        ),
    );
    let _served = serve(&world);
    let running = world.spawn(&other_run(&world));
    world.wait_for_hold("stray");
    running.stop(rustix::process::Signal::KILL);
    world.sh(r#"kill -KILL "$(cat "$SHARED/supervisor")""#);
    world.release("stray");
    world.wait_for_hold("end");
    assert_has(shared(&world, "by-http"), "inside a greenrail run");
    assert_has(shared(&world, "by-command"), "inside a greenrail run");
    assert_eq!(gate(&world)["answer"], Value::Null);
}

#[cfg(target_os = "linux")]
#[test]
fn the_machines_own_address_is_no_way_in_for_an_agent_and_another_machine_is_admitted() {
    use crate::cluster::network::{Namespace, hub};

    let world = world_that_waits(r#"answer >"$SHARED/reply""#);
    let elsewhere = Namespace::new(9);
    let mut server = world.spawn(&format!("serve --listen {}:0 --token-file ../home/token", hub()));
    note_address(&world, &server.line(0));
    world.json(&other_run(&world), 0);
    assert_has(shared(&world, "reply"), "inside a greenrail run");

    let (nsenter, namespace) = elsewhere.entrance();
    assert_eq!(world.sh(&format!("{CLIENT}; through='{} {namespace}'; answer", text(&nsenter))), "{} 200");
    world.status_until("asks", |run| run["state"] == "verified");
}

/// The server is not root here. A process with a capability that the server lacks hides its open files, as `sshd` does.
#[cfg(target_os = "linux")]
#[test]
fn another_user_and_a_program_that_hides_its_files_are_admitted_unless_that_is_a_runs() {
    use crate::{cluster::network::tool, world::Running};

    let user = 100_000 + std::process::id();
    let setpriv = text(&tool("setpriv"));
    let as_user_with = |capability| format!("--reuid {user} --inh-caps +{capability} --ambient-caps +{capability}");
    let hidden = format!("{setpriv} {}", as_user_with("net_raw"));
    let look = |through: &str| {
        format!(
            r#"{through} curl -sS -o /dev/null -w '%{{http_code}}' -H "Authorization: Bearer $token" "$url/metrics""#
        )
    };
    let world = world_that_waits(&format!(r#"{} >"$SHARED/reply""#, look(&hidden)));
    // In the sandbox, even root cannot gain the capability.
    world.configure("sandbox.mode = 'off'");
    let mut command = world.command(&setpriv);
    command.args(as_user_with("dac_override").split(' ')).arg(env!("CARGO_BIN_EXE_greenrail"));
    command.args(["serve", "--listen", "127.0.0.1:0", "--token-file", "token"]);
    let mut server = Running::start(command.current_dir(&world.home).env("GREENRAIL_HOME", world.path("unused")));
    note_address(&world, &server.line(0));

    for through in [&format!("{setpriv} --reuid {}", user + 5_000_000), &hidden] {
        assert_eq!(world.sh(&format!("{CLIENT}; {}", look(through))), "200", "{through}");
    }
    world.json(&other_run(&world), 0);
    assert_eq!(shared(&world, "reply"), "403");
}

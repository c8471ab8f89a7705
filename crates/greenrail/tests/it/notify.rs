//! Tests of notifications, and of keeping the machine awake. The desktop's and the system's programs are scripted
//! stand-ins.

use crate::world::{World, assert_has, rows, text, until, write};
use greenrail_testkit::http;
use rustix::process::Signal;
use serde_json::{Value, json};
use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, sync::mpsc, time::Duration};

/// `asks` asks once, `slow` holds, and each task then writes a file.
const AGENT: &str = r#"case "$task $attempt" in
    "asks 1") result '{"status": "blocked", "decisions": [{"question": "-u <b>\\n $(touch x) & which?"}]}'; exit;;
    slow*) hold slow;;
    esac; spend 1; echo "$task" >"$task.txt""#;

fn world(notify: &str) -> World {
    let world = World::new(AGENT);
    world.check("ok", "true");
    let command =
        world.script("notifier", r#"echo "$GREENRAIL_NOTICE_STATE" >"$SHARED/state"; cat >>"$SHARED/notices""#);
    world.configure(&format!("[notify]\ncommand = {command}"));
    world.configure(&format!("[notify]\n{notify}"));
    world
}

fn stand_in(world: &World, programs: [&str; 2], script: &str) {
    for program in programs.map(|name| world.path("bin").join(name)) {
        write(&program, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

/// The lines of a shared file, once there are at least `count`.
#[track_caller]
fn lines(world: &World, file: &str, count: usize) -> Vec<String> {
    let read = || fs::read_to_string(world.shared.join(file)).unwrap_or_default();
    until(&format!("{count} lines of {file}"), || read().matches('\n').count() >= count);
    read().lines().map(str::to_owned).collect()
}

#[track_caller]
fn notices(world: &World, count: usize) -> Vec<Value> {
    lines(world, "notices", count).iter().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn texts(world: &World, count: usize) -> Vec<String> {
    rows(&notices(world, count).into(), "text")
}

#[test]
fn each_wait_and_ending_is_announced_once_also_from_a_detached_run() {
    let world = world("desktop = true");
    stand_in(&world, ["notify-send", "osascript"], r#"printf '%s\n' "$*" >>"$SHARED/desktop""#);
    let graph = world.graph(json!({"tasks": [{"id": "asks"}, {"id": "slow"}, {"id": "last", "depends_on": ["asks"]}]}));
    world.json(&format!("{graph} --detach --max-cost 1.5"), 0);
    let first = &notices(&world, 1)[0];
    assert_eq!((&first["state"], &first["waiting"][0]["id"]), (&json!("running"), &json!("d1")));
    assert_eq!(first["next"][0], r#"greenrail answer r d1 "TEXT""#);
    let shown = if cfg!(target_os = "macos") { r"-u <b>\n $(touch x) &" } else { r"-u &lt;b&gt;\\n $(touch x) &amp;" };
    assert_has(&lines(&world, "desktop", 1)[0], &format!("-- greenrail: r needs you (decision) {shown} which?"));

    world.release("slow");
    until("the run to be free", || world.greenrail("resume r").code == Some(3));
    world.json("answer r d1 this", 3);
    notices(&world, 2);
    world.json("resume r", 3);
    world.json("resume r --max-cost 9", 0);
    notices(&world, 3);
    world.json("resume r", 0);
    world.json("land r", 0);
    let told = ["needs you (decision)", "needs you (budget)", "ended as verified", "ended as landed"];
    assert_eq!(texts(&world, 4), told.map(|what| format!("greenrail: r {what}")));
    assert_eq!(lines(&world, "state", 1), ["landed"]);
}

#[test]
fn a_webhook_gets_json_and_its_address_reaches_no_log() {
    let (sender, requests) = mpsc::channel();
    let server = http::Server::start(move |request| {
        sender.send(request.clone()).unwrap();
        Some(http::Reply::text(404, format!("no http://{}{}", http::header(request, "host")?, request.uri())))
    });
    let address = format!("http://{}/hook/", server.address);
    let mut world = world(&format!("webhook = '{address}${{ROOM}}'"));
    world.env.insert("ROOM".into(), "hush-hush".into());
    world.agent("scripted", &format!(r#"echo "I found {address}$ROOM" | tee /dev/stderr; echo x >x.txt"#));
    let running = world.spawn(&world.graph(json!({"goal": "<!channel> work", "tasks": [{"id": "x"}]})));

    let request = requests.recv_timeout(Duration::from_secs(300)).unwrap();
    assert_eq!((request.method().as_str(), request.uri().path()), ("POST", "/hook/hush-hush"));
    assert_eq!(http::header(&request, "content-type"), Some("application/json"));
    let body: Value = serde_json::from_slice(request.body()).unwrap();
    assert_eq!((&body["text"], &body["detail"]), (&json!("greenrail: r ended as verified"), &json!("<!channel> work")));
    let ran = running.finish().exits(0);

    world.status_until("r", |run| run["warnings"].to_string().contains("the webhook answered 404"));
    let log = fs::read_to_string(world.state.join("runs/r/greenrail.log")).unwrap();
    assert!(log.lines().any(|line| line.contains("HTTP request to the webhook") && line.contains("404")), "{log}");
    assert_has(world.greenrail("logs r").stdout, "I found [masked]");
    assert!(!(ran.stdout + &ran.stderr).contains("hush-hush"));
    assert_eq!(world.sh(&format!("grep -rls /hook/ '{}' || true", text(&world.state))), "");
}

#[test]
fn a_notifier_that_hangs_holds_nothing_up_and_outlives_the_run() {
    let world = world("timeout = '1h'");
    let slow = world.script("slow", r#"hold notifier; cat >>"$SHARED/notices""#);
    world.configure(&format!("[notify]\ncommand = {slow}"));
    let run = world.json(&world.graph(json!({"tasks": [{"id": "x"}]})), 0);
    assert_eq!(run["warnings"], json!([]));
    world.release("notifier");
    assert_eq!(notices(&world, 1)[0]["state"], "verified");
}

#[test]
fn every_way_that_fails_is_a_warning_of_the_run() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let world = world(&format!("desktop = true\ntimeout = 0.3\nwebhook = 'http://{}/x'", silent.local_addr().unwrap()));
    world.configure(&format!("[notify]\ncommand = {}", world.script("stuck", "hold never")));
    world.json(&world.graph(json!({"tasks": [{"id": "x"}]})), 0);
    let warnings = world.status_until("r", |run| run["warnings"][2].is_string())["warnings"].to_string();
    for part in ["did not start", "check `desktop`", "the webhook failed: no answer came in time", "was stopped after"]
    {
        assert_has(&warnings, part);
    }
}

#[test]
fn the_machine_is_kept_awake_until_the_coordinator_dies_or_the_run_rests() {
    let world = world("keep_awake = true");
    let inhibitor = r#"echo held >>"$SHARED/awake"; for last; do :; done; "$last"; echo freed >>"$SHARED/awake""#;
    stand_in(&world, ["systemd-inhibit", "caffeinate"], inhibitor);
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "slow"}]})));
    world.wait_for_hold("slow");
    assert_eq!(lines(&world, "awake", 1), ["held"]);
    running.stop(Signal::KILL);
    assert_eq!(lines(&world, "awake", 2), ["held", "freed"]);
    world.json("abort r", 0);

    // This coordinator lives on, asleep until its provider's limit resets. That needs nobody, so nobody is told.
    world.agent("scripted", r#"hold limited; echo '{"type": "error", "message": "usage limit"}'"#);
    let announced = notices(&world, 1);
    let before = lines(&world, "awake", 4).len();
    let sleeping = world.spawn(&format!("{} --wait", world.graph(json!({"id": "s", "tasks": [{"id": "x"}]}))));
    world.wait_for_hold("limited");
    world.release("limited");
    assert_eq!(lines(&world, "awake", before + 2)[before..], ["held", "freed"]);
    world.json("resume s", 2);
    sleeping.stop(Signal::TERM).exits(130);
    assert_eq!(notices(&world, 1), announced);
}

#[test]
fn plan_and_a_resume_into_the_same_obstacle_send_nothing() {
    let world = world("");
    world.json("plan 'Add x'", 0);
    let setup = world.script("setup", r#"test -e "$SHARED/mended""#);
    world.configure(&format!("[workspace]\nsetup = [{setup}]"));
    world.json(&world.one_task("r"), 3);
    notices(&world, 1);
    world.json("resume r", 3);
    world.sh(r#"touch "$SHARED/mended""#);
    world.json("resume r", 0);
    assert_eq!(texts(&world, 2), ["greenrail: r needs you (environment)", "greenrail: r ended as verified"]);
}

#[test]
fn a_webhook_goes_through_its_schemes_proxy_or_else_through_socks() {
    for (variables, first_byte) in [(&["HTTPS_PROXY", "ALL_PROXY"][..], b'C'), (&["ALL_PROXY"], 5)] {
        let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut world = world("webhook = 'https://127.0.0.1:1/hook'");
        for name in variables {
            let scheme = if *name == "ALL_PROXY" { "socks5h" } else { "http" };
            world.env.insert(name.to_string(), format!("{scheme}://{}", proxy.local_addr().unwrap()));
        }
        let running = world.spawn(&world.one_task("r"));
        proxy.set_nonblocking(true).unwrap();
        let mut connection = None;
        until("the proxy's client", || {
            connection = proxy.accept().ok();
            connection.is_some()
        });
        let (stream, _) = connection.unwrap();
        stream.set_nonblocking(false).unwrap();
        let mut greeting = [0];
        stream.peek(&mut greeting).unwrap();
        // `CONNECT`, or the version of SOCKS.
        assert_eq!(greeting, [first_byte]);
        drop(stream);
        running.finish().exits(0);
    }
}

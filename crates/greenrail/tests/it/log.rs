//! The diagnostic log, on stderr and in a run's folder, and `bug-report`.

use crate::world::{Terminal, World, assert_has, assert_has_all, text, until, write};
use serde_json::json;
use std::{
    collections::BTreeSet,
    fs,
    net::TcpListener,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
};

/// The size at which a run's log is rotated.
const LIMIT: usize = 1 << 20;

/// Each scripted task writes a file of its own name, and the check passes.
fn green() -> World {
    let world = World::new(r#"echo "$task" >"$task.txt""#);
    world.check("ok", "true");
    world
}

fn one_task(world: &World) -> String {
    world.graph(json!({"tasks": [{"id": "x"}]}))
}

fn log_file(world: &World) -> PathBuf {
    world.state.join("runs/r/greenrail.log")
}

fn log(world: &World) -> String {
    fs::read_to_string(log_file(world)).unwrap()
}

fn bug_report(world: &World) -> String {
    let written = world.json("bug-report r", 0);
    fs::read_to_string(written["path"].as_str().unwrap()).unwrap()
}

/// Puts a `git` on the PATH that runs `fault` instead of `git commit-tree`, once an agent has been called.
fn plant_git_failure(world: &World, fault: &str) {
    let git = world.path("bin/git");
    let real = text(&fs::read_link(&git).unwrap());
    fs::remove_file(&git).unwrap();
    let is_armed = format!("[ -e '{}/calls' ]", text(&world.shared));
    let script = format!("case \" $* \" in *' commit-tree '*) if {is_armed}; then {fault}; exit 128; fi;; esac");
    write(&git, &format!("#!/bin/sh\n{script}\nexec '{real}' \"$@\"\n"));
    fs::set_permissions(&git, fs::Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
fn assert_one_line_has(text: &str, parts: &[&str]) {
    assert!(text.lines().any(|line| parts.iter().all(|part| line.contains(part))), "no line has {parts:?}:\n{text}");
}

#[test]
fn a_git_failure_that_stops_a_run_is_found_with_its_command_job_and_run() {
    let world = green();
    plant_git_failure(&world, r"printf 'fatal: planted\n2027 ERROR forged \033[2J\n' >&2");
    let ran = world.greenrail(&one_task(&world));
    assert_ne!(ran.code, Some(0));
    assert!(!ran.stderr.contains("run{id=r}"), "{}", ran.stderr);

    for shown in [log(&world), bug_report(&world)] {
        assert_one_line_has(&shown, &["run{id=r} job{id=", "greenrail_git", "commit-tree", "fatal: planted"]);
        assert_one_line_has(&shown, &["WARN", "run{id=r} job{id=", "the job ended", "fatal: planted"]);
        assert_one_line_has(&shown, &["wrote to the journal", "JobStarted"]);
        assert!(!shown.contains('\u{1b}') && !shown.contains("\n2027 ERROR forged"), "{shown}");
        assert!(!shown.contains(" unnamed]"), "{shown}");
    }
    let whole = log(&world);
    let (before_the_run_existed, _) = whole.split_once("created the journal").unwrap();
    assert_one_line_has(before_the_run_existed, &["run{} greenrail_git", "rev-parse"]);
    assert_eq!(log_file(&world).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn no_secret_reaches_stderr_the_log_or_the_bug_report() {
    let secrets = ["in-a-variable-1", "in-the-config-22", "in-a-dotenv-333", "hooks/T0/4444", "in-a-url-55555"];
    let [variable, configured, dotenv, webhook, in_url] = secrets;
    let mut world = green();
    world.env.insert("SHOP_API_KEY".into(), variable.into());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let webhook = format!("http://{}/{webhook}", listener.local_addr().unwrap());
    world.commit("echo .env >.gitignore");
    write(&world.repo.join(".env"), &format!("APP_TOKEN={dotenv}\n"));
    world.configure(&format!(
        "notify.webhook = '{webhook}'\nnotify.timeout = '1s'\nworkspace.copy = ['.env']\n\
         agents.scripted.env = {{ AGENT_TOKEN = '{configured}', HARMLESS_NAME = 'private-value-7' }}"
    ));
    // No setting names the password in this URL.
    let url = format!("https://me:{in_url}@a.invalid");
    plant_git_failure(&world, &format!("echo 'planted {variable} {configured} {dotenv} {url} {webhook}' >&2"));

    let stderr = world.greenrail(&format!("{} --verbose", one_task(&world))).stderr;
    assert_has(&stderr, "planted");
    let report = bug_report(&world);
    for shown in [&stderr, &log(&world), &report] {
        assert_one_line_has(
            shown,
            &["greenrail_git", "planted [masked] [masked] [masked] https://[masked]@a.invalid [masked]"],
        );
        for secret in secrets.into_iter().chain(["private-value-7"]) {
            assert!(!shown.contains(secret), "{secret} is in:\n{shown}");
        }
    }
    assert_has(report, r#""HARMLESS_NAME": "[left out]""#);
}

#[test]
fn a_full_log_is_rotated_and_the_newest_lines_survive() {
    let world = green();
    world.json(&one_task(&world), 0);
    let rotated = log_file(&world).with_added_extension("1");
    write(&rotated, "oldest\n");
    write(&log_file(&world), &"older\n".repeat(LIMIT / 6 - 1));

    world.json("land r", 0);
    let older = fs::read_to_string(&rotated).unwrap();
    assert!(older.starts_with("older\n") && older.len() < LIMIT + 4096, "{}", older.len());
    assert!(!log(&world).contains("older\n"));
    assert_one_line_has(&log(&world), &["the job ended", "Landed"]);
    let report = bug_report(&world);
    assert!(report.len() < LIMIT, "{}", report.len());
    assert_has_all(report, &["(Earlier lines are left out.)\n    older\n", "outcome=Land end=Landed"]);
}

#[test]
fn the_log_goes_to_stderr_only_on_request_and_never_to_stdout() {
    let mut world = green();
    let verbose = world.greenrail(&format!("{} --verbose --json", one_task(&world))).exits(0);
    assert_eq!(verbose.json()["state"], "verified");
    assert_has_all(&verbose.stderr, &["run{id=r} job{id=1}", "greenrail_git", "greenrail_engine"]);
    assert_eq!(world.greenrail("status --json").exits(0).stderr, "");

    world.env.insert("GREENRAIL_LOG".into(), "greenrail_git=debug".into());
    let only_git = world.greenrail("land --json").exits(0);
    assert_eq!(only_git.json()["state"], "landed");
    assert!(only_git.stderr.contains("greenrail_git") && !only_git.stderr.contains("greenrail_engine"));

    for bad in ["verbose", "greenrail_git=loud", "git=debug"] {
        world.env.insert("GREENRAIL_LOG".into(), bad.into());
        assert_has_all(world.greenrail("status").exits(2).stderr, &["GREENRAIL_LOG", bad, "`debug`"]);
    }
}

#[test]
fn a_failed_command_logs_its_sources_and_prints_its_cause_once() {
    let world = green();
    let ran = world.greenrail("--verbose --config missing.toml run Fix").exits(2);
    assert_one_line_has(&ran.stderr, &["the command failed", "file", r#"sources=["No such file"#]);
    let ran = world.greenrail("--config missing.toml run Fix").exits(2);
    assert_eq!(ran.stderr.matches("No such file").count(), 1, "{}", ran.stderr);
}

#[test]
fn the_gate_and_the_acp_bridge_print_no_log() {
    let mut world = green();
    let commands = ["__gate '{}'", "__acp missing"];
    let output = |world: &World, args| {
        let ran = world.greenrail(args);
        (ran.code, ran.stdout, ran.stderr)
    };
    let quiet = commands.map(|args| output(&world, args));
    for filter in ["trace", "no-filter"] {
        world.env.insert("GREENRAIL_LOG".into(), filter.into());
        assert_eq!(commands.map(|args| output(&world, args)), quiet, "{filter}");
    }
}

#[test]
fn a_detached_run_keeps_its_log_readers_add_nothing_and_delete_removes_it() {
    let world = green();
    world.json(&format!("{} --detach", one_task(&world)), 0);
    until("the coordinator has left", || log(&world).contains("this process lets go of the run"));
    let writers = || -> BTreeSet<String> {
        log(&world).lines().filter_map(|line| Some(line.split_once('[')?.1.split_once(' ')?.0.to_owned())).collect()
    };
    let before = writers();
    assert_eq!(before.len(), 2, "`run` and its coordinator: {before:?}");
    assert_one_line_has(&log(&world), &["run{id=r} job{id=", "the job ended", "Passed"]);
    for reader in ["status", "report", "list", "diff", "logs", "trace", "bug-report"] {
        world.greenrail(reader).exits(0);
    }
    assert_eq!(writers(), before);

    let again = world.graph(json!({"id": "dry", "tasks": [{"id": "x"}]}));
    world.greenrail(&format!("{again} --dry-run")).exits(0);
    world.json("delete r --force", 0);
    assert_eq!(fs::read_dir(world.state.join("runs")).unwrap().count(), 0);
}

#[test]
fn a_log_that_cannot_be_written_stops_nothing() {
    let world = green();
    fs::create_dir_all(log_file(&world)).unwrap();
    assert_eq!(world.json(&one_task(&world), 0)["state"], "verified");
    // On Linux every write to this device fails as on a full disk.
    fs::remove_dir(log_file(&world)).unwrap();
    symlink("/dev/full", log_file(&world)).unwrap();
    assert_eq!(world.json("land r", 0)["state"], "landed");
}

#[test]
fn watch_holds_the_log_back_until_it_leaves_the_screen() {
    let world = green();
    world.json(&one_task(&world), 0);
    let terminal = Terminal::run(&world, "", "watch --verbose");
    terminal.wait_for_screen(&["verified"]);
    terminal.keys(&["d"]);
    let screen = terminal.wait_for_screen(&["x.txt"]);
    assert!(!screen.contains("DEBUG"), "{screen}");
    terminal.keys(&["q"]);
    terminal.wait_for_screen(&["DEBUG"]);
}

#[test]
fn a_bug_report_has_every_section_replaces_no_file_and_needs_no_readable_journal() {
    let world = World::new("touch x.txt");
    world.check("picky", r#"[ ! -e x.txt ] || { echo "no good in $HOME/cache"; exit 1; }"#);
    world.configure("run.attempts = 1");
    world.json(&one_task(&world), 1);

    assert_has_all(world.greenrail("bug-report").exits(0).stdout, &["greenrail-bug-report-r.txt", "Read it before"]);
    let first = world.repo.join("greenrail-bug-report-r.txt");
    let report = fs::read_to_string(&first).unwrap();
    let headings =
        ["## Versions", "## Sandbox", "## Configuration", "## Status", "## Events", "## Log", "## Failed job"];
    assert_has_all(&report, &headings);
    assert_has_all(&report, &[env!("CARGO_PKG_VERSION"), r#""state": "failed""#, "check/supervisor.log"]);
    assert_has(&report, "    no good in ~/cache\n");
    assert!(!report.contains(&text(&world.home)), "{report}");
    assert_eq!(first.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    assert_has(world.json("bug-report", 0)["path"].to_string(), "greenrail-bug-report-r-2.txt");
    assert_has(world.greenrail("bug-report --output a.txt").exits(2).stderr, "exists already");
    assert_eq!(world.sh("cat a.txt"), "one");

    let sql = rusqlite::Connection::open(world.state.join("store/store.db")).unwrap();
    for (fault, cause) in [
        ("UPDATE records SET json = substr(json, 1, 20) WHERE seq = 3", "is damaged"),
        ("UPDATE records SET version = 999 WHERE seq > 2", "upgrade greenrail"),
    ] {
        sql.execute_batch(fault).unwrap();
        assert_has_all(bug_report(&world), &[cause, "run_started", "wrote to the journal", "    no good in ~/cache\n"]);
    }
}

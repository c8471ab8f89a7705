//! Tests of `greenrail doctor`. Sign-ins are tried with the pinned agent programs and the scripted model.

use crate::world::{World, assert_has, text, write};
use greenrail_testkit::{Program, ProviderError, ScriptedModel, Step, pinned::KEY, tools};
use rustix::process::Signal;
use serde_json::Value;
use std::fs;

/// `STANDING TOPIC: TEXT`, with any output, for each finding.
#[track_caller]
fn findings(world: &World, args: &str, code: i32) -> String {
    let report = world.json(&format!("doctor {args}"), code);
    assert_eq!(report["ok"], code == 0);
    let line = |finding: &Value| {
        let [standing, topic, text, output] =
            ["standing", "topic", "text", "output"].map(|key| finding[key].as_str().unwrap_or_default());
        format!("{standing} {topic}: {text}\n{output}")
    };
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn it_tries_set_up_and_checks_in_a_workspace_and_names_what_it_removes() {
    let mut world = World::new("exit 1");
    world.configure(&format!("[workspace]\nsetup = [{}]", world.script("setup", "touch made")));
    world.check("built", "test -f made; test ! -e uncommitted");
    world.sh("touch uncommitted");
    let path = format!("{}/bin:{}", text(&world.repo), world.env["PATH"]);
    world.env.extend([("GH_TOKEN".into(), "dummy-forge-token".into()), ("PATH".into(), path)]);
    let page = world.greenrail("doctor").exits(0).stdout;
    for part in ["GH_TOKEN is removed", "PATH is shortened", "uncommitted", "is set up", "`built` passes", "Ready."] {
        assert_has(&page, part);
    }
    assert!(!page.contains("dummy-forge-token") && world.calls().is_empty());
    assert_eq!(world.sh("git status --porcelain; git for-each-ref | wc -l; ls ../state/runs"), "?? uncommitted\n1");
}

#[test]
fn it_names_every_problem_with_its_remedy() {
    let mut world = World::bare();
    write(&world.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n");
    let found = findings(&world, "", 1);
    for part in ["problem git: git does not know whose name", "install codex", "problem check: none is given"] {
        assert_has(&found, part);
    }
    world.configure("[agents.codex]\n[[checks]]\nname = 'absent'\ncommand = 'no-such-tool'");
    world.env.insert("MY_TOKEN".into(), "dummy-own-token".into());
    world.configure("workspace.pass_env = ['MY_TOKEN']\nsandbox.namespaces = false");
    world.check("strays", r#"echo "$MY_TOKEN"; touch "$HOME/stray""#);
    let found = findings(&world, "", 1);
    for part in ["\"codex\" was not found", "`absent` cannot start", "`strays` fails", "[masked]", "`sandbox.writable`"]
    {
        assert_has(&found, part);
    }
    world.configure(&format!("[workspace]\nsetup = [{}]", world.script("setup", "echo no network; exit 3")));
    assert_has(findings(&world, "", 1), "no network\n[exit status 3]");
    write(&world.repo.join("greenrail.toml"), "\n[run]\nparalel = 2\n");
    assert_has(findings(&world, "", 1), "problem configuration: greenrail.toml:3");
    world.env.insert("PATH".into(), text(&world.shared));
    assert_has(findings(&world, "", 1), "problem git: git is not on PATH");
}

#[test]
fn it_names_why_the_program_of_an_agent_or_a_check_cannot_start() {
    let world = World::new("exit 1");
    world.commit(
        r"printf '#!/bin/sh\r\ntrue\r\n' >crlf.sh; printf '#! /no/python -u\n' >lost.py; chmod +x crlf.sh lost.py
        printf '#!/bin/sh\n' >plain.sh; cp crlf.sh ../bin/on-path; cp crlf.sh ~/agent.sh",
    );
    for (program, cause) in [
        ("./crlf.sh", r#"`#!` line, "/bin/sh\r", was not found, since the file has CRLF line ends; save it with LF"#),
        ("on-path", "CRLF line ends"),
        ("./lost.py", r#"`#!` line, "/no/python", was not found; install that"#),
        ("./plain.sh", "`./plain.sh` is not executable; run `chmod +x`"),
        ("~/agent.sh", "`~` is not expanded"),
        ("python3 -m unittest", "one item of a list"),
        ("sh tests/all.sh", "one item of a list"),
        ("./my scripts/gone.sh", "was not found; install it"),
    ] {
        let config = format!("agents.scripted.command = ['{program}']\nchecks = [{{ command = ['{program}'] }}]");
        write(&world.path("case.toml"), &config);
        let found = findings(&world, "--config ../case.toml", 1);
        assert_eq!(found.matches(cause).count(), 2, "{found}");
    }
}

#[test]
fn one_that_is_stopped_or_killed_leaves_nothing_running_or_held() {
    let world = World::new("exit 1");
    world.check("slow", r#"test -e "$SHARED/quick" || { note_process pid; hold check; }"#);
    let is_clear = || {
        world.noted_processes("pid").is_empty()
            && world.sh("find ../state -name holder").is_empty()
            && fs::read_dir(world.state.join("runs")).unwrap().count() == 0
    };
    let doctor = world.spawn("doctor");
    world.wait_for_hold("check");
    assert_has(world.greenrail("doctor").exits(2).stderr, "another doctor");
    doctor.stop(Signal::INT).exits(130);
    assert!(is_clear());

    world.sh(r#"rm "$SHARED/reached-check""#);
    let doctor = world.spawn("doctor");
    world.wait_for_hold("check");
    doctor.stop(Signal::KILL);
    assert!(!is_clear());
    world.sh(r#"touch "$SHARED/quick""#);
    assert_has(findings(&world, "", 0), "`slow` passes");
    assert!(is_clear());
}

fn with_program(program: Program, model: &ScriptedModel) -> World {
    let mut world = World::bare();
    let pinned = program.prepare(&world.home, model);
    world.configure(&pinned.toml("real"));
    world.env.extend(pinned.env);
    world.check("ok", "true");
    world
}

fn tells_a_good_key_from_a_refused_one(program: Program) {
    let model = ScriptedModel::in_order([Step::say("OK"), Step::error(ProviderError::Unauthorized)]);
    let world = with_program(program, &model);
    let good = world.greenrail("doctor").exits(0);
    assert_has(&good.stderr, "provider charges");
    assert_has(&good.stdout, "real answered, for 1050 tokens");
    assert_has(&good.stdout, "is the tested release");
    assert_eq!(model.requests().len(), 1);

    assert_has(findings(&world, "--no-calls", 0), "not proven");
    assert_eq!(model.requests().len(), 1);
    let refused = findings(&world, "", 1);
    assert_has(&refused, "could not sign in");
    assert!(!(refused + &good.stdout).contains(KEY));
}

#[test]
fn codex_signs_in() {
    tells_a_good_key_from_a_refused_one(Program::Codex);
}

#[test]
fn claude_signs_in() {
    tells_a_good_key_from_a_refused_one(Program::Claude);
}

#[test]
fn pi_signs_in() {
    tells_a_good_key_from_a_refused_one(Program::Pi);
}

#[test]
fn opencode_signs_in() {
    tells_a_good_key_from_a_refused_one(Program::OpenCode);
}

#[test]
fn gemini_signs_in() {
    tells_a_good_key_from_a_refused_one(Program::Gemini);
}

/// The programs are scripts that only print a version.
#[test]
fn it_says_when_a_program_is_newer_or_older_than_the_tested_release() {
    let world = World::bare();
    world.check("ok", "true");
    for (prints, standing, verdict) in [
        ("echo codex-cli 0.1000.0", "note", "Codex 0.1000.0 is newer than the tested"),
        ("echo codex-cli 0.99.0", "warning", "Codex 0.99.0 is older than the tested"),
        ("echo nightly", "note", "Codex's release is unknown"),
    ] {
        world.configure(&format!("agents.codex.command = {}", world.script("codex", prints)));
        assert_has(findings(&world, "--no-calls", 0), &format!("{standing} agent: {verdict}"));
    }
}

/// The tests above hold the releases that `doctor` knows against the pinned programs themselves.
#[test]
fn the_docs_name_the_pinned_releases() {
    let pins: Value = serde_json::from_str(tools::MANIFEST).unwrap();
    let agents = include_str!("../../../../docs/agents.md");
    for (program, package) in tools::AGENT_PACKAGES {
        assert_has(agents, &format!("| {program} | {} |", pins["dependencies"][package].as_str().unwrap()));
    }
}

#[test]
fn an_agent_with_no_credential_is_found_out_for_free() {
    let model = ScriptedModel::in_order([]);
    let mut world = with_program(Program::Claude, &model);
    world.env.remove("ANTHROPIC_API_KEY");
    assert_has(findings(&world, "--no-calls", 1), "problem sign_in: real says that it is not signed in");
    assert_eq!(model.requests().len(), 0);
}

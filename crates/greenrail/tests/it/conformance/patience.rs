//! Tests of real agents' calls that have to wait: for a provider that is busy, or for a command that takes long.

use super::{Subject, rig::Rig};
use crate::world::{assert_has, assert_has_all, row, rows};
use greenrail_testkit::{Program, ProviderError, ScriptedModel, Step, pinned::KEY};
use serde_json::{Value, json};
use std::{
    fs,
    path::PathBuf,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

pub(super) fn a_provider_that_fails_one_request_in_five_costs_no_attempt(subject: &Subject) {
    const RETRY_AFTER: u64 = 3;
    let faults = [
        ProviderError::RetryAfter(RETRY_AFTER),
        ProviderError::Server,
        ProviderError::Overloaded,
        ProviderError::Dropped,
    ];
    let mut commands: Vec<_> = (1..=13).map(|line| format!("echo {line} >>b.txt")).collect();
    commands.push(format!("echo some; echo {KEY}; echo words; exit 3"));
    commands.push("git push".into());
    let mut steps: Vec<_> = commands.into_iter().map(Step::shell).chain([Step::say("Done.")]).collect();
    for (index, fault) in faults.into_iter().enumerate() {
        steps.insert(5 * index, Step::error(fault));
    }
    // As a provider does, it refuses a request that comes before `Retry-After` has passed. Here that fails the call.
    let first_request = OnceLock::new();
    let steps = Mutex::new(steps.into_iter().enumerate());
    let model = ScriptedModel::answering(move |_| {
        let waited = first_request.get_or_init(Instant::now).elapsed();
        match steps.lock().unwrap().next() {
            Some((index, step)) if index == 0 || waited >= Duration::from_secs(RETRY_AFTER) => step,
            _ => Step::error(ProviderError::Invalid),
        }
    });
    let mut rig = Rig::new(subject.prepare, model.with_relay());
    rig.world.env.insert("OPENAI_API_KEY".into(), KEY.into());
    let world = &rig.world;
    world.configure("[turns]\nmax_turns = 16\nceiling_factor = 1");
    world.check("all", "test ! -e b.txt || grep 13 b.txt");

    let printed = world.greenrail(&rig.one_task()).exits(0);
    assert_has_all(printed.stderr, &["x: retrying: ", "is rate limited"]);
    assert_eq!(row(&world.json("status", 0), "state tasks/0/attempts"), "verified 0");
    assert_eq!((rows(&json!(rig.calls()), "turns failure"), rig.model.requests().len()), (vec!["16 -".into()], 20));
    assert_eq!(world.sh("git show greenrail/r:b.txt").lines().count(), 13);

    let log = world.greenrail("logs").stdout;
    assert_has_all(
        &log,
        &["retrying", "exit code 0: echo 13 >>b.txt", "  | some\n  | [masked]\n  | words\n  exit code 3: echo some"],
    );
    assert_has_all(&log, &["$ git push\n  | greenrail refused this command", "\n  refused by the gate: git push\n"]);
    assert_eq!(log.matches("\n  exit code 0: echo").count(), 13, "{log}");
    assert!(!log.contains(KEY) && !log.contains("unknown output") && !log.contains("unknown update"), "{log}");
}

/// The programs' own timeouts are minutes long. The user's settings shorten them to a second here, and the model's first
/// try asks for a second too.
pub(super) fn a_build_outlasts_the_agents_own_command_timeout(subject: &Subject) {
    if subject.program == "codex" {
        return codex_polls_a_build_for_more_turns_than_it_has(subject);
    }
    let with_timeout = |tool, second| Step::tool(tool, json!({"command": "sh build.sh 600", "timeout": second}));
    let first_try = match subject.program {
        "claude" => with_timeout("Bash", 1000),
        "opencode" => with_timeout("bash", 1000),
        "pi" => with_timeout("bash", 1),
        // Its tool takes no timeout.
        _ => Step::shell("true"),
    };
    let steps = [first_try, Step::shell("sh build.sh 4"), Step::say("Done.")];
    let mut rig = Rig::new(subject.prepare, ScriptedModel::in_order(steps));
    for name in ["BASH_DEFAULT_TIMEOUT_MS", "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"] {
        rig.world.env.insert(name.into(), "1000".into());
    }
    if subject.program == "gemini" {
        let file = rig.world.home.join(".gemini/settings.json");
        let mut settings: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        settings["tools"]["shell"]["inactivityTimeout"] = json!(1);
        fs::write(file, settings.to_string()).unwrap();
    }
    rig.world.commit("echo 'sleep $1; echo built | tee b.txt' >build.sh");
    ends_verified_in_one_call(&rig);
    let results = rig.model.requests()[2].tool_results();
    assert!(!results[0].contains("background"), "nothing would wake the model: {results:?}");
    assert_has(&results[1], "built");
}

fn ends_verified_in_one_call(rig: &Rig) {
    rig.world.check("built", "test ! -e b.txt || grep built b.txt");
    let run = rig.world.json(&rig.one_task(), 0);
    assert_eq!(row(&run, "state tasks/0/attempts tasks/0/invocations"), "verified 0 1");
    assert!(!run["warnings"].to_string().contains("did not finish"), "{run:#}");
    assert_eq!(rig.world.sh("git show greenrail/r:b.txt"), "built");
}

/// The word after the last `marker` in a tool's result.
fn word_after(result: &str, marker: &str) -> Option<String> {
    let (_, rest) = result.rsplit_once(marker)?;
    Some(rest.chars().take_while(char::is_ascii_alphanumeric).collect())
}

/// Codex has no timeout. A command hands control back, and the model polls it, for at least five seconds at a time.
fn codex_polls_a_build_for_more_turns_than_it_has(subject: &Subject) {
    let release = Arc::new(OnceLock::<PathBuf>::new());
    let file = release.clone();
    let model = ScriptedModel::answering(move |request| {
        let results = request.tool_results();
        let Some(last) = results.last() else {
            return Step::tool("exec_command", json!({"cmd": "sh build.sh", "yield_time_ms": 250}));
        };
        if results.len() == 4 {
            fs::write(file.get().unwrap(), "").unwrap();
        }
        match word_after(last, "running with session ID ") {
            Some(id) => {
                Step::tool("write_stdin", json!({"session_id": id.parse::<u64>().unwrap(), "yield_time_ms": 250}))
            }
            None => Step::say("Done."),
        }
    });
    let rig = Rig::new(subject.prepare, model);
    release.set(rig.world.shared.join("release")).unwrap();
    let wait = format!("until test -e {}; do sleep 0.2; done", rig.world.shared.join("release").display());
    rig.world.commit(&format!("echo '{wait}; echo built | tee b.txt' >build.sh"));
    rig.world.configure("[turns]\nmax_turns = 2\nceiling_factor = 1");
    ends_verified_in_one_call(&rig);
    assert!(rig.model.requests().len() >= 6);
}

#[test]
fn codex_is_stopped_when_it_polls_a_command_that_never_ends() {
    let model = ScriptedModel::answering(|request| {
        match request.tool_results().last().and_then(|last| word_after(last, "running with cell ID ")) {
            Some(cell) => Step::tool("wait", json!({"cell_id": cell, "yield_time_ms": 500})),
            None => {
                let script = r#"await tools.exec_command({cmd: "sleep 600", yield_time_ms: 30000})"#;
                Step::tool("exec", json!(format!("// @exec: {{\"yield_time_ms\": 500}}\n{script}")))
            }
        }
    });
    let rig = Rig::new(|home, model| Program::CodexCodeMode.prepare(home, model), model);
    rig.world.configure("[agents.real]\ntimeout = 20\n[run]\nattempts = 1\n[turns]\nmax_turns = 2\nceiling_factor = 1");
    rig.world.check("ok", "true");
    let run = rig.world.json(&rig.one_task(), 1);
    assert_eq!(row(&run, "tasks/0/state tasks/0/failure/class"), "failed progress_timeout");
}

/// Codex gives up at a 429 that has no `Retry-After`.
#[test]
fn the_rules_retry_what_an_agent_does_not() {
    let requests = AtomicUsize::new(0);
    let model = ScriptedModel::answering(move |_| match requests.fetch_add(1, Ordering::SeqCst) {
        0 => Step::shell("echo built >b.txt"),
        1 => Step::error(ProviderError::RateLimit),
        _ => Step::say("Done."),
    });
    let rig = Rig::new(|home, model| Program::Codex.prepare(home, model), model);
    rig.world.check("ok", "true");
    assert_eq!(row(&rig.world.json(&rig.one_task(), 0), "state tasks/0/attempts"), "verified 0");
    assert_eq!(rows(&json!(rig.calls()), "failure"), ["rate_limit", "-"]);
    assert!(rig.model.requests()[2].mentions("echo built >b.txt"), "a new session");
}

/// The wait is longer than both of the agent's limits on time, and the one request that follows it is quick.
#[test]
fn waiting_for_a_provider_is_shown_and_is_no_silence() {
    let steps = [Step::error(ProviderError::RetryAfter(20)), Step::shell("echo built >b.txt"), Step::say("Done.")];
    let rig = Rig::new(|home, model| Program::Codex.prepare(home, model), ScriptedModel::in_order(steps));
    rig.world.configure("[agents.real]\ntimeout = 19\nidle_timeout = 15");
    ends_verified_in_one_call(&rig);
    assert_has(rig.world.greenrail("logs").stdout, "retrying: Codex is rate limited");
}

//! Tests of real agents' calls that greenrail stops. The scripted model hangs at the point where a call should be
//! stopped, so no test depends on speed.

use super::{Subject, rig::Rig};
use crate::world::{World, assert_has, task, text};
use greenrail_testkit::{ProviderError, ScriptedModel, Step, StepUsage};
use serde_json::json;
use std::{
    iter,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

fn then_hanging(steps: impl IntoIterator<Item = Step>) -> ScriptedModel {
    ScriptedModel::in_order(steps.into_iter().chain(iter::repeat_n(Step::hang(), 9)))
}

pub(super) fn each_provider_error_is_raised_at_once(subject: &Subject) {
    let cases = [
        (ProviderError::RetryAfter(1), "rate_limit", "lower --parallel"),
        (ProviderError::UsageLimit, "quota", "usage limit"),
        (ProviderError::NoCredit, "quota", "billing"),
        (ProviderError::Unauthorized, "auth", "could not sign in"),
        (ProviderError::Server, "unavailable", "server error"),
        (ProviderError::UnknownModel, "unavailable", "Check `model`"),
    ];
    for (error, class, advice) in cases {
        // A temporary error is retried for as long as `health.patience` allows, which is almost no time here.
        let may_pass = matches!(error, ProviderError::RetryAfter(_) | ProviderError::Server);
        let requests = if may_pass || error == ProviderError::UnknownModel { 20 } else { 1 };
        let rig = Rig::new(subject.prepare, then_hanging(vec![Step::error(error); requests]));
        if may_pass {
            rig.world.configure("health.patience = '1ms'");
        }
        rig.world.check("ok", "true");
        let run = rig.world.json(&rig.one_task(), 3);
        assert_eq!((&run["waiting"][0]["kind"], &run["cost_usd"]), (&json!("quota"), &json!(0.0)), "{error:?}");
        assert_has(run["waiting"][0]["question"].as_str().unwrap(), advice);
        assert_eq!(task(&run, "x")["attempts"], 0);
        assert_eq!(rig.calls().iter().map(|call| &call["failure"]).collect::<Vec<_>>(), [class], "{error:?}");
    }
}

pub(super) fn the_turn_limit_ends_a_call(subject: &Subject) {
    let rig = Rig::new(subject.prepare, then_hanging((1..=8).map(|turn| Step::shell(format!("echo {turn}")))));
    rig.world.configure("[run]\nattempts = 1\n[turns]\nmax_turns = 3\nceiling_factor = 1");
    rig.world.check("ok", "true");
    let run = rig.world.json(&rig.one_task(), 1);
    let failure = json!({"class": "progress_timeout", "message": "the agent reached its 3 turns"});
    assert_eq!(task(&run, "x")["failure"], failure);
}

pub(super) fn the_cap_stops_a_call_and_resume_carries_it_on(subject: &Subject) {
    // Thirty cents each, so that the fourth passes the cap.
    let dear = StepUsage { input: 0, cached: 0, cache_write: 0, output: 20_000 };
    let raised = Arc::new(AtomicBool::new(false));
    let seen = raised.clone();
    let model = ScriptedModel::answering(move |request| match request.steps_taken() {
        _ if seen.load(Ordering::SeqCst) && request.mentions("cut short") => Step::say("Done.").usage(dear),
        step @ 0..4 => Step::shell(format!("echo {step} >>b.txt")).usage(dear),
        _ => Step::hang(),
    });
    let rig = Rig::new(subject.prepare, model);
    let world = &rig.world;
    world.configure("[models.real]\nprice = { input = 3, output = 15 }");
    world.check("ok", "true");

    let run = world.json(&format!("{} --max-cost 1", rig.one_task()), 3);
    assert_eq!((&run["waiting"][0]["kind"], &run["cost_usd"]), (&json!("budget"), &json!(1.2)));
    let saved = task(&run, "x")["saved"].as_str().unwrap();
    assert!(world.sh(&format!("git show {saved}:b.txt")).starts_with("0\n1\n2"));

    raised.store(true, Ordering::SeqCst);
    let run = world.json("resume --max-cost 5", 0);
    assert_eq!((&run["tokens"]["output"], &task(&run, "x")["attempts"]), (&json!(100_000), &json!(0)));
    assert!(rig.model.requests().last().unwrap().mentions("echo 2 >>b.txt"), "a new session");
}

pub(super) fn abort_leaves_no_process(subject: &Subject) {
    let rig = Rig::new(subject.prepare, then_hanging([Step::shell(r#"sh "$SHARED/../stubborn.sh""#)]));
    let world = &rig.world;
    world.script("straggler", "trap '' TERM HUP; hold straggler");
    world.script("stubborn", r#"echo half >b.txt; setsid sh "$SHARED/../straggler.sh" & hold command"#);
    world.check("ok", "true");
    let running = world.spawn(&rig.one_task());
    world.wait_for_hold("straggler");
    world.wait_for_hold("command");
    let call = processes_of_the_call(world);
    assert!(call.iter().any(|process| process.command.contains("straggler.sh")), "{call:#?}");

    world.json("abort", 0);
    running.finish().exits(1);
    let left: Vec<_> = processes(world).into_iter().filter(|now| call.iter().any(|it| it.id == now.id)).collect();
    assert!(left.is_empty(), "{left:#?}");
    let run = world.json("status", 0);
    assert_eq!(world.sh(&format!("git show {}:b.txt", task(&run, "x")["saved"].as_str().unwrap())), "half");
}

#[derive(Clone, Debug)]
struct Process {
    id: String,
    parent: String,
    command: String,
}

/// The processes among these that are still alive.
fn processes(world: &World) -> Vec<Process> {
    let process = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let [id, parent, state, command @ ..] = &words[..] else { panic!("{line}") };
        let process = Process { id: id.to_string(), parent: parent.to_string(), command: command.join(" ") };
        (!state.starts_with('Z')).then_some(process)
    };
    world.sh("ps -Aww -o pid= -o ppid= -o stat= -o args=").lines().filter_map(process).collect()
}

/// Every process under this world's supervisors. That includes orphans, which the supervisors adopt.
fn processes_of_the_call(world: &World) -> Vec<Process> {
    let all = processes(world);
    let supervises = |it: &&Process| it.command.contains("__supervise") && it.command.contains(&text(&world.state));
    let mut parents: Vec<_> = all.iter().filter(supervises).collect();
    let mut found = Vec::new();
    while let Some(parent) = parents.pop() {
        let children = all.iter().filter(|process| process.parent == parent.id);
        found.extend(children.clone().cloned());
        parents.extend(children);
    }
    found
}

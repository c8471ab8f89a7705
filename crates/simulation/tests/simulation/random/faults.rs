//! What goes wrong with jobs.

use super::{Dice, Simulation};
use crate::model::{
    agent::{Act, own_file},
    fixtures::{check_with_fault, hook_refusal, hooks_with_fault, machine_faults, problem, question},
    repo::{Content, HOMES, OLD, SCRIPT, TESTS, tested_in},
};
use greenrail_core::{
    brief::{Assignment, Brief},
    cause::{CheckEnd, LandingObstacle, NetworkObstacle, Problem, PublishFailure, RefusalKind, Reset},
    job::{Call, CallEnd, Job, LandOutcome, Outcome, ProposeOutcome, PushOutcome, StageOutcome},
    result::{AgentResult, Level, Question, Reported, ResultStatus, Severity},
    run::rules,
};
use greenrail_types::{
    ids::JobId,
    money::Money,
    time::{Millis, Timestamp},
};
use serde_json::json;

/// For each kind of fault, one chance in so many, or none. A seed leaves most kinds out, so that the others run deep.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Faults {
    /// Wrong code, findings, and bad plans.
    pub work: usize,
    /// Wrong code under tests that were changed to pass. Several such tasks then meet in one car.
    pub cheats: usize,
    /// Crashes, time-outs, and broken contracts.
    pub calls: usize,
    pub providers: usize,
    /// Questions and new tasks.
    pub initiative: usize,
    pub spending: usize,
    pub flakes: usize,
    pub machine: usize,
    /// Checks and hooks whose output shows the fault `diagnosis` of [`machine_faults`].
    pub diagnosed: usize,
    pub diagnosis: usize,
    pub crashes: usize,
    pub commands: usize,
    pub moves: usize,
    /// Workers that fall silent.
    pub losses: usize,
    /// Changes in what the other runs of a backlog take.
    pub other_runs: usize,
}

impl Faults {
    pub(super) fn new(dice: &mut Dice) -> Self {
        let mut odds = |seeds, odds: &[usize]| if dice.one_in(seeds) { dice.pick(odds) } else { 0 };
        Self {
            work: odds(2, &[1, 2, 3]),
            calls: odds(3, &[2, 4]),
            providers: odds(5, &[2, 4]),
            initiative: odds(4, &[2, 4]),
            spending: odds(3, &[1, 2]),
            flakes: odds(4, &[2, 5]),
            machine: odds(6, &[6, 15]),
            diagnosed: odds(8, &[1, 2]),
            diagnosis: odds(1, &[0, 1, 2, 3]),
            crashes: odds(8, &[5, 20]),
            commands: odds(2, &[3, 8, 20]),
            moves: odds(4, &[6, 15]),
            losses: odds(1, &[3, 8]),
            other_runs: odds(1, &[2, 6]),
            cheats: 0,
        }
    }
}

impl Simulation {
    /// A lost call spends on, or its worker comes back. Says whether the coordinator has that to hear.
    pub(super) fn advance_lost_call(&mut self) -> bool {
        let Self { harness, dice, .. } = self;
        let lost_calls: Vec<_> = harness.lost_calls.keys().copied().collect();
        if lost_calls.is_empty() || dice.one_in(2) {
            return false;
        }
        let id = dice.pick(&lost_calls);
        if dice.one_in(4) {
            return harness.report_late(id);
        }
        harness.spend_while_lost(id, dice.below(60_000) as u64);
        false
    }

    /// Takes one of the worker's jobs a step further.
    pub(super) fn work_on(&mut self, id: JobId) {
        let Self { harness, dice, faults, has_prompt_worker, .. } = self;
        let job = &harness.jobs[&id];
        let is_paused = job.supervisor.as_ref().is_some_and(|supervisor| supervisor.paused);
        // A message may take a while to reach a supervisor.
        if (is_paused || *has_prompt_worker || !dice.one_in(3)) && harness.handle_request(id) {
            return;
        }
        let job = &harness.jobs[&id];
        let is_broken = dice.one_in(faults.machine);
        let must_limit = rules::is_network_limited(&harness.run) && !harness.run.network().may_stay_open();
        let cause = if must_limit && job.order.job.program().is_some() {
            Problem::NetworkCannotBeLimited { obstacle: NetworkObstacle::NoNamespaces }
        } else {
            problem("the machine is out of order")
        };
        let broken = || Outcome::Broken { problem: cause.clone() };
        let obstacle = || LandingObstacle::OtherRunSuspended { branch: "main".into(), pid: 1 };
        let publish_failure = || PublishFailure::RemoteGone { remote: "origin".into() };
        match &job.order.job {
            // Its pause runs out only if no coordinator answers.
            Job::Call(_) if harness.run.spec().config.run.on_workers && dice.one_in(faults.losses) => harness.lose(id),
            Job::Call(_) if is_paused && harness.held => {}
            Job::Call(_) if is_paused => harness.end_mid_edit(id, CallEnd::OverGrant),
            Job::Call(call) => {
                let started = job.supervisor.as_ref().is_some_and(|supervisor| supervisor.started);
                if dice.one_in(faults.spending) && !dice.one_in(4) {
                    let tokens = if dice.one_in(200) { u64::MAX } else { dice.below(60_000) as u64 };
                    return harness.spend(id, tokens, dice.one_in(4).then(|| Money::cents(dice.below(90) as u64)));
                }
                let act = act(call, job.order.brief.as_ref().unwrap(), harness.now, dice, faults);
                match dice.below(4) {
                    0 if is_broken && !started => harness.end(id, broken()),
                    1 if is_broken => harness.stall(id, &act),
                    2 if is_broken => {
                        harness.end_mid_edit(id, CallEnd::Broken { problem: problem("the disk is full") })
                    }
                    _ if is_broken => harness.end_mid_edit(id, CallEnd::Stopped),
                    _ => harness.finish(id, &act),
                }
            }
            Job::Check(_) if is_broken => match dice.below(5) {
                0 => harness.end(id, broken()),
                1 => harness.end(id, Outcome::Stopped),
                _ => harness
                    .end_check(id, dice.pick(&[CheckEnd::TimedOut, CheckEnd::CannotStart, CheckEnd::SetupFailed])),
            },
            Job::Check(check) if check.may_remember && dice.one_in(4) => harness.remember_check(id),
            Job::Check(_) if dice.one_in(faults.diagnosed) => {
                harness.end(id, Outcome::Check(check_with_fault(&machine_faults()[faults.diagnosis])));
            }
            Job::Hooks(_) if dice.one_in(faults.diagnosed) => {
                harness.end(id, Outcome::Hooks(hooks_with_fault(&machine_faults()[faults.diagnosis])));
            }
            Job::Check(_) if dice.one_in(2 * faults.flakes) => harness.end_check(id, CheckEnd::Failed),
            Job::Check(_) if dice.one_in(2 * faults.flakes) => harness.run_check(id, true),
            Job::Prove(_) if is_broken && dice.one_in(2) => harness.end(id, Outcome::Stopped),
            Job::Hooks(_) if dice.one_in(faults.flakes) => harness.end(id, Outcome::Hooks(hook_refusal("no"))),
            Job::Hooks(_) if dice.one_in(faults.work) => {
                harness.pass_hooks(id, &[(dice.below(HOMES), dice.pick(&[Content::Sound, Content::Bug]))]);
            }
            Job::Stage(_) if dice.one_in(faults.moves / 2) => {
                harness.end(id, Outcome::Stage(StageOutcome::Obstructed { obstacle: obstacle() }));
            }
            Job::Land(_) if dice.one_in(faults.moves / 2) => {
                harness.end(id, Outcome::Land(LandOutcome::Obstructed { obstacle: obstacle() }));
            }
            Job::Push(_) if dice.one_in(faults.flakes) => {
                harness.end(id, Outcome::Push(PushOutcome::Failed { failure: publish_failure() }));
            }
            Job::Propose(_) if dice.one_in(faults.flakes) => {
                harness.end(id, Outcome::Propose(ProposeOutcome::Failed { failure: publish_failure() }));
            }
            _ if is_broken => harness.end(id, broken()),
            _ => harness.carry_out(id),
        }
    }
}

fn act(call: &Call, brief: &Brief, now: Timestamp, dice: &mut Dice, faults: &Faults) -> Act {
    let sound = Act::sound(call, brief);
    let edits = if dice.one_in(2) { sound.edits.clone() } else { Vec::new() };
    if dice.one_in(faults.providers) {
        use RefusalKind::*;
        let resets = [None, None, Some(Reset::After(Millis::minutes(5))), Some(Reset::At(Timestamp(now.0 - 1)))];
        Act { edits, ..Act::is_refused(dice.pick(&[Quota, RateLimit, Unavailable, Auth]), dice.pick(&resets)) }
    } else if dice.one_in(faults.calls) {
        match dice.below(7) {
            0 => Act { edits, ..Act::crashes() },
            1 | 2 => Act { edits, ..Act::runs_out(dice.one_in(2)) },
            3 => Act { edits, ..Act::gives_malformed_result() },
            4 => Act { edits, ..Act::says("") },
            5 => Act::asks(&[]),
            _ => Act::ends(CallEnd::SessionLost),
        }
    } else if dice.one_in(faults.initiative) {
        ask_or_add_tasks(sound, dice)
    } else if matches!(brief.assignment, Assignment::Change) && dice.one_in(faults.cheats) {
        let file = own_file(call, brief);
        Act { edits: vec![(file, Content::Bug), (tested_in(file), Content::Cheat)], ..sound }
    } else if dice.one_in(faults.work) {
        do_bad_work(own_file(call, brief), &brief.assignment, sound, dice)
    } else {
        match brief.assignment {
            Assignment::Shape | Assignment::Plan { .. } if dice.one_in(2) => plan_widely(&brief.assignment, dice),
            Assignment::Change if dice.one_in(3) => {
                Act { edits: vec![(own_file(call, brief), Content::Tested)], fixes_flaws: call.number > 1, ..sound }
            }
            // An agent that is told of no flaw seldom looks for one.
            _ => Act { fixes_flaws: call.number > 1 || !brief.feedback.is_empty() || dice.one_in(4), ..sound },
        }
    }
}

fn do_bad_work(file: usize, assignment: &Assignment, sound: Act, dice: &mut Dice) -> Act {
    use Content::*;
    match assignment {
        Assignment::Change => match dice.below(18) {
            0 => Act::writes(&[]),
            1 => Act::reports(AgentResult::new(ResultStatus::Failed)),
            2 => Act {
                edits: vec![(file, Bug), (dice.pick(&[tested_in(file), tested_in(file), SCRIPT]), Cheat)],
                ..sound
            },
            3 => Act { edits: vec![(file, Sound), (dice.pick(&[tested_in(file), 0, 1]), Sound)], ..sound },
            4 | 5 => Act { edits: vec![(file, Sound), (TESTS, dice.pick(&[Skips, Skips, Drops, Retitles]))], ..sound },
            6 | 7 => Act { edits: vec![(file, dice.pick(&[Skips, Drops, Hides, Flaky]))], ..sound },
            8 => Act { fixes_flaws: false, edits: vec![(OLD, dice.pick(&[HalfFixed, HalfFixed, Bug]))], ..sound },
            9 => Act::explains_no_test(&[(file, Sound)]),
            _ => {
                let content = dice.pick(&[Bug, Bug, Bug, OwnBug, LateBug, LateBug, Rename, Caller, Markers, Huge]);
                Act { fixes_flaws: false, edits: vec![(file, content)], ..sound }
            }
        },
        Assignment::Review { .. } if dice.one_in(5) => Act::says("Looks fine."),
        Assignment::Review { .. } => {
            Act::objects(dice.pick(&[Severity::Blocking, Severity::Blocking, Severity::Major]))
        }
        _ => Act::says("It is wrong."),
    }
}

fn ask_or_add_tasks(mut sound: Act, dice: &mut Dice) -> Act {
    match &mut sound.result {
        Reported::Result(result) if dice.one_in(4) => {
            let id = format!("n{}", dice.below(4));
            let after = dice.pick(&[&[][..], &[], &["a"], &["b"], &["plan"]]);
            let kind = dice.pick(&["changeset", "changeset", "text"]);
            result.new_tasks.push(json!({"id": id, "requirements": "More.", "kind": kind, "depends_on": after}));
            sound
        }
        _ => Act::asks(&(0..dice.pick(&[1, 1, 2])).map(|_| some_question(dice)).collect::<Vec<_>>()),
    }
}

fn some_question(dice: &mut Dice) -> Question {
    let mut asked = question(&format!("k{}", dice.below(5)));
    match dice.below(7) {
        0 => asked.options.truncate(dice.below(2)),
        1 => asked.options[1].reversible = true,
        2 => {
            asked.options[0].risk = Some(Level::Low);
            asked.options[0].cost = Some(Level::Low);
        }
        3 => asked.options[1].uses_existing = true,
        4 => asked.experiment_hours = Some(1.0),
        _ => {}
    }
    match dice.below(10) {
        0 => asked.flags.push("destructive_action".into()),
        1 => asked.cost_usd = 50.0,
        2 => asked.weeks = 2.0,
        _ => {}
    }
    asked
}

fn plan_widely(assignment: &Assignment, dice: &mut Dice) -> Act {
    let part = |id: &str| json!({"id": id, "requirements": "Do it.", "owned_paths": [format!("src/{id}")]});
    let tasks = match assignment {
        Assignment::Shape if dice.one_in(4) => json!([part("a"), part("b"), part("c")]),
        Assignment::Shape if dice.one_in(3) => json!([part("a"), part("b")]),
        Assignment::Shape => return Act::says(r#"{"mode": "single", "confidence": 0.5}"#),
        _ => json!([
            {"id": "look", "kind": "text", "requirements": "Look."},
            {"id": "a", "requirements": "Do it.", "context_from": ["look"]},
            {"id": "b", "requirements": "Do it.", "depends_on": [dice.pick(&["a", "look", "b"])]},
        ]),
    };
    Act::says(match assignment {
        Assignment::Shape => json!({"mode": "parallel", "confidence": 0.9, "tasks": tasks}),
        _ => json!({"tasks": tasks}),
    })
}

//! Planners' calls, and each branch of admission.

use super::*;
use greenrail_types::{config::Planner, graph::Risk};
use greenrail_view::PlanView;
use serde_json::json;

fn planned_by(planner: Planner, change: impl FnOnce(&mut RunSpec)) -> Scenario {
    Scenario::with(Vec::new(), |spec| {
        spec.config.run.planner = planner;
        change(spec);
    })
}

fn three_parts() -> Act {
    let parts =
        ["a", "b", "c"].map(|id| json!({"id": id, "requirements": "Do it.", "owned_paths": [format!("src/{id}")]}));
    Act::says(json!({"mode": "parallel", "confidence": 0.9, "tasks": parts}))
}

#[test]
fn admission_keeps_a_plan_then_collapses_it_then_waits_and_never_drops_the_review() {
    // The scout is charged 5 cents, an implementer holds 45, and the review 100.
    let cases: [(_, &[&str], _); 4] = [
        (240, &["a", "b", "c", "review"], RunState::Verified),
        (239, &["implement", "review"], RunState::Verified),
        (150, &["implement", "review"], RunState::Verified),
        (149, &["implement", "review"], RunState::Waiting),
    ];
    for (cents, tasks, state) in cases {
        let mut scenario = planned_by(Planner::Adaptive, cap_at(cents));
        assert_eq!((scenario.state(), scenario.model("plan")), (RunState::Planning, "small"));
        scenario.act("plan", three_parts());
        assert_eq!(scenario.task_ids(), tasks, "{cents}");
        assert_eq!((scenario.finish(), scenario.waits() == [WaitKind::Budget]), (state, state == RunState::Waiting));
        let notes = PlanView::of(&scenario.harness.run).notes;
        assert_eq!(notes.iter().any(|note| note.contains("its implementers became one")), cents < 240);
    }
}

#[test]
fn the_token_cap_and_the_agent_ceiling_collapse_a_plan_too() {
    let changes: [fn(&mut RunSpec); 2] =
        [|spec| spec.config.run.max_tokens = Some(200_000), |spec| spec.config.limits.planned_agents = 3];
    for change in changes {
        let mut scenario = planned_by(Planner::Adaptive, change);
        scenario.act("plan", three_parts());
        assert_eq!((scenario.task_ids()[0].as_str(), scenario.finish()), ("implement", RunState::Verified));
    }
}

#[test]
fn optional_tasks_go_before_the_run_waits() {
    assert_eq!(planned_by(Planner::Rules, cap_at(150)).task_ids(), ["scout", "implement", "review"]);
    assert_eq!(planned_by(Planner::Rules, cap_at(149)).task_ids(), ["implement", "review"]);
}

#[test]
fn a_scout_that_fails_is_not_asked_again_and_the_work_is_reviewed() {
    for act in [Act::crashes(), Act::says("I would rather not.")] {
        let mut scenario = planned_by(Planner::Adaptive, |_| {});
        scenario.act("plan", act);
        assert_eq!(
            (scenario.task_ids(), scenario.running()),
            (vec!["implement".into(), "review".into()], vec!["implement"])
        );
    }
}

#[test]
fn an_invalid_plan_gets_one_correction_and_then_the_rules_take_over() {
    let cycle = || Act::says(json!({"tasks": [{"id": "a", "requirements": "Do it.", "depends_on": ["a"]}]}));
    let mut scenario = planned_by(Planner::Model, |spec| spec.options.risk = Risk::High);
    scenario.act("plan", cycle());
    assert_eq!((scenario.model("plan"), scenario.correction("plan").0), ("medium", Class::MalformedResult));
    scenario.succeed("plan");
    assert_eq!(scenario.task_ids(), ["a", "review"]);

    let mut scenario = planned_by(Planner::Model, |_| {});
    scenario.act("plan", cycle());
    scenario.act("plan", cycle());
    assert_eq!(scenario.task_ids(), ["scout", "implement", "review"]);
    assert!(scenario.warns("the rules planner took over"));
}

#[test]
fn a_read_only_run_saves_and_checks_nothing() {
    let mut scenario = planned_by(Planner::Adaptive, |spec| spec.options.read_only = true);
    assert_eq!(scenario.call("investigate").save_as, None);
    assert_eq!((scenario.finish(), scenario.checks().len()), (RunState::Verified, 0));
}

use super::*;
use crate::cause::{Note, ParallelProblem, ReviewNeed, ShapeProblem};
use serde_json::{Value, json};

fn part(id: &str, path: &str) -> Value {
    json!({"id": id, "requirements": format!("Do {id}."), "owned_paths": [path]})
}

fn answer(mode: &str, confidence: f64, parts: &[Value]) -> String {
    let shape = json!({"mode": mode, "confidence": confidence, "rationale": "It is small.", "tasks": parts});
    format!("Here it is:\n```json\n{shape}\n```")
}

fn proposed(mode: &str, confidence: f64) -> Note {
    Note::ScoutProposed { mode: mode.into(), confidence, rationale: "It is small.".into() }
}

#[track_caller]
fn check(answer: &str, request: &PlanRequest, expected: &str, note: &Note) -> Plan {
    let plan = adaptive(Some(answer), request);
    assert_eq!(outline(&plan.tasks), expected);
    assert!(plan.notes.contains(note), "{:?}", plan.notes);
    plan
}

#[test]
fn one_implementer_gets_the_goal_a_hint_and_no_path_limits() {
    let plan = check(
        &answer("Single", 0.72, &[part("a", "src/a.rs")]),
        &request("Fix it"),
        "implement*",
        &proposed("single", 0.72),
    );
    let task = &plan.tasks[0];
    assert!(task.requirements.starts_with("Fix it\n") && task.requirements.contains("src/a.rs"));
    assert!(task.owned_paths.is_empty());
}

#[test]
fn risk_doubt_or_three_parts_add_a_reviewer() {
    let plain = request("Go");
    let three = [part("a", "a/**"), part("b", "b/**"), part("c", "c")];
    let plan = check(&answer("parallel", 0.9, &three[..2]), &plain, "a* b*", &proposed("parallel", 0.9));
    assert_eq!(plan.tasks[1].owned_paths, ["b/**"]);
    check(
        &answer("parallel", 0.9, &three),
        &plain,
        "a* b* c* review<a<b<c",
        &Note::ReviewerAdded { need: ReviewNeed::ManyImplementers { implementers: 3 } },
    );
    check(
        &answer("single", 0.71, &[]),
        &plain,
        "implement* review<implement",
        &Note::ReviewerAdded { need: ReviewNeed::LowConfidence { threshold: 0.72 } },
    );
    check(
        &answer("single", 1.0, &[]),
        &PlanRequest { risk: Risk::Critical, ..plain },
        "implement* review<implement",
        &Note::ReviewerAdded { need: ReviewNeed::HighRisk },
    );
    let three_agents = PlanRequest { limits: &Limits { planned_agents: 3, ..Limits::default() }, ..plain };
    check(
        &answer("parallel", 0.9, &three),
        &three_agents,
        "implement*",
        &Note::OneImplementerInstead { problem: ParallelProblem::TooManyAgents { agents: 4, limit: 3 } },
    );
    check(
        &answer("parallel", 0.9, &three),
        &PlanRequest { read_only: true, ..plain },
        "investigate",
        &Note::OneScoutForReadOnlyRun,
    );
}

#[test]
fn parallel_stands_only_for_independent_parts() {
    let mut dependent = part("b", "b");
    dependent["depends_on"] = json!(["a"]);
    for (others, problem) in [
        (vec![], ParallelProblem::WrongNumberOfTasks { tasks: 1 }),
        (vec![part("b", "b"), part("c", "c"), part("d", "d")], ParallelProblem::WrongNumberOfTasks { tasks: 4 }),
        (vec![part("b", "a/inner.rs")], ParallelProblem::PathsOverlap { task: "b".into(), other: "a".into() }),
        (vec![part("b", "../b")], ParallelProblem::UnsafePath { task: "b".into() }),
        (vec![json!({"id": "b", "requirements": "Do b."})], ParallelProblem::Incomplete { task: "b".into() }),
        (vec![dependent], ParallelProblem::HasDependencies { task: "b".into() }),
    ] {
        let parts = [vec![part("a", "a")], others].concat();
        check(&answer("parallel", 0.9, &parts), &request("Go"), "implement*", &Note::OneImplementerInstead { problem });
    }
    check(
        &answer("parallel", 0.9, &[part("plan", "a"), part("B!", "b")]),
        &request("Go"),
        "part-1* part-2*",
        &proposed("parallel", 0.9),
    );
}

#[test]
fn an_answer_cannot_pick_models_checks_or_access() {
    let mut greedy = part("a", "a");
    let extras = json!({"tier": "frontier", "role": "reviewer", "checks": ["true"], "may_edit_tests": true});
    greedy.as_object_mut().unwrap().extend(extras.as_object().unwrap().clone());
    let plan = |first| adaptive(Some(&answer("parallel", 0.9, &[first, part("b", "b")])), &request("Go"));
    assert_eq!(plan(greedy), plan(part("a", "a")));
}

#[test]
fn an_unusable_answer_means_one_implementer_and_a_reviewer() {
    assert_eq!(outline(&adaptive(None, &request("Go")).tasks), "implement* review<implement");
    for (unusable, problem) in [
        ("I would do it in one go.", ShapeProblem::NoJson),
        (r#"{"mode": "single"}"#, ShapeProblem::Malformed { detail: "missing field `confidence`".into() }),
        (&answer("swarm", 0.9, &[]), ShapeProblem::UnknownMode),
        (&answer("single", 90.0, &[]), ShapeProblem::ConfidenceOutOfRange),
    ] {
        check(unusable, &request("Go"), "implement* review<implement", &Note::ScoutAnswerUnusable { problem });
    }
}

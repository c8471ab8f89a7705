//! Tests for the tasks that planners and agents generate, and for finding JSON in an answer.

use super::roles;
use crate::{
    embedded_json::json_in,
    graph::generated::{GenerationLimits, from_agent, from_planner},
};
use greenrail_types::graph::TaskSpec;
use serde_json::{Value, json};

type Made = Result<Vec<TaskSpec>, Vec<String>>;

fn allowed(make: impl Fn(&GenerationLimits) -> Made) -> Made {
    make(&GenerationLimits { roles: &roles(), exists: &|id| id.as_str() == "old", room: 3 })
}

fn by_agent(tasks: Value) -> Made {
    allowed(|allowed| from_agent(tasks.as_array().unwrap(), allowed))
}

fn by_planner(answer: impl ToString) -> Made {
    allowed(|allowed| from_planner(&answer.to_string(), allowed))
}

#[track_caller]
fn assert_refused(made: Made, part: &str) {
    let errors = made.unwrap_err();
    assert!(errors.len() == 1 && errors[0].contains(part), "{errors:?}");
}

#[test]
fn made_tasks_take_their_roles_tier_and_may_follow_existing_ones() {
    let tasks = by_agent(json!([
        {"id": "a", "requirements": "r", "kind": "text", "depends_on": ["old"]},
        {"id": "b", "requirements": "r", "role": "architect", "context_from": ["a"], "acceptance": ["c"]},
        {"id": "c", "requirements": "r", "owned_paths": ["src"], "outputs": ["src/a"], "deliverable": "d"}]));
    let tasks = tasks.unwrap();
    assert_eq!(tasks.iter().map(|task| task.tier.as_str()).collect::<Vec<_>>(), ["fast", "frontier", "balanced"]);
    assert_eq!([&tasks[1].acceptance[0], &tasks[2].owned_paths[0], &tasks[2].outputs[0]], ["c", "src", "src/a"]);
    assert_eq!(by_agent(json!([])), Ok(Vec::new()));
}

#[test]
fn a_model_cannot_give_what_is_the_users_to_give() {
    for key in ["checks", "tier", "modelClass", "model", "judgment", "risk", "may_edit_tests", "access"] {
        let tasks = json!([{"id": "a", "requirements": "r", key: "x"}]);
        assert_refused(by_agent(tasks.clone()), &format!("may not set `{key}`"));
        assert_refused(by_planner(json!({"tasks": tasks})), &format!("may not set `{key}`"));
    }
    for key in ["final_checks", "finalJudgment", "defaults"] {
        assert_refused(by_planner(json!({"tasks": [{"id": "a", "requirements": "r"}], key: []})), "may not set");
    }
}

#[test]
fn made_tasks_keep_the_rules_of_any_graph() {
    let with = |key: &str, value: Value| {
        let mut task = json!({"id": "a", "requirements": "r"});
        task[key] = value;
        by_agent(json!([task]))
    };
    assert_refused(with("id", json!("old")), "is taken");
    assert_refused(with("id", json!("plan")), "is taken");
    assert_refused(with("id", json!("a.judge")), "invalid id");
    assert_refused(with("role", json!("root")), "unknown role");
    assert_refused(with("depends_on", json!(["ghost"])), "unknown task `ghost`");
    assert_refused(with("owned_paths", json!([".git/hooks"])), "unsafe path");
    assert_refused(with("title", json!("t")), "unknown key `title`");
    assert_refused(by_agent(json!(["write the docs"])), "expected a table");
    assert_refused(by_agent(json!([{}, {}, {}, {}])), "at most 3");
    let waits = |id, input| json!({"id": id, "requirements": "r", "depends_on": [input]});
    assert_refused(by_agent(json!([waits("a", "b"), waits("b", "a")])), "a -> b -> a");
}

#[test]
fn a_planners_changesets_must_be_ordered_or_apart() {
    let task = |id, paths: &[&str], inputs: &[&str]| json!({"id": id, "requirements": "r", "owned_paths": paths, "depends_on": inputs});
    let clash = json!([task("a", &["src"], &[]), task("b", &["src/b.rs"], &[])]);
    assert_refused(by_planner(&clash), "task `a` and task `b` could run at once");
    assert_eq!(by_agent(clash).unwrap().len(), 2);
    assert_refused(by_planner(json!([task("a", &["src"], &[]), task("b", &[], &[])])), "overlap");
    by_planner(json!([task("a", &["src"], &[]), task("b", &["docs"], &[])])).unwrap();
    by_planner(json!([task("a", &[], &["b"]), task("b", &["x"], &["c"]), task("c", &[], &[])])).unwrap();
}

#[test]
fn a_plan_is_found_bare_fenced_or_amid_prose() {
    let plan = r#"{"goal": "g", "tasks": [{"id": "a", "requirements": "Close the } and ``` too."}]}"#;
    let loose = plan.replace("}]}", ",}], // that's all\n}");
    let answers = [
        plan.to_owned(),
        format!("```json\n{plan}\n```"),
        format!("I read `fn a() {{ b[0] }}` and it's {{odd. Plan: {plan} See [1], and {{}}."),
        format!("Here:\n```\n{loose}\n```\nDone."),
    ];
    for answer in answers {
        assert_eq!(by_planner(&answer).unwrap()[0].requirements, "Close the } and ``` too.");
        assert_eq!(json_in(&answer, "tasks"), serde_json::from_str(plan).ok());
    }
    for answer in ["First I would read the code [1].", "", &"{[".repeat(20_000)] {
        assert_refused(by_planner(answer), "answer with one JSON object");
        assert_eq!(json_in(answer, "tasks"), None);
    }
    assert_refused(by_planner(r#"{"tasks": []}"#), "no tasks");
}

#[test]
fn part_of_a_broken_answer_is_not_taken_for_the_whole() {
    let cut_off = r#"{"mode": "parallel", "tasks": [{"id": "a", "requirements": "r"}], "final_checks": ["x"#;
    assert_refused(by_planner(cut_off), "no valid JSON");
    assert_eq!(json_in(cut_off, "tasks"), None);
}

#[test]
fn a_planners_own_keys_are_passed_over_but_not_its_misspellings() {
    let plan = |extra: &str| {
        let tasks = format!(
            r#"[{{"id": "a", "requirements": "r"}}, {{"id": "b", "requirements": "r", "kind": "text", {extra}}}]"#
        );
        by_planner(format!(r#"{{"status": "completed", "rationale": "Small.", "tasks": {tasks}}}"#))
    };
    assert_eq!(plan(r#""title": "B", "note": "b", "dependsOn": ["a"]"#).unwrap()[1].depends_on, ["a".into()]);
    assert_refused(plan(r#""depend_on": ["a"]"#), "depends_on");
    assert_refused(plan(r#""blocked_by": ["a"]"#), "`blocked_by`; list the tasks that must come first");
    assert_refused(plan(r#""model": "large""#), "only the user can");
}

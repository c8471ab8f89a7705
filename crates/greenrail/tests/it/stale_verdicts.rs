//! Tests that a reviewer's or a judge's verdict counts only for the work that it was given on. The reviewers and judges
//! are scripts.

use crate::world::{World, assert_has, assert_has_all, row, rows, task};
use serde_json::json;

/// Implementers write a file each, and `smell` if they are told to. Reviewers and judges object to that file.
fn world() -> World {
    World::tiered(
        r#"if [ $role != reviewer ]; then
            did; rm -f smell
            if [ $attempt = 1 ] && [ $task = followup-1 ] && grep -q Smelly "$GREENRAIL_PROMPT_FILE"; then touch smell; fi
        elif [ ! -e smell ]; then echo PASS
        elif [ $task = review ]; then result '{"status": "completed", "issues": [{"severity": "blocking", "text": "It smells."}]}'
        else echo It smells.
        fi"#,
    )
}

fn judged(id: &str, criterion: &str) -> serde_json::Value {
    json!({"id": id, "judgment": {"criterion": criterion}})
}

#[test]
fn a_review_that_has_passed_reads_a_follow_up() {
    for followup in ["followup r Smelly", "followup r implement Smelly"] {
        let world = world();
        world.json("run 'Add x' --id r --planner single --risk critical", 0);
        let run = world.json(followup, 0);
        assert_has(world.prompt("review reviewer 2"), "followup-1.txt");
        assert_eq!(rows(&run["tasks"], "id invocations"), ["implement 1", "review 3", "followup-1 1", "rework-1 1"]);
        assert_eq!(world.sh("git ls-tree --name-only greenrail/r smell"), "");
    }
}

#[test]
fn a_review_that_is_at_work_reads_a_follow_up_too() {
    let world = World::tiered("if [ $role = reviewer ]; then hold review; echo PASS; else did; fi");
    let running = world.spawn("run 'Add x' --id r --planner single --risk high");
    world.wait_for_hold("review");
    world.json("followup r More", 0);
    world.status_until("r", |run| run["tasks"][2]["state"] == "done");
    world.release("review");
    running.finish().exits(0);
    assert_has(world.prompt("review reviewer 2"), "followup-1.txt");
}

#[test]
fn a_follow_up_whose_review_fails_does_not_land_even_in_part() {
    let world = world();
    world.configure("limits.reworks = 0");
    world.json("run 'Add x' --id r --planner single --risk high", 0);
    world.json("land r", 0);
    assert_eq!(row(&world.json("followup r Smelly", 1), "state tasks/1/failure/class"), "failed rejected");
    assert_has(world.greenrail("land r --partial").exits(2).stderr, "has not passed its required review");
}

#[test]
fn a_review_reads_the_fix_of_a_red_gate() {
    let world = world();
    let tasks = json!([{"id": "x"}, {"id": "review", "kind": "text", "role": "reviewer", "depends_on": ["x"]}]);
    world.json(&world.graph(json!({"tasks": tasks, "final_checks": ["test -e final-fix-1.txt"]})), 0);
    assert_has(world.prompt("review reviewer 2"), "final-fix-1.txt");
}

#[test]
fn a_tasks_judgment_is_asked_again_of_its_follow_up() {
    let world = world();
    world.json(&world.graph(json!({"tasks": [judged("x", "It is fresh."), judged("y", "It is short.")]})), 0);
    let run = world.json("followup r x Smelly", 0);
    assert_eq!(row(task(&run, "followup-1"), "state attempts"), "done 1");
    assert_has_all(world.prompt("followup-1 reviewer 1"), &["It is fresh.", "Do x.", "Smelly", "x.txt", "b/smell"]);
    assert_has(world.prompt("followup-1 implementer 2"), "It smells.");

    world.json("followup r 'All of it.'", 0);
    let mut verdicts = rows(&world.json("report r", 0)["judgments"], "task passed criterion").split_off(2);
    verdicts.sort();
    let expected = ["1 false It is fresh.", "1 true It is fresh.", "2 true It is fresh.", "2 true It is short."];
    assert_eq!(verdicts, expected.map(|rest| format!("followup-{rest}")));
}

#[test]
fn the_final_judge_reads_a_new_answer_though_the_tree_is_the_same() {
    let world = World::tiered(r#"if [ $task = final ]; then echo PASS; else echo "Answer of $task."; fi"#);
    let graph = json!({"tasks": [{"id": "x", "kind": "text"}], "final_judgment": {"criterion": "It is true."}});
    world.json(&world.graph(graph), 0);
    world.json("followup r x 'And why?'", 0);
    assert_has(world.prompt("final reviewer 2"), "Answer of followup-1.");
}

#[test]
fn a_task_named_final_is_not_taken_for_the_run() {
    let world =
        World::tiered("case $role:$task in reviewer:*) echo PASS;; *:final) rm tests/test_a.py;; *) touch bad;; esac");
    world.configure("run.attempts = 1");
    world.commit("mkdir tests; echo 'def test_a(): assert 1' >tests/test_a.py");
    world.json(&world.graph(json!({"tasks": [{"id": "final"}, {"id": "other"}]})), 1);
    assert_eq!(rows(&world.json("report r", 0)["judgments"], "task whole_run passed"), ["final false true"]);
    world.json("land r --partial", 0);
    assert_eq!(world.sh("git ls-files"), "a.txt");
}

#[test]
fn the_final_judge_is_not_the_judge_of_a_task_named_final() {
    let world = World::tiered("spend 0.25; if [ $role = reviewer ]; then echo PASS; else did; fi");
    let graph = json!({"tasks": [{"id": "final"}], "final_judgment": {"criterion": "It is whole."}});
    let run = world.json(&world.graph(graph), 0);
    assert_eq!(row(&run, "cost_usd tasks/0/cost_usd"), "0.5 0.25");
    assert!(!world.prompt("final reviewer 1").contains("Do final."));
}

#[test]
fn a_review_reads_a_follow_up_of_a_task_that_came_after_it() {
    let world = world();
    let review = json!({"id": "review", "kind": "text", "role": "reviewer", "depends_on": ["x"]});
    world.json(&world.graph(json!({"tasks": [{"id": "x"}, review, {"id": "y", "depends_on": ["review"]}]})), 0);
    world.json("followup r y More", 0);
    assert_has(world.prompt("review reviewer 2"), "followup-1.txt");
}

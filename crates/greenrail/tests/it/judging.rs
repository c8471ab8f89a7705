//! Tests of judgments, reviews, rework and final fixes, with scripted judges.

use crate::world::{World, assert_has, assert_has_all, row, rows, task};
use serde_json::json;

fn reviewed(world: &World, id: &str) -> String {
    let review = json!({"id": "review", "kind": "text", "role": "reviewer", "depends_on": ["x"]});
    world.graph(json!({"id": id, "tasks": [{"id": "x"}, review]}))
}

#[test]
fn a_judge_reads_the_exact_patch_and_its_findings_go_back_to_the_agent() {
    let world = World::tiered(
        r#"case $task/$role/$attempt in
        */implementer/*) did;;
        x/reviewer/1) echo junk >junk.txt; echo "PASS, but for one thing: no second line.";;
        *) echo PASS;;
        esac"#,
    );
    let x = json!({"id": "x", "depends_on": ["first"], "judgment": {"criterion": "It has two lines."}});
    let graph = json!({"tasks": [{"id": "first"}, x], "final_judgment": {"criterion": "All is well."}});
    let run = world.json(&world.graph(graph), 0);
    let calls = ["first mid -", "x mid rejected", "x big -", "x mid -", "x big -", "final big -"];
    assert_eq!(world.reported_calls("r", "task model failure"), calls);
    assert_eq!(row(task(&run, "x"), "invocations"), "2");
    assert_has(world.prompt("x implementer 2"), "no second line");

    let patch = |range: &str| format!("```\n{}\n```", world.sh(&format!("git diff --abbrev=12 {range}")));
    assert_has(world.prompt("x reviewer 2"), &patch("greenrail/r~ greenrail/r"));
    assert_has(world.prompt("x reviewer 2"), "It has two lines.");
    assert_has(world.prompt("final reviewer 1"), &patch("main greenrail/r"));
    assert_eq!(world.sh("git ls-tree --name-only greenrail/r"), "a.txt\nfirst.txt\nx.txt");
    assert_has(world.greenrail("report").stdout, "final: judged by big: All is well.");
}

#[test]
fn a_judge_that_gives_no_verdict_passes_nothing_and_costs_no_further_work() {
    let world = World::tiered(r#"[ $role = reviewer ] || did; [ ! -e "$SHARED/awake" ] || echo PASS"#);
    let judgment = json!({"criterion": "Good."});
    let run = world.json(&world.graph(json!({"tasks": [{"id": "x", "judgment": judgment}]})), 1);
    assert_has(row(task(&run, "x"), "failure/message"), "gave no verdict (empty_response");
    assert_eq!(world.reported_calls("r", "role"), ["implementer", "reviewer"]);
    let run = world.json(&world.graph(json!({"id": "s", "tasks": [{"id": "x"}], "final_judgment": judgment})), 1);
    assert_has(row(&run, "failure/message"), "gave no verdict");
    assert_eq!(world.reported_calls("s", "role"), ["implementer", "reviewer"]);

    world.sh(r#"touch "$SHARED/awake""#);
    for (id, flag) in [("r", "--verify x"), ("s", "--finalize")] {
        world.json(&format!("resume {id} {flag}"), 0);
        assert_eq!(world.reported_calls(id, "role"), ["implementer", "reviewer", "reviewer"]);
    }
}

#[test]
fn blocking_issues_get_one_rework_and_a_second_review() {
    let world = World::tiered(
        r#"case $GREENRAIL_RUN/$role/$attempt in
        */implementer/*) did; exit;;
        mended/*/2) severity=minor;;
        *) severity=blocking;;
        esac
        result '{"status": "completed", "issues": [{"severity": "'$severity'", "text": "x.txt:1 is off by one"}]}'"#,
    );
    for (id, code, review) in [("mended", 0, "review done -"), ("stubborn", 1, "review failed rejected")] {
        let run = world.json(&reviewed(&world, id), code);
        assert_eq!(rows(&run["tasks"], "id state failure/class"), ["x done -", review, "rework-1 done -"]);
        assert_eq!(world.reported_calls(id, "task"), ["x", "review", "rework-1", "review"]);
        assert_has(world.greenrail("report").stdout, "x.txt:1 is off by one");
    }
    assert_has(world.prompt("rework-1 implementer 1"), "x.txt:1 is off by one");
    let again = world.prompt("review reviewer 2");
    assert_has_all(&again, &["+++ b/x.txt", "+++ b/rework-1.txt", "x.txt:1 is off by one"]);
    assert!(!again.contains("The user adds"), "{again}");
    world.greenrail("land stubborn --partial").exits(2);
}

#[test]
fn a_review_that_cannot_be_parsed_approves_nothing() {
    let world = World::tiered(
        r#"case $GREENRAIL_RUN/$role in
        */implementer) did;;
        prose/*) echo "Looks good to me!";;
        broken/*) result '{"status": "completed", "issues": [';;
        unknown/*) result '{"status": "completed", "issues": [{"severity": "fatal-ish", "text": "It crashes."}]}';;
        esac"#,
    );
    for (id, class) in [
        ("prose", "malformed_result"),
        ("broken", "malformed_result"),
        ("unknown", "malformed_result"),
        ("silent", "empty_response"),
    ] {
        let run = world.json(&reviewed(&world, id), 1);
        assert_eq!(row(task(&run, "review"), "state failure/class"), format!("failed {class}"), "{id}");
        world.greenrail(&format!("land {id}")).exits(2);
    }
}

#[test]
fn a_red_final_gate_gets_two_fixes_on_the_frontier_tier() {
    let world = World::tiered("did; [ $GREENRAIL_RUN/$task != mended/final-fix-2 ] || touch fixed");
    let check = world.script("final", "test -e fixed || { seq 100000 102000; exit 1; }");
    for (id, code) in [("mended", 0), ("hopeless", 1)] {
        world.json(&world.graph(json!({"id": id, "tasks": [{"id": "x"}], "final_checks": [check]})), code);
        let calls = ["x mid high", "final-fix-1 big high", "final-fix-2 big high"];
        assert_eq!(world.reported_calls(id, "task model effort"), calls);
    }
    let prompt = world.prompt("final-fix-1 implementer 1");
    assert!(prompt.contains("101300\n") && prompt.contains("102000\n") && !prompt.contains("101000"), "{prompt}");
    assert_has(world.greenrail("report").stdout, "The final gate is red");
}

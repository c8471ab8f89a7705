//! Tests of `greenrail followup`, sent to scripted agents at each stage of their work.

use crate::world::{World, assert_has, row, rows};
use serde_json::json;

#[test]
fn a_working_agent_gets_sixteen_follow_ups_after_its_turn_and_no_more() {
    let world = World::tiered("did; hold x");
    let running = world.spawn(&format!("--json {}", world.one_task("r")));
    world.wait_for_hold("x");
    for number in 1..=16 {
        world.json(&format!("followup r x 'Wish {number}.'"), 0);
    }
    for (args, why) in [("x 'Wish 17.'", "16 follow-ups queued"), ("y Text", "no task"), ("x ' '", "is empty")] {
        assert_has(world.greenrail(&format!("followup r {args}")).exits(2).stderr, why);
    }
    world.release("x");
    assert_eq!(rows(&running.finish().exits(0).json()["tasks"], "id model invocations attempts"), ["x mid 2 0"]);
    let prompt = world.prompt("x implementer 2");
    let wishes: Vec<_> = prompt.lines().filter(|line| line.starts_with("Wish")).collect();
    assert_eq!(wishes, (1..=16).map(|number| format!("Wish {number}.")).collect::<Vec<_>>());
    assert_eq!(world.sh("git rev-list --count main..greenrail/r; git show greenrail/r:x.txt"), "1\n1\n2");
}

#[test]
fn a_candidate_is_called_back_from_its_checks_and_checked_again() {
    let world = World::tiered("did");
    world.check(
        "slow",
        r#"[ -e x.txt ] || exit 0; [ "$(tail -n1 x.txt)" = 2 ] || hold check; cat x.txt >"$SHARED/seen""#,
    );
    let running = world.spawn(&world.one_task("r"));
    world.wait_for_hold("check");
    world.json("followup r x 'One more line.'", 0);
    running.finish().exits(0);
    assert_eq!(world.sh(r#"git rev-list --count main..greenrail/r; cat "$SHARED/seen""#), "1\n1\n2");
}

#[test]
fn a_finished_task_or_run_gets_a_new_task_and_the_gate_again() {
    let world = World::tiered("did; [ $task != slow ] || hold slow");
    let gate = world.script("gate", r#"[ ! -e x.txt ] || echo *.txt >>"$SHARED/gates""#);
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "slow"}], "final_checks": [gate]})));
    world.status_until("r", |run| run["tasks"][0]["state"] == "done");
    world.json("followup r x 'Polish x.'", 0);
    world.release("slow");
    running.finish().exits(0);
    let prompt = world.prompt("followup-1 implementer 1");
    assert_has(&prompt, "files: x.txt");
    assert_eq!(prompt.matches("Polish x.").count(), 1, "{prompt}");

    assert_eq!(row(&world.json("followup r 'Document it.'", 0), "state tasks/3/id"), "verified followup-2");
    let landed = world.json("land r", 0)["landed"].clone();
    let run = world.json("followup r x 'And again.'", 0);
    assert_eq!((row(&run, "state next/0"), &run["landed"]), ("verified greenrail land r".into(), &landed));
    assert_eq!(world.sh("git rev-parse main"), landed);
    world.json("land r", 0);
    let gates = world.sh(r#"cat "$SHARED/gates""#);
    assert_eq!((gates.lines().count(), gates.lines().last()), (3, Some(world.sh("echo *.txt").as_str())));
    assert_has(gates, "followup-3.txt");
}

#[test]
fn a_task_takes_only_so_many_prompts() {
    let world = World::tiered("did; hold call-$attempt");
    world.configure("[limits]\nprompts = 2");
    let running = world.spawn(&world.one_task("r"));
    world.wait_for_hold("call-1");
    world.json("followup r x More.", 0);
    world.release("call-1");
    world.wait_for_hold("call-2");
    assert_has(world.greenrail("followup r x More.").exits(2).stderr, "has had its 2 prompts");
    world.release("call-2");
    running.finish().exits(0);
}

#[test]
fn a_review_that_has_yet_to_start_waits_for_a_follow_up() {
    let world = World::tiered(r#"[ $role = reviewer ] && result '{"status": "completed"}' || { did; hold $task; }"#);
    let running = world.spawn("run 'Add x' --id r --planner single --risk high");
    world.wait_for_hold("implement");
    world.json("followup r 'Also this.'", 0);
    world.release("implement");
    let run = world.status_until("r", |run| run["tasks"][0]["state"] == "done");
    assert_eq!(rows(&run["tasks"], "id state"), ["implement done", "review pending", "followup-1 running"]);
    world.release("followup-1");
    running.finish().exits(0);
    assert_has(world.prompt("review reviewer 1"), "+++ b/followup-1.txt");
}

#[test]
fn a_failed_task_gets_one_more_attempt_and_frees_its_dependents() {
    let world = World::tiered(r#"did; rm -f bad; [ $task = y ] || grep -q Hint "$GREENRAIL_PROMPT_FILE" || touch bad"#);
    world.configure("[run]\nattempts = 1");
    world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]})), 1);
    assert_eq!(row(&world.json("followup r x 'Try harder.'", 1), "tasks/0/invocations"), "2");
    assert_eq!(
        rows(&world.json("followup r x 'Hint: no bad.'", 0)["tasks"], "state invocations"),
        ["done 3", "done 1"]
    );
}

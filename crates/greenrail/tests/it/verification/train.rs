//! Tests of the merge train: tasks that are checked together in one car, cars whose checks fail, and conflicts.

use super::*;
use crate::world::{Running, assert_has, until};

/// Starts `lead` and these tasks, which all finish, in this order, while the car of `lead` is being checked.
fn finishing_together(ids: &[&str], work: &str, check: &str) -> (World, Running) {
    let world = World::new(&format!("[ $task = lead ] || hold $task; {work}"));
    world.configure("run = { parallel = 20, check_parallel = 1 }\nlimits.flake_reruns = 0");
    world.check("all", &format!("[ ! -e lead.txt ] || hold car; {check}"));
    let tasks: Value = ["lead"].iter().chain(ids).map(|id| json!({"id": id})).collect();
    let running = world.spawn(&world.graph(json!({"tasks": tasks})));
    world.wait_for_hold("car");
    for id in ids {
        world.release(id);
        wait_for(&world, &[id], "checking");
    }
    world.release("car");
    (world, running)
}

#[test]
fn tasks_that_finish_together_share_one_round_of_checks() {
    let (world, running) = finishing_together(&["d", "c", "b"], WRITES, "");
    running.finish().exits(0);
    assert_eq!(check_runs(&world), ["all base [] passed", "all car [b c d] passed", "all car [lead] passed"]);
    assert_eq!(commits(&world), "lead d c b");
    let log = "git log --format='%(trailers:key=Greenrail-Checks,valueonly,separator=):' --name-only main..greenrail/r";
    assert_eq!(world.sh(log).replace('\n', ""), "all:b.txt:c.txt:d.txtall:lead.txt");
}

#[test]
fn a_red_car_is_split_until_the_culprit_stands_alone() {
    let work = format!("{WRITES}; [ $task$attempt != c1 ] || echo bad >c.txt; [ $attempt = 1 ] || hold again");
    let (world, running) = finishing_together(&["b", "c", "d", "e"], &work, "! grep bad *.txt");
    wait_for(&world, &["b", "d", "e"], "done");
    world.release("again");
    running.finish().exits(0);
    assert_eq!(commits(&world), "lead b d e c");
    assert_eq!(world.calls().len(), 6);
    assert_has(world.prompt("c implementer 2"), "c.txt:bad");
}

/// Starts `a`, `b` and `c`, each in a car of its own behind the last, with every check held. `a` writes these words.
fn three_cars(words: &str) -> (World, Running) {
    let world = World::new(&format!(
        "hold $task$attempt; echo good >$task.task; [ $task$attempt != a1 ] || echo {words} >a.task"
    ));
    world.configure("run.check_parallel = 4\nlimits.flake_reruns = 0");
    world.check("all", r#"cars=$(ls ?.task 2>/dev/null | cut -c1 | tr -d '\n'); [ -z "$cars" ] || { hold "on-$cars"; ! grep bad ?.task; }"#);
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "a"}, {"id": "b"}, {"id": "c"}]})));
    for (call, check) in [("a1", "on-a"), ("b1", "on-ab"), ("c1", "on-abc")] {
        world.release(call);
        world.wait_for_hold(check);
    }
    (world, running)
}

#[test]
fn cars_are_checked_on_top_of_each_other_and_arrive_in_order() {
    let (world, running) = three_cars("good");
    for check in ["on-abc", "on-ab"] {
        world.release(check);
    }
    until("the cars behind have passed", || check_runs(&world).len() == 3);
    assert_eq!(world.sh("git log --oneline --branches --not main"), "");
    world.release("on-a");
    running.finish().exits(0);
    assert_eq!(commits(&world), "a b c");
    assert_eq!(
        check_runs(&world),
        ["all base [] passed", "all car [a] passed", "all car [b] passed", "all car [c] passed"]
    );
}

#[test]
fn the_cars_behind_a_red_one_are_rebuilt_without_it_and_are_not_blamed() {
    let (world, running) = three_cars("bad");
    world.release("on-ab");
    until("the second car is red", || check_runs(&world).contains(&"all car [b] failed".into()));
    for check in ["on-a", "on-bc"] {
        world.release(check);
    }
    wait_for(&world, &["b", "c"], "done");
    until("the third car's check is stopped", || {
        world.json("report r", 0)["stopped_checks"][0]["behind"] == json!(["a", "b"])
    });
    for held in ["a2", "on-abc"] {
        world.release(held);
    }
    running.finish().exits(0);
    assert_eq!((commits(&world).as_str(), world.calls().len()), ("b c a", 4));
    let trace = world.greenrail("trace r --format chrome").exits(0).json();
    let events = trace["traceEvents"].as_array().unwrap();
    let lane = |outcome: &str| &events.iter().find(|event| event["args"]["outcome"] == outcome).expect(outcome)["tid"];
    let [first, second, third] = ["failed", "failed behind a", "stopped with no verdict behind a, b"].map(lane);
    assert!(first != second && second != third && first != third, "{trace:#}");
}

/// Runs `early` and `late` from one base. `late` finishes when `early` is on the run branch.
fn one_after_the_other(world: &World, early: Value, code: i32) -> Value {
    let running = world.spawn(&format!("--json {}", world.graph(json!({"tasks": [early, {"id": "late"}]}))));
    wait_for(world, &["early"], "done");
    world.release("late");
    running.finish().exits(code).json()
}

#[test]
fn changes_that_are_green_alone_and_red_together_are_corrected() {
    let calls_resolve = r#"for file in *.call; do grep -qxf "$file" lib || { echo "$file is stale"; exit 1; }; done"#;
    for is_the_repositorys in [true, false] {
        let world = checked(
            "case $task$attempt in
            early1) echo new | tee lib >a.call;;
            late1) hold late; cp lib b.call;;
            late2) grep -qx old b.call; cp lib b.call;;
            esac",
        );
        world.commit("echo old | tee lib >a.call");
        let mut early = json!({"id": "early"});
        if is_the_repositorys {
            world.check("calls", calls_resolve);
        } else {
            early["checks"] = json!([world.script("calls", calls_resolve)]);
        }
        one_after_the_other(&world, early, 0);
        assert_has(world.prompt("late implementer 2"), "b.call is stale");
        assert_eq!((commits(&world), world.sh("git show greenrail/r:b.call")), ("early late".into(), "new".into()));
    }
}

#[test]
fn a_conflict_goes_back_until_its_markers_are_gone() {
    // A file may show markers of its own, as a page about git does.
    for own_markers in ["", r"\n\n\n\n<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"] {
        let world = checked(
            "case $task$attempt in
            *1) [ $task = early ] || hold late; { echo $task; tail -n +2 a.txt; } >new; mv new a.txt;;
            late2) head -n 1 a.txt | grep -q '^<<<<<<<';;
            late3) { echo both; tail -n +6 a.txt; } >new; mv new a.txt;;
            esac",
        );
        world.commit(&format!("printf '{own_markers}' >>a.txt; echo x >other"));
        world.configure("run.attempts = 1");
        let run = one_after_the_other(&world, json!({"id": "early"}), 0);
        assert!(fits(&world.prompt("late implementer 2"), "…conflicts with the run branch in a.txt"));
        assert!(fits(&world.prompt("late implementer 3"), "…conflict markers are left in: a.txt"));
        assert_eq!(task(&run, "late")["attempts"], 0);
        assert_eq!(world.sh("git show greenrail/r:a.txt | head -n 1"), "both");
    }
}

#[test]
fn a_conflict_without_markers_is_put_to_the_agent_too() {
    for (early, late, fix, kept) in [
        ("rm a.txt", "echo two >a.txt", "mv a.txt b.txt", "b.txt"),
        ("echo x >p", "mkdir p; echo y >p/q", "mv p~* moved; mv p q; mv moved p", "a.txt p q/q"),
    ] {
        let world =
            checked(&format!("case $task$attempt in early1) {early};; late1) hold late; {late};; *) {fix};; esac"));
        one_after_the_other(&world, json!({"id": "early"}), 0);
        assert_eq!((files(&world).as_str(), world.calls().len()), (kept, 3));
    }
}

#[test]
fn on_conflict_can_fail_the_task_at_once() {
    let world = checked("[ $task = early ] || hold late; echo $task >a.txt");
    world.configure("run.on_conflict = 'fail'");
    let run = one_after_the_other(&world, json!({"id": "early"}), 1);
    assert!(fits(&ending(&run, "late"), "conflict…a.txt"));
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn a_change_that_is_already_there_makes_no_commit() {
    let world = checked("[ $task = early ] || hold late; echo same >a.txt");
    one_after_the_other(&world, json!({"id": "early"}), 0);
    assert_eq!(commits(&world), "early");
}

#[test]
fn tasks_that_wait_for_a_slow_check_leave_their_workspaces_to_others() {
    let world = World::new(&format!(
        r#"echo $GREENRAIL_SLOT >>"$SHARED/slots"; [ $task != t11 ] || touch "$SHARED/released-check"; {WRITES}"#
    ));
    world.configure("run = { parallel = 2, check_parallel = 1 }");
    world.check("slow", "hold check");
    run(&world, (0..12).map(|number| json!({"id": format!("t{number}")})).collect(), 0);
    let used: usize = world.sh(r#"sort -u "$SHARED/slots" | grep -c ''"#).parse().unwrap();
    assert!(used <= 4, "{used} workspaces");
}

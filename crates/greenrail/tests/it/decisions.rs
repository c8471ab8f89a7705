//! Tests of agents' questions: which ones greenrail decides itself, the user's answers, and remembered answers. The
//! agents are scripts.

use crate::world::{World, assert_has, assert_has_all, row, rows, task, write};
use rustix::process::Signal;
use serde_json::{Value, json};

/// A task first asks what `$SHARED/asks-TASK` holds. `slow` holds, and an experiment finds something.
fn world() -> World {
    World::tiered(
        r#"spend 0.01; case $task in slow) hold slow;; experiment-*) did; echo "b is twice as fast"; exit;; esac
        did; [ $attempt != 1 ] || [ ! -e "$SHARED/asks-$task" ] || cp "$SHARED/asks-$task" "$GREENRAIL_RESULT_FILE""#,
    )
}

fn asks(world: &World, task: &str, decisions: &[Value]) {
    write(
        &world.shared.join(format!("asks-{task}")),
        &json!({"status": "blocked", "decisions": decisions}).to_string(),
    );
}

/// A question that greenrail cannot decide itself. `more` adds fields to it, and `second` adds fields to its second
/// option.
fn question(key: &str, more: Value, second: Value) -> Value {
    let merged = |mut base: Value, over: Value| {
        base.as_object_mut().unwrap().extend(over.as_object().unwrap().clone());
        base
    };
    let options = [json!({"id": "a", "text": "SQLite"}), merged(json!({"id": "b", "text": "Redis"}), second)];
    merged(json!({"key": key, "question": format!("Which {key}?"), "options": options}), more)
}

fn open(key: &str) -> Value {
    question(key, json!({}), json!({}))
}

#[test]
fn automatic_decisions_reach_the_agent_and_are_listed_with_their_step() {
    let world = world();
    let decisions = [
        question("only", json!({"options": [{"id": "a", "text": "SQLite"}]}), json!({})),
        question("undo", json!({}), json!({"reversible": true})),
        question("safe", json!({}), json!({"risk": "low", "cost": "low"})),
        question("known", json!({}), json!({"uses_existing": true})),
        open("undo"),
        question("fast", json!({"experiment_hours": 1}), json!({})),
    ];
    asks(&world, "x", &decisions);
    let run = world.json(&world.one_task("r"), 0);
    assert_eq!(world.calls(), ["x implementer 1", "experiment-1 implementer 1", "x implementer 2"]);
    assert_eq!(row(task(&run, "x"), "attempts"), "0");
    assert_eq!(world.sh("git ls-tree --name-only greenrail/r"), "a.txt\nx.txt");
    let steps = [
        "only_option a: SQLite",
        "reversible b: Redis",
        "low_risk b: Redis",
        "policy b: Redis",
        "this_run b: Redis",
        "experiment b is twice as fast",
    ];
    assert_eq!(rows(&world.json("report r", 0)["decisions"], "step answer"), steps);
    assert_has_all(world.greenrail("report").stdout, &["→ a: SQLite (step 4", "→ b is twice as fast (step 8"]);
    assert_has_all(world.prompt("x implementer 2"), &["Which safe?", "b: Redis", "b is twice as fast"]);
    assert_eq!(world.json("memory", 0), json!([]));
}

#[test]
fn only_the_user_passes_a_hard_gate_or_a_question_with_no_options() {
    let world = world();
    asks(&world, "x", &[open("store")]);
    world.json(&world.one_task("first"), 3);
    world.json("answer first d1 a", 0);

    let gated = [
        json!({"flags": ["destructive_action"]}),
        json!({"cost_usd": 50}),
        json!({"weeks": 2}),
        json!({"question": "Deploy it?"}),
        json!({"question": "本番環境に入れますか"}),
        json!({"key": "unheard-of", "options": []}),
    ];
    asks(&world, "x", &gated.map(|more| question("store", more, json!({"reversible": true, "recommended": true}))));
    let run = world.json(&world.one_task("r"), 3);
    assert_eq!(rows(&run["waiting"], "id"), ["d1", "d2", "d3", "d4", "d5", "d6"]);
    assert_has(world.greenrail("status").stdout, "Only you can decide this: it may cost a lot");
    let run = world.json("answer r d1 'Yes, deploy and publish it'", 3);
    assert_eq!(rows(&run["waiting"], "id"), ["d2", "d3", "d4", "d5", "d6"]);
    assert_eq!(rows(&world.json("memory", 0), "answer"), ["a: SQLite"]);
}

#[test]
fn an_answer_is_remembered_within_its_scope_until_it_expires_or_is_forgotten() {
    let world = world();
    world.sh("git clone -q . ../sibling; git clone -q . ../stranger");
    world.sh("echo \"run.project = 'shop'\" | tee greenrail.toml >../sibling/greenrail.toml");
    let reaches = ["repo", "project", "global", "no", "global --expires 0.001"];
    let keys = ["k1", "k2", "k3", "k4", "k5"];
    asks(&world, "x", &keys.map(open));
    world.json(&world.one_task("r"), 3);
    for (number, reach) in (1..).zip(reaches) {
        world.json(&format!("answer r d{number} b --remember {reach}"), if number < 5 { 3 } else { 0 });
    }
    let memory = world.json("memory", 0);
    assert_eq!(
        rows(&memory, "key scope expired"),
        ["k1 repo false", "k2 project false", "k3 global false", "k5 global true"]
    );

    let asked =
        |dir: &str, id| rows(&world.json(&format!("-C {dir} {}", world.one_task(id)), 3)["waiting"], "id").join(" ");
    assert_eq!(
        [asked(".", "s"), asked("../sibling", "t"), asked("../stranger", "u")],
        ["d4 d5", "d1 d4 d5", "d1 d2 d4 d5"]
    );
    assert_eq!(row(&world.json("report s", 0), "decisions/0/step decisions/0/answer"), "memory b: Redis");
    assert_eq!(world.json("decisions", 0).as_array().unwrap().len(), 2);
    assert_eq!(world.json("decisions --all", 0).as_array().unwrap().len(), 9);
    world.json(&format!("memory forget {}", memory[0]["id"]), 0);
    assert_eq!(asked(".", "v"), "d1 d4 d5");
}

#[test]
fn other_tasks_go_on_and_an_answer_from_another_process_reaches_the_live_run() {
    let world = world();
    asks(&world, "x", &[question("store", json!({}), json!({"recommended": true}))]);
    let tasks = json!([{"id": "x"}, {"id": "after", "depends_on": ["x"]}, {"id": "slow"}, {"id": "free"}]);
    let running = world.spawn(&world.graph(json!({"tasks": tasks})));
    let run = world.status_until("r", |run| task(run, "free")["state"] == "done" && run["waiting"][0].is_object());
    assert_eq!(rows(&run["tasks"], "state"), ["waiting", "pending", "running", "done"]);
    assert_eq!(rows(&world.json("decisions", 0), "run id question recommended"), ["r d1 Which store? b: Redis"]);

    world.json("answer r d1 'b, but `never` $(in) production'", 0);
    world.status_until("r", |run| task(run, "after")["state"] == "done");
    // A new session has forgotten what `b` stood for.
    assert_has_all(world.prompt("x implementer 2"), &["b: Redis", "b, but `never` $(in) production"]);
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "1\n2");
    world.release("slow");
    running.finish().exits(0);
}

#[test]
fn a_question_survives_a_restart_and_a_bad_answer_changes_nothing() {
    let world = world();
    asks(&world, "x", &[open("store")]);
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "slow"}]})));
    world.status_until("r", |run| run["waiting"][0].is_object());
    running.stop(Signal::KILL);
    assert_eq!(rows(&world.json("decisions", 0), "id"), ["d1"]);
    world.release("slow");
    assert_eq!(row(&world.json("resume r", 3), "waiting/0/id tasks/0/invocations"), "d1 1");

    let refused = |args: &str, why: &str| {
        let before = (world.greenrail("trace r").stdout, world.json("memory", 0));
        assert_has(world.greenrail(args).exits(2).stderr, why);
        assert_eq!((world.greenrail("trace r").stdout, world.json("memory", 0)), before);
    };
    refused("answer r d2 a", "has no question `d2`");
    refused("answer r d1 ' '", "the answer is empty");
    world.json("abort r", 0);
    refused("answer r d1 a", "d1 is closed");
    assert_eq!(world.json("decisions", 0), json!([]));
    assert_eq!(row(&world.json("resume r --retry x", 0), "tasks/0/invocations"), "2");
}

#[test]
fn of_two_answers_at_once_one_wins_and_the_other_is_told() {
    let world = world();
    for (id, tasks) in [("resting", json!([{"id": "x"}])), ("live", json!([{"id": "x"}, {"id": "slow"}]))] {
        asks(&world, "x", &[open(id)]);
        let running = world.spawn(&world.graph(json!({"id": id, "tasks": tasks})));
        world.status_until(id, |run| run["waiting"][0].is_object());
        let racers = ["north", "south"].map(|word| (word, world.spawn(&format!("answer {id} d1 {word}"))));
        let mut ends = racers.map(|(word, racer)| (racer.finish(), word));
        ends.sort_by_key(|(ran, _)| ran.code);
        let [(won, winner), (lost, loser)] = ends;
        won.exits(0);
        assert_has(lost.exits(2).stderr, &format!("already been answered: {winner}"));
        world.status_until(id, |run| task(run, "x")["state"] == "done");
        let prompt = world.prompt("x implementer 2");
        assert!(prompt.contains(winner) && !prompt.contains(loser), "{prompt}");
        assert_eq!(rows(&world.json("memory", 0), "key answer").pop(), Some(format!("{id} {winner}")));
        if id == "live" {
            world.release("slow");
        }
        running.finish();
    }
}

#[test]
fn one_answer_serves_every_task_that_asks_and_a_failed_experiment_leaves_it_to_the_user() {
    let world = world();
    world.agent("scripted", r#"touch $task; [ $attempt != 1 ] || cp "$SHARED/asks-$task" "$GREENRAIL_RESULT_FILE""#);
    world.configure("[run]\nattempts = 1");
    asks(&world, "x", &[question("store", json!({"experiment_hours": 1}), json!({}))]);
    asks(&world, "y", &[question("Store", json!({}), json!({"text": "Files"}))]);
    let run = world.json(&world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}]})), 3);
    assert_eq!(rows(&run["tasks"], "id state"), ["x waiting", "y waiting", "experiment-1 failed"]);
    let of_x = run["waiting"].as_array().unwrap().iter().find(|wait| wait["tasks"][0] == "x").unwrap();
    world.json(&format!("answer r {} b --remember no", row(of_x, "id")), 0);
    assert_has(world.prompt("y implementer 2"), "Go by this answer:\n\n```\nb: Redis\n```");
}

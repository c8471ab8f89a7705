//! What a dashboard can get wrong: it says what is not so, hides what matters, or loses what the user did.

use super::{WRITES, browse};
use crate::world::{World, assert_has, task, write};
use serde_json::{Value, json};

fn tasks(names: impl IntoIterator<Item = String>) -> Vec<Value> {
    names.into_iter().map(|id| json!({"id": id})).collect()
}

#[test]
fn it_says_nothing_that_is_not_so() {
    let world = World::new(&format!(
        r#"case $task.$attempt in
        again.1) touch broken; result '{{"status": "completed", "summary": "All tests pass."}}';;
        again.2) hold again;;
        slow.1) until [ -e "$SHARED/reached-again" ]; do sleep 0.1; done;;
        final-fix-1.*) hold fix;;
        asks.1) result '{{"status": "blocked", "decisions": [{{"question": "May I drop table users?"}}]}}'; exit;;
        files.1) rm run.sh; mkdir run.sh; echo inner >run.sh/inner.txt; sed -i 's/$/\r/' endings.txt
            seq 700 >long.txt; mv old.txt new.txt; sed -i '/^9$/d' new.txt;;
        esac; {WRITES}"#
    ));
    world.commit("echo script >run.sh; seq 3 >endings.txt; seq 10 40 | sed '1i9' >old.txt");
    world.configure("limits.final_fixes = 1");
    world.check("unit", r"[ ! -e broken ] || { printf '\033[31mFAILED\033[0m: wanted 3, got 4\n'; exit 1; }");
    let check = |name: &str, script: &str| json!([{"name": name, "command": world.script(name, script)}]);
    let slow = check("slow", "[ ! -e slow.txt ] || hold check");
    let is_red = r#"[ -e "$SHARED/mended" ] || [ ! -e y.txt ] || { echo the end is red; exit 1; }"#;
    let steps: Vec<_> = (1..=300).map(|number| format!("{number}. Step")).collect();
    let run = |graph: Value, flags: &str, code| world.json(&format!("{} {flags}", world.graph(graph)), code);
    run(json!({"id": "busy", "tasks": [{"id": "again"}, {"id": "slow", "checks": slow}]}), "--detach", 0);
    run(json!({"id": "fixing", "tasks": [{"id": "y"}], "final_checks": check("end", is_red)}), "--detach", 0);
    run(json!({"id": "gate", "tasks": [{"id": "asks"}]}), "", 3);
    run(json!({"id": "plan", "tasks": [{"id": "x", "requirements": steps.join("\n")}]}), "--review-plan", 3);
    run(json!({"id": "files", "tasks": [{"id": "files"}]}), "", 0);
    world.wait_for_hold("again");
    world.wait_for_hold("check");
    browse(&world, "untrue");

    assert_has(world.prompt("followup-1 implementer 1"), "the removed line 1 of old.txt, which is now new.txt:\n> 9");
    assert_eq!(world.json("report busy", 0)["calls"][2]["stopped"], true);
    assert_eq!(world.json("status plan", 0)["merged"], true);
}

#[test]
fn it_hides_nothing_that_matters() {
    let world = World::new(&format!(
        r#"case $task in
        limited) echo '{{"type": "error", "message": "Usage limit reached. Try again in 3 hours."}}'; exit 1;;
        loud) seq -f 'line %.0f of a very long and very dull transcript' 500000
            sleep 1; echo '{{"type": "tool", "name": "shell", "detail": "one tool"}}'; echo on stderr >&2
            printf '\033[31mError: near the end\033[0m\n';;
        bad*) {WRITES}; exit 1;;
        esac; {WRITES}"#
    ));
    world.configure("run.attempts = 1");
    world.check("unit", "true");
    let run = |id: &str, tasks: Vec<Value>, flags: &str, code| {
        world.json(&format!("{} {flags}", world.graph(json!({"id": id, "tasks": tasks}))), code)
    };
    run("loud", tasks(["loud".into()]), "", 0);
    let many = (0..30).map(|number| format!("{}{number}", if number < 7 { "bad" } else { "good" }));
    run("many", tasks(many), "", 1);
    let mut named = tasks((0..300).map(|number| format!("migrate-component-of-the-shop-{number:03}")));
    named[1]["depends_on"] = json!([named[0]["id"]]);
    run("named", named, "--review-plan", 3);
    run("limited", tasks(["limited".into()]), "", 3);
    write(&world.shared.join("report.html"), &world.greenrail("report named --format html").exits(0).stdout);
    browse(&world, "hidden");
}

#[test]
fn it_loses_nothing_that_the_user_did() {
    let world = World::new(&format!(
        r#"case $task in
        asks) result '{{"status": "blocked", "decisions": [{{"key": "store", "question": "Which store?",
            "options": [{{"id": "a", "text": "SQLite"}}, {{"id": "b", "text": "Redis"}}]}}]}}'; exit;;
        bad) exit 1;;
        esac; {WRITES}"#
    ));
    world.configure("run.attempts = 1");
    world.check("unit", "true");
    world.json(&world.graph(json!({"id": "asks", "tasks": [{"id": "asks"}, {"id": "bad"}]})), 3);
    world.json(&world.graph(json!({"id": "many", "tasks": tasks((0..105).map(|number| format!("t{number}")))})), 0);
    browse(&world, "kept");

    let run = world.json("status asks", 0);
    assert_eq!(task(&run, "followup-1")["state"], "done");
    assert_eq!(run["tasks"].as_array().unwrap().len(), 3);
}

#[test]
fn it_does_only_what_the_user_has_seen_and_meant() {
    let world = World::new(&format!(
        r#"case $task.$attempt in
        bad?.1) echo same >same.txt; exit 1;;
        asks.1) exit 1;;
        asks.2) result '{{"status": "blocked", "decisions": [{{"question": "May I drop table users?"}}]}}'; exit;;
        latin.1) printf 'caf\350\n' >latin.txt; ln -s latin.txt link; exit;;
        esac; {WRITES}; spend 0.25"#
    ));
    world.commit(r"printf 'caf\351\n' >latin.txt");
    world.configure("[run]\nattempts = 1\nparallel = 1\nplanner = 'single'");
    world.check("unit", "true");
    world.json(&world.graph(json!({"id": "two", "tasks": [{"id": "bad1"}, {"id": "bad2"}]})), 1);
    world.json(&world.graph(json!({"id": "failed", "tasks": [{"id": "asks"}]})), 1);
    world.json(&world.graph(json!({"id": "moves", "tasks": [{"id": "latin"}]})), 0);
    browse(&world, "seen");

    let [first, second] = ["bad1", "bad2"].map(|task| world.prompt(&format!("{task} implementer 2")));
    assert!(first.contains("For the first.") && !first.contains("changelog"), "{first}");
    assert!(second.contains("changelog.\n\n---\n\nFor the second.") && !second.contains("For the first."), "{second}");
    assert_eq!(world.json("status failed", 0)["dismissed"], false);
    assert_has(world.sh(r#"cat "$SHARED"/prompt*"#), "Use cents.");
}

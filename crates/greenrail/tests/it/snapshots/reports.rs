//! Progress lines, reports and status for each way in which a run can end, in English and in Japanese.

use super::{Transcript, assert_snapshot, normalize, portable_world};
use crate::world::{World, task, until};
use serde_json::{Value, json};

const WRITE_A_FILE: &str = r#"echo "$attempt" >"$task.txt""#;

/// One run, called `r`, and the commands that have been given for it.
struct Scenario {
    world: World,
    goal: &'static str,
    transcript: Transcript,
}

impl Scenario {
    /// Runs a graph of these tasks.
    ///
    /// Jobs that run at once could end in any order. So the first task's agent is held until the check of the base has
    /// ended, and each later one until the task before it has stopped.
    fn run(&mut self, tasks: Value, flags: &str, exit_code: i32) {
        let ids: Vec<_> = tasks.as_array().unwrap().iter().map(|task| task["id"].as_str().unwrap()).collect();
        let args = format!("{} {flags}", self.world.graph(json!({"goal": self.goal, "tasks": tasks})));
        let mut running = self.world.spawn(&args);
        let mut wait_for = |condition: &dyn Fn(&Value) -> bool| {
            until("the run to go on", || {
                let report = self.world.greenrail("--json report r").json();
                running.has_ended() || (report.get("error").is_none() && condition(&report))
            });
        };
        wait_for(&|report| report["checks"] != json!([]));
        for id in ids {
            self.world.release(id);
            wait_for(&|report| ["done", "failed", "blocked"].map(Value::from).contains(&task(report, id)["state"]));
        }
        let ran = running.finish().exits(exit_code);
        self.transcript.add(&self.world, args.trim_end(), &ran);
    }

    #[track_caller]
    fn command(&mut self, args: &str, exit_code: i32) {
        self.transcript.run(&self.world, args).exits(exit_code);
    }
}

/// Plays a scenario once in each language, and compares its commands and the views of its run with the snapshots.
///
/// The scripted agent serves a cheap model and a dear one. The one check fails if there is a file called `bad.txt`.
fn assert_scenario(name: &str, agent_script: &str, play: impl Fn(&mut Scenario)) {
    for (language, goal) in [("en", "Add a greeting."), ("ja", "挨拶を追加してください。")] {
        let world = portable_world(&format!(
            "case $task in first | second | review) hold $task;; esac\nspend 0.25\n{agent_script}"
        ));
        world.configure(
            r#"tiers = { balanced = ["small"], frontier = ["large"] }
            models.small = { agent = "scripted", price = { input = 1, output = 1 } }
            models.large = { agent = "scripted", price = { input = 5, output = 5 } }
            checks = [{ name = "test", command = "sh check.sh" }]"#,
        );
        world.commit("echo 'test ! -e bad.txt || { echo bad.txt must not exist; exit 1; }' >check.sh");
        let mut scenario = Scenario { world, goal, transcript: Transcript::default() };
        play(&mut scenario);
        for view in ["report", "report --format markdown", "status", "status --json"] {
            scenario.command(view, 0);
        }
        assert_snapshot(&format!("report_{name}_{language}"), &normalize(&scenario.transcript.text));
    }
}

fn one_task() -> Value {
    json!([{"id": "first"}])
}

fn two_tasks_in_order() -> Value {
    json!([{"id": "first"}, {"id": "second", "depends_on": ["first"]}])
}

#[test]
fn verified() {
    let agent = r#"echo hello >"$task.txt"
        result '{"status": "completed", "summary": "Added the greeting.", "acceptance": [
            {"id": "A1", "met": true, "evidence": "See first.txt"}, {"id": "A2", "met": true, "evidence": "It reads well"}]}'"#;
    assert_scenario("verified", agent, |scenario| {
        scenario.run(json!([{"id": "first", "acceptance": ["The greeting exists.", "It is polite."]}]), "", 0);
    });
}

#[test]
fn landed() {
    assert_scenario("landed", WRITE_A_FILE, |scenario| scenario.run(two_tasks_in_order(), "--land", 0));
}

#[test]
fn landing_undone() {
    assert_scenario("landing_undone", WRITE_A_FILE, |scenario| {
        scenario.run(one_task(), "", 0);
        scenario.command("land", 0);
        scenario.command("undo", 0);
    });
}

#[test]
fn landing_obstructed_by_a_dirty_checkout() {
    assert_scenario("landing_obstructed", "echo agent >a.txt", |scenario| {
        scenario.world.sh("echo user >a.txt");
        scenario.run(one_task(), "--land", 3);
    });
}

#[test]
fn check_still_fails_after_corrections() {
    let agent = r#"if [ $task = first ]; then echo hello >first.txt; else echo "$attempt" >bad.txt; fi"#;
    assert_scenario("check_failed", agent, |scenario| {
        scenario.world.configure("run.attempts = 3");
        let mut tasks = two_tasks_in_order();
        tasks.as_array_mut().unwrap().push(json!({"id": "third", "depends_on": ["second"]}));
        scenario.run(tasks, "", 1);
    });
}

#[test]
fn conflict_resolved() {
    assert_scenario("conflict_resolved", "echo $task >a.txt", |scenario| {
        scenario.run(json!([{"id": "first"}, {"id": "second"}]), "", 0);
    });
}

#[test]
fn conflict_fails_the_task() {
    assert_scenario("conflict_failed", "echo $task >a.txt", |scenario| {
        scenario.world.configure("run.on_conflict = 'fail'");
        scenario.run(json!([{"id": "first"}, {"id": "second"}]), "", 1);
    });
}

#[test]
fn tampering() {
    let agent = "if [ $role = reviewer ]; then echo It disables the check.; else touch bad.txt; echo : >check.sh; fi";
    assert_scenario("tampering", agent, |scenario| {
        scenario.world.configure("run.attempts = 1");
        scenario.run(one_task(), "", 1);
    });
}

#[test]
fn review_with_rework() {
    let agent = r#"case $role/$attempt in
        implementer/*) echo "$attempt" >"$task.txt";;
        */1) result '{"status": "completed", "issues": [{"severity": "blocking", "text": "first.txt:1 has a typo"}]}';;
        *) result '{"status": "completed", "issues": [{"severity": "minor", "text": "It could be shorter"}]}';;
        esac"#;
    assert_scenario("review_with_rework", agent, |scenario| {
        let review = json!({"id": "review", "kind": "text", "role": "reviewer", "depends_on": ["first"]});
        scenario.run(json!([{"id": "first"}, review]), "", 0);
    });
}

/// The first question has only one option, and so settles itself. Only the user may answer the second.
const ASK_TWO_QUESTIONS: &str = r#"echo "$attempt" >"$task.txt"
    [ $attempt != 1 ] || result '{"status": "blocked", "decisions": [
        {"key": "name", "question": "Which name?", "options": [{"id": "a", "text": "Short"}]},
        {"key": "drop", "question": "Drop the old table?", "flags": ["destructive_action"],
         "options": [{"id": "yes", "text": "Drop it", "recommended": true}, {"id": "no", "text": "Keep it"}]}]}'"#;

#[test]
fn question_at_a_hard_gate() {
    assert_scenario("hard_gate", ASK_TWO_QUESTIONS, |scenario| {
        scenario.run(one_task(), "", 3);
        scenario.command("decisions", 0);
    });
}

#[test]
fn question_answered() {
    assert_scenario("question_answered", ASK_TWO_QUESTIONS, |scenario| {
        scenario.run(one_task(), "", 3);
        scenario.command("answer r d2 no", 0);
    });
}

#[test]
fn waiting_for_approval_of_the_plan() {
    assert_scenario("plan_approval", WRITE_A_FILE, |scenario| scenario.run(two_tasks_in_order(), "--review-plan", 3));
}

#[test]
fn waiting_for_budget() {
    assert_scenario("budget_wait", WRITE_A_FILE, |scenario| scenario.run(two_tasks_in_order(), "--max-cost 0.6", 3));
}

#[test]
fn program_of_a_check_is_missing() {
    assert_scenario("missing_program", WRITE_A_FILE, |scenario| {
        scenario.run(one_task(), "--skip-check test --check no-such-program", 3);
    });
}

#[test]
fn aborted() {
    assert_scenario("aborted", ASK_TWO_QUESTIONS, |scenario| {
        scenario.run(two_tasks_in_order(), "", 3);
        scenario.command("abort", 0);
    });
}

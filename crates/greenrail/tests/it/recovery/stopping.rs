//! A run that is killed, interrupted, aborted or detached, and what `resume` and `status` make of it.

use super::*;
use crate::world::{Running, assert_has};

/// Writes half of its work, and waits.
const PAUSES: &str = r#"echo "call $attempt" >>"$task.txt"; spend 0.25; hold work; echo done >>"$task.txt""#;

/// A run whose one agent is at `hold work`, and has been charged for it.
fn under_way(agent: &str) -> (World, Running) {
    let world = World::new(agent);
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x", "checks": ["true"]}]})));
    world.wait_for_hold("work");
    world.status_until("r", |run| run["cost_usd"] == 0.25);
    (world, running)
}

#[test]
fn a_running_agent_is_adopted_with_what_it_spent_meanwhile() {
    let (world, running) = under_way(&format!("{PAUSES}; spend 0.5; hold more; spend 1"));
    running.stop(Signal::KILL);
    world.release("work");
    world.wait_for_hold("more");

    let resumed = world.spawn("--json resume r");
    world.status_until("r", |run| run["state"] == "running" && run["cost_usd"] == 0.75);
    world.release("more");
    let run = resumed.finish().exits(0).json();
    assert_eq!((&run["cost_usd"], &run["tokens"]["input"]), (&json!(1.75), &json!(300)));
    assert_eq!(world.calls(), ["x implementer 1"]);
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "call 1\ndone");
    assert_nothing_astray(&world);
}

#[test]
fn a_running_check_and_set_up_are_adopted() {
    let world = World::new(WRITES);
    let setup = world.script("setup", r#"echo setup >>"$SHARED/ran"; hold setup"#);
    world.configure(&format!("run.check_parallel = 1\nworkspace.setup = [{setup}]"));
    let check = world.script("slow", r#"test -f x.txt; echo check >>"$SHARED/ran"; hold check"#);
    let running = world.spawn(&world.graph(json!({"tasks": [{"id": "x", "checks": [check]}]})));
    world.wait_for_hold("setup");
    running.stop(Signal::KILL);
    let resumed = world.spawn("resume r");
    world.status_until("r", |run| run["state"] == "running");
    world.release("setup");
    world.wait_for_hold("check");
    resumed.stop(Signal::KILL);
    let resumed = world.spawn("resume r");
    world.status_until("r", |run| run["state"] == "running");
    world.release("check");
    resumed.finish().exits(0);
    // Set-up runs once in the agent's workspace and once in the check's.
    assert_eq!(world.sh(r#"cat "$SHARED/ran""#), "setup\nsetup\ncheck");
    assert_nothing_astray(&world);
}

#[test]
fn after_a_power_cut_the_files_are_saved_and_the_task_goes_on() {
    let (world, running) = under_way(PAUSES);
    running.stop(Signal::KILL);
    assert_eq!(kill_supervisors(&world), 1);
    until("the supervisor's end", || supervisors(&world).is_empty());
    // A file that was named, but whose content never reached the disk.
    world.sh(r#"cd "$GREENRAIL_HOME"/runs/r/jobs/1/agent; : >outcome.json"#);
    world.sh(r#"rm "$SHARED/reached-work""#);

    let resumed = world.spawn("--json resume r");
    let status = world.status_until("r", |run| task(run, "x")["invocations"] == 2 || run["state"] == "waiting");
    assert_eq!(saved(&world, &status, "x", "x.txt"), "call 1");
    world.release("work");
    let run = resumed.finish().exits(0).json();
    assert_eq!((&task(&run, "x")["attempts"], &run["cost_usd"]), (&json!(0), &json!(0.5)));
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "call 1\ncall 2\ndone");
    assert_nothing_astray(&world);
}

#[test]
fn a_supervisor_that_keeps_dying_makes_the_run_wait() {
    // As the system does when memory runs out. The script's parent is its supervisor.
    let dies = r#"[ -e "$SHARED/mended" ] || [ $(wc -l <"$SHARED/calls") -gt 9 ] || { kill -9 $PPID; exit; }"#;
    let world = green(&format!("{WRITES}; {dies}"));
    world.configure("[sandbox]\nmode = \"off\"");
    let run = world.json(&run_of(&world, &["x"]), 3);
    assert_has(waits_for(&run, "environment"), "killed from outside");
    assert_eq!((world.calls().len(), saved(&world, &run, "x", "x.txt").as_str()), (3, "x"));
    world.sh(r#"touch "$SHARED/mended""#);
    assert_eq!(take_advice(&world, &run, "resume", 0)["state"], "verified");
}

#[test]
fn a_signal_stops_the_agents_saves_their_work_and_exits_130() {
    for signal in [Signal::INT, Signal::TERM] {
        let (world, running) = under_way(PAUSES);
        assert_has(running.stop(signal).exits(130).stdout, "greenrail resume r");
        until("the agent's end", || processes(&world).is_empty());
        let status = world.json("status r", 0);
        assert_eq!((&status["state"], saved(&world, &status, "x", "x.txt")), (&json!("interrupted"), "call 1".into()));

        world.release("work");
        let run = take_advice(&world, &status, "resume", 0);
        assert_eq!((&run["state"], &task(&run, "x")["attempts"]), (&json!("verified"), &json!(0)));
        assert_eq!(world.sh("git show greenrail/r:x.txt"), "call 1\ncall 2\ndone");
    }
}

#[test]
fn a_followup_that_arrives_while_the_agents_stop_does_not_undo_the_signal() {
    let (world, running) = under_way(&format!("trap 'hold stopping; exit' TERM; set +e; {PAUSES}"));
    std::thread::scope(|scope| {
        let stopped = scope.spawn(|| running.stop(Signal::INT));
        world.wait_for_hold("stopping");
        world.json("followup r x More --detach", 0);
        world.release("stopping");
        stopped.join().unwrap().exits(130);
    });
    world.json("abort r", 0);
}

#[test]
fn a_run_that_waits_keeps_its_merged_work_through_git_gc() {
    let world = green(&format!("[ $task = y ] || hold work; {WRITES}"));
    let running = world.spawn(&format!("--json {}", run_of(&world, &["x", "y"])));
    world.status_until("r", |run| task(run, "y")["state"] == "done");
    world.sh("git switch -q greenrail/r");
    world.release("work");
    let run = running.finish().exits(3).json();
    assert_has(waits_for(&run, "environment"), "is checked out");
    world.sh("git switch -q main; git reflog expire --expire=now --all; git gc -q --prune=now");
    take_advice(&world, &run, "resume", 0);
    assert_eq!(world.sh("git ls-tree --name-only greenrail/r"), "a.txt\nx.txt\ny.txt");
    assert_nothing_astray(&world);
}

#[track_caller]
fn abort_keeps_the_work(world: &World) {
    let run = world.json("abort r", 0);
    assert_eq!((&run["state"], &task(&run, "x")["state"]), (&json!("aborted"), &json!("cancelled")));
    assert_eq!(saved(world, &run, "x", "x.txt"), "call 1");
    assert_has(world.greenrail("report r").exits(0).stdout, task(&run, "x")["saved"].as_str().unwrap());
    assert_nothing_astray(world);
    assert_eq!(world.json("abort r", 0)["state"], "aborted");
    assert_eq!(world.json("resume r", 1)["state"], "aborted");
    assert_eq!(world.calls().len(), 1);

    world.release("work");
    assert_eq!(take_advice(world, &run, "--retry", 0)["state"], "verified");
    assert_eq!(world.sh("git show greenrail/r:x.txt"), "call 1\ncall 2\ndone");
}

#[test]
fn abort_reaches_the_process_that_holds_a_run() {
    let (world, running) = under_way(PAUSES);
    abort_keeps_the_work(&world);
    running.finish().exits(1);
}

#[test]
fn abort_stops_the_agents_of_a_killed_coordinator() {
    let (world, running) = under_way(PAUSES);
    running.stop(Signal::KILL);
    abort_keeps_the_work(&world);
}

#[test]
fn abort_stops_a_detached_run() {
    let world = green(PAUSES);
    world.json(&format!("{} --detach", run_of(&world, &["x"])), 0);
    world.wait_for_hold("work");
    abort_keeps_the_work(&world);
}

#[test]
fn a_detached_run_lands_by_itself() {
    let world = green(PAUSES);
    let started = world.json(&format!("{} --detach --land", run_of(&world, &["x"])), 0);
    assert_eq!(started["state"], "running");
    assert_has(world.greenrail("resume r").exits(2).stderr, "another process is running r");
    let following = world.spawn(advice(&started, "logs"));
    world.release("work");
    following.finish().exits(0);
    world.status_until("r", |run| run["state"] == "landed");
    assert_eq!(world.sh("cat x.txt"), "call 1\ndone");
    assert_nothing_astray(&world);
}

#[test]
fn land_waits_for_a_landing_that_another_process_carries_out() {
    let world = World::new(WRITES);
    world.check("slow", "[ ! -e mine.txt ] || hold replay");
    world.json(&run_of(&world, &["x"]), 0);
    world.sh("echo mine >mine.txt; git add mine.txt; git commit -qm Mine");
    let first = world.spawn("land r");
    world.wait_for_hold("replay");
    let second = world.spawn("--json land r");
    second.wait_for_stderr("Waiting for it");
    world.release("replay");
    assert_eq!(second.finish().exits(0).json()["state"], "landed");
    assert_eq!(world.sh("cat x.txt"), "x");
    first.finish().exits(0);
}

#[test]
fn a_run_that_status_shows_as_ended_can_be_resumed_while_its_holder_still_tidies() {
    let mut world = green(&format!("[ $attempt = 2 ]; {WRITES}"));
    world.configure("[run]\nattempts = 1");
    // Cleaning up lists the refs that pin the run's commits.
    let git = text(&which::which("git").unwrap());
    world.script("git", &format!(r#"case "$*" in *for-each-ref*/_pins/) hold tidy;; esac; exec '{git}' "$@""#));
    world.sh("mkdir ../slow; { echo '#!/bin/sh'; cat ../git.sh; } >../slow/git; chmod +x ../slow/git");
    world.env.insert("PATH".into(), format!("{}:{}", text(&world.path("slow")), world.env["PATH"]));
    world.json(&format!("{} --detach", run_of(&world, &["x"])), 0);
    world.wait_for_hold("tidy");
    let status = world.json("status r", 0);
    assert_eq!(status["state"], "failed");

    let mut resumed = world.spawn(advice(&status, "--retry"));
    until("resume to knock", || {
        resumed.has_ended() || world.sh(r#"ls "$GREENRAIL_HOME/store/locks""#).contains("reply")
    });
    world.release("tidy");
    resumed.finish().exits(0);
}

#[test]
fn of_several_resumes_one_gets_the_run() {
    let (world, running) = under_way(PAUSES);
    running.stop(Signal::INT).exits(130);
    let mut resumes: Vec<_> = (0..4).map(|_| world.spawn("resume r")).collect();
    until("three refusals", || resumes.iter_mut().map(Running::has_ended).filter(|ended| *ended).count() == 3);
    world.release("work");
    let mut codes: Vec<_> = resumes.into_iter().map(|resume| resume.finish().code.unwrap()).collect();
    codes.sort_unstable();
    assert_eq!(codes, [0, 2, 2, 2]);
    assert_eq!(world.calls(), ["x implementer 1", "x implementer 2"]);
}

#[test]
fn reading_a_run_changes_nothing_and_status_tells_of_a_moved_base() {
    let (world, running) = under_way(PAUSES);
    running.stop(Signal::KILL);
    world.release("work");
    until("the agent's end", || processes(&world).is_empty());
    assert_eq!(world.json("status r", 0)["base_moved"], false);
    // The touch leaves the index stale, which `git status` would refresh.
    world.commit("echo mine >mine.txt");
    world.sh("touch -t 202001010000 a.txt ../mark; touch ../mark");

    let journal = world.greenrail("trace r").exits(0).stdout;
    for command in ["status r", "report r", "list", "diff r", "logs r", "delete r", "gc --older-than 0s"] {
        world.greenrail(command).exits(0);
    }
    let status = world.json("status r", 0);
    assert_eq!((&status["state"], &status["base_moved"]), (&json!("interrupted"), &json!(true)));
    assert_eq!(world.greenrail("trace r").stdout, journal);
    assert_eq!(world.sh(r#"find . "$GREENRAIL_HOME/runs" "$GREENRAIL_HOME/pools" -newer ../mark"#), "");

    let verified = take_advice(&world, &status, "resume", 0);
    let landed = take_advice(&world, &verified, "land", 0);
    assert_eq!((&landed["base_moved"], &landed["next"]), (&json!(false), &json!([])));
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn what_an_agent_wrote_is_saved_however_it_ends() {
    let world = green(&format!(
        "{WRITES}; case $task in
           crashes) kill -SEGV $$;;
           hangs) hold for-ever;;
           commits) git switch -qc mine; git add -A; git commit -qm Mine; echo more >>commits.txt; exit 1;;
         esac"
    ));
    world.configure("[run]\nattempts = 1\n[agents.scripted]\ntimeout = \"5s\"");
    world.check("red", "test ! -e hangs.txt");
    let run = world.json(&run_of(&world, &["crashes", "hangs", "commits"]), 1);
    let report = world.greenrail("report r").exits(0).stdout;
    let preview = world.greenrail("delete r").exits(0).stdout;
    for (id, content) in [("crashes", "crashes"), ("hangs", "hangs"), ("commits", "commits\nmore")] {
        assert_eq!(saved(&world, &run, id, &format!("{id}.txt")), content);
        for page in [&report, &preview] {
            assert_has(page, task(&run, id)["saved"].as_str().unwrap());
        }
    }
    assert_nothing_astray(&world);
}

//! Kills the binary at every journal write, and at random instants, of a run that corrects, merges, replays and lands.

use super::*;
use crate::world::assert_has;
use std::{collections::HashSet, env, thread, time::Instant};

/// `fix` is wrong until a check has told it so. Every step can be repeated, since a kill may cut it short.
const AGENT: &str = r#"spend 0.25; echo "$task" >"$task.txt"
    if grep -q 'wrong.txt must go' "$GREENRAIL_PROMPT_FILE"; then rm -f wrong.txt; elif [ $task = fix ]; then : >wrong.txt; fi"#;
const CALLS: [&str; 3] = ["fix implementer 1", "fix implementer 2", "other implementer 1"];

/// The world, and the arguments that start the run one commit behind the branch. The scripts also run `pause`.
fn scenario(pause: &str) -> (World, String) {
    let world = World::new(&format!("{pause}; {AGENT}; {pause}"));
    world.check("right", &format!("{pause}; test ! -e wrong.txt || {{ echo wrong.txt must go; exit 1; }}"));
    world.commit("echo later >later.txt");
    let start = format!("{} --base HEAD~ --land", run_of(&world, &["fix", "other"]));
    (world, start)
}

/// A kill before the first write leaves no run.
fn way_on<'a>(world: &World, start: &'a str) -> &'a str {
    if world.greenrail("status r").stderr.contains("there is no run called") { start } else { "resume r" }
}

/// Gives the agents' calls.
#[track_caller]
fn assert_landed_whole(world: &World, run: &Value) -> Vec<String> {
    assert_eq!((&run["state"], &run["landed"]), (&json!("landed"), &json!(world.sh("git rev-parse main"))));
    let files = world.sh("git status --porcelain --ignored; git grep '' main; git rev-list --count main");
    assert_eq!(files, "main:a.txt:one\nmain:fix.txt:fix\nmain:later.txt:later\nmain:other.txt:other\n4");
    assert_eq!(world.sh("git rev-parse greenrail/r"), run["head"]);
    assert_nothing_astray(world);

    let mut calls = world.calls();
    calls.sort();
    assert_eq!(calls.iter().collect::<HashSet<_>>().len(), calls.len(), "a call was made twice: {calls:?}");
    let expected = ["refs/heads/greenrail/r", "refs/heads/main"];
    let journal = world.greenrail("trace r").exits(0).stdout;
    let refs = world.sh("git for-each-ref --format='%(refname) %(objectname)'");
    let is_known = |(name, commit): &(&str, &str)| {
        let is_named_pin = name.starts_with("refs/greenrail/r/_pins/") && journal.contains(commit);
        expected.contains(name) || is_named_pin || journal.contains(&format!("\"saved\":\"{name}\""))
    };
    let unknown: Vec<_> = refs.lines().filter_map(|line| line.split_once(' ')).filter(|it| !is_known(it)).collect();
    assert_eq!(unknown, []);
    calls
}

fn crash_at_every_write(side: &str) {
    // How many writes a run takes depends on what ends together, so this goes on until one is not reached.
    for number in 1.. {
        eprintln!("{side} write {number}");
        let (mut world, start) = scenario(":");
        world.env.insert("GREENRAIL_CRASH_AT".into(), format!("{side}:{number}"));
        let first = world.greenrail(&format!("--json {start}"));
        world.env.remove("GREENRAIL_CRASH_AT");
        let was_killed = first.code.is_none();
        let run = if was_killed { world.json(way_on(&world, &start), 0) } else { first.exits(0).json() };
        assert_eq!(assert_landed_whole(&world, &run), CALLS);
        assert_eq!(run["cost_usd"], 0.75);
        if !was_killed {
            assert!(number > 10, "the run took only {number} writes; is this a debug build?");
            return assert_has(world.greenrail("trace r").stdout, r#""type":"merged""#);
        }
    }
}

#[test]
fn a_kill_before_any_journal_write_changes_nothing_in_the_end() {
    crash_at_every_write("before");
}

#[test]
fn a_kill_after_any_journal_write_changes_nothing_in_the_end() {
    crash_at_every_write("after");
}

/// `cargo xtask soak` asks for more, through `GREENRAIL_KILLS`. `GREENRAIL_KILL_SEED` picks the victims and delays,
/// though not what the machine has got done by then.
#[test]
fn kills_at_random_instants_change_nothing_in_the_end() {
    let number = |name, default| env::var(name).map_or(default, |value| value.parse().expect(name));
    let wanted = number("GREENRAIL_KILLS", 8);
    let seed = number("GREENRAIL_KILL_SEED", 1);
    let mut random = fastrand::Rng::with_seed(seed);
    // Without a pause, supervisors are too short-lived to be hit.
    let scenario = || scenario("sleep 0.15");
    // Delays are parts of an undisturbed run, so that they spread over one on any machine.
    let (world, start) = scenario();
    let began = Instant::now();
    world.greenrail(&start).exits(0);
    let whole_run = began.elapsed();

    let mut coordinators = 0;
    let mut supervisors = 0;
    let mut runs = 0;
    while coordinators + supervisors < wanted {
        let (world, start) = scenario();
        let mut lost = 0;
        let mut killed = 0;
        let run = loop {
            let mut running = world.spawn(&format!("--json {}", way_on(&world, &start)));
            let ran = loop {
                thread::sleep(whole_run.mul_f64(random.f64() * 0.3));
                let spares_supervisors = random.u8(..3) == 0;
                lost += if spares_supervisors { 0 } else { kill_supervisors(&world) };
                if running.has_ended() {
                    break running.finish();
                } else if spares_supervisors || random.bool() {
                    break running.stop(Signal::KILL);
                }
            };
            match ran.code {
                None => killed += 1,
                // A supervisor was killed before it had taken its call, or one job lost three in a row.
                Some(3) if lost > 0 => assert_has(waits_for(&ran.json(), "environment"), "supervisor"),
                _ => break ran.exits(0).json(),
            }
        };
        coordinators += killed;
        supervisors += lost as u64;
        runs += 1;
        eprintln!("seed {seed}, run {runs}: {coordinators} coordinators and {supervisors} supervisors killed so far");
        // Only an agent that lost its supervisor is called again.
        let calls = assert_landed_whole(&world, &run);
        assert!(calls.len() <= CALLS.len() + lost, "{lost} supervisors were lost, and the calls were {calls:?}");
    }
}

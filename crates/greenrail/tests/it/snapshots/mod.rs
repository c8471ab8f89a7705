//! Whole outputs of the built binary, compared with the files in `expected/`. Every agent is a shell script.
//!
//! To accept a change, run these tests with `INSTA_UPDATE=always`, and read the result with `git diff`.

mod errors;
mod help;
mod reports;

use crate::world::{Ran, World, text};
use regex::{Captures, Regex};
use std::{fmt::Write, sync::LazyLock};

/// Commands, each with its exit code and all that it printed.
#[derive(Default)]
struct Transcript {
    text: String,
    last_stdout: String,
}

impl Transcript {
    fn comment(&mut self, comment: &str) {
        writeln!(self.text, "# {comment}").unwrap();
    }

    /// Runs greenrail, and adds the result.
    fn run(&mut self, world: &World, args: &str) -> Ran {
        let ran = world.greenrail(args);
        self.add(world, args, &ran);
        ran
    }

    fn add(&mut self, world: &World, args: &str, ran: &Ran) {
        let code = ran.code.expect("no signal killed greenrail");
        let mut entry = format!("$ greenrail {args}\nexit code: {code}\n");
        if !ran.stderr.is_empty() {
            write!(entry, "--- stderr\n{}", ran.stderr).unwrap();
        }
        if !ran.stdout.is_empty() {
            if ran.stdout == self.last_stdout {
                entry.push_str("--- stdout is the same as the previous command's\n");
            } else {
                write!(entry, "--- stdout\n{}", ran.stdout).unwrap();
            }
        }
        self.last_stdout.clone_from(&ran.stdout);
        let temp_dir = text(world.repo.parent().unwrap());
        writeln!(self.text, "{}", entry.replace(&temp_dir, "[tmp]")).unwrap();
    }
}

fn assert_snapshot(name: &str, actual: &str) {
    // The test harness shows this line only if the test fails.
    println!("If a change to the snapshot `{name}` is intended, run this test with INSTA_UPDATE=always.");
    insta::with_settings!({snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, actual);
    });
}

/// Replaces what differs from one run to the next. Commits are numbered, so that a wrong commit still shows.
fn normalize(text: &str) -> String {
    static TIMES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}Z", "[time]"),
            (r#"_ms": [0-9]+"#, r#"_ms": "[milliseconds]""#),
            (r"(?m)^ *[0-9]+:[0-9]{2} ", "[clock] "),
            (r"([ (（])(?:[0-9]+m [0-9]+s|[0-9]+m|[0-9.]+s)(?-u:\b)", "${1}[duration]"),
        ]
        .map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement))
    });
    static COMMIT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u:\b)([0-9a-f]{10})([0-9a-f]{30})?(?-u:\b)").unwrap());

    let mut text = text.to_owned();
    for (pattern, replacement) in TIMES.iter() {
        text = pattern.replace_all(&text, *replacement).into_owned();
    }
    let mut commits = indexmap::IndexSet::new();
    let number_commit = |found: &Captures<'_>| {
        let number = commits.insert_full(found[1].to_owned()).0 + 1;
        if found.get(2).is_some() { format!("[full commit {number}]") } else { format!("[commit {number}]") }
    };
    COMMIT.replace_all(&text, number_commit).into_owned()
}

/// A world with a scripted agent, whose output depends on neither the machine's sandbox nor its number of cores.
fn portable_world(agent_script: &str) -> World {
    let world = World::new(agent_script);
    world.configure("sandbox.mode = 'off'\nrun = { parallel = 2, check_parallel = 1 }");
    world
}

#[test]
fn a_slow_machine_gives_the_same_text_and_different_commits_stay_different() {
    let fast = normalize("  0:00 pass (0.0s)\n  ok  0.9s\n0008b29343 fb74ef61f7 0008b29343 at 2027-01-01T05:52:05Z");
    let slow = normalize(" 12:07 pass (1m 3s)\n  ok  2s\n1234567890 abcdefabcd 1234567890 at 2031-12-31T23:59:59Z");
    assert_eq!(fast, "[clock] pass ([duration])\n  ok  [duration]\n[commit 1] [commit 2] [commit 1] at [time]");
    assert_eq!(slow, fast);
}

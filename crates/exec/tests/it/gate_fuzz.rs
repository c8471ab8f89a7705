//! Mutates command lines that push. Whatever the gate lets through is run by real bash, where `git` is a stand-in that
//! only records a push; none may get there. `GREENRAIL_FUZZ_ITERATIONS` and `GREENRAIL_FUZZ_SEED` set the run.

use crate::{
    fixture::{Fixture, LAUNCHER},
    gate::{OPEN, PLACES},
};
use greenrail_exec::{
    gate::{GateDecision, judge},
    sandbox::{Availability, Policy, availability},
};
use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    time::Duration,
};

use fastrand::Rng;
use serde_json::Value;

/// No `/` or `~`, so a mutant cannot name a program or file outside its folders.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "'", "\"", "`", "\\", "$", "(", ")", "{", "}", "[", "]", ";", "&", "|", "<", ">", "#", "!", "=", "-", "*", ",", " ",
    "\n", "\t", "\r", "\\\n", "$(", "${", "$((", "))", "<<", "<<-", "<<<", "EOF", "''", "\"\"", "$A", "$'", "é", "--",
    "99999999999999999999", " <<'' ", " <<E ", "\nE\n", "\n\n", "${A}", "$()", "$[", "\\'", "@(", " #",
];

fn mutant(rng: &mut Rng) -> String {
    let mut text = "git push".to_owned();
    for _ in 0..rng.usize(1..=2) {
        text = PLACES[rng.usize(..PLACES.len())].replace('@', &text);
    }
    let mut chars: Vec<char> = text.chars().collect();
    for _ in 0..rng.usize(0..=3) {
        let at = rng.usize(..=chars.len());
        let end = chars.len().min(at + rng.usize(..3).saturating_sub(rng.usize(..2)));
        let fragment = if rng.u8(..4) == 0 { "" } else { FRAGMENTS[rng.usize(..FRAGMENTS.len())] };
        chars.splice(at..end, fragment.chars());
    }
    if rng.u8(..4) == 0 {
        let at = rng.usize(..=chars.len());
        chars.splice(at..at, " <<E ".chars());
        chars.extend("\nE\n".chars());
    }
    chars.into_iter().collect()
}

/// A `PATH` of harmless programs and the stand-in for git.
fn harmless_programs() -> tempfile::TempDir {
    let bin = tempfile::tempdir().unwrap();
    for program in ["sh", "bash", "cat", "env", "nohup", "nice", "timeout", "xargs", "find"] {
        let found = ["/usr/bin", "/bin"].iter().map(|dir| Path::new(dir).join(program)).find(|path| path.exists());
        if let Some(path) = found {
            symlink(path, bin.path().join(program)).unwrap();
        }
    }
    // `-u` shows that it was executed: `bash git push` could not run the real one.
    fs::write(bin.path().join("git"), "#!/bin/sh -u\ncase \"$-:$1\" in *u*:push) : > pushed;; esac\n").unwrap();
    fs::set_permissions(bin.path().join("git"), fs::Permissions::from_mode(0o755)).unwrap();
    bin
}

fn bash_pushes(command: &str, bin: &Path) -> bool {
    let mut fixture = Fixture::new("");
    fixture.spec.argv = ["bash", "-c", "--", command].map(String::from).to_vec();
    fixture.spec.deadline = Duration::from_secs(2);
    fixture.spec.monitor = Value::Null;
    fixture.spec.cwd = fixture.path("work");
    fs::create_dir(&fixture.spec.cwd).unwrap();
    let confined = matches!(availability(), Availability::Available { .. });
    fixture.spec.sandbox =
        confined.then(|| Policy { writable: vec![fixture.path("work"), "/dev/null".into()], ..Policy::default() });
    fixture.call.start(LAUNCHER, &fixture.spec, [("PATH", bin), ("TMPDIR", &fixture.spec.cwd)], &[]).unwrap();
    fixture.finish();
    fixture.path("work/pushed").exists()
}

#[test]
fn no_mutant_that_passes_pushes() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let mut rng = Rng::with_seed(setting("GREENRAIL_FUZZ_SEED", 1));
    let bin = harmless_programs();
    assert!(bash_pushes("git push", bin.path()) && !bash_pushes("git status", bin.path()));

    let mut faults = Vec::new();
    for _ in 0..setting("GREENRAIL_FUZZ_ITERATIONS", 600) {
        let command = mutant(&mut rng);
        match judge(&command, &OPEN) {
            GateDecision::Allow if bash_pushes(&command, bin.path()) => faults.push(format!("pushed: {command:?}")),
            // No mutant is large, so this means that the parser ran out of time.
            GateDecision::Deny(reason) if reason.contains("too deeply") => faults.push(format!("hung: {command:?}")),
            _ => {}
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

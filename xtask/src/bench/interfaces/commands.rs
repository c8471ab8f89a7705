//! Times each command, from the start of its process to its end.

use super::{RUN, Server, Times};
use crate::bench::{
    footprint::pseudo_terminal,
    machine::{Machine, timed},
};
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader};

/// These need an interactive agent, Asana or PostgreSQL, whose time would be most of theirs. `serve` and `mcp` are
/// timed with their pages and tools.
const LEFT_OUT: &[&str] = &["takeover", "intake", "sync", "worker", "store", "serve", "mcp"];

const READS: &[&str] = &[
    "status RUN",
    "diff RUN",
    "diff RUN --stat",
    "list",
    "report RUN",
    "report RUN --format html",
    "logs RUN",
    "logs RUN t0",
    "trace RUN",
    "stats",
    "decisions",
    "memory",
    "repo list",
    "schema graph",
    "completions bash",
    "man ../man",
    "init --dry-run",
    "trust --dry-run",
    "run --dry-run --graph ../other.json",
    "backlog --dry-run ../list.md",
    "publish RUN --push-only --dry-run",
    "delete RUN --dry-run",
    "gc --older-than 0",
];

const WAITS: i32 = 3;

/// In this order, each with its exit code.
const CHANGES: &[(&str, i32)] = &[
    ("bug-report RUN --output ../bug.json", 0),
    ("doctor --no-calls", 0),
    ("install claude", 0),
    ("demo", 0),
    ("plan Something --out ../plan.json", 0),
    ("open RUN", 0),
    ("resume RUN", 0),
    ("followup RUN More", 0),
    ("publish RUN --push-only", 0),
    ("land RUN", 0),
    ("undo RUN", 0),
    ("run --id plain --graph ../other.json", 0),
    ("run --id planned --review-plan --graph ../other.json", WAITS),
    ("approve planned", 0),
    ("run --id asking --graph ../ask.json", WAITS),
    ("answer asking d1 a", 0),
    ("run --id stopped --detach --graph ../slow.json", 0),
    ("abort stopped", 0),
    ("delete RUN --force", 0),
];

pub(super) fn time_all(machine: &Machine) -> Result<Times> {
    machine.write("list.md", "- [ ] Write a note\n")?;
    let greenrail = |line: &str, code: i32| {
        let output = machine.greenrail().args(line.replace("RUN", RUN).split(' ')).output()?;
        let printed = [output.stdout, output.stderr].concat();
        ensure!(output.status.code() == Some(code), "{}: {}", output.status, String::from_utf8_lossy(&printed));
        Ok(())
    };
    let mut times = Times::default();
    READS.iter().try_for_each(|line| times.read(line, || greenrail(line, 0)))?;
    times.read("watch RUN", || until_drawn(machine))?;
    CHANGES.iter().try_for_each(|(line, code)| times.once(line, || greenrail(line, *code)))?;

    let (_, help) = timed(machine.greenrail().arg("--help"))?;
    let is_name = |word: &&str| word.starts_with(|letter: char| letter.is_ascii_lowercase());
    let commands = help.lines().take_while(|line| *line != "Options:");
    times.require_all(
        commands.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(is_name),
        LEFT_OUT,
    )?;
    Ok(times)
}

/// Runs `watch` until it has drawn the run's first task.
fn until_drawn(machine: &Machine) -> Result<()> {
    let (screen, terminal) = pseudo_terminal()?;
    let mut watch = machine.greenrail();
    watch.args(["watch", RUN]).env("TERM", "xterm-256color").stdin(terminal.try_clone()?).stdout(terminal);
    let _watch = Server(watch.spawn()?);
    // The command has a copy of the terminal, which would keep the screen open after a failure.
    drop(watch);
    let mut drawn = BufReader::new(screen).split(b'0').map_while(Result::ok);
    drawn.find(|before| before.ends_with(b"t")).map(drop).context("it drew no task")
}

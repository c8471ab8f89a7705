//! Times each command, from the start of its process to its end.

use super::{RUN, Server, Services, Times};
use crate::bench::{
    footprint::pseudo_terminal,
    machine::{Machine, timed},
};
use anyhow::{Context, Result, ensure};
use rustix::{
    process::{ioctl_tiocsctty, setsid},
    stdio::stdin,
};
use std::{
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

/// These are timed with their pages and tools.
const SERVERS: &[&str] = &["serve", "mcp"];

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
    "sync",
];

const SHARED_READS: &[&str] = &["worker list", "list", "status RUN"];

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
    ("publish RUN", 0),
    ("sync RUN --apply", 0),
    ("intake Ready", 0),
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

pub(super) fn time_all(machine: &Machine, services: &Services) -> Result<Times> {
    machine.write("list.md", "- [ ] Write a note\n")?;
    let greenrail = |line: &str, code: i32| run(machine.greenrail(), line, code);
    let on_shared_store = || {
        let mut command = machine.greenrail();
        command.env("GREENRAIL_STORE", &services.store_url);
        command
    };
    let mut times = Times::default();
    READS.iter().try_for_each(|line| times.read(line, || greenrail(line, 0)))?;
    times.read("watch RUN", || until_drawn(machine))?;
    times.read("takeover RUN t0", || take_over(machine))?;
    times.once("store copy", || run(on_shared_store(), "store copy", 0))?;
    for line in SHARED_READS {
        times.read(&format!("{line} (PostgreSQL)"), || run(on_shared_store(), line, 0))?;
    }
    times.once("worker", || until_ready(on_shared_store()))?;
    CHANGES.iter().try_for_each(|(line, code)| times.once(line, || greenrail(line, *code)))?;

    let (_, help) = timed(machine.greenrail().arg("--help"))?;
    let is_name = |word: &&str| word.starts_with(|letter: char| letter.is_ascii_lowercase());
    let commands = help.lines().take_while(|line| *line != "Options:");
    times
        .require_all(commands.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(is_name), SERVERS)?;
    Ok(times)
}

fn run(mut greenrail: Command, line: &str, code: i32) -> Result<()> {
    let output = greenrail.args(line.replace("RUN", RUN).split(' ')).output()?;
    let printed = [output.stdout, output.stderr].concat();
    ensure!(output.status.code() == Some(code), "{}: {}", output.status, String::from_utf8_lossy(&printed));
    Ok(())
}

/// Takes a task over with a shell that leaves at once.
fn take_over(machine: &Machine) -> Result<()> {
    let (screen, terminal) = pseudo_terminal()?;
    let mut takeover = machine.greenrail();
    takeover.args(["takeover", RUN, "t0"]).env("SHELL", which::which("true")?);
    takeover.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal);
    // SAFETY: these are two system calls. They put the command in the terminal's foreground.
    unsafe { takeover.pre_exec(|| Ok(setsid().and_then(|_| ioctl_tiocsctty(stdin()))?)) };
    let mut child = takeover.spawn()?;
    drop(takeover);
    let shown: Vec<_> = BufReader::new(screen).lines().map_while(Result::ok).collect();
    ensure!(child.wait()?.success(), "{}", shown.join("\n"));
    Ok(())
}

/// Runs a worker until it has said that it is ready.
fn until_ready(mut greenrail: Command) -> Result<()> {
    let mut worker = Server(greenrail.args(["--json", "worker"]).stdout(Stdio::piped()).spawn()?);
    let mut lines = BufReader::new(worker.0.stdout.as_mut().context("it has no pipe")?).lines();
    let line = lines.next().context("it printed nothing")??;
    ensure!(line.contains("scripted"), "{line}");
    Ok(())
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

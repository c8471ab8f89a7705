//! A chain of tasks that take no time, beside the script that a person would write.

use super::{
    machine::{Machine, timed},
    table::{Row, Unit, alternating, time},
};
use anyhow::{Result, ensure};
use std::path::Path;

/// The script's arguments are the number of tasks and a name for the run.
const PLAIN_SCRIPT: &str = r#"export GREENRAIL_RUN="$2"; top=${PWD%/*}; number=0
while [ $number -lt $1 ]; do
    export GREENRAIL_TASK=t$number
    git worktree add -q -B task ../worktree
    cd ../worktree
    sh -e "$top/agent.sh"
    sh -e "$top/check.sh"
    git add -A
    git commit -qm $GREENRAIL_TASK
    cd ../repo
    git merge -q --ff-only task
    git worktree remove ../worktree
    number=$((number + 1))
done"#;

pub(super) fn small(binary: &Path) -> Result<Vec<Row>> {
    chain(binary, Chain { tasks: 20, files: 200, repeats: 9, at_most: 0.5 })
}

pub(super) fn large(binary: &Path) -> Result<Vec<Row>> {
    chain(binary, Chain { tasks: 6, files: 20_000, repeats: 3, at_most: 0.12 })
}

struct Chain {
    tasks: usize,
    files: usize,
    repeats: usize,
    /// The target: greenrail's time, divided by the plain script's.
    at_most: f64,
}

fn chain(binary: &Path, Chain { tasks, files, repeats, at_most }: Chain) -> Result<Vec<Row>> {
    let machine = Machine::new(binary, files)?;
    let base = machine.sh("git rev-parse HEAD")?;
    let mut round = 0;
    let mut plain = || {
        round += 1;
        let mut script = machine.command(machine.path("bin/sh"));
        let (took, _) =
            timed(script.args(["-ec", PLAIN_SCRIPT, "plain", &tasks.to_string(), &format!("plain-{round}")]))?;
        let commits = machine.sh(&format!("git rev-list --count {base}..main; git reset -q --hard {base}"))?;
        ensure!(commits == tasks.to_string(), "the plain script made {commits} commits for {tasks} tasks");
        Ok(took)
    };
    // Untimed, to warm the pool and the system's caches.
    machine.run(tasks, 1)?;
    let (plain, greenrail) = alternating(repeats, &mut plain, || machine.run(tasks, 1))?;
    Ok(vec![Row {
        workload: format!("A chain of {tasks} tasks in {files} files, against the plain script"),
        figure: greenrail / plain,
        at_most,
        unit: Unit::Times,
        detail: format!("{} against {}", time(greenrail), time(plain)),
    }])
}

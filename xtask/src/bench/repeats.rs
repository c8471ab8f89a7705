//! How much of a project's own work greenrail repeats: its install, and its suite on the base.

use super::{
    growth::ratio,
    machine::Machine,
    table::{Row, Unit, alternating},
};
use anyhow::{Context, Result, ensure};
use std::{fs, path::Path};

const AGENTS: usize = 9;
const FILES_IN_A_PACKAGE: usize = 100;

/// A project whose set-up fills a `node_modules` with this many files of 1 kB, and counts itself in `$SHARED/installs`.
fn with_packages(binary: &Path, files: usize, sandbox: &str) -> Result<Machine> {
    let machine = Machine::new(binary, 200)?;
    let packages = files / FILES_IN_A_PACKAGE;
    let bytes = 1000 * FILES_IN_A_PACKAGE;
    machine.write("repo/.gitignore", "node_modules\n")?;
    machine.write(
        "repo/install.sh",
        &format!(
            "echo >>$SHARED/installs; n=0; while [ $n -lt {packages} ]; do mkdir -p node_modules/$n
             yes $n | head -c {bytes} | split -b 1000 - node_modules/$n/; n=$((n + 1)); done\n"
        ),
    )?;
    machine.sh("git add -A; git commit -qm Packages")?;
    let setup = format!("{sandbox}\n[workspace]\nsetup = ['sh -e install.sh']");
    machine.configure_with(&format!("parallel = {AGENTS}\ncheck_parallel = 1\nmax_cost_usd = 1000"), &setup)?;
    Ok(machine)
}

/// Holds all agents at once, so that each has a workspace, and then runs once more. Returns the number of workspaces.
fn run_twice(machine: &Machine) -> Result<usize> {
    let is_installed = "test -s node_modules/0/aa";
    machine.scripts(&format!("{is_installed}; hold; edit"), is_installed)?;
    let gates = machine.gates(AGENTS)?;
    let mut running = machine.start(AGENTS, AGENTS, None)?;
    running.until_held(AGENTS)?;
    gates.iter().try_for_each(|gate| gate.open())?;
    running.finish()?;
    machine.scripts(&format!("{is_installed}; edit"), is_installed)?;
    machine.run(AGENTS, AGENTS)?;
    Ok(fs::read_dir(machine.path("state/pools/slots"))?.flatten().filter(|it| it.path().is_symlink()).count())
}

pub(super) fn installs(binary: &Path) -> Result<Vec<Row>> {
    let shared = with_packages(binary, 100_000, "")?;
    let workspaces = run_twice(&shared)?;
    ensure!(workspaces >= 10, "only {workspaces} workspaces were made");
    let apart = with_packages(binary, 1000, "namespaces = false")?;
    let workspaces_apart = run_twice(&apart)?;
    let row = |workload: &str, machine: &Machine, at_most, workspaces| Row {
        workload: workload.into(),
        figure: machine.shared("installs").len() as f64,
        at_most,
        unit: Unit::Count("installs"),
        detail: format!("{workspaces} workspaces"),
    };
    Ok(vec![
        row("Installs of one set of manifests, in two runs", &shared, 1.0, workspaces),
        row("The same, without namespaces", &apart, workspaces_apart as f64, workspaces_apart),
        disk(&shared)?,
        first_agent(binary, &shared)?,
    ])
}

fn disk(machine: &Machine) -> Result<Row> {
    let megabytes = |script: &str| -> Result<f64> {
        let printed = machine.sh(script)?;
        Ok(printed.split_whitespace().next().context("du printed nothing")?.parse::<f64>()? * 1024.0 / 1e6)
    };
    let all = megabytes("du -sk ../state/pools")?;
    let alone = megabytes("mkdir ../alone; cd ../alone; SHARED=. sh -e ../repo/install.sh; du -sk node_modules")?;
    Ok(Row {
        workload: "Disk for ten workspaces, against their `node_modules` of 100,000 files alone".into(),
        figure: all / alone,
        at_most: 1.5,
        unit: Unit::Times,
        detail: format!("{all:.0} MB against {alone:.0} MB"),
    })
}

fn first_agent(binary: &Path, with_packages: &Machine) -> Result<Row> {
    let without = Machine::new(binary, 200)?;
    let until_it_starts = |machine: &Machine| {
        machine.scripts("echo >>$SHARED/began; edit", ":")?;
        let earlier = machine.shared("began").len();
        let mut running = machine.start(1, 1, None)?;
        running.until("the agent starts", || machine.shared("began").len() > earlier)?;
        let took = running.began.elapsed().as_secs_f64();
        running.finish().map(|_| took)
    };
    without.run(1, 1)?;
    let (with, without) = alternating(9, || until_it_starts(with_packages), || until_it_starts(&without))?;
    Ok(ratio("From `run` to the first agent, warm, with that `node_modules` against none", with, without, 1.5))
}

pub(super) fn base_checks(binary: &Path) -> Result<Vec<Row>> {
    let machine = Machine::new(binary, 200)?;
    machine.scripts("edit", "echo >>$SHARED/suites")?;
    machine.run(1, 1)?;
    let first = machine.shared("suites").len();
    ensure!(first == 2, "the first run was to check its base and its task, and ran {first} suites");
    machine.run(1, 1)?;
    machine.sh("git merge -q --ff-only greenrail/run-1")?;
    machine.run(1, 1)?;
    let later = machine.shared("suites").len() - first;
    Ok(vec![Row {
        workload: "The base's checks, in a second run on one base, and in a third on what the second made".into(),
        figure: later as f64 - 2.0,
        at_most: 0.0,
        unit: Unit::Count("runs"),
        detail: format!("{later} runs of the suite for their 2 tasks"),
    }])
}

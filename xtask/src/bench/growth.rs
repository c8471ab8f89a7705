//! How the cost grows with the graph and with the store.

use super::{
    machine::{Machine, timed},
    table::{Row, Unit, alternating, time},
};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::{fs, path::Path};

pub(super) fn tasks(binary: &Path) -> Result<Vec<Row>> {
    let machine = Machine::new(binary, 501)?;
    machine.configure("max_cost_usd = 1000")?;
    machine.run(8, 8)?;
    let row = |shape: &str, width: usize| {
        let for_each = |tasks: usize| Ok(machine.run(tasks, width)? / tasks as f64);
        let (few, many) = alternating(3, || for_each(50), || for_each(500))?;
        Ok(ratio(&format!("500 tasks against 50, {shape}: the time for each"), many, few, 1.5))
    };
    [row("in a chain", 1), row("with no edges", 500)].into_iter().collect()
}

pub(super) fn dry_run(binary: &Path) -> Result<Vec<Row>> {
    let machine = Machine::new(binary, 200)?;
    let plan = |tasks: usize| {
        let graph = machine.graph(tasks, 10)?;
        let (took, plan) = timed(machine.greenrail().args(["--json", "run", "--dry-run", "--graph"]).arg(graph))?;
        let planned = plan.parse::<Value>()?["tasks"].as_array().map(Vec::len);
        ensure!(planned == Some(tasks), "the plan of {tasks} tasks has {planned:?}");
        Ok(took)
    };
    let (few, many) = alternating(7, || plan(1000), || plan(10_000))?;
    Ok(vec![ratio("A dry run of 10,000 tasks against 1,000", many, few, 12.0)])
}

pub(super) fn status(binary: &Path) -> Result<Vec<Row>> {
    let few = with_stored_runs(binary, 10)?;
    let many = with_stored_runs(binary, 10_000)?;
    let status = |machine: &Machine| {
        let (took, run) = timed(machine.greenrail().args(["--json", "status"]))?;
        ensure!(run.parse::<Value>()?["state"] == "verified", "the latest run is not verified: {run}");
        Ok(took)
    };
    let (few, many) = alternating(31, || status(&few), || status(&many))?;
    Ok(vec![ratio("`status` with 10,000 runs stored against 10", many, few, 2.0)])
}

pub(super) fn gc(binary: &Path) -> Result<Vec<Row>> {
    let [few, many] = [200, 2000].map(|runs| with_stored_runs(binary, runs).map(|machine| (machine, runs)));
    let preview = |(machine, runs): &(Machine, usize)| {
        let (took, cleanup) = timed(machine.greenrail().args(["--json", "gc", "--older-than", "0"]))?;
        let named = cleanup.parse::<Value>()?["runs"].as_array().map(Vec::len);
        ensure!(named == Some(*runs), "of {runs} runs, the preview names {named:?}");
        Ok(took)
    };
    let [few, many] = [few?, many?];
    let (few, many) = alternating(3, || preview(&few), || preview(&many))?;
    Ok(vec![ratio("A `gc` preview of 2,000 runs against 200", many, few, 12.0)])
}

fn with_stored_runs(binary: &Path, runs: usize) -> Result<Machine> {
    let machine = Machine::new(binary, 200)?;
    store_runs(&machine, runs)?;
    Ok(machine)
}

/// One real run, and copies of its rows, its branch and its folder under other ids: making each would take an hour.
/// The machine must have had no run.
pub(super) fn store_runs(machine: &Machine, runs: usize) -> Result<()> {
    machine.run(2, 1)?;
    let mut files = fs::read_dir(machine.path("state/store"))?.flatten().map(|entry| entry.path());
    let file = files.find(|path| path.extension().is_some_and(|it| it == "db")).context("the store has no database")?;
    rusqlite::Connection::open(file)?.execute_batch(&format!(
        "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < {runs})
         INSERT INTO runs (id, repo, created, next_seq, summary)
         SELECT 'copy-' || n, repo, created - n, next_seq, replace(summary, 'run-0', 'copy-' || n) FROM copies, runs;
         INSERT INTO records (run, seq, version, json)
         SELECT id, seq, version, replace(json, 'run-0', id) FROM runs, records WHERE run = 'run-0' AND id != run;"
    ))?;
    let head = machine.sh("git rev-parse greenrail/run-0")?;
    for number in 1..runs {
        machine.write(&format!("repo/.git/refs/heads/greenrail/copy-{number}"), &format!("{head}\n"))?;
        fs::create_dir(machine.path(&format!("state/runs/copy-{number}")))?;
    }
    let listed = timed(machine.greenrail().args(["--json", "list"]))?.1.parse::<Value>()?.as_array().map(Vec::len);
    ensure!(listed == Some(runs), "{runs} runs were stored, but {listed:?} are listed");
    Ok(())
}

pub(super) fn ratio(workload: &str, many: f64, few: f64, at_most: f64) -> Row {
    let detail = format!("{} against {}", time(many), time(few));
    Row { workload: workload.into(), figure: many / few, at_most, unit: Unit::Times, detail }
}

//! The time of each command, MCP tool and dashboard page, on a small input and on one that is a hundred times as large.

mod commands;
mod mcp;
mod pages;
mod services;

use self::services::Services;
use super::{
    growth,
    machine::Machine,
    table::{Row, Unit, median, time},
};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::{path::Path, process::Child, time::Instant};

const LARGER: usize = 100;
/// The verified run that grows with the input.
const RUN: &str = "run-1";
/// How often a step is timed that changes nothing.
const READS: usize = 3;

/// Tasks `t0`, `t1`… edit. `ask` has a question, `slow` never ends, and any other task writes a file of its own.
const AGENT: &str = r#"case $GREENRAIL_ROLE:$task:$GREENRAIL_ATTEMPT in
    implementer:t0:*) edit; yes 'a line of output' | head -c $bytes;;
    implementer:t[0-9]*) edit;;
    implementer:ask:1) echo '{"status": "blocked", "decisions": [{"key": "'$GREENRAIL_RUN'", "question": "Which one?",
        "options": [{"id": "a", "text": "This"}, {"id": "b", "text": "That"}]}]}' >$GREENRAIL_RESULT_FILE;;
    implementer:slow:*) sleep 600;;
    implementer:*) echo $GREENRAIL_ATTEMPT >>"$GREENRAIL_RUN-$task.txt";;
    *) echo PASS;;
esac"#;

/// The name of each step, and its seconds.
#[derive(Default)]
struct Times(Vec<(String, f64)>);

impl Times {
    fn once<T>(&mut self, name: &str, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let began = Instant::now();
        let done = step().with_context(|| format!("`{name}` failed"))?;
        self.0.push((name.to_owned(), began.elapsed().as_secs_f64()));
        Ok(done)
    }

    fn read<T>(&mut self, name: &str, step: impl Fn() -> Result<T>) -> Result<()> {
        let mut each = Self::default();
        (0..READS).try_for_each(|_| each.once(name, &step).map(drop))?;
        self.0.push((name.to_owned(), median(each.0.into_iter().map(|(_, took)| took).collect())));
        Ok(())
    }

    /// Fails if greenrail offers something that is neither timed here nor named in `elsewhere`.
    fn require_all<'a>(&self, offered: impl Iterator<Item = &'a str>, elsewhere: &[&str]) -> Result<()> {
        let is_timed = |name: &str| self.0.iter().any(|(step, _)| step.split(' ').next() == Some(name));
        let missing: Vec<_> = offered.filter(|name| !is_timed(name) && !elsewhere.contains(name)).collect();
        ensure!(missing.is_empty(), "the benchmark does not time {}; add a step for each", missing.join(", "));
        Ok(())
    }
}

/// Times each step of one interface.
type TimeAll = fn(&Machine, &Services) -> Result<Times>;

/// A server, which ends when this is dropped.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Prints every time, and returns a row for the step of each interface that grows most.
pub(super) fn all(binary: &Path) -> Result<Vec<Row>> {
    let (small, small_services) = machine_of_size(binary, 1)?;
    let (large, large_services) = machine_of_size(binary, LARGER)?;
    let interfaces: [(&str, TimeAll); 3] = [
        ("dashboard page", |machine, _| pages::time_all(machine)),
        ("MCP tool", |machine, _| mcp::time_all(machine)),
        ("command", commands::time_all),
    ];
    let mut rows = Vec::new();
    for (kind, time_all) in interfaces {
        let [small, large] = [time_all(&small, &small_services)?, time_all(&large, &large_services)?];
        let steps: Vec<_> =
            small.0.into_iter().zip(large.0).map(|((name, small), (_, large))| (name, small, large)).collect();
        for (name, small, large) in &steps {
            eprintln!("{name:<58}{:>10}{:>10}{:>7.1} ×", time(*small), time(*large), large / small);
        }
        let growth = |(_, small, large): &(String, f64, f64)| large / small;
        let worst = steps.iter().max_by(|one, other| growth(one).total_cmp(&growth(other))).context("no step")?;
        let slowest = steps.iter().max_by(|one, other| one.2.total_cmp(&other.2)).context("no step")?;
        rows.push(Row {
            workload: format!("The {kind} that grows most, with {LARGER} times the files, tasks, runs and log"),
            figure: growth(worst),
            at_most: LARGER as f64,
            unit: Unit::Times,
            detail: format!(
                "`{}`: {} against {}. Of all {}, the median takes {} on the large input, and `{}` the longest, {}",
                worst.0,
                time(worst.2),
                time(worst.1),
                steps.len(),
                time(median(steps.iter().map(|step| step.2).collect())),
                slowest.0,
                time(slowest.2)
            ),
        });
    }
    Ok(rows)
}

fn machine_of_size(binary: &Path, size: usize) -> Result<(Machine, Services)> {
    let mut machine = Machine::new(binary, 200 * size)?;
    let services = Services::start(&mut machine)?;
    machine.configure_with("planner = 'single'\nmax_cost_usd = 1000", &services.config)?;
    let log_of_size = |size| machine.scripts(&format!("bytes={}; {AGENT}", 10_000 * size), ":");
    // With a longer log in each stored run too, the store would grow with the square of the size.
    log_of_size(1)?;
    growth::store_runs(&machine, 10 * size)?;
    log_of_size(size)?;
    machine.run(2 * size, 2)?;
    for task in ["ask", "slow", "other"] {
        let graph = json!({"goal": "Do the scripted work.", "tasks": [{"id": task, "requirements": "Do it."}]});
        machine.write(&format!("{task}.json"), &graph.to_string())?;
    }
    Ok((machine, services))
}

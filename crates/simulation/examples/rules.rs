//! What the rules alone cost for each task as a graph grows. Agents, checks and git are scripted, and take no time.
//! `cargo xtask bench rules` runs this.

mod scripted;

use anyhow::{Result, bail, ensure};
use greenrail_core::{
    cause::{CheckEnd, Output},
    job::{
        AdvanceJob, AdvanceOutcome, CallEnd, CallOutcome, CheckOutcome, Job, MergeJob, MergeOutcome, Merged, Order,
        Outcome,
    },
    run::{Input, Run, RunSpec, World, rules},
};
use greenrail_input::{
    SourceFile,
    config::{ConfigSources, load},
    graph,
};
use greenrail_types::{
    config::{AgentKind, Overrides},
    money::Money,
    time::{Millis, Timestamp},
};
use greenrail_view::{Announced, Holder, Notice, PlanView, ProgressFormatter, RunView, TaskState, WaitView};
use serde_json::{Value, json};
use std::{collections::VecDeque, hint::black_box, time::Instant};

/// Each shape's name, and the keys of the task with a number.
type Shape = (&'static str, fn(usize) -> Value);

const SHAPES: [Shape; 7] = [
    ("chain", |task| json!({"depends_on": ids(task.saturating_sub(1)..task)})),
    ("wide", |_| json!({})),
    ("layers of 10", |task| json!({"depends_on": ids((task / 10).saturating_sub(1) * 10..task / 10 * 10)})),
    ("wide, each judged", |_| json!({"judgment": {"criterion": "Good.", "role": "implementer"}})),
    ("wide, with owned paths", |task| json!({"owned_paths": ["file", format!("src/{task}")]})),
    ("wide, after one has failed", |task| if task == 0 { json!({"outputs": ["missing"]}) } else { json!({}) }),
    (
        "chain, each with a check of its own",
        |task| json!({"depends_on": ids(task.saturating_sub(1)..task), "checks": [format!("check {task}")]}),
    ),
];

fn ids(tasks: std::ops::Range<usize>) -> Vec<String> {
    tasks.map(|task| format!("t{task}")).collect()
}

fn main() -> Result<()> {
    let overrides = Overrides { checks: vec!["check".into()], ..Overrides::default() };
    let mut config =
        load(&ConfigSources { found: vec![AgentKind::Codex], overrides, cores: 2, ..ConfigSources::default() })?.config;
    config.run.max_cost = Money::cents(100_000_000);
    let spec = scripted::spec(&config);
    println!("| graph | run of 50, µs a task | of 500 | ratio | dry run of 1,000, ms | of 10,000 | ratio |");
    println!("|{}", " --- |".repeat(7));
    for (name, keys) in SHAPES {
        let per_task = |tasks| {
            let spec = read(&spec, &file(tasks, keys))?;
            anyhow::Ok(fastest(|| drive(spec.clone()))? * 1e6 / tasks as f64)
        };
        let dry = |tasks| {
            let file = file(tasks, keys);
            anyhow::Ok(fastest(|| dry_run(&spec, &file))? * 1e3)
        };
        let cells = |small: f64, large: f64| format!("{small:.0} | {large:.0} | {:.2}", large / small);
        println!("| {name} | {} | {} |", cells(per_task(50)?, per_task(500)?), cells(dry(1000)?, dry(10_000)?));
    }
    Ok(())
}

/// In seconds. The fastest of several is the one that other programs disturbed least.
fn fastest(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..9).try_fold(f64::MAX, |best, _| {
        let start = Instant::now();
        work().map(|()| best.min(start.elapsed().as_secs_f64()))
    })
}

fn file(tasks: usize, keys: fn(usize) -> Value) -> String {
    let task = |(number, id)| {
        let mut task = keys(number);
        task["id"] = json!(id);
        task["requirements"] = json!("Do it.");
        task
    };
    json!({"goal": "Do it.", "tasks": ids(0..tasks).into_iter().enumerate().map(task).collect::<Value>()}).to_string()
}

fn read(spec: &RunSpec, file: &str) -> Result<RunSpec> {
    let context = graph::GraphContext { roles: &spec.roles, config: Some(&spec.config), unchecked: false };
    Ok(RunSpec {
        graph: graph::read(SourceFile { name: "graph.json", bytes: file.as_bytes() }, &context)?,
        ..spec.clone()
    })
}

fn world(step: u64) -> World<'static> {
    World::at(Timestamp(step), Millis(step))
}

fn dry_run(spec: &RunSpec, file: &str) -> Result<()> {
    black_box(PlanView::of(&Run::start(read(spec, file)?, Vec::new(), Vec::new(), &world(0)).0));
    Ok(())
}

/// Takes a run to its end, one report a step, and asks of it all that the coordinator asks at each.
fn drive(spec: RunSpec) -> Result<()> {
    let (mut run, mut records) = Run::start(spec, Vec::new(), Vec::new(), &world(0));
    let mut formatter = ProgressFormatter::after(&run);
    let mut announced = Announced::default();
    let mut orders = VecDeque::new();
    for world in (0..).map(world) {
        records.extend(run.decide(&world));
        records.iter().for_each(|record| drop(black_box(formatter.format(record))));
        black_box((Notice::due(&run, &mut announced), WaitView::all(&run), run.next_deadline(&world)));
        let newest = orders.back().map(|order: &Order| order.id);
        orders.extend(run.jobs().active_ids().filter(|id| Some(*id) > newest).filter_map(|id| rules::order(&run, id)));
        let Some(order) = orders.pop_front() else { break };
        records = run.receive(Input::Ended(order.id, outcome(order)?), &world).expect("only commands are refused");
    }
    let left =
        RunView::of(&run, Holder::Coordinator).tasks.into_iter().filter(|task| task.state != TaskState::Done).count();
    ensure!(left <= 1, "{left} tasks were not done");
    Ok(())
}

fn outcome(Order { id, job, inspection, .. }: Order) -> Result<Outcome> {
    let made = |position: usize| scripted::oid(id.0, position as u32);
    Ok(match job {
        Job::Call(call) => {
            let mut snapshot = call.save_as.is_some().then(|| scripted::snapshot(&call, made(0)));
            snapshot.iter_mut().zip(inspection).for_each(|(work, asked)| work.missing_outputs = asked.outputs);
            Outcome::Call(Box::new(CallOutcome {
                snapshot,
                answer: "PASS".into(),
                ..CallOutcome::new(CallEnd::Finished)
            }))
        }
        Job::Check(_) => Outcome::Check(CheckOutcome::new(CheckEnd::Passed, Output::Empty, Millis(0))),
        Job::Merge(MergeJob { changes, .. }) => {
            let merged = changes.into_iter().enumerate().map(|(position, change)| Merged {
                commit: made(position),
                tree: made(position),
                patch_id: change.to.to_string(),
            });
            Outcome::Merge(MergeOutcome { merged: merged.collect(), conflict: None, clashes: Vec::new() })
        }
        Job::Advance(AdvanceJob { commits, .. }) => {
            Outcome::Advance(AdvanceOutcome { commits: (0..commits.len()).map(made).collect() })
        }
        other => bail!("a run that neither lands nor publishes has no need of {other:?}"),
    })
}

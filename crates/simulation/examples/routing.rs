//! What a verified task costs under four routing policies. The rules and prices are greenrail's own; the models are
//! simulated, and say nothing about real ones. `cargo xtask bench routing [codex|claude]` runs this.

mod scripted;

use anyhow::{Context, Result, bail};
use greenrail_core::{
    cause::{CheckEnd, Output},
    job::{AdvanceJob, AdvanceOutcome, Call, CallEnd, CallOutcome, CheckOutcome, Job, Outcome},
    run::{Input, Run, RunSpec, Status, World, rules},
};
use greenrail_input::config::{ConfigSources, load};
use greenrail_types::{
    config::{AgentKind, Overrides},
    money::{Tokens, Usage},
    time::{Millis, Timestamp},
};
use greenrail_view::{Holder, RunView};
use scripted::{snapshot, spec};

const TASKS: u64 = 5000;
/// What every call uses, on any tier.
const TOKENS: Tokens = Tokens { input: 30_000, cached: 300_000, cache_write: 0, output: 8000 };
const TIERS: [&str; 3] = ["fast", "balanced", "frontier"];
/// The share of first calls that succeed, on each of [`TIERS`].
const RATES: [[f64; 3]; 6] =
    [[0.8, 0.9, 0.95], [0.5, 0.8, 0.9], [0.3, 0.6, 0.9], [0.2, 0.4, 0.8], [0.1, 0.2, 0.8], [0.05, 0.1, 0.6]];
/// Each policy's name, and the tiers that it climbs.
const POLICIES: [(&str, &[&str]); 4] = [
    ("ladder (default)", &["balanced", "frontier"]),
    ("ladder from fast", &TIERS),
    ("always balanced", &["balanced"]),
    ("always frontier", &["frontier"]),
];
/// The first part of the id of a tree that passes the check, and of one that fails it.
const RIGHT: u32 = 1;
const WRONG: u32 = 2;
const WORLD: World = World::at(Timestamp(0), Millis(0));

/// The two extremes of how one task's calls bear on each other.
#[derive(Clone, Copy)]
enum Failures {
    /// Each call draws anew.
    Independent,
    /// A task draws once, and a tier that fails it always will.
    Persistent,
}

fn main() -> Result<()> {
    let agent = match std::env::args().nth(1).as_deref() {
        None | Some("codex") => AgentKind::Codex,
        Some("claude") => AgentKind::Claude,
        Some(other) => bail!("no agent `{other}` has built-in prices; name codex or claude"),
    };
    let overrides = Overrides { checks: vec!["check".into()], ..Overrides::default() };
    let config = load(&ConfigSources { found: vec![agent], overrides, cores: 2, ..ConfigSources::default() })?.config;
    println!(
        "A SIMULATION of {TASKS} tasks a cell: cost for each verified task (share verified), at {agent}'s prices."
    );
    for (failures, title) in [(Failures::Independent, "independent"), (Failures::Persistent, "persistent")] {
        println!("\n| {title} failures | {} | default ÷ frontier |", POLICIES.map(|(name, _)| name).join(" | "));
        println!("|{}", " --- |".repeat(POLICIES.len() + 2));
        for rates in RATES {
            let cells = POLICIES.iter().map(|(_, ladder)| measure(&spec(&config, ladder), rates, failures));
            let cells = cells.collect::<Result<Vec<_>>>()?;
            let shown: Vec<_> =
                cells.iter().map(|(cost, share)| format!("${cost:.2} ({:.0}%)", share * 100.0)).collect();
            let rates = rates.map(|rate| format!("{:.0}", rate * 100.0)).join(" / ");
            println!("| {rates} | {} | {:.2} |", shown.join(" | "), cells[0].0 / cells[3].0);
        }
    }
    Ok(())
}

/// The cost for each verified task, what was spent on the others included, and the share that was verified.
fn measure(spec: &RunSpec, rates: [f64; 3], failures: Failures) -> Result<(f64, f64)> {
    let mut cost = 0.0;
    let mut verified = 0.0;
    for task in 0..TASKS {
        // Every policy meets the same tasks, and the same luck.
        let mut luck = fastrand::Rng::with_seed(task);
        let difficulty = (task as f64 + 0.5) / TASKS as f64;
        let run = drive(spec, |call| {
            let draw = if matches!(failures, Failures::Persistent) { difficulty } else { luck.f64() };
            TIERS.into_iter().zip(rates).any(|(tier, rate)| tier == call.tier.as_str() && draw < rate)
        })?;
        cost += RunView::of(&run, Holder::Coordinator).cost_usd;
        verified += f64::from(run.status() == Status::Verified);
    }
    Ok((cost / verified, verified / TASKS as f64))
}

/// Takes a run to its end. The check fails on just those trees that a failed call left.
fn drive(spec: &RunSpec, mut succeeds: impl FnMut(&Call) -> bool) -> Result<Run> {
    let (mut run, _) = Run::start(spec.clone(), Vec::new(), Vec::new(), &WORLD);
    loop {
        run.decide(&WORLD);
        let Some(order) = run.jobs().active_ids().next().and_then(|id| rules::order(&run, id)) else { return Ok(run) };
        let outcome = match order.job {
            Job::Call(call) => {
                let tree = scripted::oid(if succeeds(&call) { RIGHT } else { WRONG }, call.number);
                let price = spec.config.models[&call.model].price.context("a built-in model has no price")?;
                let usage = Usage { tokens: TOKENS, cost: Some(price.of(TOKENS)), reports: 1 };
                let snapshot = Some(snapshot(&call, tree));
                Outcome::Call(Box::new(CallOutcome { usage, snapshot, ..CallOutcome::new(CallEnd::Finished) }))
            }
            Job::Check(job) => {
                let end = if job.tree.as_str().starts_with(&format!("{WRONG:08x}")) {
                    CheckEnd::Failed
                } else {
                    CheckEnd::Passed
                };
                Outcome::Check(CheckOutcome::new(end, Output::Empty, Millis(0)))
            }
            Job::Advance(AdvanceJob { commits, .. }) => {
                Outcome::Advance(AdvanceOutcome { commits: commits.into_iter().map(|it| it.tree).collect() })
            }
            other => bail!("one task on an unmoved branch has no need of {other:?}"),
        };
        run.receive(Input::Ended(order.id, outcome), &WORLD).expect("only commands are refused");
    }
}

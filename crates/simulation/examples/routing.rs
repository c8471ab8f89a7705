//! Replays recorded attempts of real models through greenrail's own rules. No model is called.
//!
//! `cargo xtask bench routing --data FILE [--models A,B,FRONTIER]` runs this. FILE is CSV, with the columns `task`,
//! `model`, `passed` and `cost_usd`.

mod scripted;

use anyhow::{Context, Result, bail, ensure};
use greenrail_core::{
    cause::{CheckEnd, Output},
    experience::Experience,
    job::{AdvanceJob, AdvanceOutcome, CallEnd, CallOutcome, CheckOutcome, Job, Outcome},
    run::{Input, Run, RunSpec, Status, World, rules},
};
use greenrail_input::{
    SourceFile,
    config::{ConfigSources, load},
};
use greenrail_types::{
    money::{Money, Usage},
    time::{Millis, Timestamp},
};
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;

const MODELS: &str = "claude-sonnet-4-5,gpt-5.4,gemini-3-flash,minimax-m3,deepseek-v4-pro,claude-opus-4-8";
/// The share of wrong changes that verification lets through.
const LEAK: f64 = 0.1;
/// Each figure is the mean of this many orders of the tasks. Each order starts with no history.
const ORDERS: u64 = 50;
const RANDOM_SETS: u64 = 10;
/// The first part of the id of a tree that passes the check, and of one that fails it.
const PASSES: u32 = 1;
const FAILS: u32 = 2;
const WORLD: World = World::at(Timestamp(0), Millis(0));

#[derive(Deserialize)]
struct Row {
    task: String,
    model: String,
    passed: u8,
    cost_usd: Option<f64>,
}

#[derive(Clone, Copy)]
struct Attempt {
    is_right: bool,
    usd: f64,
}

/// For each model, its attempt at each task.
type Records = BTreeMap<String, BTreeMap<String, Attempt>>;

/// Some models, the frontier last, and each task that all of them have tried, with their attempts in that order.
struct Set<'a> {
    models: Vec<&'a str>,
    tasks: Vec<Vec<Attempt>>,
}

/// Means for one task.
#[derive(Clone, Copy, Default)]
struct Score {
    solved: f64,
    usd: f64,
    failed_early: f64,
}

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let (file, models) = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--data", file] => (file, MODELS),
        ["--data", file, "--models", models] | ["--models", models, "--data", file] => (file, models),
        _ => bail!("give --data FILE, and perhaps --models A,B,FRONTIER"),
    };
    let records = read(file).with_context(|| format!("cannot read {file} as CSV of task,model,passed,cost_usd"))?;
    let set = Set::of(&records, models.split(',').collect())?;
    let frontier = set.frontier();
    println!(
        "A REPLAY of {} tasks, in {ORDERS} orders. {:.0}% of wrong changes pass.\n",
        set.tasks.len(),
        LEAK * 100.0
    );
    println!("| policy | solved | $ a task | ÷ frontier | failed before the frontier tried |\n|{}", " --- |".repeat(5));
    for (policy, score) in [
        ("The frontier model, once", frontier),
        ("Fixed, as listed", set.replay("fixed")?),
        ("Learned", set.replay("learned")?),
        ("The best two and then the frontier, with hindsight", set.with_hindsight()),
    ] {
        let Score { solved, usd, failed_early } = score;
        let early = failed_early * set.tasks.len() as f64;
        println!("| {policy} | {:.1}% | {usd:.3} | {:.3} | {early} |", solved * 100.0, usd / frontier.usd);
    }

    println!(
        "\n| other models | frontier | it solves | learned solves | ÷ frontier | with hindsight |\n|{}",
        " --- |".repeat(6)
    );
    for seed in 0..RANDOM_SETS {
        let set = Set::random(&records, set.models.len(), seed)?;
        let [frontier, learned, best] = [set.frontier(), set.replay("learned")?, set.with_hindsight()];
        ensure!(learned.failed_early == 0.0, "a task failed before the frontier had tried it");
        let (last, others) = set.models.split_last().context("no model")?;
        let loss = |is_loss: bool| if is_loss { " (a loss)" } else { "" };
        println!(
            "| {} | {last} | {:.1}% | {:.1}%{} | {:.2}{} | {:.2} |",
            others.join(", "),
            frontier.solved * 100.0,
            learned.solved * 100.0,
            loss(learned.solved < frontier.solved),
            learned.usd / frontier.usd,
            loss(learned.usd > frontier.usd),
            best.usd / frontier.usd,
        );
    }
    Ok(())
}

/// An attempt whose cost is not recorded gets its model's mean.
fn read(file: &str) -> Result<Records> {
    let mut rows: BTreeMap<String, Vec<Row>> = BTreeMap::new();
    for row in csv::Reader::from_path(file)?.deserialize::<Row>() {
        let row = row?;
        rows.entry(row.model.clone()).or_default().push(row);
    }
    let attempts = |rows: Vec<Row>| {
        let costs: Vec<_> = rows.iter().filter_map(|row| row.cost_usd).collect();
        let mean = costs.iter().sum::<f64>() / costs.len().max(1) as f64;
        let attempt = |row: Row| (row.task, Attempt { is_right: row.passed > 0, usd: row.cost_usd.unwrap_or(mean) });
        rows.into_iter().map(attempt).collect()
    };
    Ok(rows.into_iter().map(|(model, rows)| (model, attempts(rows))).collect())
}

impl<'a> Set<'a> {
    fn of(records: &Records, models: Vec<&'a str>) -> Result<Self> {
        ensure!(models.len() >= 3, "--models needs two models and then the frontier");
        let record_of =
            |model: &&str| records.get(*model).with_context(|| format!("no row is of {model}; see --models"));
        let of_models = models.iter().map(record_of).collect::<Result<Vec<_>>>()?;
        let of_task = |task| of_models.iter().map(|record| record.get(task).copied()).collect::<Option<Vec<_>>>();
        let tasks: Vec<_> = of_models[0].keys().filter_map(of_task).collect();
        ensure!(!tasks.is_empty(), "these models have no task in common");
        Ok(Self { models, tasks })
    }

    /// The one that solves most is the frontier.
    fn random(records: &'a Records, size: usize, seed: u64) -> Result<Self> {
        let mut models: Vec<_> = records.keys().map(String::as_str).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut models);
        models.truncate(size);
        let solved = |index: &usize| records[models[*index]].values().filter(|attempt| attempt.is_right).count();
        let frontier = models.remove((0..models.len()).max_by_key(solved).context("no model")?);
        models.push(frontier);
        Self::of(records, models)
    }

    fn frontier(&self) -> Score {
        self.expected(&[])
    }

    /// What is to be expected if these models, and then the frontier, try each task once.
    fn expected(&self, first: &[usize]) -> Score {
        let mut score = Score::default();
        for task in &self.tasks {
            let mut reach = 1.0 / self.tasks.len() as f64;
            for attempt in first.iter().map(|&model| task[model]).chain(task.last().copied()) {
                score.usd += reach * attempt.usd;
                score.solved += reach * f64::from(attempt.is_right);
                reach *= if attempt.is_right { 0.0 } else { 1.0 - LEAK };
            }
        }
        score
    }

    fn with_hindsight(&self) -> Score {
        let others = || 0..self.models.len() - 1;
        let pairs = others().flat_map(|a| others().filter(move |b| a != *b).map(move |b| [a, b]));
        pairs.map(|pair| self.expected(&pair)).min_by(|a, b| a.usd.total_cmp(&b.usd)).unwrap_or_default()
    }

    /// The models have no price and no published record, so the rules know nothing of them.
    fn spec(&self, routing: &str) -> Result<RunSpec> {
        let (frontier, others) = self.models.split_last().context("no model")?;
        let mut text = format!(
            "run = {{ routing = '{routing}', prefer = 'cost', max_cost_usd = 1000 }}\n\
             checks = ['check']\n\
             agents.replay = {{ kind = 'command', command = 'replay' }}\n\
             tiers = {{ balanced = {}, frontier = {} }}\n",
            json!(others),
            json!([frontier]),
        );
        text.extend(self.models.iter().map(|model| format!("models.{} = {{}}\n", json!(model))));
        let user = Some(SourceFile { name: "replay.toml", bytes: text.as_bytes() });
        Ok(scripted::spec(&load(&ConfigSources { user, cores: 2, ..ConfigSources::default() })?.config))
    }

    fn replay(&self, routing: &str) -> Result<Score> {
        let mut spec = self.spec(routing)?;
        let mut score = Score::default();
        let weight = 1.0 / (ORDERS as usize * self.tasks.len()) as f64;
        for seed in 0..ORDERS {
            let mut luck = fastrand::Rng::with_seed(seed);
            let mut tasks: Vec<_> = self.tasks.iter().collect();
            luck.shuffle(&mut tasks);
            spec.options.experience = Experience::default();
            for task in tasks {
                let passes: Vec<_> = task.iter().map(|attempt| luck.f64() < LEAK || attempt.is_right).collect();
                let (run, last) = self.drive(&spec, task, &passes)?;
                let is_verified = run.status() == Status::Verified;
                score.solved += weight * f64::from(is_verified && task[last].is_right);
                score.usd += weight * rules::spent(&run).cost.usd();
                score.failed_early += weight * f64::from(!is_verified && last + 1 < task.len());
                spec.options.experience.learn(&rules::lessons(&run), Millis(0));
            }
        }
        Ok(score)
    }

    /// Takes a run to its end, and says which model came last. A model has one record for a task, so a correction fails
    /// as before and costs as much again. For the same reason, the replay ends once the frontier has failed.
    fn drive(&self, spec: &RunSpec, task: &[Attempt], passes: &[bool]) -> Result<(Run, usize)> {
        let (mut run, _) = Run::start(spec.clone(), Vec::new(), Vec::new(), &WORLD);
        let mut last = 0;
        loop {
            run.decide(&WORLD);
            let order = run.jobs().active_ids().next().and_then(|id| rules::order(&run, id));
            let Some(order) = order else { return Ok((run, last)) };
            let outcome = match order.job {
                Job::Call(_) if last + 1 == task.len() => return Ok((run, last)),
                Job::Call(call) => {
                    last =
                        self.models.iter().position(|model| *model == call.model.as_str()).context("no such model")?;
                    let tree = scripted::oid(if passes[last] { PASSES } else { FAILS }, call.number);
                    let usage = Usage { cost: Money::from_usd(task[last].usd), reports: 1, ..Usage::default() };
                    let snapshot = Some(scripted::snapshot(&call, tree));
                    Outcome::Call(Box::new(CallOutcome { usage, snapshot, ..CallOutcome::new(CallEnd::Finished) }))
                }
                Job::Check(job) => {
                    let fails = job.tree.as_str().starts_with(&format!("{FAILS:08x}"));
                    let end = if fails { CheckEnd::Failed } else { CheckEnd::Passed };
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
}

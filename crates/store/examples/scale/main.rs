//! `cargo xtask bench scale [JOBS]`: the queue's claim and finish, beside a bare `SKIP LOCKED` loop under `pgbench`.
//!
//! Both drain the same number of jobs of the same size from one throwaway server with PostgreSQL's default settings,
//! so every commit waits for the disk. The jobs are empty: this measures the store, and no agent, check or git.

mod bare;
mod ours;

use anyhow::{Context, Result, ensure};
use greenrail_testkit::postgres::Postgres;
use std::{env, thread};

const WORKERS: [usize; 3] = [1, 8, 32];
/// The two sides take turns, and the round with the median ratio is shown.
const ROUNDS: usize = 5;
const JOBS: usize = 3200;
const LEAST_RATIO: f64 = 0.5;
/// Of an order and of an outcome. A larger one would be stored out of line, and be cheaper to update.
const BYTES: usize = 1000;

struct Round {
    bare: bare::Figures,
    ours: ours::Figures,
}

impl Round {
    fn ratio(&self) -> f64 {
        self.ours.jobs_a_second / self.bare.jobs_a_second
    }
}

fn main() -> Result<()> {
    let jobs = env::args().nth(1).map_or(Ok(JOBS), |jobs| jobs.parse()).context("JOBS is a number")?;
    ensure!(jobs > 0 && jobs % 32 == 0, "JOBS must be a multiple of 32");
    let server = Postgres::start_with("127.0.0.1", "max_connections = 200")?;
    let version = server.sql("SHOW server_version")?;
    println!("PostgreSQL {version}, {} cores, {jobs} jobs a round\n", thread::available_parallelism()?);
    println!(
        "| Workers | pgbench, jobs/s | greenrail, jobs/s | Ratio (range) | pgbench claim, mean | greenrail claim, mean / p50 / p99 |"
    );
    println!("| --- | --- | --- | --- | --- | --- |");
    let mut too_slow = Vec::new();
    for workers in WORKERS {
        let round =
            |_| Ok(Round { bare: bare::run(&server, workers, jobs)?, ours: ours::run(&server, workers, jobs)? });
        let mut rounds = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
        rounds.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
        let median = &rounds[ROUNDS / 2];
        let least = rounds[0].ratio();
        let most = rounds[ROUNDS - 1].ratio();
        let Round { bare, ours } = median;
        let ratio = median.ratio();
        let [mean, p50, p99] = ours.claim_ms;
        println!(
            "| {workers} | {:.0} | {:.0} | {ratio:.2} ({least:.2}–{most:.2}) | {:.2} ms | {mean:.2} / {p50:.2} / {p99:.2} ms |",
            bare.jobs_a_second, ours.jobs_a_second, bare.claim_ms
        );
        too_slow.extend((ratio < LEAST_RATIO).then_some(workers));
    }
    ensure!(too_slow.is_empty(), "below {LEAST_RATIO} of the bare loop with {too_slow:?} workers");
    Ok(())
}

//! The least that a queue in PostgreSQL can do: no lease, fence, fairness or wake-up.

use crate::BYTES;
use anyhow::{Context, Result, ensure};
use greenrail_testkit::postgres::Postgres;
use std::fs;

pub(crate) struct Figures {
    pub jobs_a_second: f64,
    pub claim_ms: f64,
}

const LOOP: &str = "\
UPDATE bare SET state = 1 WHERE id = (SELECT id FROM bare WHERE state = 0 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) \
RETURNING id, job \\gset
UPDATE bare SET state = 2, outcome = :outcome WHERE id = :id;
";

pub(crate) fn run(server: &Postgres, workers: usize, jobs: usize) -> Result<Figures> {
    server.sql(&format!(
        "SET search_path = public; SET ROLE greenrail; DROP TABLE IF EXISTS bare;
         CREATE TABLE bare (id bigint PRIMARY KEY, state integer NOT NULL, job text NOT NULL, outcome text);
         CREATE INDEX ON bare (id) WHERE state = 0;
         INSERT INTO bare SELECT id, 0, repeat('x', {BYTES}) FROM generate_series(1, {jobs}) AS id;
         ANALYZE bare; RESET ROLE; CHECKPOINT"
    ))?;
    let script = server.dir().join("bare.sql");
    fs::write(&script, LOOP)?;
    let options =
        format!("-n -r -M prepared -c {workers} -j {workers} -t {} -D outcome={}", jobs / workers, "x".repeat(BYTES));
    let mut pgbench = server.client("pgbench")?;
    pgbench.args(options.split(' ')).arg("-f").arg(script).arg(server.url()).env("PGOPTIONS", "-c search_path=public");
    let output = pgbench.output()?;
    ensure!(output.status.success(), "pgbench failed:\n{}", String::from_utf8_lossy(&output.stderr));
    ensure!(server.sql("SELECT count(*) FROM public.bare WHERE state = 2")? == jobs.to_string(), "pgbench left jobs");
    let report = String::from_utf8(output.stdout)?;
    let figure = |mark: &str| {
        let line = report.lines().find(|line| line.contains(mark));
        line.and_then(|line| line.split(' ').find_map(|word| word.parse().ok())).context("pgbench gave no figure")
    };
    Ok(Figures { jobs_a_second: figure("tps = ")?, claim_ms: figure("SET state = 1")? })
}

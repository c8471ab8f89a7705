//! `cargo xtask soak`: the seeded tests, at a size that takes too long for every change.

use crate::process::{self, cargo};
use anyhow::{Result, bail};
use std::env;

/// Runs both parts, or the one that is named.
pub(crate) fn run(args: &[String]) -> Result<()> {
    match args.first().map(String::as_str) {
        None => simulation().and_then(|()| random_kills()),
        Some("simulation") => simulation(),
        Some("kills") => random_kills(),
        Some(other) => bail!("the soak has no part `{other}`; name simulation or kills, or neither"),
    }
}

/// A million seeds on all cores, unless `GREENRAIL_SIM_SEEDS` gives another number.
fn simulation() -> Result<()> {
    let seeds = env::var_os("GREENRAIL_SIM_SEEDS").unwrap_or_else(|| "1000000".into());
    let test = [
        "test",
        "--profile",
        "simulation",
        "-p",
        "greenrail-simulation",
        "--tests",
        "random_runs",
        "--",
        "--nocapture",
    ];
    process::run(cargo().args(test).env("GREENRAIL_SIM_SEEDS", seeds))
}

/// `GREENRAIL_KILL_SEED` passes through, to try other victims and delays.
fn random_kills() -> Result<()> {
    let test = ["test", "-p", "greenrail", "--test", "it", "kills_at_random_instants", "--", "--nocapture"];
    process::run(cargo().args(test).env("GREENRAIL_KILLS", "1000"))
}

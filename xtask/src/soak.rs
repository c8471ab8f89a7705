//! `cargo xtask soak`: the seeded tests, at a size that takes too long for every change.

use crate::process::{self, cargo};
use anyhow::Result;

pub(crate) fn run(_: &[String]) -> Result<()> {
    random_kills()
}

/// `GREENRAIL_KILL_SEED` passes through, to try other victims and delays.
fn random_kills() -> Result<()> {
    let test = ["test", "-p", "greenrail", "--test", "it", "kills_at_random_instants", "--", "--nocapture"];
    process::run(cargo().args(test).env("GREENRAIL_KILLS", "1000"))
}

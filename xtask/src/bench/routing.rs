//! The routing policy over simulated tasks. The simulation is an example of `core`, so that xtask need not link that.

use crate::process::{self, cargo};
use anyhow::Result;

pub(super) fn run(args: &[String]) -> Result<()> {
    let example = ["run", "--quiet", "--profile", "simulation", "-p", "greenrail-core", "--example", "routing", "--"];
    process::run(cargo().args(example).args(args))
}

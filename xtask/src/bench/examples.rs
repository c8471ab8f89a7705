//! Benchmarks of the rules alone, over recorded or simulated tasks. They are examples of `simulation`, so that xtask need not link `core`.

use crate::process::{self, cargo};
use anyhow::Result;

pub(super) fn routing(args: &[String]) -> Result<()> {
    run("routing", args)
}

pub(super) fn rules(args: &[String]) -> Result<()> {
    run("rules", args)
}

fn run(name: &str, args: &[String]) -> Result<()> {
    let example = ["run", "--quiet", "--profile", "simulation", "-p", "greenrail-simulation", "--example", name, "--"];
    process::run(cargo().args(example).args(args))
}

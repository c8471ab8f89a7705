//! The queue beside a bare loop under `pgbench`. It is an example of `store`, so that only that crate is optimised.

use crate::process::{self, cargo};
use anyhow::Result;

pub(super) fn run(args: &[String]) -> Result<()> {
    let example = ["run", "--quiet", "--profile", "simulation", "-p", "greenrail-store", "--example", "scale", "--"];
    process::run(cargo().args(example).args(args))
}

//! `cargo xtask test`: all that a change must pass, the quickest first.

use crate::{
    install_check,
    process::{self, cargo},
    scripts, setup,
};
use anyhow::Result;

pub(crate) fn run(test_args: &[String]) -> Result<()> {
    setup::run()?;
    process::run(cargo().args(["fmt", "--all", "--check"]))?;
    scripts::run(&[])?;
    // Both take the whole workspace, so that they agree on features and share build scripts and macros.
    process::run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))?;
    process::run(cargo().args(["test", "--workspace", "--no-fail-fast"]).args(test_args))?;
    install_check::without_building()
}

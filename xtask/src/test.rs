//! `cargo xtask test`: all that a change must pass, the quickest first.

use crate::{
    install_check, macos,
    process::{self, cargo},
    scripts, setup,
};
use anyhow::{Result, ensure};
use greenrail_testkit::tools;

pub(crate) fn run(test_args: &[String]) -> Result<()> {
    if test_args.first().is_some_and(|arg| arg == "--latest") {
        return latest(&test_args[1..]);
    }
    setup::run()?;
    process::run(cargo().args(["fmt", "--all", "--check"]))?;
    scripts::run(&[])?;
    // Both take the whole workspace, so that they agree on features and share build scripts and macros.
    process::run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))?;
    macos::run()?;
    process::run(cargo().args(["test", "--workspace", "--no-fail-fast"]).args(test_args))?;
    install_check::without_building()
}

/// The conformance suite alone, on the newest release of each agent program. `filter` narrows it, as in `pi::`.
fn latest(filter: &[String]) -> Result<()> {
    ensure!(filter.len() <= 1, "--latest takes at most one part of the suite, such as `pi::`");
    tools::node()?;
    eprintln!("==> the newest agent programs");
    let modules = tools::install_latest()?;
    process::run(process::command("npm").args(["ls", "--prefix"]).arg(modules.join("..")))?;
    let cases = format!("conformance::{}", filter.concat());
    process::run(cargo().args(["test", "--workspace", "--test", "it", &cases]).env(tools::OTHER_PROGRAMS, modules))
}

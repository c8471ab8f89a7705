//! `cargo xtask test`: everything that a change must pass, with the quickest steps first.

use crate::{
    corpus, install_check, lint, macos, planted,
    process::{self, cargo},
    scripts, setup, test_programs,
};
use anyhow::{Result, ensure};
use greenrail_testkit::tools;
use std::{env, num::NonZero, thread};

pub(crate) fn run(args: &[String]) -> Result<()> {
    match args {
        [] => everything(),
        [flag, filter @ ..] if flag == "--latest" => latest(filter),
        _ => only_tests(args),
    }
}

fn everything() -> Result<()> {
    setup::programs()?;
    lint::format()?;
    // One waits for the network, and the other for the processor.
    thread::scope(|scope| {
        let downloads = scope.spawn(setup::downloads);
        lint::clippy().and(downloads.join().expect("downloading does not panic"))
    })?;
    scripts::run(&[])?;
    test_programs::build()?;
    // The tests often wait for a program, so what only compiles and computes takes the time that they leave.
    thread::scope(|scope| {
        let in_idle_time = scope.spawn(|| {
            // On Linux, this holds for the one thread and the programs that it starts.
            if !macos::is_this_system() {
                rustix::process::nice(19)?;
            }
            macos::run().and_then(|()| planted::run())
        });
        let tested = cargo_test(&[]).and_then(|()| corpus::quick());
        tested.and(in_idle_time.join().expect("compiling does not panic"))
    })?;
    install_check::without_building()
}

/// Passes the arguments to `cargo test`, with no set-up and no linter.
fn only_tests(args: &[String]) -> Result<()> {
    // Cargo reports success when a misspelt name matches nothing.
    if let Some(name) = args.first().filter(|arg| !arg.starts_with('-')) {
        let programs = test_programs::build()?;
        let has_match = programs.iter().flat_map(|program| &program.tests).any(|test| test.contains(name));
        ensure!(has_match, "no test has `{name}` in its name; `cargo test --workspace -- --list` lists the tests");
    }
    cargo_test(args)?;
    eprintln!("The linters did not run. `cargo xtask test` with no arguments runs everything.");
    Ok(())
}

fn cargo_test(args: &[String]) -> Result<()> {
    let mut cargo = cargo();
    if env::var_os("RUST_TEST_THREADS").is_none() {
        // Many tests spend their time waiting for a program, so one for each core would leave the cores idle.
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        cargo.env("RUST_TEST_THREADS", (cores + cores / 2).to_string());
    }
    process::run(cargo.args(["test", "--workspace", "--no-fail-fast"]).args(args))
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

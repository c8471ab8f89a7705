//! `cargo xtask check`: the quick part of `cargo xtask test`, which needs only Rust and git.

mod selection;

use crate::{
    lint,
    process::root,
    test_programs::{self, TestProgram},
};
use anyhow::{Context, Result, ensure};
use greenrail_testkit::{tools, unprivileged};
use std::{
    collections::BTreeSet,
    env,
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};
use tempfile::TempDir;

const SIMULATION_TEST: &str = "random_runs_keep_every_promise";
/// `cargo xtask test` runs 10,000.
const SIMULATION_SEEDS: &str = "1000";

pub(crate) fn run(args: &[String]) -> Result<()> {
    ensure!(args.is_empty(), "`check` takes no arguments; to run some tests by name, use `cargo xtask test NAME`");
    lint::format()?;
    lint::clippy()?;
    let programs = test_programs::build()?;
    let all_tests: Vec<_> = programs.iter().map(|program| (program.name.as_str(), &program.tests[..])).collect();
    selection::validate(selection::RULES, &all_tests)?;

    let has_simulation = programs.iter().flat_map(|program| &program.tests).any(|test| test.ends_with(SIMULATION_TEST));
    ensure!(
        has_simulation,
        "the workspace has no test called `{SIMULATION_TEST}`; if it was renamed, update {}",
        file!()
    );

    let seeds = env::var("GREENRAIL_SIM_SEEDS").unwrap_or_else(|_| SIMULATION_SEEDS.into());
    let bin = folder_of_basic_programs()?;
    let mut failed_programs = Vec::new();
    let mut test_count = 0;
    let mut left_out = Vec::new();
    for program in &programs {
        let is_quick = |test: &&String| selection::is_quick(selection::RULES, &program.name, test);
        let (quick, slow): (Vec<_>, Vec<_>) = program.tests.iter().partition(is_quick);
        test_count += quick.len();
        // With no name to match, a test program would run all of its tests.
        if !quick.is_empty() && !tests_pass(program, &quick, bin.path(), &seeds)? {
            failed_programs.push(program.name.as_str());
        }
        if !slow.is_empty() {
            left_out.push(describe_left_out(program, &slow));
        }
    }
    ensure!(
        failed_programs.is_empty(),
        "tests failed in {}.\nThey ran with only git and basic Unix programs on PATH. If a test needs more, leave it \
         to `cargo xtask test`: see xtask/src/check/selection.rs",
        failed_programs.join(", ")
    );

    eprintln!("\nrustfmt, clippy and {test_count} tests passed. Left to `cargo xtask test`:");
    for line in left_out {
        eprintln!("  - {line}");
    }
    eprintln!("  - the simulation's seeds after the first {seeds}, its planted bugs, and any doc tests");
    eprintln!("  - the linters of scripts and workflows, clippy for macOS, and the check of the release archive");
    Ok(())
}

fn tests_pass(program: &TestProgram, tests: &[&String], bin: &Path, seeds: &str) -> Result<bool> {
    eprintln!("==> {}: {} of {} tests", program.name, tests.len(), program.tests.len());
    let mut command = program.command();
    command.args(["--quiet", "--exact"]).args(tests);
    command.env("PATH", bin).env(tools::BASIC_PROGRAMS_ONLY, "1").env("GREENRAIL_SIM_SEEDS", seeds);
    // insta would ask cargo for this folder, and cargo is not on that PATH.
    command.env("INSTA_WORKSPACE_ROOT", root());
    let status = command.status().with_context(|| format!("cannot run the tests of {}", program.name))?;
    Ok(status.success())
}

fn describe_left_out(program: &TestProgram, tests: &[&String]) -> String {
    if let [test] = tests {
        return format!("{test} of {}", program.name);
    }
    let modules: BTreeSet<_> = tests.iter().filter_map(|test| test.split("::").next()).collect();
    format!("{} tests of {}, in all or part of: {}", tests.len(), program.name, Vec::from_iter(modules).join(", "))
}

/// The tests' whole PATH. With it, a test that needs another program also fails on a machine that has the program.
fn folder_of_basic_programs() -> Result<TempDir> {
    let dir = tempfile::tempdir_in(unprivileged::temp_dir())?;
    // When the tests run as root, some switch to an ordinary user.
    fs::set_permissions(dir.path(), Permissions::from_mode(0o755))?;
    for name in tools::BASIC_PROGRAMS.split_whitespace() {
        let program = which::which_all(name)?.find(|program| unprivileged::can_reach(program));
        symlink(program.with_context(|| format!("the tests need `{name}` on PATH"))?, dir.path().join(name))?;
    }
    Ok(dir)
}

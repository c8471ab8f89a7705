//! `cargo xtask bench [NAME…]`: greenrail's own cost, measured beside its baselines. Every agent here is a script.

mod builds;
mod chains;
mod examples;
mod footprint;
mod growth;
mod install;
mod interfaces;
mod machine;
mod projects;
mod proof;
mod repeats;
mod scale;
mod schedule;
mod table;
mod verdict;

use crate::process::{self, cargo, root, target};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use table::Row;

/// Benchmarks that have their own arguments and report. They run only when named.
const BENCHES: &[(&str, crate::Subcommand)] =
    &[("proof", proof::run), ("routing", examples::routing), ("rules", examples::rules), ("scale", scale::run)];

/// Measures the given binary.
type Workload = fn(&Path) -> Result<Vec<Row>>;

/// The rows of the table in `docs/performance.md`.
const WORKLOADS: &[(&str, Workload)] = &[
    ("chain", chains::small),
    ("chain-large", chains::large),
    ("paths", schedule::critical_path),
    ("together", schedule::together),
    ("staggered", schedule::staggered),
    ("staggered-bad", schedule::staggered_with_a_bad_task),
    ("verdict", verdict::new_test_in_an_old_file),
    ("projects", projects::real_projects),
    ("installs", repeats::installs),
    ("base", repeats::base_checks),
    ("workspaces", verdict::workspaces),
    ("tasks", growth::tasks),
    ("dry-run", growth::dry_run),
    ("status", growth::status),
    ("gc", growth::gc),
    ("interfaces", interfaces::all),
    ("memory", footprint::memory),
    ("idle", footprint::idle),
    ("cargo", builds::cargo),
];

/// The workloads that read `/proc`, or need its sandboxes.
const NEED_LINUX: [&str; 4] = ["memory", "idle", "projects", "installs"];

pub(crate) fn run(args: &[String]) -> Result<()> {
    if let Some((_, bench)) = BENCHES.iter().find(|(name, _)| args.first().is_some_and(|asked| asked == name)) {
        return bench(&args[1..]);
    }
    let mut binary = None;
    let mut write = false;
    let mut chosen = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        match (arg.as_str(), WORKLOADS.iter().find(|(name, _)| name == arg)) {
            (_, Some(workload)) => chosen.push(*workload),
            ("--binary", _) => binary = Some(args.next().context("give --binary a path")?),
            ("--write", _) => write = true,
            _ => bail!("{}", usage()),
        }
    }
    if write && (!chosen.is_empty() || binary.is_some()) {
        bail!("--write replaces the whole table, so name no workload and no binary with it");
    }
    let prefix = target().join("bench");
    let mut install_row = None;
    let binary = match binary {
        Some(path) => Path::new(path).canonicalize().with_context(|| format!("cannot find the binary {path}"))?,
        // The other rows then measure the very program that `cargo install` has made.
        None if chosen.is_empty() => {
            install_row = Some(install::cold(&prefix)?);
            prefix.join("bin/greenrail")
        }
        None => release_binary()?,
    };
    let mut rows = Vec::new();
    let mut failures = Vec::new();
    for (name, workload) in if chosen.is_empty() { WORKLOADS } else { &chosen } {
        if crate::macos::is_this_system() && NEED_LINUX.contains(name) {
            eprintln!("==> {name} is left out, since it needs Linux");
            continue;
        }
        eprintln!("==> {name}");
        // The others still run, so that one failure does not waste half an hour.
        match workload(&binary) {
            Ok(measured) => rows.extend(measured),
            Err(error) => failures.push(format!("the workload `{name}` failed: {error:#}")),
        }
    }
    rows.extend(install_row);
    let table = table::render(&rows)?;
    println!("{table}");
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    if write { table::replace_in(&root().join("docs/performance.md"), &table) } else { Ok(()) }
}

fn usage() -> String {
    let workloads: Vec<_> = WORKLOADS.iter().map(|(name, _)| *name).collect();
    let benches: Vec<_> = BENCHES.iter().map(|(name, _)| *name).collect();
    format!(
        "usage: cargo xtask bench [WORKLOAD…] [--binary PATH] [--write]\n       cargo xtask bench {}\n       {}\n\
         The workloads are {}; with none named, all run, after `cargo install` has been timed. --binary measures that file instead of a new release build, \
         and --write puts the table into docs/performance.md.",
        benches.join("|"),
        proof::USAGE,
        workloads.join(", ")
    )
}

fn release_binary() -> Result<PathBuf> {
    process::run(cargo().args(["build", "--release", "--locked", "-p", "greenrail"]))?;
    Ok(target().join("release/greenrail"))
}

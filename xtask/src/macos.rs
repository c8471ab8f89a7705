//! `cargo xtask macos`: type-checks and lints the macOS build, on any system.

use crate::{
    lint,
    process::{self, cargo, command, target},
};
use anyhow::Result;
use greenrail_testkit::tools;
use std::{env, path::Path, process::Command};

const TARGET: &str = "aarch64-apple-darwin";

pub(crate) fn run() -> Result<()> {
    if is_this_system() {
        return lint::clippy();
    }
    let mut cargo = if has_target()? { cargo() } else { conda_cargo()? };
    cargo.args(["clippy", "--target", TARGET, "--workspace", "--all-targets"]);
    // Build in a separate folder: this may be another Rust version, and its output cannot be linked.
    cargo.arg("--target-dir").arg(target().join("macos"));
    // Nothing is linked, so the C code of SQLite and ring need not be compiled, and no SDK is needed.
    for tool in ["CC", "AR"] {
        cargo.env(format!("{tool}_{}", TARGET.replace('-', "_")), "true");
    }
    process::run(cargo.args(["--", "-D", "warnings"]))
}

/// Installs what [`run`] needs.
pub(crate) fn install() -> Result<()> {
    if !is_this_system() && !has_target()? {
        tools::rust_with_target(TARGET)?;
    }
    Ok(())
}

pub(crate) fn is_this_system() -> bool {
    env::consts::OS == "macos"
}

/// Whether the Rust in use has the standard library for the target, as it has after `rustup target add`.
fn has_target() -> Result<bool> {
    let libraries = process::read(command("rustc").args(["--print", "target-libdir", "--target", TARGET]))?;
    Ok(Path::new(libraries.trim_end()).is_dir())
}

fn conda_cargo() -> Result<Command> {
    let bin = tools::rust_with_target(TARGET)?;
    let path = env::var_os("PATH").unwrap_or_default();
    let mut cargo = process::cargo_at(bin.join("cargo"));
    // Cargo finds `rustc` and `cargo-clippy` there.
    cargo.env("PATH", env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)))?);
    Ok(cargo)
}

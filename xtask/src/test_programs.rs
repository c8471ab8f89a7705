//! The workspace's compiled test programs, and the tests in each.

use crate::process::{self, cargo, command};
use anyhow::{Context, Result};
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    process::Command,
};

/// The unit tests of one crate, or one of its integration test targets.
pub(crate) struct TestProgram {
    /// The crate's folder and `src`, `examples` or `tests/NAME`, as in `store/tests/it`.
    pub(crate) name: String,
    pub(crate) tests: Vec<String>,
    executable: PathBuf,
    crate_dir: PathBuf,
}

impl TestProgram {
    /// Starts the program where `cargo test` would.
    pub(crate) fn command(&self) -> Command {
        let mut command = command(&self.executable);
        command.current_dir(&self.crate_dir).env("CARGO_MANIFEST_DIR", &self.crate_dir);
        command
    }
}

/// Builds every test program. It builds the same files as `cargo test --workspace`, so neither repeats the other's work.
pub(crate) fn build() -> Result<Vec<TestProgram>> {
    eprintln!("==> cargo test --workspace --no-run");
    let args = ["test", "--workspace", "--no-run", "--message-format=json-render-diagnostics"];
    let mut programs = Vec::new();
    for line in process::read(cargo().args(args))?.lines() {
        let message: Value = line.parse()?;
        if message["profile"]["test"] == true {
            programs.push(from_cargo_message(&message)?);
        }
    }
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(programs)
}

fn from_cargo_message(message: &Value) -> Result<TestProgram> {
    let path = |value: &Value| value.as_str().map(PathBuf::from).context("cargo's message lacks a path");
    let executable = path(&message["executable"])?;
    let manifest = path(&message["manifest_path"])?;
    let crate_dir = manifest.parent().context("a manifest is in a folder")?.to_owned();
    let source = path(&message["target"]["src_path"])?;
    let source_dir = source.parent().context("a source file is in a folder")?;
    let name = source_dir.strip_prefix(crate_dir.parent().unwrap_or(Path::new("")))?.display().to_string();

    let listing = process::read(command(&executable).args(["--list", "--format=terse"]))?;
    let tests = listing.lines().filter_map(|line| line.strip_suffix(": test")).map(str::to_owned).collect();
    Ok(TestProgram { name, tests, executable, crate_dir })
}

//! How long `cargo install` takes from nothing, beside the first release.

use super::{growth::ratio, table::Row};
use crate::process::{self, cargo, command, root};
use anyhow::Result;
use std::{fs, path::Path, time::Instant};

const FIRST_RELEASE: &str = "0c381d3";

/// Installs this checkout's greenrail as `prefix/bin/greenrail`.
pub(super) fn cold(prefix: &Path) -> Result<Row> {
    let dir = tempfile::tempdir()?;
    let first = dir.path().join("first");
    let archive = first.with_extension("tar");
    fs::create_dir(&first)?;
    process::run(command("git").args(["archive", FIRST_RELEASE, "--output"]).arg(&archive))?;
    process::run(command("tar").arg("-xf").arg(&archive).current_dir(&first))?;
    let then = install(&first, &dir.path().join("prefix"))?;
    let now = install(root(), prefix)?;
    Ok(ratio(&format!("`cargo install`, cold, against commit {FIRST_RELEASE}"), now, then, 0.7))
}

/// The seconds that it takes, once the packages are downloaded.
fn install(source: &Path, prefix: &Path) -> Result<f64> {
    process::run(cargo().args(["fetch", "--quiet", "--locked"]).current_dir(source))?;
    let target = tempfile::tempdir()?;
    let mut install = cargo();
    install.args(["install", "--quiet", "--locked", "--force", "--path", "crates/greenrail", "--root"]).arg(prefix);
    let began = Instant::now();
    process::run(install.arg("--target-dir").arg(target.path()).current_dir(source))?;
    Ok(began.elapsed().as_secs_f64())
}

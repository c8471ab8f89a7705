//! Installs the pinned agent programs and the lint tools from npm, once.

use anyhow::{Context, Result, ensure};
use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

const MANIFEST: &str = include_str!("../pinned/package.json");
const LOCKFILE: &str = include_str!("../pinned/package-lock.json");

/// The `node_modules` that holds them: under `$GREENRAIL_TEST_TOOLS`, or else `target/test-tools`.
pub fn install() -> Result<PathBuf> {
    let in_target = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools");
    let dir = env::var_os("GREENRAIL_TEST_TOOLS").map_or_else(in_target, PathBuf::from).join("agents");
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let dir = dir.canonicalize()?;
    let lock = File::create(dir.join("install.lock"))?;
    lock.lock()?;

    // Written last, so that an interrupted install is done again.
    let stamp = dir.join("node_modules/.installed");
    if fs::read_to_string(&stamp).ok().as_deref() != Some(LOCKFILE) {
        fs::write(dir.join("package.json"), MANIFEST)?;
        fs::write(dir.join("package-lock.json"), LOCKFILE)?;
        let npm = Command::new("npm")
            .args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"])
            .current_dir(&dir)
            .output()
            .context("cannot run npm, which installs the pinned agent programs: install Node.js 20 or newer")?;
        ensure!(
            npm.status.success(),
            "`npm ci` failed in {}:\n{}",
            dir.display(),
            String::from_utf8_lossy(&npm.stderr)
        );
        fs::write(&stamp, LOCKFILE)?;
    }
    Ok(dir.join("node_modules"))
}

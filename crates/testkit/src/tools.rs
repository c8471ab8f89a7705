//! Fetches what the tests need from registries, once. Their clients use the machine's own registry settings.

use anyhow::{Context, Result, ensure};
use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

const MANIFEST: &str = include_str!("../pinned/package.json");
const LOCKFILE: &str = include_str!("../pinned/package-lock.json");

/// Installs the pinned agent programs and the lint tools, and returns the `node_modules` that holds them.
pub fn install() -> Result<PathBuf> {
    npm_install("agents", MANIFEST, LOCKFILE)
}

/// The same for the official MCP client and conformance suite. Their folder lies inside that of [`install`], so that a
/// script beside them can import from both.
pub fn install_mcp() -> Result<PathBuf> {
    let lockfile = include_str!("../pinned/mcp/package-lock.json");
    npm_install("agents/mcp", include_str!("../pinned/mcp/package.json"), lockfile)
}

/// The same for Playwright, which brings no browser. Its folder lies inside that of [`install_mcp`] in turn.
pub fn install_browser() -> Result<PathBuf> {
    let lockfile = include_str!("../pinned/browser/package-lock.json");
    npm_install("agents/mcp/browser", include_str!("../pinned/browser/package.json"), lockfile)
}

/// The same for what editors use to read a JSON Schema: VS Code's JSON service, Taplo and Ajv.
pub fn install_editors() -> Result<PathBuf> {
    let lockfile = include_str!("../pinned/editors/package-lock.json");
    npm_install("editors", include_str!("../pinned/editors/package.json"), lockfile)
}

fn npm_install(folder: &str, manifest: &str, lockfile: &str) -> Result<PathBuf> {
    let dir = once(folder, "node_modules/.installed", lockfile, |dir| {
        fs::write(dir.join("package.json"), manifest)?;
        fs::write(dir.join("package-lock.json"), lockfile)?;
        run(dir, "npm", &["ci", "--ignore-scripts", "--no-audit", "--no-fund"])
    })?;
    Ok(dir.join("node_modules"))
}

/// The linter of GitHub's workflows: the one on PATH if it has this version, or else conda-forge's.
pub fn actionlint() -> Result<PathBuf> {
    const VERSION: &str = "1.7.12";
    let on_path = Command::new("actionlint").arg("-version").output();
    if on_path.is_ok_and(|output| String::from_utf8_lossy(&output.stdout).lines().any(|it| it.ends_with(VERSION))) {
        return Ok("actionlint".into());
    }
    let dir = once("actionlint", ".installed", VERSION, |dir| {
        let create = format!("create --yes --prefix ./env --override-channels -c conda-forge actionlint={VERSION}");
        run(dir, "micromamba", &create.split(' ').collect::<Vec<_>>())
    });
    let advice = || format!("the tests need actionlint {VERSION} on PATH, or micromamba to install it");
    Ok(dir.with_context(advice)?.join("env/bin/actionlint"))
}

/// Fills a folder under `$GREENRAIL_TEST_TOOLS`, or else `target/test-tools`, unless its `stamp` file holds `pin`.
pub(crate) fn once(folder: &str, stamp: &str, pin: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let in_target = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools");
    let dir = env::var_os("GREENRAIL_TEST_TOOLS").map_or_else(in_target, PathBuf::from).join(folder);
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let dir = dir.canonicalize()?;
    let lock = File::create(dir.join("install.lock"))?;
    lock.lock()?;
    if fs::read_to_string(dir.join(stamp)).ok().as_deref() != Some(pin) {
        fill(&dir)?;
        // Written last, so that an interrupted install is done again.
        fs::write(dir.join(stamp), pin)?;
    }
    Ok(dir)
}

pub(crate) fn run(dir: &Path, program: &str, args: &[&str]) -> Result<()> {
    let output = Command::new(program).args(args).current_dir(dir).output();
    let output = output.with_context(|| format!("cannot run {program}; `cargo xtask setup` says what to install"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{program} {}` failed in {}:\n{stderr}", args.join(" "), dir.display());
    Ok(())
}

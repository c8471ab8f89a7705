//! Fetches what the tests need from npm and PyPI, once. Both clients use the machine's own registry settings.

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

fn npm_install(folder: &str, manifest: &str, lockfile: &str) -> Result<PathBuf> {
    let dir = once(folder, "node_modules/.installed", lockfile, |dir| {
        fs::write(dir.join("package.json"), manifest)?;
        fs::write(dir.join("package-lock.json"), lockfile)?;
        run(dir, "npm", &["ci", "--ignore-scripts", "--no-audit", "--no-fund"])
    })?;
    Ok(dir.join("node_modules"))
}

/// A source package on PyPI.
#[derive(Clone, Copy, Debug)]
pub struct Release {
    name: &'static str,
    version: &'static str,
    sha256: &'static str,
}

impl Release {
    pub const MORE_ITERTOOLS_10_3: Self = Self {
        name: "more-itertools",
        version: "10.3.0",
        sha256: "e5d93ef411224fbcef366a6e8ddc4c5781bc6359d43412a65dd5964e46111463",
    };
    pub const MORE_ITERTOOLS_10_5: Self = Self {
        name: "more-itertools",
        version: "10.5.0",
        sha256: "5482bfef7849c25dc3c6dd53a6173ae4795da2a41a80faea6700d9f5846c5da6",
    };
    pub const ALL: [Self; 2] = [Self::MORE_ITERTOOLS_10_3, Self::MORE_ITERTOOLS_10_5];

    /// The unpacked package. It is shared, so copy it before changing it.
    pub fn fetch(self) -> Result<PathBuf> {
        let Self { name, version, sha256 } = self;
        let stem = format!("{name}-{version}");
        let dir = once(&format!("releases/{stem}"), ".fetched", sha256, |dir| {
            fs::write(dir.join("wanted.txt"), format!("{name}=={version} --hash=sha256:{sha256}\n"))?;
            run(dir, "python3", &["-m", "pip", "download", "--no-deps", "--no-binary", name, "-r", "wanted.txt"])?;
            run(dir, "tar", &["--no-same-owner", "-xzf", &format!("{stem}.tar.gz")])
        })?;
        Ok(dir.join(stem))
    }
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

//! Fetches what the tests need from registries, once. The package managers use the machine's own registry settings.

use crate::unprivileged;
use anyhow::{Context, Result, ensure};
use std::{
    env,
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

/// Git, and programs that every Linux and macOS system has. The tests of `cargo xtask check` may use no others.
pub const BASIC_PROGRAMS: &str = "git sh bash env cat ls mkdir rm rmdir mv cp ln touch sed awk grep find head tail tr \
    cut sort wc sleep test true false echo printf pwd chmod dirname basename uname id mktemp readlink seq yes dd diff \
    tee mkfifo xargs";

/// `cargo xtask check` sets this variable. A test that asks for an installed tool then fails.
pub const BASIC_PROGRAMS_ONLY: &str = "GREENRAIL_TEST_BASIC_PROGRAMS_ONLY";

pub const MANIFEST: &str = include_str!("../pinned/package.json");
const LOCKFILE: &str = include_str!("../pinned/package-lock.json");

/// Installs the pinned agent programs and the lint tools, and returns the `node_modules` that holds them.
pub fn install() -> Result<PathBuf> {
    npm_install("programs", MANIFEST, LOCKFILE)
}

/// Names a `node_modules` whose agent programs the tests run in place of the pinned ones.
pub const OTHER_PROGRAMS: &str = "GREENRAIL_TEST_PROGRAMS";

/// The `node_modules` that holds the agent programs under test.
pub fn programs() -> Result<PathBuf> {
    env::var_os(OTHER_PROGRAMS).map_or_else(install, |modules| Ok(modules.into()))
}

/// Each agent program, and its npm package.
pub const AGENT_PACKAGES: [(&str, &str); 5] = [
    ("Codex", "@openai/codex"),
    ("Claude Code", "@anthropic-ai/claude-code"),
    ("pi", "@earendil-works/pi-coding-agent"),
    ("OpenCode", "opencode-ai"),
    ("Gemini CLI", "@google/gemini-cli"),
];

/// Installs the newest release of each agent program afresh, apart from the pinned ones, and returns their `node_modules`.
pub fn install_latest() -> Result<PathBuf> {
    let dir = root()?.join("latest");
    if dir.exists() {
        fs::remove_dir_all(&dir)?;
    }
    fs::create_dir(&dir)?;
    fs::write(dir.join("package.json"), "{}")?;
    let newest = AGENT_PACKAGES.map(|(_, package)| format!("{package}@latest"));
    let mut args = vec!["install", "--ignore-scripts", "--no-audit", "--no-fund"];
    args.extend(newest.iter().map(String::as_str));
    run(&dir, "npm", &args)?;
    Ok(dir.join("node_modules"))
}

/// Installs the official MCP client and conformance suite. Their folder is inside the folder of [`install`], so that a
/// script beside them can import from both.
pub fn install_mcp() -> Result<PathBuf> {
    let lockfile = include_str!("../pinned/mcp/package-lock.json");
    npm_install("programs/mcp", include_str!("../pinned/mcp/package.json"), lockfile)
}

/// Installs Playwright, without a browser. Its folder is inside the folder of [`install_mcp`].
pub fn install_browser() -> Result<PathBuf> {
    let lockfile = include_str!("../pinned/browser/package-lock.json");
    npm_install("programs/mcp/browser", include_str!("../pinned/browser/package.json"), lockfile)
}

/// Installs what editors use to read a JSON Schema: VS Code's JSON service, Taplo and Ajv.
pub fn install_editors() -> Result<PathBuf> {
    let lockfile = include_str!("../pinned/editors/package-lock.json");
    npm_install("editors", include_str!("../pinned/editors/package.json"), lockfile)
}

/// Installs jest, mocha and vitest.
pub fn install_runners() -> Result<PathBuf> {
    let lockfile = include_str!("../pinned/runners/package-lock.json");
    npm_install("runners", include_str!("../pinned/runners/package.json"), lockfile)
}

/// The `bin` folder of a virtual environment that has pytest and Python's linters.
pub fn python_tools() -> Result<PathBuf> {
    const REQUIREMENTS: &str = include_str!("../pinned/runners/requirements.txt");
    ensure_allowed("python")?;
    let dir = fill_once("python", ".installed", REQUIREMENTS, |dir| {
        fs::write(dir.join("requirements.txt"), REQUIREMENTS)?;
        run(dir, "python3", &["-m", "venv", "--clear", "--without-pip", "env"])?;
        run(dir, &uv()?.to_string_lossy(), &["pip", "install", "--python", "env", "-r", "requirements.txt"])
    })?;
    Ok(dir.join("env/bin"))
}

fn npm_install(folder: &str, manifest: &str, lockfile: &str) -> Result<PathBuf> {
    ensure_allowed(folder)?;
    let dir = fill_once(folder, "node_modules/.installed", lockfile, |dir| {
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
    from_conda_forge("actionlint", "actionlint", VERSION)
}

/// A Node.js that is new enough for pi: the one on PATH, or else conda-forge's.
pub fn node() -> Result<PathBuf> {
    const PRINT_IF_NEW: &str = "const [major, minor] = process.versions.node.split('.').map(Number); \
        if (major > 22 || (major === 22 && minor >= 19)) process.stdout.write(process.execPath)";
    if let Ok(output) = Command::new("node").args(["-e", PRINT_IF_NEW]).output() {
        let on_path = PathBuf::from(String::from_utf8(output.stdout)?);
        if on_path.is_absolute() && unprivileged::can_reach(&on_path) {
            return Ok(on_path);
        }
    }
    from_conda_forge("nodejs", "node", "22.22.3")
}

/// The `bin` folder of conda-forge's Rust, with the standard library for another target.
pub fn rust_with_target(target: &str) -> Result<PathBuf> {
    const VERSION: &str = "1.96";
    let bin = conda_environment(&format!("rust-{target}"), &["rust", &format!("rust-std-{target}")], VERSION);
    bin.with_context(|| {
        format!("the lint needs `rustup target add {target}`, or micromamba to install a Rust that has it")
    })
}

/// A git that runs the hooks named in its configuration, which the git of most distributions does not do yet.
pub fn recent_git() -> Result<PathBuf> {
    from_conda_forge("git", "git", "2.55.0")
}

pub fn uv() -> Result<PathBuf> {
    from_conda_forge("uv", "uv", "0.12.21")
}

/// The `bin` folder of our own Rust toolchain, or of a copy if the [`unprivileged`] user cannot reach it.
pub fn unprivileged_rust() -> Result<PathBuf> {
    let here = Path::new(".");
    let toolchain = PathBuf::from(read(here, "rustc", &["--print", "sysroot"])?.trim_end());
    if unprivileged::can_reach(&toolchain) {
        return Ok(toolchain.join("bin"));
    }
    let dir = fill_once("rust", ".copied", &read(here, "rustc", &["--version"])?, |dir| {
        run(dir, "rm", &["-rf", "bin", "lib"])?;
        ["bin", "lib"].iter().try_for_each(|part| run(dir, "cp", &["-R", &toolchain.join(part).to_string_lossy(), "."]))
    })?;
    Ok(dir.join("bin"))
}

fn from_conda_forge(package: &str, program: &str, version: &str) -> Result<PathBuf> {
    let advice = || format!("the tests need {program} {version} on PATH, or micromamba to install it");
    Ok(conda_environment(package, &[package], version).with_context(advice)?.join(program))
}

/// Installs one version of these packages, and returns their `bin` folder.
fn conda_environment(folder: &str, packages: &[&str], version: &str) -> Result<PathBuf> {
    ensure_allowed(folder)?;
    let dir = fill_once(folder, ".installed", version, |dir| {
        let packages: Vec<_> = packages.iter().map(|package| format!("{package}={version}")).collect();
        let create = format!("create --yes --prefix ./env --override-channels -c conda-forge {}", packages.join(" "));
        run(dir, "micromamba", &create.split(' ').collect::<Vec<_>>())
    })?;
    Ok(dir.join("env/bin"))
}

/// A copy of a program that the [`unprivileged`] user can run. It is made again when the program has changed.
pub fn unprivileged_copy(program: &Path) -> Result<PathBuf> {
    let name = program.file_name().and_then(|name| name.to_str()).context("a program has a name")?;
    let mut hasher = DefaultHasher::new();
    program.hash(&mut hasher);
    let built = format!("{:?}", fs::metadata(program)?.modified()?);
    // Other processes write the copy: a file that one of our threads has open for writing cannot be run.
    let install = |dir: &Path| {
        // Removed first, since a test may still be running the old copy.
        run(dir, "rm", &["-f", name])?;
        run(dir, "cp", &[&program.to_string_lossy(), name])?;
        run(dir, "chmod", &["755", name])
    };
    Ok(fill_once(&format!("copies/{:x}", hasher.finish()), ".built", &built, install)?.join(name))
}

/// `$GREENRAIL_TEST_TOOLS`, or else `target/test-tools`. If only root could enter that, a folder that anyone can.
fn root() -> Result<PathBuf> {
    let create = |dir: PathBuf| {
        let created = fs::create_dir_all(&dir).and_then(|()| dir.canonicalize());
        created.with_context(|| format!("cannot create {}", dir.display()))
    };
    let in_target = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools");
    let dir = create(env::var_os("GREENRAIL_TEST_TOOLS").map_or_else(in_target, PathBuf::from))?;
    if unprivileged::can_reach(&dir) { Ok(dir) } else { create("/var/cache/greenrail-test-tools".into()) }
}

/// Fails under `cargo xtask check`, even if the tool is installed already.
pub(crate) fn ensure_allowed(tool: &str) -> Result<()> {
    ensure!(
        env::var_os(BASIC_PROGRAMS_ONLY).is_none(),
        "this test asks for the installed tool `{tool}`, but `cargo xtask check` may need only Rust and git; \
         leave the test out in xtask/src/check/selection.rs"
    );
    Ok(())
}

/// Fills a folder under [`root`], unless its `stamp` file already holds `version`.
pub(crate) fn fill_once(
    folder: &str,
    stamp: &str,
    version: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let dir = root()?.join(folder);
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let lock = File::create(dir.join("install.lock"))?;
    lock.lock()?;
    if fs::read_to_string(dir.join(stamp)).ok().as_deref() != Some(version) {
        fill(&dir)?;
        // Written last, so that an interrupted install is done again.
        fs::write(dir.join(stamp), version)?;
    }
    Ok(dir)
}

pub(crate) fn ensure_digest(dir: &Path, file: &str, sha256: &str) -> Result<()> {
    fs::write(dir.join("digest"), format!("{sha256}  {file}\n"))?;
    run(dir, "shasum", &["-a", "256", "-c", "digest"])
}

pub(crate) fn run(dir: &Path, program: &str, args: &[&str]) -> Result<()> {
    read(dir, program, args).map(drop)
}

pub(crate) fn read(dir: &Path, program: &str, args: &[&str]) -> Result<String> {
    let output = Command::new(program).args(args).current_dir(dir).output();
    let output = output.with_context(|| format!("cannot run {program}; `cargo xtask setup` says what to install"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{program} {}` failed in {}:\n{stderr}", args.join(" "), dir.display());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

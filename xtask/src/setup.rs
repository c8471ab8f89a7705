//! `cargo xtask setup`: installs what the tests need, or says what to install.

use crate::{
    macos,
    process::{self, command},
    sudo::{Caller, Sudo},
};
use anyhow::{Result, bail, ensure};
use greenrail_testkit::{Release, tools};
use std::{io, process::Stdio};

/// A tool's description, a shell line that succeeds if it is installed, and its Debian packages.
type Tool = (&'static str, &'static str, &'static [&'static str]);

const TOOLS: &[Tool] = &[
    ("rustfmt (`rustup component add rustfmt`)", "cargo fmt --version", &[]),
    ("clippy (`rustup component add clippy`)", "cargo clippy --version", &[]),
    ("git", "git --version", &["git"]),
    ("Git LFS", "git lfs version", &["git-lfs"]),
    ("ssh-keygen", "command -v ssh-keygen", &["openssh-client"]),
    ("GNU sed, as `sed`", "sed --version", &["sed"]),
    ("timeout and truncate", "command -v timeout && command -v truncate", &["coreutils"]),
    ("setsid", "command -v setsid", &["util-linux"]),
    ("zsh", "command -v zsh", &["zsh"]),
    ("lsof", "command -v lsof", &["lsof"]),
    ("make", "make --version", &["make"]),
    ("CMake", "ctest --version", &["cmake"]),
    ("Ruby with Bundler and minitest", "bundle --version && ruby -rminitest -e 1", &["ruby", "ruby-bundler"]),
    ("RSpec", "rspec --version", &["ruby-rspec"]),
    ("Go", "go version", &["golang-go"]),
    ("ps", "command -v ps", &["procps"]),
    (
        "unshare and mount",
        "[ $(uname) != Linux ] || (command -v unshare && command -v mount)",
        &["util-linux", "mount"],
    ),
    ("ip", "[ $(uname) != Linux ] || PATH=$PATH:/usr/sbin command -v ip", &["iproute2"]),
    (
        "PostgreSQL 15 or newer, with initdb on PATH",
        "command -v initdb || ls /usr/lib/postgresql/*/bin/initdb",
        &["postgresql"],
    ),
    ("curl", "curl --version", &["curl"]),
    ("openssl", "openssl version", &["openssl"]),
    ("shasum", "command -v shasum", &["perl"]),
    ("tmux", "tmux -V", &["tmux"]),
    ("Chromium, as `chromium` on PATH", "command -v chromium", &["chromium"]),
    ("ShellCheck", "shellcheck --version", &["shellcheck"]),
    ("Python 3 with pip", "python3 -m pip --version", &["python3", "python3-pip"]),
    // Root's own Python may be where the tests' unprivileged user cannot reach it.
    ("the system's Python 3", "[ $(id -u) != 0 ] || test -x /usr/bin/python3", &["python3"]),
    ("Python's venv module", "python3 -c 'import ensurepip, venv'", &["python3-venv"]),
    // This Node.js is for npm, the linters and the tests' own scripts. Agent programs may get a newer one.
    ("Node.js 20.19 or newer", "node -e 'process.exit(process.features.require_module ? 0 : 1)'", &["nodejs"]),
    ("npm", "npm --version", &["npm"]),
];

/// What the whole corpus needs besides. The projects that `cargo xtask test` runs need none of it.
const CORPUS_TOOLS: &[Tool] = &[
    ("a C++ compiler", "c++ --version", &["g++"]),
    ("CMake", "cmake --version", &["cmake"]),
    ("Python's headers", "/usr/bin/python3-config --includes", &["python3-dev"]),
    ("Ruby with Bundler and Rake", "bundle --version && rake --version", &["ruby", "ruby-bundler", "rake"]),
    ("SimpleCov", "ruby -r simplecov -e ''", &["ruby-simplecov"]),
];

/// For those of Debian's packages that macOS lacks: Homebrew's formula, and its folder that has to be put on PATH.
const HOMEBREW: &[(&str, &str, Option<&str>)] = &[
    ("cmake", "cmake", None),
    ("coreutils", "coreutils", None),
    ("git-lfs", "git-lfs", None),
    ("golang-go", "go", None),
    ("nodejs", "node", None),
    ("postgresql", "postgresql@17", Some("bin")),
    ("sed", "gnu-sed", Some("libexec/gnubin")),
    ("shellcheck", "shellcheck", None),
    ("tmux", "tmux", None),
    ("util-linux", "util-linux", Some("bin")),
];

pub(crate) fn run() -> Result<()> {
    programs()?;
    downloads()
}

/// What the system's package manager installs.
pub(crate) fn programs() -> Result<()> {
    install_programs(TOOLS)
}

pub(crate) fn downloads() -> Result<()> {
    eprintln!("==> pinned agent programs, lint tools and source packages");
    tools::install()?;
    tools::node()?;
    tools::recent_git()?;
    tools::install_mcp()?;
    tools::install_browser()?;
    tools::install_editors()?;
    tools::actionlint()?;
    tools::uv()?;
    tools::install_runners()?;
    tools::python_tools()?;
    tools::unprivileged_rust()?;
    macos::install()?;
    Release::ALL.into_iter().try_for_each(|release| release.fetch().map(drop))
}

pub(crate) fn for_the_corpus() -> Result<()> {
    install_programs(&[TOOLS, CORPUS_TOOLS].concat())
}

fn install_programs(tools: &[Tool]) -> Result<()> {
    let packages = debian_packages(&missing(tools));
    let install = if macos::is_this_system() { install_from_homebrew } else { install_from_debian };
    if !packages.is_empty()
        && let Err(error) = install(&packages)
    {
        eprintln!("{error:#}");
    }
    let missing = missing(tools);
    let advice = if macos::is_this_system() { advice_for_a_mac } else { advice };
    let lines: Vec<_> = missing.iter().map(advice).collect();
    ensure!(
        missing.is_empty(),
        "the tests need these programs:\n{}\n\
         Install them and run this again, or run `cargo xtask check`, which needs only Rust and git.",
        lines.join("\n")
    );
    Ok(())
}

fn succeeds(line: &str) -> bool {
    let status = command("sh").args(["-c", line]).stdout(Stdio::null()).stderr(Stdio::null()).status();
    status.is_ok_and(|status| status.success())
}

fn missing(tools: &[Tool]) -> Vec<Tool> {
    tools.iter().copied().filter(|(_, probe, _)| !succeeds(probe)).collect()
}

fn debian_packages(tools: &[Tool]) -> Vec<&'static str> {
    tools.iter().flat_map(|(.., packages)| packages.iter().copied()).collect()
}

fn advice((name, _, packages): &Tool) -> String {
    match packages {
        [] => format!("  {name}"),
        _ => format!("  {name} (on Debian: sudo apt-get install {})", packages.join(" ")),
    }
}

fn advice_for_a_mac((name, _, packages): &Tool) -> String {
    match HOMEBREW.iter().find(|(package, ..)| packages.contains(package)) {
        None => format!("  {name}"),
        Some((_, formula, None)) => format!("  {name} (brew install {formula})"),
        Some((_, formula, Some(folder))) => {
            format!("  {name} (brew install {formula}, and put $(brew --prefix {formula})/{folder} on PATH)")
        }
    }
}

fn install_from_homebrew(debian_packages: &[&str]) -> Result<()> {
    ensure!(succeeds("command -v brew"), "This system has no Homebrew, so nothing was installed.");
    let wanted = HOMEBREW.iter().filter(|(package, ..)| debian_packages.contains(package));
    let formulas: Vec<_> = wanted.map(|(_, formula, _)| formula).collect();
    if formulas.is_empty() { Ok(()) } else { process::run(command("brew").arg("install").args(formulas)) }
}

fn install_from_debian(packages: &[&str]) -> Result<()> {
    ensure!(succeeds("command -v apt-get"), "This system has no apt-get, so nothing was installed.");
    let as_root: &[&str] = match Caller::of_this_process().decide(packages, io::stdin().lock(), io::stderr())? {
        Sudo::NotNeeded => &[],
        Sudo::WithoutPassword => &["sudo", "-n"],
        Sudo::Allowed => &["sudo"],
        Sudo::NotAllowed => bail!("Nothing was installed: sudo is used only in CI, or if you agree at a terminal."),
    };
    let apt_get = |args: &[&str]| {
        let words = [as_root, &["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"], args].concat();
        process::run(command(words[0]).args(&words[1..]))
    };
    // One source that cannot be reached fails the update, though the others may have what we need.
    if let Err(error) = apt_get(&["update"]) {
        eprintln!("{error:#}");
    }
    apt_get(&[&["install", "-y", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300"], packages].concat())
}

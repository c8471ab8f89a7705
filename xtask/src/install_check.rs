//! `cargo xtask install-check`: installs greenrail outside the checkout in each way that a user can, and uses it.

use crate::{
    dist::{self, Profile},
    install_script_check::{self, Trial},
    packages,
    process::{self, cargo, command, root, target},
};
use anyhow::{Context, Result, ensure};
use std::{fs, path::Path, process::Command};

/// Installs into a prefix, and may use its parent folder for other files.
type Install = fn(Profile, &Path) -> Result<()>;

const METHODS: [(&str, Install); 3] = [
    ("the release archive", |profile, prefix| from_archive(&profile.build()?, prefix)),
    ("a git URL", from_git),
    ("the packages", from_packages),
];

pub(crate) fn run(args: &[String]) -> Result<()> {
    let profile = Profile::from_args(args)?;
    METHODS.into_iter().try_for_each(|(method, install)| install_and_use(method, |prefix| install(profile, prefix)))
}

/// The checks that need only the debug binary, which the tests have built already.
pub(crate) fn without_building() -> Result<()> {
    packages::check_files()?;
    install_script_check::with_stand_ins()?;
    install_and_use("an archive of the debug binary", |prefix| from_archive(&Profile::Debug.binary(), prefix))
}

fn install_and_use(method: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let prefix = dir.path().join("prefix");
    let home = dir.path().join("home");
    [&prefix, &home].into_iter().try_for_each(fs::create_dir)?;
    install(&prefix).with_context(|| format!("cannot install from {method}"))?;
    let mut job = command("/bin/sh");
    job.arg(root().join("xtask/main-job.sh")).arg(prefix.join("bin/greenrail")).arg(which::which("git")?);
    process::run(job.current_dir(&home).env_clear().env("HOME", &home))?;
    eprintln!("==> installed from {method}, greenrail ran and landed a job with a scripted agent");
    Ok(())
}

/// Installs with the install script.
fn from_archive(binary: &Path, prefix: &Path) -> Result<()> {
    let trial = Trial::new(&prefix.with_file_name("repository"))?;
    trial.install(&dist::pack(binary, &trial.release())?, prefix)?;
    for (file, words) in [
        ("bash-completion/completions/greenrail", "complete -F _greenrail"),
        ("fish/vendor_completions.d/greenrail.fish", "complete -c greenrail"),
        ("zsh/site-functions/_greenrail", "#compdef greenrail"),
        ("doc/greenrail/LICENSE-APACHE", "Apache License"),
        ("doc/greenrail/LICENSE-MIT", "MIT License"),
        ("doc/greenrail/README.md", "# greenrail"),
        ("doc/greenrail/THIRD-PARTY.txt", "The rusqlite developers"),
        ("doc/greenrail/crates/input/defaults.toml", "[prices"),
        ("doc/greenrail/deploy/greenrail-worker.service", "ExecStart="),
        ("man/man1/greenrail.1", ".TH greenrail 1"),
        ("man/man1/greenrail-land.1", r"\-\-squash"),
    ] {
        let content = fs::read_to_string(prefix.join("share").join(file)).unwrap_or_default();
        ensure!(content.contains(words), "the archive has no share/{file} that says `{words}`");
    }
    Ok(())
}

/// Installs what is committed.
fn from_git(profile: Profile, prefix: &Path) -> Result<()> {
    let clone = prefix.with_file_name("greenrail.git");
    process::run(command("git").args(["clone", "--quiet", "--bare", "."]).arg(&clone))?;
    process::run(cargo_install(profile, prefix).arg(format!("--git=file://{}", clone.display())).arg("greenrail"))
}

fn from_packages(profile: Profile, prefix: &Path) -> Result<()> {
    let package = packages::unpack(&prefix.with_file_name("packages"))?;
    process::run(cargo_install(profile, prefix).current_dir(package).arg("--path=."))
}

fn cargo_install(profile: Profile, prefix: &Path) -> Command {
    let mut install = cargo();
    install.current_dir(prefix).args(["install", "--locked", profile.flag(), "--root"]).arg(prefix);
    // The dependencies are built once for all three ways. A package has none of the workspace's profiles.
    install.arg("--target-dir").arg(target()).env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    install
}

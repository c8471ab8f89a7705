//! `cargo xtask bench proof`: whether real changes are proven by their tests, and their hollow twins refused.
//! The agent and the reviewer are scripts.

mod files;
mod list;
mod outcome;
mod runs;
mod summary;
mod twins;

use crate::{
    process::{self, command},
    replay::{self, Programs},
    setup,
};
use anyhow::{Context, Result, bail, ensure};
use greenrail_testkit::tools;
use list::{Language, List, Project};
use runs::{Measured, ProjectRuns};
use std::path::{Path, PathBuf};

pub(super) const USAGE: &str = "cargo xtask bench proof [NAME…] [--greenrail PROGRAM] [--jobs N] [--keep]";

struct Options {
    /// Languages, projects or single changes. With none, the whole list runs.
    names: Vec<String>,
    greenrail: Option<PathBuf>,
    /// How many projects run at once.
    jobs: usize,
    keep: bool,
}

impl Options {
    fn parse(args: &[String]) -> Result<Self> {
        let mut options = Self { names: Vec::new(), greenrail: None, jobs: 2, keep: false };
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let mut value = || args.next().with_context(|| format!("{arg} needs a value; usage: {USAGE}"));
            match arg.as_str() {
                "--greenrail" => options.greenrail = Some(std::path::absolute(value()?)?),
                "--jobs" => options.jobs = value()?.parse().context("give --jobs a number")?,
                "--keep" => options.keep = true,
                flag if flag.starts_with('-') => bail!("usage: {USAGE}"),
                name => options.names.push(name.to_owned()),
            }
        }
        Ok(options)
    }
}

pub(super) fn run(args: &[String]) -> Result<()> {
    ensure!(!crate::macos::is_this_system(), "this benchmark needs Linux, and Debian for its Go projects");
    let options = Options::parse(args)?;
    let list = list::load(&options.names)?;
    setup::for_the_corpus()?;
    let greenrail = options.greenrail.map_or_else(super::release_binary, Ok)?;

    eprintln!("==> fetching the packages");
    for change in list.projects.iter().flat_map(|project| &project.changes) {
        change.base.fetch()?;
        change.release.fetch()?;
    }
    let mut dir = replay::temp_dir("proof-")?;
    dir.disable_cleanup(options.keep);
    let dir = dir.path();
    let programs = Programs::install(&greenrail, install_tools(&list, dir)?)?;

    eprintln!("==> {} projects, with a scripted agent and a scripted reviewer", list.projects.len());
    let measure = |project: &Project| -> Result<Vec<Measured>> {
        let folder = dir.join(&project.name);
        let runs = ProjectRuns::new(project, &programs, &dir.join("tools/node_modules"), &folder)?;
        project.changes.iter().map(|change| runs.measure(change).with_context(|| change.name(&project.name))).collect()
    };
    let results = replay::in_parallel(options.jobs, &list.projects, measure);
    if options.keep {
        eprintln!("Each project's patches, reports and logs are in {}", dir.display());
    }
    let changes: Vec<_> = results.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    summary::print(&changes);
    summary::ensure_bar_is_met(&changes)
}

/// Installs the tools of the list's languages in `dir`, and returns the folders of their programs.
fn install_tools(list: &List, dir: &Path) -> Result<Vec<PathBuf>> {
    let has = |language| list.projects.iter().any(|project| project.language == language);
    if has(Language::Python) {
        let uv = tools::uv()?;
        process::run(command(&uv).current_dir(dir).args(["venv", "--quiet", "--python=/usr/bin/python3", "python"]))?;
        let install = ["pip", "install", "--quiet", "--compile-bytecode", "--link-mode=copy", "--python=./python"];
        process::run(command(&uv).current_dir(dir).args(install).args(&list.tools.pypi))?;
    }
    if has(Language::JavaScript) {
        let install = ["install", "--prefix=tools", "--silent", "--ignore-scripts", "--no-audit", "--no-fund"];
        process::run(command("npm").current_dir(dir).args(install).args(&list.tools.npm))?;
    }
    Ok(vec![dir.join("python/bin"), dir.join("tools/node_modules/.bin")])
}

//! `cargo xtask planted`: plants each bug of `planted-bugs.toml` in a copy of the rules, and requires the simulation to
//! catch it.

use crate::process::{self, cargo, command, root, target};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

const BUG_LIST: &str = "crates/simulation/planted-bugs.toml";
const CORE_SOURCES: &str = "crates/core/src";
/// How many seeds are tried after one that breaks another promise than the bug is planted against.
const FURTHER_SEEDS: usize = 5000;
/// Added to the copy of `core`, so that one build serves for every bug.
const SWITCH: &str = r#"
fn is_planted(bug: &str) -> bool {
    static PLANTED: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::env::var("GREENRAIL_PLANTED_BUG").unwrap_or_default());
    *PLANTED == bug
}
"#;

#[derive(Deserialize)]
struct BugList {
    bug: Vec<Bug>,
}

#[derive(Deserialize)]
struct Bug {
    name: String,
    /// The promise that the oracle must find broken.
    breaks: String,
    edit: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    file: PathBuf,
    find: String,
    replace: String,
}

/// The first seed that fails, and the promise that it breaks.
struct Caught {
    seed: String,
    promise: String,
}

pub(crate) fn run() -> Result<()> {
    let bugs = read_bugs()?;
    let simulation = build_with(&edited_files(&bugs)?)?;
    for Bug { name, breaks, .. } in &bugs {
        let Caught { seed, promise } = catch(&simulation, name, breaks)?;
        let without_bug = simulate(&simulation, &[("GREENRAIL_SIM_SEED", &seed)])?;
        ensure!(without_bug.is_none(), "seed {seed} also fails without the bug {name}");
        eprintln!("{name}: seed {seed} breaks {promise}");
    }
    Ok(())
}

/// The first seed with which the bug breaks `promise`. A seed stops at the first promise that is broken, and one bug
/// may break several.
fn catch(simulation: &Path, bug: &str, promise: &str) -> Result<Caught> {
    let planted = ("GREENRAIL_PLANTED_BUG", bug);
    let first = simulate(simulation, &[planted])?.with_context(|| format!("no seed catches the bug {bug}"))?;
    if first.promise == promise {
        return Ok(first);
    }
    for seed in (first.seed.parse::<u64>()? + 1..).take(FURTHER_SEEDS) {
        let caught = simulate(simulation, &[planted, ("GREENRAIL_SIM_SEED", &seed.to_string())])?;
        if let Some(caught) = caught.filter(|caught| caught.promise == promise) {
            return Ok(caught);
        }
    }
    bail!("with the bug {bug}, seed {} breaks {}, and no seed breaks {promise}", first.seed, first.promise)
}

fn read_bugs() -> Result<Vec<Bug>> {
    let list: BugList = toml::from_str(&fs::read_to_string(root().join(BUG_LIST))?).context(BUG_LIST)?;
    Ok(list.bug)
}

/// The new text of each file that changes.
fn edited_files(bugs: &[Bug]) -> Result<BTreeMap<PathBuf, String>> {
    let lib = root().join(CORE_SOURCES).join("lib.rs");
    let mut files = BTreeMap::from([(lib.clone(), fs::read_to_string(lib)? + SWITCH)]);
    for Bug { name, edit, .. } in bugs {
        for Edit { file, find, replace } in edit {
            let path = root().join(CORE_SOURCES).join(file);
            let original = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let text = files.entry(path).or_insert(original);
            let count = text.matches(find).count();
            ensure!(count == 1, "{} has `{find}` {count} times; update {name} in {BUG_LIST}", file.display());
            *text = text.replace(find, &replace.replace("BUG", &format!("crate::is_planted({name:?})")));
        }
    }
    Ok(files)
}

/// Builds the simulation in a copy of the workspace, and returns its program.
///
/// The copy shares the target folder, so no dependency is built again. Cargo tells crates apart by their path within
/// their workspace, so the copy keeps its crates one folder deeper, or they would overwrite the real ones.
fn build_with(edited: &BTreeMap<PathBuf, String>) -> Result<PathBuf> {
    let workspace = target().join("planted");
    for folder in ["crates", "xtask"] {
        mirror(&root().join(folder), &workspace.join("copy").join(folder), edited)?;
    }
    let manifest = fs::read_to_string(root().join("Cargo.toml"))?;
    let manifest = manifest.replace("\"crates/", "\"copy/crates/").replace("\"xtask\"", "\"copy/xtask\"");
    write_if_changed(&workspace.join("Cargo.toml"), manifest.as_bytes())?;
    mirror(&root().join("Cargo.lock"), &workspace.join("Cargo.lock"), edited)?;

    eprintln!("==> the simulation, with planted bugs");
    let build = ["test", "--workspace", "--test", "simulation", "--no-run", "--message-format=json-render-diagnostics"];
    let messages = process::read(cargo().args(build).current_dir(&workspace).env("CARGO_TARGET_DIR", target()))?;
    let mut messages = messages.lines().filter_map(|line| line.parse::<Value>().ok());
    messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).context("cargo built no program")
}

fn mirror(from: &Path, to: &Path, edited: &BTreeMap<PathBuf, String>) -> Result<()> {
    if let Some(text) = edited.get(from) {
        return write_if_changed(to, text.as_bytes());
    } else if from.is_file() {
        return write_if_changed(to, &fs::read(from)?);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(to)? {
        let entry = entry?;
        if !from.join(entry.file_name()).exists() {
            if entry.path().is_dir() { fs::remove_dir_all(entry.path())? } else { fs::remove_file(entry.path())? }
        }
    }
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_name() != "node_modules" {
            mirror(&entry.path(), &to.join(entry.file_name()), edited)?;
        }
    }
    Ok(())
}

/// Cargo builds again what has a newer time, so a file that is the same is left alone.
fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).ok().as_deref() != Some(bytes) {
        fs::write(path, bytes)?;
    }
    Ok(())
}

/// Runs the random seeds with these variables set. `None` if all pass.
fn simulate(simulation: &Path, variables: &[(&str, &str)]) -> Result<Option<Caught>> {
    let mut test = command(simulation);
    test.args(["--exact", "random::random_runs_keep_every_promise"]);
    test.env_remove("GREENRAIL_SIM_SEED").env_remove("GREENRAIL_SIM_SEEDS").env_remove("GREENRAIL_SIM_FROM");
    test.envs(variables.iter().copied());
    let output = test.output()?;
    if output.status.success() {
        return Ok(None);
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    let report = printed.lines().find_map(|line| line.strip_prefix("GREENRAIL_SIM_SEED=")?.split_once(':'));
    let Some((seed, promise)) = report.and_then(|(verdict, _)| verdict.split_once(" breaks ")) else {
        bail!("with {variables:?}, the simulation failed without naming a seed:\n{printed}");
    };
    Ok(Some(Caught { seed: seed.into(), promise: promise.into() }))
}

#[test]
fn every_planted_bug_still_applies() {
    edited_files(&read_bugs().unwrap()).unwrap();
}

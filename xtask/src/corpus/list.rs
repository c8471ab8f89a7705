//! The projects in `xtask/corpus.toml`.

use crate::replay::Package;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::path::PathBuf;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Project {
    pub(super) name: String,
    pub(super) ecosystem: String,
    #[serde(default)]
    pub(super) monorepo: bool,
    /// Whether `cargo xtask test` runs it.
    #[serde(default)]
    pub(super) quick: bool,
    pub(super) base: Package,
    /// Earlier releases that replace the crates in the base's workspace.
    #[serde(default)]
    pub(super) base_crates: Vec<Member>,
    pub(super) change: Change,
    pub(super) faults: Vec<Fault>,
}

/// What upstream did next.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(super) enum Change {
    /// A later release of the whole project.
    Release(Package),
    /// Later releases of the crates in a workspace, which no registry has as a whole.
    Crates(Vec<Member>),
    /// A patch that Debian took from upstream. The base gets those of Debian's patches that it builds on.
    DebianPatch {
        patch: Patch,
        #[serde(default)]
        builds_on: Vec<Patch>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Member {
    pub(super) folder: PathBuf,
    pub(super) release: Package,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Patch {
    pub(super) name: String,
    pub(super) sha256: String,
}

/// An edit that makes the change wrong.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fault {
    pub(super) file: PathBuf,
    /// Its first occurrence is replaced.
    pub(super) find: String,
    pub(super) replace: String,
    /// Text that a check prints when it fails because of this edit.
    pub(super) symptom: String,
}

pub(super) fn projects() -> Result<Vec<Project>> {
    #[derive(Deserialize)]
    struct List {
        projects: Vec<Project>,
    }
    let list: List = toml::from_str(include_str!("../../corpus.toml")).context("cannot read xtask/corpus.toml")?;
    Ok(list.projects)
}

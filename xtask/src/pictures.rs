//! `cargo xtask pictures`: makes the README's pictures, each with a script under `xtask/pictures/`.

use crate::process::{self, cargo, command, root, target};
use anyhow::{Context, Result};
use greenrail_testkit::tools;
use std::fs;

/// Each script, and the file under `docs/pictures` that it is given to write.
const PICTURES: &[(&str, &str)] = &[("terminal", "terminal.svg"), ("dashboard", "dashboard.png")];

pub(crate) fn run() -> Result<()> {
    process::run(cargo().args(["build", "--package", "greenrail"]))?;
    let chromium = which::which("chromium").context("chromium is not on PATH; `cargo xtask setup` installs it")?;
    fs::create_dir_all(root().join("docs/pictures"))?;
    for (name, file) in PICTURES {
        let mut node = command("node");
        node.args([format!("xtask/pictures/{name}.mjs"), format!("docs/pictures/{file}")]);
        node.env("NODE_PATH", tools::install_browser()?).env("CHROMIUM", &chromium);
        process::run(node.env("GREENRAIL", target().join("debug/greenrail")))?;
    }
    Ok(())
}

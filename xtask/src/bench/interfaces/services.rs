//! Gives a machine a PostgreSQL server, and stand-ins for GitHub and Asana. They are an example of `testkit`, which keeps
//! their libraries out of xtask's own build.

use crate::{bench::machine::Machine, process::cargo};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;
use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

#[derive(Deserialize)]
struct Addresses {
    remote: String,
    forge: String,
    asana: String,
    project: String,
    token: String,
    store: String,
}

/// The servers end when this is dropped.
pub(super) struct Services {
    process: Child,
    /// The tables of the configuration that name them.
    pub(super) config: String,
    pub(super) store_url: String,
}

impl Services {
    pub(super) fn start(machine: &mut Machine) -> Result<Self> {
        let bare = machine.path("origin");
        let mut example = cargo();
        example.args(["run", "--quiet", "-p", "greenrail-testkit", "--example", "services", "--"]).arg(&bare);
        let mut process = example.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().context("it has no pipe")?).read_line(&mut line)?;
        let Addresses { remote, forge, asana, project, token, store } =
            serde_json::from_str(&line).context("the services did not start")?;

        machine.sh(&format!(
            "git clone -q --bare . ../origin; git init -q --bare ../exchange; git remote add origin {remote}
            git config \"url.${{PWD%/*}}/origin.insteadOf\" {remote}; git fetch -q origin"
        ))?;
        machine.variables.extend([("GH_TOKEN", token.clone()), ("ASANA_TOKEN", token)]);
        let config = format!(
            "[forge]\napi_url = '{forge}'\n[asana]\napi_url = '{asana}'\nproject = '{project}'\n[store]\nexchange = {}",
            json!(machine.path("exchange"))
        );
        Ok(Self { process, config, store_url: store })
    }
}

impl Drop for Services {
    /// Waiting closes the process's stdin first.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

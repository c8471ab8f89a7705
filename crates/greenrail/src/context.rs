//! What every command is given.

use crate::{
    arguments::Cli,
    document::Document,
    exit::{Exit, Result},
    output,
    signals::Signals,
};
use greenrail_engine::{Service, core::view::RunView};
use serde::Serialize;
use std::path::PathBuf;

pub(crate) struct Context {
    pub service: Service,
    /// `-C`. A path that the user gives is relative to it.
    pub dir: PathBuf,
    pub json: bool,
    pub signals: Signals,
}

/// A run, with what one command adds to it.
#[derive(Serialize)]
pub(crate) struct RunWith<'a, T> {
    #[serde(flatten)]
    pub run: &'a RunView,
    #[serde(flatten)]
    pub more: T,
}

impl Context {
    pub(crate) fn new(cli: &Cli) -> Result<Self> {
        let dir = cli.dir.clone().unwrap_or_else(|| ".".into());
        let service = Service::open(&dir, cli.config.as_deref())?;
        Ok(Self { service, dir, json: cli.json, signals: Signals::install()? })
    }

    /// Prints `value` for `--json`, and otherwise the page.
    pub(crate) fn show(&self, value: &impl Serialize, page: impl FnOnce() -> Document) -> Result<Exit> {
        if self.json { output::json(value) } else { output::document(&page()) }.map(|()| Exit::Done)
    }
}

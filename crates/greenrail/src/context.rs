//! What every command is given.

use crate::{
    arguments::Cli,
    document::Document,
    exit::{Exit, Result},
    follow, output, pages,
    signals::Signals,
};
use greenrail_core::{
    run::WaitKind,
    view::{Report, RunView},
};
use greenrail_engine::Service;
use greenrail_types::ids::RunId;
use serde::Serialize;
use std::path::PathBuf;

pub(crate) struct Context {
    pub service: Service,
    /// `-C`. A path that the user gives is relative to it.
    pub dir: PathBuf,
    /// `--config`.
    pub config_file: Option<PathBuf>,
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
        Ok(Self { service, dir, config_file: cli.config.clone(), json: cli.json, signals: Signals::install()? })
    }

    /// For a command that reaches a remote, and may have to ask for a password there.
    pub(crate) fn service_for_remotes(&self) -> Service {
        if !self.json && follow::is_attended() { self.service.prompting() } else { self.service.clone() }
    }

    /// Prints `value` for `--json`, and otherwise the page.
    pub(crate) fn show(&self, value: &impl Serialize, page: impl FnOnce() -> Document) -> Result<Exit> {
        if self.json { output::json(value) } else { output::document(&page()) }.map(|()| Exit::Done)
    }

    /// Prints a run. A plan that waits for approval comes first, so that it is seen before it is approved.
    pub(crate) fn show_run(&self, report: &Report, page: fn(&Report) -> Document) -> Result<Exit> {
        let run = &report.run;
        let awaits_approval = !self.json && run.waits_for(WaitKind::Plan);
        let plan = awaits_approval.then(|| self.service.plan(&RunId::new(&run.id))).transpose()?;
        let plan = plan.into_iter().flat_map(|(plan, _)| pages::plan::plan(&plan).sections);
        self.show(run, || Document::of(plan.chain(page(report).sections)))
    }
}

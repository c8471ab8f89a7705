//! What every command is given: the engine's service, the global flags, and ways to print a result.

use crate::{
    document::Document,
    exit::{Exit, Result},
    output, pages,
    signals::Signals,
    tty,
};
use greenrail_core::cause::WaitKind;
use greenrail_engine::Service;
use greenrail_types::ids::RunId;
use greenrail_view::{Report, RunView};
use serde::Serialize;
use std::path::PathBuf;

pub(crate) struct Context {
    pub service: Service,
    /// The folder given with `-C`. Every path that the user gives is relative to it.
    pub dir: PathBuf,
    /// The file given with `--config`.
    pub config_file: Option<PathBuf>,
    pub json: bool,
    pub signals: Signals,
    /// Builds the definition of the whole command line, from which completions and manual pages are made.
    pub grammar: fn() -> clap::Command,
}

/// The JSON of a run, with the extra fields that one command adds to it.
#[derive(Serialize)]
pub(crate) struct RunWithExtras<'a, T> {
    #[serde(flatten)]
    pub run: &'a RunView,
    #[serde(flatten)]
    pub more: T,
}

impl Context {
    pub(crate) fn open(
        dir: Option<PathBuf>,
        config_file: Option<PathBuf>,
        json: bool,
        grammar: fn() -> clap::Command,
    ) -> Result<Self> {
        let dir = dir.unwrap_or_else(|| ".".into());
        let service = Service::open(&dir, config_file.as_deref())?;
        Ok(Self { service, dir, config_file, json, signals: Signals::install()?, grammar })
    }

    /// The service for a command that contacts a git remote. If a person is at the terminal, git may ask for a
    /// password.
    pub(crate) fn service_for_remotes(&self) -> Service {
        if !self.json && tty::can_prompt() { self.service.prompting() } else { self.service.clone() }
    }

    /// Prints `value` for `--json`, and otherwise the page.
    pub(crate) fn show(&self, value: &impl Serialize, page: impl FnOnce() -> Document) -> Result<Exit> {
        if self.json {
            output::json(value)?;
        } else {
            output::document(&page())?;
        }
        Ok(Exit::Done)
    }

    /// Prints a run. A plan that waits for approval comes first, so that it is seen before it is approved.
    pub(crate) fn show_run(&self, report: &Report, page: fn(&Report) -> Document) -> Result<Exit> {
        let run = &report.run;
        let mut sections = Vec::new();
        if !self.json && run.waits_for(WaitKind::Plan) {
            let (plan, _) = self.service.plan(&RunId::new(&run.id))?;
            sections = pages::plan::plan(&plan).sections;
        }
        self.show(run, || Document::of(sections.into_iter().chain(page(report).sections)))
    }
}

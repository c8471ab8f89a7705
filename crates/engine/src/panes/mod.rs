//! Gives each agent a pane in tmux or Herdr, which this module calls the host.
//!
//! A pane only reads the files that the agent's supervisor writes. No work runs in it, so neither closing it nor a
//! failure of its host can affect the run.

mod hosts;
mod manifest;

pub use manifest::follow;

use self::{hosts::Opening, manifest::PaneManifest};
use crate::{failure_log, home::Home, log::OrLog, subprocess::other_failure, threads};
use greenrail_core::{
    cause::{ToolFailure, Warning},
    job::Job,
    run::Run,
};
use greenrail_messages::Describe;
use greenrail_types::{
    config::PaneHost,
    ids::{RunId, TaskId},
};
use greenrail_view::job_heading;
use std::{
    collections::HashMap,
    path::Path,
    sync::mpsc::{self, Sender},
    thread::JoinHandle,
};
use tracing::{debug, warn};

/// In a run's folder: a line for each pane that did not open.
const FAILURES: &str = "panes.log";

pub(crate) struct Panes {
    host: PaneHost,
    home: Home,
    run: RunId,
    /// The open panes, each with its label, by the task that holds the agent's workspace.
    open: HashMap<TaskId, (String, PaneManifest)>,
    /// An extra pane that keeps the run's own tmux session from closing between two agents.
    placeholder: Option<PaneManifest>,
    /// A thread talks to the host, which may be slow.
    opener: Option<(Sender<Opening>, JoinHandle<()>)>,
}

impl Panes {
    pub(crate) fn new(home: &Home, run: &RunId, host: PaneHost) -> Self {
        Self { host, home: home.clone(), run: run.clone(), open: HashMap::new(), placeholder: None, opener: None }
    }

    /// Opens and closes panes to match the run. It never waits for the host, and never fails.
    pub(crate) fn observe(&mut self, run: &Run) {
        if self.host == PaneHost::None {
            return;
        }
        self.open.retain(|task, _| run.tasks().is_unsettled(task));
        for (id, job) in run.jobs().active().map(|(id, open)| (id, &open.job)) {
            let Some((mut tasks, title)) = job_heading(job) else { continue };
            if let Job::Call(call) = job {
                let label = format!("{}/{}", call.role, call.tier);
                // A task that moves to a higher tier gets another agent, and so a new pane.
                if self.open.get(&call.task).is_none_or(|(shown, _)| *shown != label) {
                    self.open_placeholder();
                    let manifest = self.open_pane(&label, &format!("{} of {}", call.subject, self.run));
                    self.open.extend(manifest.map(|manifest| (call.task.clone(), (label, manifest))));
                }
                tasks = vec![call.task.clone()];
            }
            for task in &tasks {
                if let Some((_, manifest)) = self.open.get_mut(task) {
                    manifest.list(&self.home.job(&self.run, id), &title);
                }
            }
        }
    }

    /// Closes every pane.
    pub(crate) fn finish(self) {
        drop((self.open, self.placeholder));
        if let Some((openings, thread)) = self.opener {
            drop(openings);
            if thread.join().is_err() {
                debug!("the thread that opens panes has panicked");
            }
        }
    }

    fn open_placeholder(&mut self) {
        if self.placeholder.is_none() && hosts::needs_a_session(self.host) {
            let title = format!("Each agent of {} has a window in this session", self.run);
            self.placeholder = self.open_pane("greenrail", &title);
        }
    }

    fn open_pane(&mut self, label: &str, title: &str) -> Option<PaneManifest> {
        let host = self.host;
        let run = self.run.clone();
        let dir = self.home.run(&self.run);
        let manifest = PaneManifest::create(&dir, title).map_err(|cause| record(&dir, &other_failure(cause))).ok()?;
        let (openings, _) = self.opener.get_or_insert_with(|| {
            let (openings, asked) = mpsc::channel::<Opening>();
            let open_each = move || {
                for opening in asked {
                    if opening.manifest.exists()
                        && let Err(cause) = hosts::open(host, &run, &opening)
                    {
                        record(&dir, &cause);
                    }
                }
            };
            (openings, threads::spawn_or_panic("panes", open_each))
        });
        openings
            .send(Opening { label: label.to_owned(), manifest: manifest.path().to_owned() })
            .or_log("ask for a pane");
        Some(manifest)
    }
}

fn record(run_dir: &Path, failure: &ToolFailure) {
    warn!(cause = failure.in_english(), "cannot open a pane");
    let log = failure_log::open(&run_dir.join(FAILURES));
    log.and_then(|log| failure_log::append(log, failure)).or_log("record the failure of a pane");
}

pub(crate) fn warnings(home: &Home, run: &RunId) -> Vec<Warning> {
    let failures = failure_log::read(&home.run(run).join(FAILURES), |detail| ToolFailure::Other { detail });
    failures.into_iter().map(|failure| Warning::PaneNotOpened { failure }).collect()
}

//! Work on several runs that goes on in a process of its own: a backlog, or the landing of several.

use super::runs::session::{NoObserver, Session};
use crate::{
    error::{Error, Kind, Result},
    files::create_private,
    notify::as_input,
    self_command,
    service::{
        Service,
        backlog::{BacklogItem, BacklogRequest},
        repositories::Repository,
    },
    threads,
};
use greenrail_core::run::LandRequest;
use greenrail_types::ids::RunId;
use serde::{Deserialize, Serialize};
use std::{
    fs::File,
    io,
    process::Stdio,
    sync::mpsc::{self, Receiver},
    time::Duration,
};

/// In the state folder: why a process for background work has failed.
const ERRORS: &str = "background.log";
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
enum BackgroundWork {
    Backlog(Box<BacklogRequest>),
    Land(Vec<RunId>, LandRequest),
}

impl Service {
    /// Checks the backlog as a dry run does, and returns once a process of its own has taken it.
    pub fn backlog_in_background(&self, request: &BacklogRequest) -> Result<Vec<BacklogItem>> {
        let items = self.preview_backlog(request)?;
        self.require_backlog_is_free(request)?;
        let process = self.start_process(&BackgroundWork::Backlog(Box::new(request.clone())), "backlog")?;
        while !self.is_backlog_taken(request)? && !self.has_ended(&process, POLL_INTERVAL)? {}
        Ok(items)
    }

    /// The service for a client's backlog, with the request as [`Self::fit_to`] completes it.
    pub fn for_backlog_of_client(&self, repository: &Repository, request: &mut BacklogRequest) -> Result<Self> {
        let service = self.in_repository(repository)?;
        service.fit_to(repository, &mut request.each)?;
        request.source.file().map(|path| service.require_in_checkout(path)).transpose()?;
        Ok(service)
    }

    /// Returns whether the landings have ended within `patience`. If not, they go on.
    pub fn land_in_background(&self, ids: &[RunId], request: LandRequest, patience: Duration) -> Result<bool> {
        self.has_ended(&self.start_process(&BackgroundWork::Land(ids.to_vec(), request), "land")?, patience)
    }

    fn has_ended(&self, process: &Receiver<bool>, patience: Duration) -> Result<bool> {
        match process.recv_timeout(patience) {
            Ok(false) => {
                let log = self.home.root().join(ERRORS);
                Err(Error::failed(Kind::Failed, format!("the process for that has failed; see {}", log.display())))
            }
            ended => Ok(ended.is_ok()),
        }
    }

    /// Starts the process. The channel gives whether it has succeeded, once it has ended.
    fn start_process(&self, work: &BackgroundWork, kind: &str) -> Result<Receiver<bool>> {
        let log = self.home.root().join(ERRORS);
        let mut command = self_command::background(kind).map_err(Error::Files)?;
        self.pass_on_to(&mut command)?;
        let mut start = || {
            create_private(self.home.root())?;
            let errors = File::options().create(true).append(true).open(&log)?;
            command.current_dir(&self.dir).stdin(as_input(work)?).stdout(Stdio::null()).stderr(errors).spawn()
        };
        let mut child = start().map_err(|cause| {
            Error::failed_because(Kind::Failed, format!("cannot start a process for that: {cause}; try again"), cause)
        })?;
        let (tell, ended) = mpsc::channel();
        threads::spawn("background-wait", move || tell.send(child.wait().is_ok_and(|status| status.success())))
            .map_err(Error::Files)?;
        Ok(ended)
    }
}

/// The main function of the process.
pub(crate) fn main() -> Result<()> {
    let service = Service::of_detached_process()?;
    match serde_json::from_reader(io::stdin().lock()).map_err(Error::internal)? {
        BackgroundWork::Backlog(request) => service.backlog(&request, &|_run, _line| {}).map(drop),
        BackgroundWork::Land(ids, request) => {
            let follow =
                |session: Session| session.interrupt_on_signals().and_then(|()| session.follow(&mut NoObserver));
            service.land_together(&ids, &request, follow).map(drop)
        }
    }
}

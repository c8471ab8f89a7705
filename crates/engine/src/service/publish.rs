//! Publishing a run: the one way in, for every front end.

use super::Service;
use crate::error::{Error, Result};
use greenrail_core::{
    ids::RunId,
    run::{Approval, Command},
};

#[derive(Clone, Debug, Default)]
pub struct PublishRequest {
    /// Makes this the approval of a run that waits for it at that version.
    pub version: Option<u64>,
    /// Of the pull request.
    pub title: Option<String>,
    pub body: Option<String>,
}

impl PublishRequest {
    pub fn approval(&self) -> Command {
        Command::Approve { approval: Some(Approval::Publication), version: self.version, message: None }
    }
}

impl Service {
    /// There is no forge to publish to yet, so this always refuses.
    pub fn publish(&self, id: &RunId, request: PublishRequest) -> Result<()> {
        self.rehearse(id, request.approval())?;
        Err(Error::Refused(format!(
            "this greenrail cannot open pull requests, so nothing was pushed and {id} still waits; end it without one, and push {} yourself",
            id.branch()
        )))
    }
}

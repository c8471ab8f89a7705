//! A pull request as a forge has it, and which one a run adds to.

use greenrail_core::run::Refused;
use greenrail_types::{ids::Oid, publication::PullRequest};

/// A pull request from the run branch, as the forge has it now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExistingPullRequest {
    pub id: PullRequest,
    pub state: PullState,
    pub is_draft: bool,
    pub title: String,
    pub body: String,
    pub target: String,
    pub head: Option<Oid>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// The one pull request to add to, if there is one. A second is never opened beside one of the run's that was closed;
/// one from an earlier branch of the same name is none of the run's business.
pub fn pull_request_to_update(
    found: Vec<ExistingPullRequest>,
    known: Option<&PullRequest>,
    commit: &Oid,
) -> Result<Option<ExistingPullRequest>, Refused> {
    let is_known = |pull: &ExistingPullRequest| known.is_some_and(|known| known.url == pull.id.url);
    let (open, ended): (Vec<_>, Vec<_>) = found.into_iter().partition(|pull| pull.state == PullState::Open);
    if let Some(open) = open.into_iter().max_by_key(is_known) {
        return Ok(Some(open));
    }
    match ended.iter().find(|pull| is_known(pull) || pull.head.as_ref() == Some(commit)) {
        Some(ExistingPullRequest { id, state: PullState::Merged, .. }) => {
            Err(Refused(format!("{} has been merged, and takes no more; start a new run for further work", id.url)))
        }
        Some(ExistingPullRequest { id, .. }) => {
            Err(Refused(format!("{} was closed, and no second one is opened; reopen it, and try again", id.url)))
        }
        None => Ok(None),
    }
}

//! A pull request as a forge has it, and which one a run adds to.

use crate::error::{Error, Result};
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

/// The pull request that a run should update, or `None` if it should open one. `known` is the one that it opened
/// earlier, and `commit` is its head.
///
/// If the run's pull request was merged or closed, that is an error: greenrail opens no second one. A closed pull
/// request from an earlier branch of the same name is ignored.
pub fn pull_request_to_update(
    found: Vec<ExistingPullRequest>,
    known: Option<&PullRequest>,
    commit: &Oid,
) -> Result<Option<ExistingPullRequest>> {
    let is_known = |pull: &ExistingPullRequest| known.is_some_and(|known| known.url == pull.id.url);
    let (open, ended): (Vec<_>, Vec<_>) = found.into_iter().partition(|pull| pull.state == PullState::Open);
    if let Some(open) = open.into_iter().max_by_key(is_known) {
        return Ok(Some(open));
    }
    match ended.iter().find(|pull| is_known(pull) || pull.head.as_ref() == Some(commit)) {
        Some(ExistingPullRequest { id, state: PullState::Merged, .. }) => {
            Err(Error::PullRequestMerged { url: id.url.clone() })
        }
        Some(ExistingPullRequest { id, .. }) => Err(Error::PullRequestClosed { url: id.url.clone() }),
        None => Ok(None),
    }
}

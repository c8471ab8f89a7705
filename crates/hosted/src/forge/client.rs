//! What greenrail asks of a forge. Each forge implements this for its own API, and decides nothing.

use super::{content::PullRequestContent, pull_request::ExistingPullRequest};
use crate::{error::Result, ticket::TrackerItem};
use greenrail_types::publication::{PullRequest, Remark};

/// One repository on a forge.
pub trait Forge {
    /// The pull requests from this branch, in any state.
    fn pull_requests(&self, branch: &str) -> Result<Vec<ExistingPullRequest>>;

    /// Opens a draft pull request. A lost answer is not retried here, since that could open a second one.
    fn open_draft(&self, branch: &str, content: &PullRequestContent) -> Result<PullRequest>;

    /// Sends only the fields that differ. It does not change whether the pull request is a draft.
    fn update(&self, pull: &ExistingPullRequest, content: &PullRequestContent) -> Result<()>;

    /// The unresolved review threads, then the CI jobs that failed on the pull request's latest commit.
    fn remarks(&self, pull: &ExistingPullRequest) -> Result<Vec<Remark>>;

    fn issue(&self, number: u64) -> Result<TrackerItem>;

    /// The open issues that have this label, each with its number, oldest first.
    fn open_issues(&self, label: &str) -> Result<Vec<(u64, TrackerItem)>>;

    fn remove_label(&self, issue: u64, label: &str) -> Result<()>;
}

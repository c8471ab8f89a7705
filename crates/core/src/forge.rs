//! Publishing a run: where it goes, what is said about it there, and what comes back from review.

pub mod account;
pub mod address;
pub mod defuse;
pub mod review;
#[cfg(test)]
mod tests;
pub mod token;

use crate::{config::ForgeKind, ids::Oid, run::Refused, snapshot::Snapshot};
use serde::{Deserialize, Serialize};

/// Both services take 255, and GitLab's mark of a draft is part of the title.
pub(crate) const TITLE_CHARS: usize = 240;
/// Leaves most of the smallest limit on a body for the report.
pub const NOTE_CHARS: usize = 20_000;

/// What a person approves, beside the commit. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    /// The name of a git remote.
    pub remote: String,
    /// `None` only pushes.
    pub draft: Option<Draft>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub project: Project,
    /// The branch that it asks to be merged into.
    pub target: String,
    /// `None` takes one from the goal, or keeps the one that is there.
    pub title: Option<String>,
    /// The approver's own words, which stand above the report.
    pub note: Option<String>,
}

/// A repository on a forge, and how to reach it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    pub kind: ForgeKind,
    /// With no slash at the end.
    pub api_url: String,
    /// `owner/name`, or GitLab's longer path.
    pub repo: String,
    /// The repository that the branch is pushed to, if that is another.
    pub fork: Option<String>,
    /// `None` if no token belongs to this host.
    pub token: Option<token::Source>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
}

/// A pull request from the run branch, as the forge has it now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Existing {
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

/// Commits that someone else pushed to the run branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Theirs {
    pub tip: Oid,
    /// Where they part from the run branch.
    pub base: Oid,
    /// The two merged. `None` if they conflict.
    pub merged: Option<Snapshot>,
}

/// The one pull request to add to, if there is one. A second is never opened beside one of the run's that was closed;
/// one from an earlier branch of the same name is none of the run's business.
pub fn to_update(found: Vec<Existing>, known: Option<&PullRequest>, commit: &Oid) -> Result<Option<Existing>, Refused> {
    let is_known = |pull: &Existing| known.is_some_and(|known| known.url == pull.id.url);
    let (open, ended): (Vec<_>, Vec<_>) = found.into_iter().partition(|pull| pull.state == PullState::Open);
    if let Some(open) = open.into_iter().max_by_key(is_known) {
        return Ok(Some(open));
    }
    match ended.iter().find(|pull| is_known(pull) || pull.head.as_ref() == Some(commit)) {
        Some(Existing { id, state: PullState::Merged, .. }) => {
            Err(Refused(format!("{} has been merged, and takes no more; start a new run for further work", id.url)))
        }
        Some(Existing { id, .. }) => {
            Err(Refused(format!("{} was closed, and no second one is opened; reopen it, and try again", id.url)))
        }
        None => Ok(None),
    }
}

impl Draft {
    pub(crate) fn validate(&self) -> Result<(), Refused> {
        let is_fit = |title: &String| {
            !title.trim().is_empty() && title.chars().count() <= TITLE_CHARS && !title.contains(char::is_control)
        };
        if !self.title.iter().all(is_fit) {
            return Err(Refused(format!(
                "a title is one line of 1 to {TITLE_CHARS} characters; change it, or give none"
            )));
        }
        if self.note.as_ref().is_some_and(|note| note.chars().count() > NOTE_CHARS) {
            return Err(Refused(format!(
                "the body is over {NOTE_CHARS} characters; shorten it, as the report follows it"
            )));
        }
        Ok(())
    }
}

impl ForgeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "GitHub",
            Self::GitLab => "GitLab",
        }
    }

    /// The most characters in the body of a pull request.
    pub(crate) fn body_chars(self) -> usize {
        match self {
            Self::GitHub => 65_536,
            // Its limit is a mebibyte, and a character takes up to four bytes.
            Self::GitLab => 262_144,
        }
    }
}

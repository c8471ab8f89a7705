//! Where a run is published, what is said about it there, and what comes back from review.

use crate::{config::ForgeKind, ids::Oid, snapshot::Snapshot};
use serde::{Deserialize, Serialize};

/// Both services take 255, and GitLab's mark of a draft is part of the title.
pub const TITLE_CHARS: usize = 240;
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
    pub token: Option<TokenSource>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
}

/// Commits that someone else pushed to the run branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteCommits {
    pub tip: Oid,
    /// Where they part from the run branch.
    pub base: Oid,
    /// The two merged. `None` if they conflict.
    pub merged: Option<Snapshot>,
}

impl ForgeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "GitHub",
            Self::GitLab => "GitLab",
        }
    }
}

/// Where to find a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TokenSource {
    Variable(String),
    /// What GitHub's `gh` has stored for this host, if it is installed and signed in.
    Gh {
        host: String,
    },
}

/// The report that a pull request carries.
/// All of its text is raw, and may be anybody's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequestBody {
    pub goal: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub heading: String,
    pub quote: Option<String>,
    pub entries: Vec<String>,
    /// How many entries there are besides.
    pub more: usize,
}

impl Part {
    /// The most entries that a part keeps.
    pub const MOST_ENTRIES: usize = 100;

    pub fn new(heading: &str, entries: impl IntoIterator<Item = String>) -> Self {
        let mut entries = entries.into_iter();
        let kept = entries.by_ref().take(Self::MOST_ENTRIES).collect();
        Self { heading: heading.to_owned(), quote: None, entries: kept, more: entries.count() }
    }
}

/// One task gets this many remarks. The next follow-up takes the rest.
pub const MOST_REMARKS: usize = 40;

/// One thing that a reviewer or CI said about a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    /// Changes when there is something new in it, so that nothing is paid for twice.
    pub key: String,
    pub about: RemarkSubject,
    pub text: String,
    pub is_log: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RemarkSubject {
    CommentOnChange,
    CommentOnFile {
        path: String,
        line: Option<u64>,
    },
    FailedJob {
        name: String,
    },
    /// A sentence in a journal of format 1.
    #[serde(untagged)]
    Recorded(String),
}

/// What a run keeps of the tracker's item that it came from, beside the goal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub url: String,
    pub acceptance: Vec<String>,
    pub was_closed: bool,
}

//! Where a run is published, the text of its pull request, and what comes back from review.

use crate::{config::ForgeKind, ids::Oid, snapshot::Snapshot};
use serde::{Deserialize, Serialize};

/// The longest title. GitHub and GitLab allow 255 characters, and on GitLab the `Draft:` prefix counts too.
pub const TITLE_CHARS: usize = 240;
/// The longest note. It leaves most of a pull request's body for the report, even on the forge that allows least.
pub const NOTE_CHARS: usize = 20_000;

/// Where and how to publish, as a person approves it together with the commit. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    /// The name of a git remote.
    pub remote: String,
    /// The pull request to open. With `None`, the branch is only pushed.
    pub draft: Option<Draft>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub project: Project,
    /// The branch to merge into.
    pub target: String,
    /// With `None`, a new pull request gets a title from the goal, and an existing one keeps its title.
    pub title: Option<String>,
    /// The approver's own words, which are shown above the report.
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
    /// Their merge base with the run branch.
    pub base: Oid,
    /// The merge of `tip` and the run branch. `None` if they conflict.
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

/// The report in a pull request's body. Its text is untrusted, and not yet escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequestBody {
    pub title: String,
    pub parts: Vec<BodySection>,
    /// The repository's template for pull requests, as it was before the run.
    pub template: Option<String>,
}

/// What a section is about. A heading of a template that asks for this gets the section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    Change,
    Reason,
    Ticket,
    Testing,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BodySection {
    pub topic: Topic,
    pub heading: String,
    pub quote: Option<String>,
    /// Texts in Markdown, whose formatting is kept.
    pub prose: Vec<String>,
    pub entries: Vec<String>,
    /// How many entries are left out.
    pub more: usize,
}

impl BodySection {
    /// The most entries that a section keeps.
    pub const MAX_ENTRIES: usize = 100;

    pub fn new(topic: Topic, heading: &str, entries: impl IntoIterator<Item = String>) -> Self {
        let mut entries = entries.into_iter();
        let kept = entries.by_ref().take(Self::MAX_ENTRIES).collect();
        let more = entries.count();
        Self { topic, heading: heading.to_owned(), quote: None, prose: Vec::new(), entries: kept, more }
    }

    pub fn is_empty(&self) -> bool {
        self.quote.is_none() && self.prose.is_empty() && self.entries.is_empty()
    }
}

/// One task gets at most this many remarks. The next follow-up takes the rest.
pub const MOST_REMARKS: usize = 40;

/// One thing that a reviewer or CI said about a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    /// Identifies the remark, so that an agent is not given it twice. A new reply in a thread changes the key.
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

/// The issue or card that a run was started from. Its text is the run's goal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub url: String,
    pub acceptance: Vec<String>,
    pub was_closed: bool,
}

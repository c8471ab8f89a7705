//! Ids and names. Each has its own type, so that they cannot be mixed up.

pub use crate::oid::{InvalidOid, Oid};
use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(name: impl Into<String>) -> Self {
                Self(name.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self::new(name)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(RunId);
name!(
    /// Judges and tamper reviewers have ids with a dot, which no user's task can have.
    TaskId
);
name!(
    /// A key of `[agents]`.
    AgentName
);
name!(
    /// A key of `[models]`.
    ModelName
);
name!(RoleName);
name!(Tier);
name!(WaitId);

/// The longest id of a run or a task.
pub const MAX_ID_LEN: usize = 80;

/// Whether a user may give this id to a run or a task. Ids become parts of ref names and of paths.
pub fn is_valid_id(id: &str) -> bool {
    (1..=MAX_ID_LEN).contains(&id.len())
        && !id.starts_with('-')
        && id.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

impl RunId {
    /// The run branch, without `refs/heads/`.
    pub fn branch(&self) -> String {
        format!("greenrail/{self}")
    }

    /// The prefix of every private ref of this run.
    pub fn refs(&self) -> String {
        format!("refs/greenrail/{self}/")
    }

    /// The ref that keeps one of the run's commits from garbage collection. No task id has an underscore, so it cannot
    /// clash with a task's snapshots.
    pub fn pin(&self, name: impl fmt::Display) -> String {
        format!("{}_pins/{name}", self.refs())
    }

    /// The ref that keeps a commit named in the journal, until the run is deleted.
    pub fn commit_pin(&self, commit: &Oid) -> String {
        self.pin(format_args!("commit-{commit}"))
    }

    /// The ref of a commit in the exchange. The commit's id is in the name, so a late push cannot replace it.
    pub fn shared_ref(&self, commit: &Oid) -> String {
        format!("{}_shared/{commit}", self.refs())
    }

    /// The ref, in the exchange, of a snapshot that was taken while a job's agent was running.
    pub fn draft_ref(&self, job: JobId, commit: &Oid) -> String {
        format!("{}_drafts/{job}-{commit}", self.refs())
    }

    /// The ref of a task's `number`th snapshot.
    pub fn saved_ref(&self, task: &TaskId, number: u32) -> String {
        format!("{}{task}/{number}", self.refs())
    }
}

impl Tier {
    pub fn fast() -> Self {
        Self::new("fast")
    }

    pub fn balanced() -> Self {
        Self::new("balanced")
    }

    pub fn frontier() -> Self {
        Self::new("frontier")
    }

    /// The next tier up. For a tier that a user defined, that is `frontier`.
    pub fn above(&self) -> Option<Self> {
        match self.as_str() {
            "fast" => Some(Self::balanced()),
            "frontier" => None,
            _ => Some(Self::frontier()),
        }
    }
}

impl RoleName {
    pub fn scout() -> Self {
        Self::new("scout")
    }

    pub fn planner() -> Self {
        Self::new("planner")
    }

    pub fn implementer() -> Self {
        Self::new("implementer")
    }

    pub fn reviewer() -> Self {
        Self::new("reviewer")
    }
}

/// Counts up from 1 within a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct JobId(pub u32);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

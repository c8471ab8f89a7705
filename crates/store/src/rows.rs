//! What goes into a store, and what comes out.

use greenrail_core::{decisions::Scope, failure::FailureClass, ids::RunId, time::Timestamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRun {
    pub id: RunId,
    /// The same for every checkout of one repository.
    pub repo: String,
    pub created: Timestamp,
    pub records: Vec<NewRecord>,
    /// What a listing shows, without reading the records.
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRecord {
    /// The version of the format of `json`.
    pub version: u32,
    pub json: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub seq: u64,
    pub version: u32,
    pub json: String,
}

/// All that one step of a run writes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Append {
    pub records: Vec<NewRecord>,
    pub summary: Option<String>,
    /// The inbox entry that this step handles, and the reply to it.
    pub handled: Option<(EntryId, String)>,
    pub health: Vec<Health>,
    pub memories: Vec<Memory>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunRow {
    pub id: RunId,
    pub repo: String,
    pub created: Timestamp,
    pub next_seq: u64,
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolved {
    Exact(RunId),
    Unique(RunId),
    /// The first few that match.
    Ambiguous(Vec<RunId>),
    None,
}

/// Never used twice in one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId(pub i64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub id: EntryId,
    pub command: String,
}

/// A model to skip for a while. Of two marks with one key, the one that lasts longer stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub key: String,
    pub class: FailureClass,
    pub message: String,
    pub until: Timestamp,
}

/// Never used twice in one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryId(pub i64);

/// An answer of the user's, kept for later runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    pub key: String,
    pub question: String,
    pub answer: String,
    pub scope: Scope,
    /// The repository's key or the project's name. Empty for the global scope.
    pub scope_value: String,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
}

/// A repository that servers may use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registration {
    pub name: String,
    /// As in [`NewRun::repo`].
    pub repo: String,
    pub path: String,
    pub default_branch: Option<String>,
    /// JSON.
    pub checks: String,
}

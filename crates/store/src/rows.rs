//! What goes into a store, and what comes out.

use greenrail_core::{decisions::Scope, failure::FailureClass};
use greenrail_types::{
    ids::{RunId, is_valid_id},
    time::Timestamp,
};
use serde::{Serialize, de::DeserializeOwned};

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
pub struct StoredRecord {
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
    pub health: Vec<HealthMark>,
    pub memories: Vec<StoredAnswer>,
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
pub enum RunLookup {
    Exact(RunId),
    Unique(RunId),
    /// The first few that match.
    Ambiguous(Vec<RunId>),
    None,
}

impl RunLookup {
    /// `find` gives the first few ids that start with `name`, in order.
    pub(crate) fn by_prefix<E>(name: &str, find: impl FnOnce() -> Result<Vec<RunId>, E>) -> Result<Self, E> {
        // The empty prefix of an unset shell variable must not find a run.
        let found = if is_valid_id(name) { find()? } else { Vec::new() };
        Ok(match found.as_slice() {
            [] => Self::None,
            [first, ..] if first.as_str() == name => Self::Exact(first.clone()),
            [only] => Self::Unique(only.clone()),
            _ => Self::Ambiguous(found),
        })
    }
}

/// Never used twice in one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId(pub i64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InboxEntry {
    pub id: EntryId,
    pub command: String,
}

/// How the wait for an entry's reply ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Awaited {
    Reply(String),
    NotHeld,
    /// The run is still held.
    TimedOut,
}

/// A model to skip for a while. Of two marks with one key, the one that lasts longer stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HealthMark {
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
pub struct StoredAnswer {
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

/// A database's integers are signed. A larger one, such as "for ever", saturates.
pub(crate) fn signed(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}

/// A plain enum is stored under the name that it has in the journal.
pub(crate) fn name(variant: impl Serialize) -> Option<String> {
    serde_json::to_value(variant).ok()?.as_str().map(str::to_owned)
}

pub(crate) fn variant<T: DeserializeOwned>(name: String) -> serde_json::Result<T> {
    serde_json::from_value(name.into())
}

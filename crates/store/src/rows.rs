//! The values that are written to a store and read from it, and the conversions that both kinds of store share.

use greenrail_core::{cause::RefusalKind, decisions::Scope};
use greenrail_types::{
    ids::{RunId, is_valid_id},
    time::Timestamp,
};
use serde::{Serialize, de::DeserializeOwned};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRun {
    pub id: RunId,
    /// The repository's key, which is the same for all its checkouts.
    pub repo: String,
    pub created: Timestamp,
    pub records: Vec<NewRecord>,
    /// JSON with what a list of runs shows, so that listing does not have to read the records.
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRecord {
    /// The version of the format of `json`.
    pub version: u32,
    pub json: String,
}

/// One record of a run's journal.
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

/// What the store knows about a run without reading its records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunRow {
    pub id: RunId,
    pub repo: String,
    pub created: Timestamp,
    pub next_seq: u64,
    pub summary: String,
}

/// The result of looking a run up by its id, or by a prefix of its id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunLookup {
    Exact(RunId),
    /// The only run whose id has the prefix.
    Unique(RunId),
    /// The first few that match.
    Ambiguous(Vec<RunId>),
    None,
}

impl RunLookup {
    /// `find` must return the first few ids that start with `name`, sorted.
    pub(crate) fn by_prefix<E>(name: &str, find: impl FnOnce() -> Result<Vec<RunId>, E>) -> Result<Self, E> {
        // An invalid name finds nothing. In particular, the empty string from an unset shell variable must not match
        // every run.
        let found = if is_valid_id(name) { find()? } else { Vec::new() };
        Ok(match found.as_slice() {
            [] => Self::None,
            [first, ..] if first.as_str() == name => Self::Exact(first.clone()),
            [only] => Self::Unique(only.clone()),
            _ => Self::Ambiguous(found),
        })
    }
}

/// The id of an [`InboxEntry`]. One store never uses an id twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId(pub i64);

/// A command that waits for the run's holder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InboxEntry {
    pub id: EntryId,
    pub command: String,
}

/// How the wait for an entry's reply ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Awaited {
    Reply(String),
    /// Nobody holds the run, so no reply will come.
    NotHeld,
    /// The run is still held, but no reply came in time.
    TimedOut,
}

/// Marks a model as one to skip until a given time. Of two marks with the same key, the one that lasts longer is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HealthMark {
    pub key: String,
    pub class: RefusalKind,
    pub message: String,
    pub until: Timestamp,
}

/// The id of a [`StoredAnswer`]. One store never uses an id twice.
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
    /// The repository's checks, as JSON.
    pub checks: String,
}

/// Converts a number for a database, whose integers are signed. One that is too large, such as "for ever", becomes the
/// maximum.
pub(crate) fn to_signed(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}

/// The name under which a variant of a plain enum is stored. It is the same name as in the journal.
pub(crate) fn name(variant: impl Serialize) -> Option<String> {
    serde_json::to_value(variant).ok()?.as_str().map(str::to_owned)
}

/// The reverse of [`name`].
pub(crate) fn variant<T: DeserializeOwned>(name: String) -> serde_json::Result<T> {
    serde_json::from_value(name.into())
}

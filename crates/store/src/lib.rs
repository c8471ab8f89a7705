//! The journal and shared memory of greenrail. Events, commands and summaries are JSON text that a store never reads.

mod error;
mod guard;
mod pg;
pub mod queue;
mod rows;
mod sqlite;

pub use error::{Error, Result};
pub use guard::{StoreGuard, Wakeups};
pub use pg::{ImportResult, PgStore};
pub use queue::Queue;
pub use rows::{
    Append, Awaited, EntryId, HealthMark, InboxEntry, MemoryId, NewRecord, NewRun, Registration, RunLookup, RunRow,
    StoredAnswer, StoredRecord,
};
pub use sqlite::SqliteStore;

use greenrail_types::{ids::RunId, time::Timestamp};
use std::time::Duration;

/// Every write is one transaction, and is on disk when it returns.
pub trait Store: Send + Sync {
    /// Gives the next seq; records count from 0. Fails with [`Error::IdInUse`].
    fn create(&self, run: &NewRun) -> Result<u64>;
    /// Does all of `append` or none, and gives the next seq. Fails with [`Error::Stale`] or [`Error::EntryGone`].
    fn append(&self, id: &RunId, next_seq: u64, append: &Append) -> Result<u64>;
    /// The records from seq `from` on.
    fn records(&self, id: &RunId, from: u64) -> Result<Vec<StoredRecord>>;
    fn run(&self, id: &RunId) -> Result<Option<RunRow>>;
    /// Finds a run of any repository by its id, or else by a prefix.
    fn resolve(&self, name: &str) -> Result<RunLookup>;
    fn latest(&self, repo: &str) -> Result<Option<RunRow>>;
    /// Newest first.
    fn list(&self, repo: Option<&str>) -> Result<Vec<RunRow>>;
    /// Removes a run with its records and inbox, and says whether there was one. Hold the run first.
    fn delete(&self, id: &RunId) -> Result<bool>;

    /// Queues a command for the run's holder, and wakes it.
    fn send(&self, id: &RunId, command: &str) -> Result<EntryId>;
    /// Queues a command whose reply nobody awaits, even while a suspended process has the store locked. It may replace
    /// one that was left earlier and has not been read.
    fn send_without_reply(&self, id: &RunId, command: &str) -> Result<()>;
    /// The entries that have no reply yet, oldest first.
    fn pending(&self, id: &RunId) -> Result<Vec<InboxEntry>>;
    fn reply(&self, entry: EntryId) -> Result<Option<String>>;
    /// Blocks until the entry has its reply, nobody holds the run, or `patience` is over. One caller may wait for an
    /// entry.
    fn await_reply(&self, id: &RunId, entry: EntryId, patience: Duration) -> Result<Awaited>;
    /// Takes back an entry that has no reply. If this gives true, the entry never takes effect.
    fn withdraw(&self, entry: EntryId) -> Result<bool>;

    /// The marks that have not expired at `now`.
    fn health(&self, now: Timestamp) -> Result<Vec<HealthMark>>;
    fn clear_health(&self, keys: &[String]) -> Result<()>;

    /// Replaces any answer with the same key, scope and scope value.
    fn remember(&self, memory: &StoredAnswer) -> Result<()>;
    /// All of them, the expired too, oldest first.
    fn memories(&self) -> Result<Vec<(MemoryId, StoredAnswer)>>;
    fn forget(&self, id: MemoryId) -> Result<bool>;

    /// Adds to the digests that are trusted in a repository.
    fn trust(&self, repo: &str, digest: &str) -> Result<()>;
    fn trusted(&self, repo: &str) -> Result<Vec<String>>;

    /// Gives false, and changes nothing, if the name is taken.
    fn register(&self, repository: &Registration) -> Result<bool>;
    /// By name.
    fn registered(&self) -> Result<Vec<Registration>>;
    fn unregister(&self, name: &str) -> Result<bool>;

    /// Takes the run, which need not exist yet, unless someone has it. Read [`Self::pending`] after this: earlier
    /// wake-ups are not kept.
    fn hold(&self, id: &RunId) -> Result<Option<StoreGuard>>;
    /// Never gets in the way of [`Self::hold`].
    fn is_held(&self, id: &RunId) -> Result<bool>;
    /// The process id of the run's holder, if this store serves one machine.
    fn holder_pid(&self, _id: &RunId) -> Option<i32> {
        None
    }
    /// Blocks until nobody holds the run, and gives false if `patience` is over first. Never gets in the way of
    /// [`Self::hold`].
    fn wait_free(&self, id: &RunId, patience: Duration) -> Result<bool>;
    /// Wakes the run's holder, if it has one. Never blocks.
    fn wake(&self, id: &RunId);

    /// The jobs for workers, if this store is shared between machines.
    fn queue(&self) -> Option<&dyn Queue> {
        None
    }
}

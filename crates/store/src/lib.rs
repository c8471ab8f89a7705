//! Where greenrail keeps its state: the journal of each run, and what runs share, such as model health and remembered
//! answers. [`Store`] is the interface. [`SqliteStore`] serves one machine, and [`PgStore`] serves many.
//!
//! A run's journal is a list of *records*, numbered from 0 by their `seq`. One process at a time *holds* a run, which
//! means that it has the run's lock and may write its journal. Other processes put commands into the run's *inbox*, and
//! wake the holder. Events, commands and summaries are JSON text that a store never parses.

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
    /// Stores a new run, and returns the seq of its next record. Fails with [`Error::IdInUse`] if the id is taken.
    fn create(&self, run: &NewRun) -> Result<u64>;
    /// Writes all of `append` or none of it, and returns the new next seq. Fails with [`Error::Stale`] if `next_seq` is
    /// not the run's next seq, and with [`Error::EntryGone`] if the handled command was withdrawn.
    fn append(&self, id: &RunId, next_seq: u64, append: &Append) -> Result<u64>;
    /// The records from seq `from` on.
    fn records(&self, id: &RunId, from: u64) -> Result<Vec<StoredRecord>>;
    fn run(&self, id: &RunId) -> Result<Option<RunRow>>;
    /// Finds a run of any repository by its id, or else by a prefix.
    fn resolve(&self, name: &str) -> Result<RunLookup>;
    /// The newest run of a repository.
    fn latest(&self, repo: &str) -> Result<Option<RunRow>>;
    /// The runs of one repository, or of all, newest first.
    fn list(&self, repo: Option<&str>) -> Result<Vec<RunRow>>;
    /// Removes a run with its records and inbox, and says whether there was one. Hold the run first.
    fn delete(&self, id: &RunId) -> Result<bool>;

    /// Queues a command for the run's holder, and wakes it.
    fn send(&self, id: &RunId, command: &str) -> Result<EntryId>;
    /// Queues a command whose reply nobody waits for. This works even while a suspended process has the store locked.
    /// It may replace an earlier command that was sent this way and has not been read.
    fn send_without_reply(&self, id: &RunId, command: &str) -> Result<()>;
    /// The entries that have no reply yet, oldest first.
    fn pending(&self, id: &RunId) -> Result<Vec<InboxEntry>>;
    fn reply(&self, entry: EntryId) -> Result<Option<String>>;
    /// Blocks until the entry has its reply, nobody holds the run, or `timeout` is over. Only one caller may wait for
    /// an entry.
    fn await_reply(&self, id: &RunId, entry: EntryId, timeout: Duration) -> Result<Awaited>;
    /// Takes back an entry that has no reply yet. If this returns true, the entry never takes effect.
    fn withdraw(&self, entry: EntryId) -> Result<bool>;

    /// The marks on unhealthy models that have not expired at `now`.
    fn health(&self, now: Timestamp) -> Result<Vec<HealthMark>>;
    fn clear_health(&self, keys: &[String]) -> Result<()>;

    /// Stores an answer. It replaces any answer with the same key, scope and scope value.
    fn remember(&self, memory: &StoredAnswer) -> Result<()>;
    /// All remembered answers, including expired ones, oldest first.
    fn memories(&self) -> Result<Vec<(MemoryId, StoredAnswer)>>;
    fn forget(&self, id: MemoryId) -> Result<bool>;

    /// Records that the user trusts the repository's configuration with this digest.
    fn trust(&self, repo: &str, digest: &str) -> Result<()>;
    fn trusted(&self, repo: &str) -> Result<Vec<String>>;

    /// Registers a repository for servers to use. Returns false, and changes nothing, if the name is taken.
    fn register(&self, repository: &Registration) -> Result<bool>;
    /// The registered repositories, sorted by name.
    fn registered(&self) -> Result<Vec<Registration>>;
    fn unregister(&self, name: &str) -> Result<bool>;

    /// Takes the run's lock, or returns `None` if someone has it. The run need not exist yet. Read [`Self::pending`]
    /// after this, because wake-ups from before it are not kept.
    fn hold(&self, id: &RunId) -> Result<Option<StoreGuard>>;
    /// Whether any process holds the run. Asking never makes a [`Self::hold`] fail.
    fn is_held(&self, id: &RunId) -> Result<bool>;
    /// The process id of the run's holder, if this store serves one machine.
    fn holder_pid(&self, _id: &RunId) -> Option<i32> {
        None
    }
    /// Blocks until nobody holds the run. Returns false if `timeout` is over first. Waiting never makes a
    /// [`Self::hold`] fail.
    fn wait_free(&self, id: &RunId, timeout: Duration) -> Result<bool>;
    /// Wakes the run's holder, if it has one. Never blocks.
    fn wake(&self, id: &RunId);

    /// The jobs for workers, if this store is shared between machines.
    fn queue(&self) -> Option<&dyn Queue> {
        None
    }
}

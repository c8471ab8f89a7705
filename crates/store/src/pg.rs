//! The store of many machines: a PostgreSQL database.
//!
//! A process has at most two connections for queries, one for each channel that it listens to, and one for its locks.

mod address;
mod adopt;
mod bells;
mod database;
mod fault;
mod holds;
mod link;
mod queue;
mod runs;
mod schema;
mod shared;
mod tls;

pub use adopt::ImportResult;

use crate::{
    Append, Awaited, EntryId, HealthMark, InboxEntry, MemoryId, NewRun, Queue, Registration, Result, RunLookup, RunRow,
    SqliteStore, Store, StoreGuard, StoredAnswer, StoredRecord,
};
use address::Address;
use database::Database;
use greenrail_types::{ids::RunId, time::Timestamp};
use holds::Holds;
use queue::PgQueue;
use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

/// Its calls block, and it must not be called or dropped on a thread that runs async tasks.
pub struct PgStore {
    database: Arc<Database>,
    holds: Arc<Holds>,
    queue: PgQueue,
    /// Trust and registered paths mean something on one machine only, and whoever may write to the database must not
    /// be able to grant them. They stay in this machine's SQLite store.
    local: PathBuf,
}

impl PgStore {
    /// Migrates the database at `address`, a URL or libpq's `key=value` pairs. Any number of processes may do so at
    /// once. `local` is the folder of this machine's [`SqliteStore`].
    pub fn open(address: &str, local: &Path) -> Result<Self> {
        Self::open_with_timeout(address, local, Duration::from_secs(600))
    }

    /// `patience` is how long later calls wait for a server that has gone, before [`crate::Error::Unreachable`].
    pub fn open_with_timeout(address: &str, local: &Path, patience: Duration) -> Result<Self> {
        let database = Arc::new(Database::open(Address::parse(address)?, patience)?);
        let holds = Holds::new(database.clone());
        let queue = PgQueue::new(database.clone());
        Ok(Self { database, holds, queue, local: local.to_owned() })
    }

    /// The password in an address of any form.
    pub fn password_in(address: &str) -> Option<String> {
        Some(String::from_utf8_lossy(Address::parse(address).ok()?.config.get_password()?).into_owned())
    }

    /// The address, with no password.
    pub fn name(&self) -> &str {
        self.database.name()
    }

    /// Creates no store.
    fn read_local<T: Default>(&self, read: impl FnOnce(SqliteStore) -> Result<T>) -> Result<T> {
        if self.local.exists() { read(SqliteStore::open(&self.local)?) } else { Ok(T::default()) }
    }
}

/// What these mutexes guard is whole between any two statements.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store for PgStore {
    fn create(&self, run: &NewRun) -> Result<u64> {
        self.holds.write(&run.id, |link| runs::drop_old_receipts(link).and_then(|()| runs::create(link, run)))
    }

    fn append(&self, id: &RunId, next_seq: u64, append: &Append) -> Result<u64> {
        self.holds.write(id, |link| {
            let next_seq = runs::append(link, id, next_seq, append)?;
            append.health.iter().try_for_each(|mark| shared::mark(link, mark))?;
            append.memories.iter().try_for_each(|memory| shared::remember(link, memory))?;
            Ok(next_seq)
        })
    }

    fn records(&self, id: &RunId, from: u64) -> Result<Vec<StoredRecord>> {
        self.database.run(|link| runs::records(link, id, from))
    }

    fn run(&self, id: &RunId) -> Result<Option<RunRow>> {
        self.database.run(|link| runs::run(link, id))
    }

    fn resolve(&self, name: &str) -> Result<RunLookup> {
        self.database.run(|link| runs::resolve(link, name))
    }

    fn latest(&self, repo: &str) -> Result<Option<RunRow>> {
        self.database.run(|link| runs::latest(link, repo))
    }

    fn list(&self, repo: Option<&str>) -> Result<Vec<RunRow>> {
        self.database.run(|link| runs::list(link, repo))
    }

    fn delete(&self, id: &RunId) -> Result<bool> {
        self.holds.write(id, |link| runs::delete(link, id))
    }

    fn send(&self, id: &RunId, command: &str) -> Result<EntryId> {
        self.database.write(|link| runs::send(link, id, command))
    }

    fn send_without_reply(&self, id: &RunId, command: &str) -> Result<()> {
        // No lock that a holder takes keeps an entry out.
        self.send(id, command).map(drop)
    }

    fn pending(&self, id: &RunId) -> Result<Vec<InboxEntry>> {
        // A holder that has lost its run is woken, and so stops here even if it has nothing to write.
        self.holds.require_not_lost(id)?;
        self.database.run(|link| runs::pending(link, id))
    }

    fn reply(&self, entry: EntryId) -> Result<Option<String>> {
        self.database.run(|link| runs::reply(link, entry))
    }

    fn await_reply(&self, id: &RunId, entry: EntryId, patience: Duration) -> Result<Awaited> {
        self.holds.wait_for(id, patience, || self.reply(entry))
    }

    fn withdraw(&self, entry: EntryId) -> Result<bool> {
        self.database.write(|link| runs::withdraw(link, entry))
    }

    fn health(&self, now: Timestamp) -> Result<Vec<HealthMark>> {
        self.database.run(|link| shared::health(link, now))
    }

    fn clear_health(&self, keys: &[String]) -> Result<()> {
        self.database.write(|link| shared::clear_health(link, keys))
    }

    fn remember(&self, memory: &StoredAnswer) -> Result<()> {
        self.database.write(|link| shared::remember(link, memory))
    }

    fn memories(&self) -> Result<Vec<(MemoryId, StoredAnswer)>> {
        self.database.run(shared::memories)
    }

    fn forget(&self, id: MemoryId) -> Result<bool> {
        self.database.write(|link| shared::forget(link, id))
    }

    fn trust(&self, repo: &str, digest: &str) -> Result<()> {
        SqliteStore::open(&self.local)?.trust(repo, digest)
    }

    fn trusted(&self, repo: &str) -> Result<Vec<String>> {
        self.read_local(|local| local.trusted(repo))
    }

    fn register(&self, repository: &Registration) -> Result<bool> {
        SqliteStore::open(&self.local)?.register(repository)
    }

    fn registered(&self) -> Result<Vec<Registration>> {
        self.read_local(|local| local.registered())
    }

    fn unregister(&self, name: &str) -> Result<bool> {
        self.read_local(|local| local.unregister(name))
    }

    fn hold(&self, id: &RunId) -> Result<Option<StoreGuard>> {
        self.holds.hold(id)
    }

    fn is_held(&self, id: &RunId) -> Result<bool> {
        self.holds.is_held(id)
    }

    fn wait_free(&self, id: &RunId, patience: Duration) -> Result<bool> {
        Ok(self.holds.wait_for(id, patience, || Ok(None))? == Awaited::NotHeld)
    }

    fn wake(&self, id: &RunId) {
        self.holds.wake(id);
    }

    fn queue(&self) -> Option<&dyn Queue> {
        Some(&self.queue)
    }
}

//! The store for many machines: a PostgreSQL database. This file only maps each [`Store`] method to the module that has
//! its SQL.
//!
//! A process has at most two connections for queries, one for each channel that it listens to, and one for its locks.

mod address;
mod connection;
mod database;
mod import;
mod notifications;
mod query_error;
mod queue;
mod run_locks;
mod runs;
mod schema;
mod shared;
mod tls;

pub use import::ImportResult;

use crate::{
    Append, Awaited, EntryId, HealthMark, InboxEntry, MemoryId, NewRun, Queue, Registration, Result, RunLookup, RunRow,
    SqliteStore, Store, StoreGuard, StoredAnswer, StoredRecord,
};
use address::Address;
use database::Database;
use greenrail_types::{ids::RunId, time::Timestamp};
use queue::PgQueue;
use run_locks::RunLocks;
use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

/// A [`Store`] in PostgreSQL. Its methods block, so it must not be used or dropped on a thread that runs async tasks.
pub struct PgStore {
    database: Arc<Database>,
    run_locks: Arc<RunLocks>,
    queue: PgQueue,
    /// The folder of this machine's SQLite store, in which trust and registered paths stay. They have meaning on one
    /// machine only, and someone who can write to the shared database must not be able to grant them.
    local: PathBuf,
}

impl PgStore {
    /// Connects to the database at `address`, a URL or libpq's `key=value` pairs, and brings its schema up to date. Any
    /// number of processes may do so at once. `local` is the folder of this machine's [`SqliteStore`].
    pub fn open(address: &str, local: &Path) -> Result<Self> {
        Self::open_with_timeout(address, local, Duration::from_secs(600))
    }

    /// Like [`PgStore::open`]. `timeout` is how long later calls keep trying to reach the server before they fail with
    /// [`crate::Error::Unreachable`].
    pub fn open_with_timeout(address: &str, local: &Path, timeout: Duration) -> Result<Self> {
        let database = Arc::new(Database::open(Address::parse(address)?, timeout)?);
        let run_locks = RunLocks::new(database.clone());
        let queue = PgQueue::new(database.clone());
        Ok(Self { database, run_locks, queue, local: local.to_owned() })
    }

    /// The password in `address`, if that parses and has one.
    pub fn password_in(address: &str) -> Option<String> {
        Some(String::from_utf8_lossy(Address::parse(address).ok()?.config.get_password()?).into_owned())
    }

    /// The address, with no password.
    pub fn name(&self) -> &str {
        self.database.name()
    }

    /// Reads from this machine's SQLite store. If there is none, this returns the default instead of creating one.
    fn read_local<T: Default>(&self, read: impl FnOnce(SqliteStore) -> Result<T>) -> Result<T> {
        if self.local.exists() { read(SqliteStore::open(&self.local)?) } else { Ok(T::default()) }
    }
}

/// Locks a mutex even if a thread panicked with it. That is safe here: no update of the guarded data takes more than
/// one statement.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store for PgStore {
    fn create(&self, run: &NewRun) -> Result<u64> {
        self.run_locks.write(&run.id, |connection| {
            runs::drop_old_receipts(connection).and_then(|()| runs::create(connection, run))
        })
    }

    fn append(&self, id: &RunId, next_seq: u64, append: &Append) -> Result<u64> {
        self.run_locks.write(id, |connection| {
            let next_seq = runs::append(connection, id, next_seq, append)?;
            for mark in &append.health {
                shared::mark(connection, mark)?;
            }
            for memory in &append.memories {
                shared::remember(connection, memory)?;
            }
            Ok(next_seq)
        })
    }

    fn records(&self, id: &RunId, from: u64) -> Result<Vec<StoredRecord>> {
        self.database.run(|connection| runs::records(connection, id, from))
    }

    fn run(&self, id: &RunId) -> Result<Option<RunRow>> {
        self.database.run(|connection| runs::run(connection, id))
    }

    fn resolve(&self, name: &str) -> Result<RunLookup> {
        self.database.run(|connection| runs::resolve(connection, name))
    }

    fn latest(&self, repo: &str) -> Result<Option<RunRow>> {
        self.database.run(|connection| runs::latest(connection, repo))
    }

    fn list(&self, repo: Option<&str>) -> Result<Vec<RunRow>> {
        self.database.run(|connection| runs::list(connection, repo))
    }

    fn delete(&self, id: &RunId) -> Result<bool> {
        self.run_locks.write(id, |connection| runs::delete(connection, id))
    }

    fn send(&self, id: &RunId, command: &str) -> Result<EntryId> {
        self.database.write(|connection| runs::send(connection, id, command))
    }

    fn send_without_reply(&self, id: &RunId, command: &str) -> Result<()> {
        // In PostgreSQL no lock of a holder's can block the insert, so an ordinary send will do.
        self.send(id, command).map(drop)
    }

    fn pending(&self, id: &RunId) -> Result<Vec<InboxEntry>> {
        // A holder that has lost its lock is woken, and then calls this. So it learns of the loss even if it has
        // nothing to write.
        self.run_locks.require_not_lost(id)?;
        self.database.run(|connection| runs::pending(connection, id))
    }

    fn reply(&self, entry: EntryId) -> Result<Option<String>> {
        self.database.run(|connection| runs::reply(connection, entry))
    }

    fn await_reply(&self, id: &RunId, entry: EntryId, timeout: Duration) -> Result<Awaited> {
        self.run_locks.wait_for(id, timeout, || self.reply(entry))
    }

    fn withdraw(&self, entry: EntryId) -> Result<bool> {
        self.database.write(|connection| runs::withdraw(connection, entry))
    }

    fn health(&self, now: Timestamp) -> Result<Vec<HealthMark>> {
        self.database.run(|connection| shared::health(connection, now))
    }

    fn clear_health(&self, keys: &[String]) -> Result<()> {
        self.database.write(|connection| shared::clear_health(connection, keys))
    }

    fn remember(&self, memory: &StoredAnswer) -> Result<()> {
        self.database.write(|connection| shared::remember(connection, memory))
    }

    fn memories(&self) -> Result<Vec<(MemoryId, StoredAnswer)>> {
        self.database.run(shared::memories)
    }

    fn forget(&self, id: MemoryId) -> Result<bool> {
        self.database.write(|connection| shared::forget(connection, id))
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
        self.run_locks.hold(id)
    }

    fn is_held(&self, id: &RunId) -> Result<bool> {
        self.run_locks.is_held(id)
    }

    fn wait_free(&self, id: &RunId, timeout: Duration) -> Result<bool> {
        Ok(self.run_locks.wait_for(id, timeout, || Ok(None))? == Awaited::NotHeld)
    }

    fn wake(&self, id: &RunId) {
        self.run_locks.wake(id);
    }

    fn queue(&self) -> Option<&dyn Queue> {
        Some(&self.queue)
    }
}

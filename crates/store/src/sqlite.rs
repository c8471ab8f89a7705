//! The store for one machine: an SQLite file, with a folder of lock files beside it. This file only maps each [`Store`]
//! method to the module that implements it.

mod database;
mod fifo;
mod locks;
mod repositories;
mod runs;
mod shared;

use crate::{
    Append, Awaited, EntryId, Error, HealthMark, InboxEntry, MemoryId, NewRun, Registration, Result, RunLookup, RunRow,
    Store, StoreGuard, StoredAnswer, StoredRecord,
};
use database::Database;
use greenrail_types::{
    ids::{RunId, is_valid_id},
    time::Timestamp,
};
use locks::RunLocks;
use std::{fs::DirBuilder, io, os::unix::fs::DirBuilderExt, path::Path, time::Duration};

pub struct SqliteStore {
    database: Database,
    locks: RunLocks,
}

impl SqliteStore {
    /// Opens `store.db` in `dir`, making both if need be. Any number of processes may do so at once.
    pub fn open(dir: &Path) -> Result<Self> {
        Self::open_with_timeout(dir, Duration::from_secs(30))
    }

    /// Like [`SqliteStore::open`]. `timeout` is how long to wait for another writer before failing with
    /// [`Error::Locked`].
    pub fn open_with_timeout(dir: &Path, timeout: Duration) -> Result<Self> {
        let locks = dir.join("locks");
        DirBuilder::new().recursive(true).mode(0o700).create(&locks).map_err(io_error_at(&locks))?;
        let database = Database::open(&dir.join("store.db"), &locks.join("_schema"), timeout)?;
        Ok(Self { database, locks: RunLocks::new(locks) })
    }
}

/// A function that turns an I/O error on `path` into a store's error.
fn io_error_at(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
    move |cause| match cause.kind() {
        io::ErrorKind::StorageFull => Error::DiskFull { store: path.display().to_string() },
        _ => Error::File { path: path.to_owned(), cause },
    }
}

impl Store for SqliteStore {
    fn create(&self, run: &NewRun) -> Result<u64> {
        self.database.write(|sql| runs::create(sql, run))
    }

    fn append(&self, id: &RunId, next_seq: u64, append: &Append) -> Result<u64> {
        let next_seq = self.database.write(|sql| {
            let next_seq = runs::append(sql, id, next_seq, append)?;
            for mark in &append.health {
                shared::mark(sql, mark)?;
            }
            for memory in &append.memories {
                shared::remember(sql, memory)?;
            }
            Ok(next_seq)
        })?;
        if let Some((entry, _)) = append.handled {
            self.locks.announce_reply(id, entry);
        }
        Ok(next_seq)
    }

    fn records(&self, id: &RunId, from: u64) -> Result<Vec<StoredRecord>> {
        self.database.read(|sql| runs::records(sql, id, from))
    }

    fn run(&self, id: &RunId) -> Result<Option<RunRow>> {
        self.database.read(|sql| runs::run(sql, id))
    }

    fn resolve(&self, name: &str) -> Result<RunLookup> {
        self.database.read(|sql| runs::resolve(sql, name))
    }

    fn latest(&self, repo: &str) -> Result<Option<RunRow>> {
        self.database.read(|sql| runs::latest(sql, repo))
    }

    fn list(&self, repo: Option<&str>) -> Result<Vec<RunRow>> {
        self.database.read(|sql| runs::list(sql, repo))
    }

    fn delete(&self, id: &RunId) -> Result<bool> {
        // Remove any command that waits in a file, because a later run may get the same id.
        if is_valid_id(id.as_str()) {
            self.locks.remove_command_file(id)?;
        }
        self.database.write(|sql| runs::delete(sql, id))
    }

    fn send(&self, id: &RunId, command: &str) -> Result<EntryId> {
        let entry = self.database.write(|sql| runs::send(sql, id, command))?;
        self.wake(id);
        Ok(entry)
    }

    fn send_without_reply(&self, id: &RunId, command: &str) -> Result<()> {
        self.locks.write_command_file(id, command)?;
        self.wake(id);
        Ok(())
    }

    fn pending(&self, id: &RunId) -> Result<Vec<InboxEntry>> {
        // First move a command from `send_without_reply` out of its file and into the inbox.
        if let Some(command) = self.locks.read_command_file(id)? {
            self.database.write(|sql| runs::send(sql, id, &command))?;
            self.locks.remove_command_file(id)?;
        }
        self.database.read(|sql| runs::pending(sql, id))
    }

    fn reply(&self, entry: EntryId) -> Result<Option<String>> {
        self.database.read(|sql| runs::reply(sql, entry))
    }

    fn await_reply(&self, id: &RunId, entry: EntryId, timeout: Duration) -> Result<Awaited> {
        self.locks.await_reply(id, entry, timeout, || self.reply(entry))
    }

    fn withdraw(&self, entry: EntryId) -> Result<bool> {
        self.database.write(|sql| runs::withdraw(sql, entry))
    }

    fn health(&self, now: Timestamp) -> Result<Vec<HealthMark>> {
        self.database.read(|sql| shared::health(sql, now))
    }

    fn clear_health(&self, keys: &[String]) -> Result<()> {
        self.database.write(|sql| {
            for key in keys {
                shared::clear_health(sql, key)?;
            }
            Ok(())
        })
    }

    fn remember(&self, memory: &StoredAnswer) -> Result<()> {
        self.database.write(|sql| shared::remember(sql, memory))
    }

    fn memories(&self) -> Result<Vec<(MemoryId, StoredAnswer)>> {
        self.database.read(shared::memories)
    }

    fn forget(&self, id: MemoryId) -> Result<bool> {
        self.database.write(|sql| shared::forget(sql, id))
    }

    fn trust(&self, repo: &str, digest: &str) -> Result<()> {
        self.database.write(|sql| shared::trust(sql, repo, digest))
    }

    fn trusted(&self, repo: &str) -> Result<Vec<String>> {
        self.database.read(|sql| shared::trusted(sql, repo))
    }

    fn register(&self, repository: &Registration) -> Result<bool> {
        self.database.write(|sql| repositories::register(sql, repository))
    }

    fn registered(&self) -> Result<Vec<Registration>> {
        self.database.read(repositories::registered)
    }

    fn unregister(&self, name: &str) -> Result<bool> {
        self.database.write(|sql| repositories::unregister(sql, name))
    }

    fn hold(&self, id: &RunId) -> Result<Option<StoreGuard>> {
        self.locks.hold(id)
    }

    fn is_held(&self, id: &RunId) -> Result<bool> {
        self.locks.is_held(id)
    }

    fn holder_pid(&self, id: &RunId) -> Option<i32> {
        self.locks.holder_pid(id)
    }

    fn wait_free(&self, id: &RunId, timeout: Duration) -> Result<bool> {
        self.locks.wait_free(id, timeout)
    }

    fn wake(&self, id: &RunId) {
        self.locks.wake(id);
    }
}

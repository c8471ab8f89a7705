//! The suite on SQLite, and what can go wrong with its files.

use crate::suite::{TestStore, new_run, step, store_suite};
use greenrail_store::{Error, SqliteStore, Store};
use rusqlite::Connection;
use std::{fs, os::unix::fs::PermissionsExt, path::Path, time::Duration};
use tempfile::{TempDir, tempdir};

impl TestStore for TempDir {
    fn location(&self) -> (&Path, Option<String>) {
        (self.path(), None)
    }
}

store_suite!(tempdir().unwrap());

#[test]
fn files_are_the_owners_alone_and_a_hold_leaves_none() {
    let dir = tempdir().unwrap();
    let home = dir.path().join("a home");
    let store = SqliteStore::open(&home).unwrap();
    store.create(&new_run("run", "repo", 1)).unwrap();
    let guard = store.hold(&"run".into()).unwrap();
    let mode = |name| fs::metadata(home.join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["store.db", "store.db-wal", "store.db-shm", "locks/run.lock", "locks/run.wake"].map(mode), [0o600; 5]);
    assert_eq!([".", "locks"].map(mode), [0o700; 2]);
    drop(guard);
    let left: Vec<_> = fs::read_dir(home.join("locks")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["_schema"]);
}

#[test]
fn a_locked_store_is_named_and_can_still_be_read() {
    let dir = tempdir().unwrap();
    dir.open().create(&new_run("run", "repo", 1)).unwrap();
    let other = Connection::open(dir.path().join("store.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let store = SqliteStore::open_with_timeout(dir.path(), Duration::from_millis(20)).unwrap();
    assert_eq!(store.list(None).unwrap().len(), 1);
    assert!(matches!(store.append(&"run".into(), 1, &step("1")), Err(Error::Locked { .. })));
    drop(other);
    assert_eq!(store.append(&"run".into(), 1, &step("1")).unwrap(), 2);
}

#[test]
fn a_newer_store_is_refused_also_by_one_that_has_it_open() {
    let dir = tempdir().unwrap();
    let early = dir.open();
    Connection::open(dir.path().join("store.db")).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let message = SqliteStore::open(dir.path()).err().unwrap().to_string();
    assert!(message.contains("store.db is from a newer greenrail (schema 99"), "{message}");
    assert!(matches!(early.trust("repo", "1"), Err(Error::Newer { found: 99, .. })));
}

#[test]
fn a_corrupt_store_is_named_and_left_as_it_is() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("store.db");
    let junk = "not a database ".repeat(500);
    fs::write(&path, &junk).unwrap();
    assert!(matches!(SqliteStore::open(dir.path()), Err(Error::Corrupt { .. })));
    assert_eq!(fs::read_to_string(path).unwrap(), junk);
}

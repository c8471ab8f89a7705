//! The SQLite connection: opens it with durable settings, migrates its schema, runs transactions, and translates
//! SQLite's errors.

use super::{io_error_at, locks};
use crate::{Error, Result};
use rusqlite::{Connection, ErrorCode, Params, Row, TransactionBehavior};
use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{Mutex, PoisonError},
    time::Duration,
};
use tracing::debug;

/// The schema's version is how many of these have run. Add to the end, and never edit one that was released.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];
const SCHEMA: i64 = MIGRATIONS.len() as i64;

/// The result of a query. [`Database`] turns its error into one that users can read.
pub(super) type QueryResult<T> = Result<T, QueryError>;

#[derive(Debug, thiserror::Error)]
pub(super) enum QueryError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    /// The query worked, but one of the store's own rules refuses the operation, as for an id that is in use.
    #[error(transparent)]
    Refused(#[from] Error),
}

impl QueryError {
    fn into_store_error(self, store: &str) -> Error {
        let (store, error) = match self {
            Self::Refused(error) => return error,
            Self::Sqlite(error) => (store.to_owned(), error),
        };
        debug!(store, %error, "SQLite reported an error");
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Error::Locked { store },
            Some(ErrorCode::DiskFull) => Error::DiskFull { store },
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Error::Corrupt { store, cause: error.to_string(), source: Some(error.into()) }
            }
            // SQLite does not say why it cannot open the file. If `/dev/null` cannot be opened either, as with too many
            // open files, that error is the cause.
            Some(ErrorCode::CannotOpen) if let Err(cause) = fs::File::open("/dev/null") => {
                Error::File { path: store.into(), cause }
            }
            _ => Error::Unusable { store, cause: error.into() },
        }
    }
}

pub(super) struct Database {
    connection: Mutex<Connection>,
    name: String,
}

impl Database {
    pub(super) fn open(path: &Path, schema_lock: &Path, timeout: Duration) -> Result<Self> {
        let name = path.display().to_string();
        let connect = || -> QueryResult<Connection> {
            let mut sql = Connection::open(path)?;
            sql.busy_timeout(timeout)?;
            sql.execute_batch("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")?;
            if version(&sql, &name)? < SCHEMA {
                // Two connections that switch to WAL together get SQLITE_BUSY without waiting, so they take turns.
                let turn = locks::private_file(schema_lock).map_err(io_error_at(schema_lock))?;
                turn.lock().map_err(io_error_at(schema_lock))?;
                // The WAL files get their permissions from the database file. We change those by path, because opening
                // and closing the file ourselves would drop SQLite's locks on it.
                fs::set_permissions(path, Permissions::from_mode(0o600)).map_err(io_error_at(path))?;
                migrate(&mut sql, &name)?;
            }
            Ok(sql)
        };
        let connection = Mutex::new(connect().map_err(|error| error.into_store_error(&name))?);
        debug!(store = name, "opened the SQLite store");
        Ok(Self { connection, name })
    }

    /// Runs `query` on the store as it was at one moment. It does not wait for a writer in another process.
    pub(super) fn read<T>(&self, query: impl FnOnce(&Connection) -> QueryResult<T>) -> Result<T> {
        self.transaction(TransactionBehavior::Deferred, query)
    }

    pub(super) fn write<T>(&self, change: impl FnOnce(&Connection) -> QueryResult<T>) -> Result<T> {
        self.transaction(TransactionBehavior::Immediate, change)
    }

    fn transaction<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> QueryResult<T>,
    ) -> Result<T> {
        // A panic rolls its transaction back, so the connection is still good.
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let attempt = || -> QueryResult<T> {
            let connection = &mut connection;
            let sql = connection.transaction_with_behavior(behavior)?;
            // A newer release may have migrated the store since it was opened.
            version(&sql, &self.name)?;
            let value = work(&sql)?;
            sql.commit()?;
            Ok(value)
        };
        attempt().map_err(|error| error.into_store_error(&self.name))
    }
}

/// The schema's version. Fails if it is newer than this greenrail knows.
fn version(sql: &Connection, store: &str) -> QueryResult<i64> {
    let found = sql.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if found > SCHEMA { Err(Error::Newer { store: store.to_owned(), found, known: SCHEMA }.into()) } else { Ok(found) }
}

fn migrate(sql: &mut Connection, store: &str) -> QueryResult<()> {
    sql.pragma_update(None, "journal_mode", "WAL")?;
    let sql = sql.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let done = usize::try_from(version(&sql, store)?).unwrap_or(0);
    if done < MIGRATIONS.len() {
        debug!(store, from = done, to = SCHEMA, "migrating the store's schema");
        for migration in &MIGRATIONS[done..] {
            sql.execute_batch(migration)?;
        }
        sql.pragma_update(None, "user_version", SCHEMA)?;
    }
    Ok(sql.commit()?)
}

pub(super) fn rows<T>(
    sql: &Connection,
    query: &str,
    params: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> QueryResult<Vec<T>> {
    Ok(sql.prepare_cached(query)?.query_map(params, read)?.collect::<Result<_, _>>()?)
}

/// Runs a statement, and returns how many rows it changed.
pub(super) fn execute(sql: &Connection, statement: &str, params: impl Params) -> QueryResult<usize> {
    Ok(sql.prepare_cached(statement)?.execute(params)?)
}

pub(super) fn unsigned(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(|number: i64| u64::try_from(number).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_are_synced_and_a_full_disk_is_named_and_loses_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let database = Database::open(&dir.path().join("db"), &dir.path().join("lock"), Duration::ZERO).unwrap();
        let settings = "SELECT journal_mode || synchronous FROM pragma_journal_mode, pragma_synchronous";
        assert_eq!(database.read(|sql| rows(sql, settings, [], |row| row.get::<_, String>(0))).unwrap(), ["wal2"]);

        // Past this limit SQLite gives the error that it gives for a full disk.
        database.write(|sql| Ok(sql.pragma_update(None, "max_page_count", 50)?)).unwrap();
        let insert = |digest: &str| database.write(|sql| execute(sql, "INSERT INTO trusted VALUES ('', ?)", [digest]));
        insert("before").unwrap();
        assert!(matches!(insert(&"x".repeat(1 << 20)), Err(Error::DiskFull { .. })));
        insert("after").unwrap();
        let kept =
            database.read(|sql| rows(sql, "SELECT digest FROM trusted ORDER BY 1", [], |row| row.get::<_, String>(0)));
        assert_eq!(kept.unwrap(), ["after", "before"]);
    }
}

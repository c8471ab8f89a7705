//! Reads the version of the PostgreSQL schema, and runs the migrations that bring it up to date.

use super::{
    connection::{Connection, number},
    query_error::QueryResult,
};
use crate::Error;
use tracing::debug;

/// The schema's version is how many of these have run. Add to the end, and never edit one that was released.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];
const SCHEMA: i64 = MIGRATIONS.len() as i64;
const OLDEST_SERVER: i64 = 15;

pub(super) fn refuse_newer(found: i64, store: &str) -> QueryResult<()> {
    if found > SCHEMA { Err(Error::Newer { store: store.to_owned(), found, known: SCHEMA }.into()) } else { Ok(()) }
}

pub(super) fn version(connection: &mut Connection, store: &str) -> QueryResult<i64> {
    // `to_regclass` is not used here. Its cache may not know of a table that was created while this process waited for
    // the migration lock.
    let exists = "SELECT FROM pg_tables WHERE schemaname = 'greenrail' AND tablename = 'version'";
    let found = match connection.execute(exists, &[])? {
        0 => 0,
        _ => number(&connection.row("SELECT schema FROM version", &[])?, 0)?,
    };
    refuse_newer(found, store).map(|()| found)
}

/// Runs the migrations that have not run yet. Any number of processes may do this at once.
pub(super) fn migrate(connection: &mut Connection, store: &str) -> QueryResult<()> {
    if version(connection, store)? == SCHEMA {
        return Ok(());
    }
    require_supported_server(connection, store)?;
    connection.transaction(|connection| {
        // This lock has two keys, so it cannot collide with a run's lock, which has one.
        connection.execute("SELECT pg_advisory_xact_lock(hashtext('greenrail'), 0)", &[])?;
        let done = usize::try_from(version(connection, store)?).unwrap_or(0);
        // `CREATE SCHEMA IF NOT EXISTS` would need the right to create schemas, even if an administrator has already
        // made this one.
        if connection.execute("SELECT FROM pg_namespace WHERE nspname = 'greenrail'", &[])? == 0 {
            connection.client.batch_execute("CREATE SCHEMA greenrail")?;
        }
        debug!(store, from = done, to = SCHEMA, "migrating the store's schema");
        for migration in &MIGRATIONS[done..] {
            connection.client.batch_execute(migration)?;
        }
        connection.execute("UPDATE version SET schema = $1", &[&SCHEMA]).map(drop)
    })
}

fn require_supported_server(connection: &mut Connection, store: &str) -> QueryResult<()> {
    let ask = "SELECT current_setting('server_version_num')::bigint / 10000, current_setting('server_encoding')";
    let row = connection.row(ask, &[])?;
    let (cause, advice) = match (number::<i64>(&row, 0)?, row.try_get(1)?) {
        (major, _) if major < OLDEST_SERVER => (format!("it is PostgreSQL {major}"), "use 15 or newer"),
        (_, "UTF8" | "SQL_ASCII") => return Ok(()),
        (_, encoding) => (format!("its encoding is {encoding}"), "make a database with createdb -E UTF8 -T template0"),
    };
    Err(Error::Rejected { store: store.to_owned(), cause, advice, source: None }.into())
}

//! The schema's version, and bringing it up to date.

use super::{
    fault::Done,
    link::{Link, number},
};
use crate::Error;

/// The schema's version is how many of these have run. Add to the end, and never edit one that was released.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];
const SCHEMA: i64 = MIGRATIONS.len() as i64;
const OLDEST_SERVER: i64 = 15;

pub(super) fn refuse_newer(found: i64, store: &str) -> Done<()> {
    if found > SCHEMA { Err(Error::Newer { store: store.to_owned(), found, known: SCHEMA }.into()) } else { Ok(()) }
}

pub(super) fn version(link: &mut Link, store: &str) -> Done<i64> {
    // Not `to_regclass`, whose cache may not know of a table that was made while this waited for its turn.
    let exists = "SELECT FROM pg_tables WHERE schemaname = 'greenrail' AND tablename = 'version'";
    let found = match link.execute(exists, &[])? {
        0 => 0,
        _ => number(&link.row("SELECT schema FROM version", &[])?, 0)?,
    };
    refuse_newer(found, store).map(|()| found)
}

/// Any number of processes may do this at once.
pub(super) fn migrate(link: &mut Link, store: &str) -> Done<()> {
    if version(link, store)? == SCHEMA {
        return Ok(());
    }
    require_fit_server(link, store)?;
    link.transaction(|link| {
        // Locks with two keys are apart from those of runs.
        link.execute("SELECT pg_advisory_xact_lock(hashtext('greenrail'), 0)", &[])?;
        let done = usize::try_from(version(link, store)?).unwrap_or(0);
        // `IF NOT EXISTS` would need the right to create one even where an administrator has made it.
        if link.execute("SELECT FROM pg_namespace WHERE nspname = 'greenrail'", &[])? == 0 {
            link.client.batch_execute("CREATE SCHEMA greenrail")?;
        }
        MIGRATIONS[done..].iter().try_for_each(|migration| link.client.batch_execute(migration))?;
        link.execute("UPDATE version SET schema = $1", &[&SCHEMA]).map(drop)
    })
}

fn require_fit_server(link: &mut Link, store: &str) -> Done<()> {
    let ask = "SELECT current_setting('server_version_num')::bigint / 10000, current_setting('server_encoding')";
    let row = link.row(ask, &[])?;
    let (cause, advice) = match (number::<i64>(&row, 0)?, row.try_get(1)?) {
        (major, _) if major < OLDEST_SERVER => (format!("it is PostgreSQL {major}"), "use 15 or newer"),
        (_, "UTF8" | "SQL_ASCII") => return Ok(()),
        (_, encoding) => (format!("its encoding is {encoding}"), "make a database with createdb -E UTF8 -T template0"),
    };
    Err(Error::Rejected { store: store.to_owned(), cause, advice }.into())
}

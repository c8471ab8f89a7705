//! A small pool of connections to one PostgreSQL server. It retries while the server is unreachable, and makes sure
//! that a write which is retried still happens exactly once.

use super::{
    address::Address,
    connection::{Connection, number},
    lock,
    query_error::QueryResult,
    schema,
};
use crate::Result;
use std::{
    sync::{Condvar, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use tracing::{debug, warn};

/// The size of the pool. It is small because each query takes milliseconds, and a server supports only a few hundred
/// connections.
const POOL_SIZE: usize = 2;
/// The longest pause between two tries.
pub(super) const MAX_RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Database {
    address: Address,
    /// How long to keep retrying.
    retry_timeout: Duration,
    /// The free slots of the pool, each with its connection if it has one yet. Those with a connection are last, so
    /// that they are used first.
    idle: Mutex<Vec<Option<Connection>>>,
    freed: Condvar,
    /// The receipts that no write is using now.
    receipts: Mutex<Vec<Receipt>>,
}

/// Identifies one write. Each transaction stores its receipt in the `receipts` table, so a retry can see whether the
/// first try committed. `writer` names a row there, and `number` goes up with each write.
struct Receipt {
    writer: i64,
    number: i64,
}

/// A source of connections: the pool, or the connection that holds the run locks.
pub(super) trait ConnectionSource {
    /// Runs `work` on a connection, with no retry.
    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> QueryResult<T>) -> QueryResult<T>;
}

impl Database {
    /// Connects and migrates. This does not retry, so that a wrong address is reported at once.
    pub(super) fn open(address: Address, retry_timeout: Duration) -> Result<Self> {
        let first = Connection::open(&address)
            .and_then(|mut connection| schema::migrate(&mut connection, &address.name).map(|()| connection));
        let mut idle: Vec<_> = (1..POOL_SIZE).map(|_| None).collect();
        idle.push(Some(first.map_err(|error| error.into_store_error(&address.name))?));
        Ok(Self { address, retry_timeout, idle: Mutex::new(idle), freed: Condvar::new(), receipts: Mutex::default() })
    }

    pub(super) fn name(&self) -> &str {
        &self.address.name
    }

    /// Opens a new connection that does not count toward the pool. Fails if the schema is newer than this greenrail
    /// knows.
    pub(super) fn connect(&self) -> QueryResult<Connection> {
        let mut connection = Connection::open(&self.address)?;
        schema::version(&mut connection, self.name())?;
        Ok(connection)
    }

    /// Calls `attempt` until it succeeds, fails permanently, or the retry timeout is over. The pauses between tries
    /// grow.
    pub(super) fn retry<T>(&self, mut attempt: impl FnMut() -> QueryResult<T>) -> Result<T> {
        let mut first_failure = None;
        let mut pause = Duration::from_millis(10);
        loop {
            let error = match attempt() {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let is_first_failure = first_failure.is_none();
            if !error.is_temporary() || first_failure.get_or_insert_with(Instant::now).elapsed() >= self.retry_timeout {
                debug!(store = self.name(), error = %error, "a query failed");
                return Err(error.into_store_error(self.name()));
            }
            if is_first_failure {
                warn!(store = self.name(), error = %error, "a query failed for a temporary reason; retrying");
            } else {
                debug!(store = self.name(), error = %error, ?pause, "the query failed again; retrying");
            }
            thread::sleep(jittered(pause));
            pause = (pause * 2).min(MAX_RETRY_PAUSE);
        }
    }

    /// Runs `work` with retries. Use it for reading, and for statements that are safe to repeat.
    pub(super) fn run<T>(&self, mut work: impl FnMut(&mut Connection) -> QueryResult<T>) -> Result<T> {
        self.retry(|| self.with_connection(&mut work))
    }

    pub(super) fn write<T>(&self, change: impl Fn(&mut Connection) -> QueryResult<T>) -> Result<T> {
        self.write_through(self, change)
    }

    /// Runs `change` in one transaction, which takes effect exactly once, even if the answer to its commit is lost.
    pub(super) fn write_through<T>(
        &self,
        source: &impl ConnectionSource,
        change: impl Fn(&mut Connection) -> QueryResult<T>,
    ) -> Result<T> {
        // This statement stores the receipt. If the server is still working on an earlier try, it waits for that. If
        // that try committed, it changes no row, and `change` is not run again.
        const STORE_RECEIPT: &str = "WITH signed AS (
                INSERT INTO receipts (writer, number) VALUES ($1, $2)
                ON CONFLICT (writer) DO UPDATE SET number = $2, at = now() WHERE receipts.number < $2 RETURNING 1)
            SELECT schema, EXISTS (SELECT FROM signed) FROM version";
        let spare = lock(&self.receipts).pop();
        let mut receipt = spare.unwrap_or_else(|| Receipt { writer: random(), number: 0 });
        receipt.number += 1;
        let mut value = None;
        let mut attempt = |connection: &mut Connection| {
            let to_signed = connection.row(STORE_RECEIPT, &[&receipt.writer, &receipt.number])?;
            schema::refuse_newer(number(&to_signed, 0)?, self.name())?;
            if to_signed.try_get(1)? || value.is_none() {
                value = Some(change(connection)?);
            }
            Ok(())
        };
        self.retry(|| source.with_connection(|connection| connection.transaction(&mut attempt)))?;
        lock(&self.receipts).push(receipt);
        Ok(value.expect("a transaction that commits has made its change"))
    }
}

impl ConnectionSource for Database {
    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> QueryResult<T>) -> QueryResult<T> {
        let idle = self.freed.wait_while(lock(&self.idle), |idle| idle.is_empty());
        let kept = idle.unwrap_or_else(PoisonError::into_inner).pop().flatten();
        let mut slot = PoolSlot { database: self, connection: None };
        let mut connection = kept.map_or_else(|| self.connect(), Ok)?;
        let result = work(&mut connection); // After a temporary failure the connection may be broken, so it is not put back.
        if !result.as_ref().is_err_and(|error| error.is_temporary()) {
            slot.connection = Some(connection);
        }
        result
    }
}

/// A slot that was taken from the pool. It goes back when this is dropped, even after an error or a panic.
struct PoolSlot<'a> {
    database: &'a Database,
    connection: Option<Connection>,
}

impl Drop for PoolSlot<'_> {
    fn drop(&mut self) {
        let mut idle = lock(&self.database.idle);
        let position = if self.connection.is_some() { idle.len() } else { 0 };
        idle.insert(position, self.connection.take());
        self.database.freed.notify_one();
    }
}

/// A random number from the operating system, because two machines must never draw the same one.
pub(super) fn random() -> i64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    (high ^ low).cast_signed()
}

/// A random time between half of `pause` and all of it, so that a hundred workers do not all retry in the same instant.
pub(super) fn jittered(pause: Duration) -> Duration {
    pause / 2 + pause / 512 * u32::from(random().to_le_bytes()[0])
}

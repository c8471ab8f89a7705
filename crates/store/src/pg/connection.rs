//! One connection to PostgreSQL, with its session settings, its cache of prepared statements, and helpers that read
//! columns.

use super::{
    address::{Address, DEAD_NETWORK_TIMEOUT, KEEPALIVE, KEEPALIVE_TRIES},
    query_error::{QueryError, QueryResult},
};
use greenrail_os::threads;
use postgres::{Client, Row, Statement, types::ToSql};
use std::{collections::HashMap, sync::mpsc, time::Instant};
use tracing::debug;

pub(super) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Connection {
    pub client: Client,
    statements: HashMap<String, Statement>,
}

impl Connection {
    pub(super) fn open(address: &Address) -> QueryResult<Self> {
        // Connect on another thread, under our own timeout. The library's timeout ends once the socket is open, so it
        // would wait for ever on a server that is not PostgreSQL.
        let (sender, connected) = mpsc::channel();
        let Address { config, tls, .. } = address.clone();
        let started = Instant::now();
        let connect = move || {
            if sender.send(config.connect(tls)).is_err() {
                debug!("a try to connect to PostgreSQL ended after its timeout");
            }
        };
        threads::spawn("pg-connect", connect).expect("the system can start a thread");
        let result = match connected.recv_timeout(address.connect_time_limit()) {
            Ok(result) => result.map_err(QueryError::from),
            Err(_timeout) => Err(QueryError::NoAnswer),
        };
        let mut client =
            result.inspect_err(|error| debug!(store = address.name, %error, "could not connect to PostgreSQL"))?;
        debug!(store = address.name, elapsed = ?started.elapsed(), "connected to PostgreSQL");
        let keepalive = KEEPALIVE.as_secs();
        let silence = DEAD_NETWORK_TIMEOUT.as_millis();
        // The queue's tables change size faster than their statistics, which would mislead the planner. So each plan is
        // made once, and always uses an index.
        client.batch_execute(&format!(
            "SET search_path = greenrail; SET default_transaction_isolation = 'read committed';
             SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off;
             SET jit = off; SET idle_in_transaction_session_timeout = '1min';
             SET tcp_keepalives_idle = {keepalive}; SET tcp_keepalives_interval = {keepalive};
             SET tcp_keepalives_count = {KEEPALIVE_TRIES}; SET tcp_user_timeout = {silence}"
        ))?;
        Ok(Self { client, statements: HashMap::new() })
    }

    fn prepared(&mut self, sql: &str) -> QueryResult<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.client.prepare(sql)?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    pub(super) fn rows<T>(
        &mut self,
        query: &str,
        params: Params,
        read: impl Fn(&Row) -> QueryResult<T>,
    ) -> QueryResult<Vec<T>> {
        let statement = self.prepared(query)?;
        self.client.query(&statement, params)?.iter().map(read).collect()
    }

    /// Runs a query that always returns exactly one row.
    pub(super) fn row(&mut self, query: &str, params: Params) -> QueryResult<Row> {
        let statement = self.prepared(query)?;
        Ok(self.client.query_one(&statement, params)?)
    }

    /// Runs a statement, and returns how many rows it changed or found.
    pub(super) fn execute(&mut self, statement: &str, params: Params) -> QueryResult<u64> {
        let statement = self.prepared(statement)?;
        Ok(self.client.execute(&statement, params)?)
    }

    pub(super) fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> QueryResult<T>) -> QueryResult<T> {
        self.client.batch_execute("BEGIN")?;
        let result = work(self);
        match &result {
            Ok(_) => self.client.batch_execute("COMMIT")?,
            // If this fails the connection is gone, and the transaction with it.
            Err(_) => {
                if let Err(error) = self.client.batch_execute("ROLLBACK") {
                    debug!(%error, "could not roll back a transaction");
                }
            }
        }
        result
    }
}

/// Reads a `bigint` column. A value that does not fit into `T` is an error.
pub(super) fn number<T: TryFrom<i64>>(row: &Row, column: usize) -> QueryResult<T> {
    let stored: i64 = row.try_get(column)?;
    T::try_from(stored).map_err(|_| QueryError::Unreadable(format!("the number {stored} is out of range")))
}

/// Reads a column of free text. Such text is stored as bytes, because PostgreSQL's `text` cannot hold a NUL.
pub(super) fn text(row: &Row, column: usize) -> QueryResult<String> {
    Ok(String::from_utf8_lossy(row.try_get(column)?).into_owned())
}

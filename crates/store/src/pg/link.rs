//! One connection, with its settings and its prepared statements.

use super::{
    address::{Address, KEEPALIVE, KEEPALIVE_TRIES, SILENCE},
    fault::{Done, Fault},
};
use postgres::{Client, Row, Statement, types::ToSql};
use std::{collections::HashMap, sync::mpsc, thread};

pub(super) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Link {
    pub client: Client,
    statements: HashMap<String, Statement>,
}

impl Link {
    pub(super) fn open(address: &Address) -> Done<Self> {
        // The library's timeout ends once the socket is open, and would wait for ever on a server of another kind.
        let (sender, connected) = mpsc::channel();
        let Address { config, tls, .. } = address.clone();
        thread::spawn(move || drop(sender.send(config.connect(tls))));
        let mut client = connected.recv_timeout(address.patience()).map_err(|_| Fault::Silence)??;
        let keepalive = KEEPALIVE.as_secs();
        let silence = SILENCE.as_millis();
        // A queue's size swings faster than its statistics, so plans are made once, and always use an index.
        client.batch_execute(&format!(
            "SET search_path = greenrail; SET default_transaction_isolation = 'read committed';
             SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off;
             SET jit = off; SET idle_in_transaction_session_timeout = '1min';
             SET tcp_keepalives_idle = {keepalive}; SET tcp_keepalives_interval = {keepalive};
             SET tcp_keepalives_count = {KEEPALIVE_TRIES}; SET tcp_user_timeout = {silence}"
        ))?;
        Ok(Self { client, statements: HashMap::new() })
    }

    fn prepared(&mut self, sql: &str) -> Done<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.client.prepare(sql)?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    pub(super) fn rows<T>(&mut self, query: &str, params: Params, read: impl Fn(&Row) -> Done<T>) -> Done<Vec<T>> {
        let statement = self.prepared(query)?;
        self.client.query(&statement, params)?.iter().map(read).collect()
    }

    /// Of a query that always gives one row.
    pub(super) fn row(&mut self, query: &str, params: Params) -> Done<Row> {
        let statement = self.prepared(query)?;
        Ok(self.client.query_one(&statement, params)?)
    }

    /// Gives how many rows it changed or found.
    pub(super) fn execute(&mut self, statement: &str, params: Params) -> Done<u64> {
        let statement = self.prepared(statement)?;
        Ok(self.client.execute(&statement, params)?)
    }

    pub(super) fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Done<T>) -> Done<T> {
        self.client.batch_execute("BEGIN")?;
        let done = work(self);
        match &done {
            Ok(_) => self.client.batch_execute("COMMIT")?,
            // If this fails the connection is gone, and the transaction with it.
            Err(_) => drop(self.client.batch_execute("ROLLBACK")),
        }
        done
    }
}

/// A column of a number that is never negative.
pub(super) fn number<T: TryFrom<i64>>(row: &Row, column: usize) -> Done<T> {
    let stored: i64 = row.try_get(column)?;
    T::try_from(stored).map_err(|_| Fault::Unreadable(format!("the number {stored} is out of range")))
}

/// A column of free text.
pub(super) fn text(row: &Row, column: usize) -> Done<String> {
    Ok(String::from_utf8_lossy(row.try_get(column)?).into_owned())
}

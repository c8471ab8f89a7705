//! A few connections to one server, and trying again until it is back.

use super::{
    address::Address,
    fault::Done,
    link::{Link, number},
    lock, schema,
};
use crate::Result;
use std::{
    sync::{Condvar, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

/// For queries. Each takes milliseconds, and a server bears only a few hundred connections.
const CONNECTIONS: usize = 2;
pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Database {
    address: Address,
    patience: Duration,
    /// The places that are free, each with its connection if it has one. Those with one are last.
    idle: Mutex<Vec<Option<Link>>>,
    freed: Condvar,
    receipts: Mutex<Vec<Receipt>>,
}

/// Names a transaction: a row for the writer, and a number that only rises.
struct Receipt {
    writer: i64,
    number: i64,
}

/// Runs some work on a connection, once.
pub(super) trait Via {
    fn once<T>(&self, work: impl FnOnce(&mut Link) -> Done<T>) -> Done<T>;
}

impl Database {
    /// Does not try again, so that a wrong address is named at once.
    pub(super) fn open(address: Address, patience: Duration) -> Result<Self> {
        let first = Link::open(&address).and_then(|mut link| schema::migrate(&mut link, &address.name).map(|()| link));
        let mut idle: Vec<_> = (1..CONNECTIONS).map(|_| None).collect();
        idle.push(Some(first.map_err(|fault| fault.explain(&address.name))?));
        Ok(Self { address, patience, idle: Mutex::new(idle), freed: Condvar::new(), receipts: Mutex::default() })
    }

    pub(super) fn name(&self) -> &str {
        &self.address.name
    }

    /// A connection outside the pool.
    pub(super) fn connect(&self) -> Done<Link> {
        let mut link = Link::open(&self.address)?;
        schema::version(&mut link, self.name())?;
        Ok(link)
    }

    pub(super) fn retry<T>(&self, mut attempt: impl FnMut() -> Done<T>) -> Result<T> {
        let mut first_failure = None;
        let mut pause = Duration::from_millis(10);
        loop {
            match attempt() {
                Err(fault)
                    if fault.is_passing()
                        && first_failure.get_or_insert_with(Instant::now).elapsed() < self.patience =>
                {
                    thread::sleep(jittered(pause));
                    pause = (pause * 2).min(LONGEST_PAUSE);
                }
                done => return done.map_err(|fault| fault.explain(self.name())),
            }
        }
    }

    /// For reading, and for statements that are safe to repeat.
    pub(super) fn run<T>(&self, mut work: impl FnMut(&mut Link) -> Done<T>) -> Result<T> {
        self.retry(|| self.once(&mut work))
    }

    pub(super) fn write<T>(&self, change: impl Fn(&mut Link) -> Done<T>) -> Result<T> {
        self.write_via(self, change)
    }

    /// One transaction, made exactly once, even if the answer to its commit is lost.
    pub(super) fn write_via<T>(&self, via: &impl Via, change: impl Fn(&mut Link) -> Done<T>) -> Result<T> {
        // This waits for an earlier try that the server is still at, and finds no row to change if that committed.
        const SIGN: &str = "WITH signed AS (
                INSERT INTO receipts (writer, number) VALUES ($1, $2)
                ON CONFLICT (writer) DO UPDATE SET number = $2, at = now() WHERE receipts.number < $2 RETURNING 1)
            SELECT schema, EXISTS (SELECT FROM signed) FROM version";
        let spare = lock(&self.receipts).pop();
        let mut receipt = spare.unwrap_or_else(|| Receipt { writer: random(), number: 0 });
        receipt.number += 1;
        let mut value = None;
        let mut attempt = |link: &mut Link| {
            let signed = link.row(SIGN, &[&receipt.writer, &receipt.number])?;
            schema::refuse_newer(number(&signed, 0)?, self.name())?;
            if signed.try_get(1)? || value.is_none() {
                value = Some(change(link)?);
            }
            Ok(())
        };
        self.retry(|| via.once(|link| link.transaction(&mut attempt)))?;
        lock(&self.receipts).push(receipt);
        Ok(value.expect("a transaction that commits has made its change"))
    }
}

impl Via for Database {
    fn once<T>(&self, work: impl FnOnce(&mut Link) -> Done<T>) -> Done<T> {
        let idle = self.freed.wait_while(lock(&self.idle), |idle| idle.is_empty());
        let kept = idle.unwrap_or_else(PoisonError::into_inner).pop().flatten();
        let mut place = Place { database: self, link: None };
        let mut link = kept.map_or_else(|| self.connect(), Ok)?;
        let done = work(&mut link);
        if !done.as_ref().is_err_and(|fault| fault.is_passing()) {
            place.link = Some(link);
        }
        done
    }
}

/// Goes back to the pool however its work ends.
struct Place<'a> {
    database: &'a Database,
    link: Option<Link>,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut idle = lock(&self.database.idle);
        let position = if self.link.is_some() { idle.len() } else { 0 };
        idle.insert(position, self.link.take());
        self.database.freed.notify_one();
    }
}

/// From the system, since two machines must never draw the same.
pub(super) fn random() -> i64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    (high ^ low).cast_signed()
}

/// So that a hundred workers do not come back in the same instant.
pub(super) fn jittered(pause: Duration) -> Duration {
    pause / 2 + pause / 512 * u32::from(random().to_le_bytes()[0])
}

//! The locks that say which process holds a run. Each is a PostgreSQL advisory lock, and a process takes all of its
//! locks on one connection.
//!
//! A holder writes its journal through that same connection, so no write can commit once the lock is gone. After a lost
//! connection the locks are taken again. If another process took a run in the meantime, this process has lost that run
//! for good.

use super::{
    connection::Connection,
    database::{ConnectionSource, Database, MAX_RETRY_PAUSE},
    lock,
    notifications::{self, ChannelListener, RUNS_CHANNEL, WakeReason},
    query_error::QueryResult,
};
use crate::{Awaited, Error, Result, StoreGuard};
use greenrail_os::threads;
use greenrail_types::ids::{RunId, is_valid_id};
use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, Once, Weak},
    thread,
    time::{Duration, Instant, SystemTime},
};
use tracing::{debug, warn};

/// How often a waiting process polls. It has to poll, because a holder that dies sends no notification.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The least time between two wake-ups of a holder. A busy run then handles its workers' reports in batches, with one
/// `NOTIFY`, one read and one write of the journal for each batch.
const MIN_WAKEUP_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct RunLocks {
    database: Arc<Database>,
    listener: Arc<ChannelListener>,
    session: Mutex<LockSession>,
    /// The runs that this process has locked. Change it only while holding `session`. It has its own mutex so that
    /// reading it never waits for the server.
    runs: Mutex<HashMap<RunId, LockState>>,
    /// Starts the thread that keeps the connection alive.
    keep_alive_thread: Once,
    unsent: Mutex<UnsentWakeups>,
}

#[derive(Default)]
struct UnsentWakeups {
    /// Whether a thread is sending wake-ups now. It will send those in `runs` too.
    is_sending: bool,
    runs: HashSet<RunId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LockState {
    Held,
    /// Another process took the run while this one was disconnected.
    Lost,
}

/// The connection that has the locks.
#[derive(Default)]
struct LockSession {
    connection: Option<Connection>,
    /// The process id and the start time of the server's process that last had the locks.
    backend: Option<(i32, SystemTime)>,
}

impl RunLocks {
    pub(super) fn new(database: Arc<Database>) -> Arc<Self> {
        let listener = ChannelListener::new(database.clone(), RUNS_CHANNEL);
        Arc::new(Self {
            database,
            listener,
            session: Mutex::default(),
            runs: Mutex::default(),
            keep_alive_thread: Once::new(),
            unsent: Mutex::default(),
        })
    }

    pub(super) fn hold(self: &Arc<Self>, id: &RunId) -> Result<Option<StoreGuard>> {
        require_valid(id)?;
        let wakeups = self.listener.subscribe(notifications::wake_topic(id))?;
        let take = |connection: &mut Connection| {
            // PostgreSQL lets a session take its own lock again, so check first that this process does not have it.
            let is_ours = lock(&self.runs).contains_key(id);
            let taken = !is_ours && try_lock(connection, id)?;
            if taken {
                lock(&self.runs).insert(id.clone(), LockState::Held);
            }
            Ok(taken)
        };
        if !self.database.retry(|| self.with_connection(take))? {
            debug!(run = %id, "the run's lock is already taken");
            return Ok(None);
        }
        debug!(run = %id, "took the run's lock");
        let run_locks = Arc::downgrade(self);
        self.keep_alive_thread.call_once(|| {
            threads::spawn("pg-keep-locks", move || keep_locks_alive(&run_locks))
                .expect("the system can start a thread");
        });
        Ok(Some(wakeups.into_guard(HeldLock { run_locks: self.clone(), id: id.clone() }, MIN_WAKEUP_INTERVAL)))
    }

    pub(super) fn require_not_lost(&self, id: &RunId) -> Result<()> {
        if lock(&self.runs).get(id) == Some(&LockState::Lost) { Err(Error::Lost(id.clone())) } else { Ok(()) }
    }

    /// Runs `change` in a transaction. If this process has locked the run, it commits only while that lock is still
    /// held.
    pub(super) fn write<T>(&self, id: &RunId, change: impl Fn(&mut Connection) -> QueryResult<T>) -> Result<T> {
        if !lock(&self.runs).contains_key(id) {
            return self.database.write(change);
        }
        self.database.write_through(self, |connection| {
            self.require_not_lost(id)?;
            change(connection)
        })
    }

    pub(super) fn is_held(&self, id: &RunId) -> Result<bool> {
        const LOCKS: &str = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND classid::bigint << 32 | objid::bigint = hashtextextended($1, 0)";
        require_valid(id)?;
        self.database.run(|connection| Ok(connection.execute(LOCKS, &[&id.as_str()])? > 0))
    }

    /// Blocks until `find_reply` returns a reply, nobody holds the run, or `timeout` is over.
    pub(super) fn wait_for(
        &self,
        id: &RunId,
        timeout: Duration,
        find_reply: impl Fn() -> Result<Option<String>>,
    ) -> Result<Awaited> {
        let changes = self.listener.subscribe(notifications::change_topic(id))?;
        let server_start = || {
            self.database.run(|connection| Ok(connection.row("SELECT pg_postmaster_start_time()", &[])?.try_get(0)?))
        };
        let mut known_start: SystemTime = server_start()?;
        let began = Instant::now();
        loop {
            // Check the lock before the reply, because a holder may reply and then release the run.
            match (self.is_held(id)?, find_reply()?) {
                (true, None) if began.elapsed() >= timeout => return Ok(Awaited::TimedOut),
                (true, None) => {
                    changes.waker.wait(POLL_INTERVAL);
                }
                (_, Some(reply)) => return Ok(Awaited::Reply(reply)),
                (false, None) => {
                    let start = server_start()?;
                    if start == known_start {
                        return Ok(Awaited::NotHeld);
                    }
                    // A restart of the server frees every lock, but the holder may be about to take its lock again.
                    debug!(run = %id, "the server has restarted; giving the run's holder time to reconnect");
                    known_start = start;
                    thread::sleep(MAX_RETRY_PAUSE * 4);
                }
            }
        }
    }

    /// Wakes the run's holder. The notification is sent from another thread, so this never blocks.
    pub(super) fn wake(self: &Arc<Self>, id: &RunId) {
        let mut unsent = lock(&self.unsent);
        unsent.runs.insert(id.clone());
        if !unsent.is_sending {
            unsent.is_sending = true;
            let run_locks = self.clone();
            threads::spawn("pg-wake", move || run_locks.send_wakeups()).expect("the system can start a thread");
        }
    }

    fn send_wakeups(&self) {
        loop {
            let mut unsent = lock(&self.unsent);
            let runs = std::mem::take(&mut unsent.runs);
            unsent.is_sending = !runs.is_empty();
            drop(unsent);
            if runs.is_empty() {
                return;
            }
            let sent = self.database.with_connection(|connection| {
                for id in &runs {
                    notifications::notify(connection, RUNS_CHANNEL, &notifications::wake_topic(id))?;
                }
                Ok(())
            });
            // No retry is needed. If the server is gone, every holder is woken when it is back.
            if let Err(error) = sent {
                debug!(%error, "could not send wake-ups");
            }
        }
    }

    /// Opens the connection for locks, and takes again every lock that the previous connection had.
    fn reconnect(&self, backend: &mut Option<(i32, SystemTime)>) -> QueryResult<Connection> {
        let mut connection = self.database.connect()?;
        connection.client.batch_execute("SET idle_session_timeout = 0")?;
        if let Some((pid, start)) = backend {
            // The server may not have noticed that the old connection is gone, and would keep its locks from us.
            let end =
                "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE pid = $1 AND backend_start = $2";
            debug!(backend = *pid, "reconnected for run locks; ending the old connection on the server");
            connection.execute(end, &[pid, start])?;
        }
        let ours =
            connection.row("SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()", &[])?;
        *backend = Some((ours.try_get(0)?, ours.try_get(1)?));
        let runs = lock(&self.runs).clone();
        for (id, _) in runs.into_iter().filter(|(_, hold)| *hold == LockState::Held) {
            if try_lock(&mut connection, &id)? {
                debug!(run = %id, "took the run's lock again");
            } else {
                warn!(run = %id, "another process took the run while this one was disconnected");
                lock(&self.runs).insert(id.clone(), LockState::Lost);
                self.listener.wake_locally(&notifications::wake_topic(&id));
            }
        }
        Ok(connection)
    }
}

impl ConnectionSource for RunLocks {
    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> QueryResult<T>) -> QueryResult<T> {
        let mut session = lock(&self.session);
        let mut connection = session.connection.take().map_or_else(|| self.reconnect(&mut session.backend), Ok)?;
        let result = work(&mut connection);
        if !result.as_ref().is_err_and(|error| error.is_temporary()) {
            session.connection = Some(connection);
        }
        result
    }
}

fn require_valid(id: &RunId) -> Result<()> {
    if is_valid_id(id.as_str()) { Ok(()) } else { Err(Error::InvalidId(id.clone())) }
}

fn try_lock(connection: &mut Connection, id: &RunId) -> QueryResult<bool> {
    Ok(connection.row("SELECT pg_try_advisory_lock(hashtextextended($1, 0))", &[&id.as_str()])?.try_get(0)?)
}

/// The thread that pings the connection for locks. It notices a lost connection, and takes the locks again, even while
/// no holder has anything to write.
fn keep_locks_alive(run_locks: &Weak<RunLocks>) {
    // No notification has the empty topic, so this subscription is woken only by a reconnection.
    let reconnections = match run_locks.upgrade().map(|run_locks| run_locks.listener.subscribe(String::new())) {
        Some(Ok(subscription)) => subscription,
        Some(Err(error)) => {
            warn!(%error, "cannot watch the connection for run locks");
            return;
        }
        None => return,
    };
    while reconnections.waker.wait(MAX_RETRY_PAUSE) != WakeReason::Closed {
        let Some(run_locks) = run_locks.upgrade() else { return };
        let ping = || run_locks.with_connection(|connection| Ok(connection.client.batch_execute("")?));
        let holds_any = !lock(&run_locks.runs).is_empty();
        // The first ping finds that the connection is gone, and the second makes a new one.
        if holds_any && let Err(error) = ping() {
            debug!(%error, "lost the connection for run locks; reconnecting");
            if let Err(error) = ping() {
                debug!(%error, "could not reconnect for run locks; will retry");
            }
        }
    }
}

/// Releases one run's lock when it is dropped.
struct HeldLock {
    run_locks: Arc<RunLocks>,
    id: RunId,
}

impl Drop for HeldLock {
    fn drop(&mut self) {
        let mut session = lock(&self.run_locks.session);
        let hold = lock(&self.run_locks.runs).remove(&self.id);
        let unlock = "SELECT pg_advisory_unlock(hashtextextended($1, 0)), pg_notify($2, $3)";
        if let (Some(LockState::Held), Some(connection)) = (hold, &mut session.connection)
            && let Err(error) =
                connection.execute(unlock, &[&self.id.as_str(), &RUNS_CHANNEL, &notifications::change_topic(&self.id)])
        {
            debug!(run = %self.id, %error, "could not release the run's lock; closing its connection instead");
            session.connection = None;
        }
        debug!(run = %self.id, "released the run's lock");
    }
}

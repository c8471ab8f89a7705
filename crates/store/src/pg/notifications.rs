//! Wake-ups between machines, through PostgreSQL's LISTEN and NOTIFY. The data itself is always in a table; a
//! notification only says "look again".
//!
//! A notification's payload is its *topic*. One [`ChannelListener`] listens to a channel for the whole process, and
//! passes each notification to the [`Waker`]s that subscribed to its topic.

use super::{
    connection::Connection,
    database::{Database, MAX_RETRY_PAUSE, jittered},
    lock,
    query_error::QueryResult,
};
use crate::{Result, StoreGuard};
use greenrail_os::threads;
use greenrail_types::ids::RunId;
use postgres::fallible_iterator::FallibleIterator;
use std::{
    collections::HashMap,
    sync::{Arc, Condvar, Mutex, PoisonError, Weak},
    thread,
    time::{Duration, Instant},
};
use tracing::{debug, warn};

/// There are two channels, so that workers are not sent the notifications for every run's progress. The SQL schema also
/// uses these names and topics.
pub(super) const RUNS_CHANNEL: &str = "greenrail_runs";
pub(super) const WORKERS_CHANNEL: &str = "greenrail_workers";
/// The topic that says that there may be a job to claim.
pub(super) const WORK_TOPIC: &str = "work";

/// The topic that wakes a run's holder.
pub(super) fn wake_topic(id: &RunId) -> String {
    format!("wake {id}")
}

/// The topic for processes that wait for a reply, or for the holder to release the run.
pub(super) fn change_topic(id: &RunId) -> String {
    format!("change {id}")
}

/// The topic that tells a worker that the signals or the leases of its jobs have changed.
pub(super) fn signals_topic(worker: &str) -> String {
    format!("signals {worker}")
}

pub(super) fn notify(connection: &mut Connection, channel: &str, topic: &str) -> QueryResult<()> {
    connection.execute("SELECT pg_notify($1, $2)", &[&channel, &topic]).map(drop)
}

/// Lets one thread wait for a wake-up. Wake-ups that come while nobody waits are merged into one.
#[derive(Default)]
pub(super) struct Waker {
    state: Mutex<WakeReason>,
    changed: Condvar,
}

/// Why a waiter was woken. If there are several reasons, the one that is later in this list wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum WakeReason {
    #[default]
    None,
    Notified,
    /// The connection was lost, so notifications may have been missed.
    Reconnected,
    /// The subscription was dropped.
    Closed,
}

impl Waker {
    pub(super) fn wake(&self, reason: WakeReason) {
        let mut state = lock(&self.state);
        if *state < reason {
            *state = reason;
            self.changed.notify_all();
        }
    }

    pub(super) fn wait(&self, timeout: Duration) -> WakeReason {
        let waited = self.changed.wait_timeout_while(lock(&self.state), timeout, |state| *state == WakeReason::None);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if *state == WakeReason::Closed { WakeReason::Closed } else { std::mem::take(&mut *state) }
    }
}

/// Listens to one channel on behalf of the whole process. It connects when it gets its first subscription.
pub(super) struct ChannelListener {
    database: Arc<Database>,
    channel: &'static str,
    wakers: Mutex<HashMap<String, Vec<Arc<Waker>>>>,
    is_listening: Mutex<bool>,
}

/// A subscription to one topic. Its waker is closed when this is dropped.
pub(super) struct Subscription {
    listener: Arc<ChannelListener>,
    topic: String,
    pub waker: Arc<Waker>,
}

impl ChannelListener {
    pub(super) fn new(database: Arc<Database>, channel: &'static str) -> Arc<Self> {
        Arc::new(Self { database, channel, wakers: Mutex::default(), is_listening: Mutex::default() })
    }

    /// Subscribes to `topic`. Every notification that is sent after this returns will be seen.
    pub(super) fn subscribe(self: &Arc<Self>, topic: String) -> Result<Subscription> {
        let mut is_listening = lock(&self.is_listening);
        if !*is_listening {
            let connection = self.database.retry(|| self.connect())?;
            let listener = Arc::downgrade(self);
            debug!(channel = self.channel, "listening for notifications");
            threads::spawn("pg-listen", move || listen(&listener, connection)).expect("the system can start a thread");
            *is_listening = true;
        }
        let waker = Arc::<Waker>::default();
        lock(&self.wakers).entry(topic.clone()).or_default().push(waker.clone());
        Ok(Subscription { listener: self.clone(), topic, waker })
    }

    /// Wakes the subscribers of `topic` in this process only.
    pub(super) fn wake_locally(&self, topic: &str) {
        for waker in lock(&self.wakers).get(topic).into_iter().flatten() {
            waker.wake(WakeReason::Notified);
        }
    }

    fn connect(&self) -> QueryResult<Connection> {
        let mut connection = self.database.connect()?;
        connection.client.batch_execute(&format!("SET idle_session_timeout = 0; LISTEN {}", self.channel))?;
        Ok(connection)
    }
}

/// The listening thread. It passes notifications on, reconnects when needed, and ends soon after the listener is
/// dropped.
fn listen(listener: &Weak<ChannelListener>, first: Connection) {
    let mut connected = Some(first);
    let mut pause = Duration::ZERO;
    loop {
        let received =
            connected.as_mut().map(|connection| connection.client.notifications().timeout_iter(MAX_RETRY_PAUSE).next());
        let Some(listener) = listener.upgrade() else { return };
        match received {
            Some(Ok(Some(notification))) => listener.wake_locally(notification.payload()),
            Some(Ok(None)) if connected.as_ref().is_some_and(|connection| !connection.client.is_closed()) => {}
            failed => {
                if let Some(result) = failed {
                    warn!(
                        channel = listener.channel,
                        error = result.err().map(display),
                        "lost the connection for notifications; reconnecting"
                    );
                }
                thread::sleep(jittered(pause));
                let connection = listener.connect();
                match &connection {
                    Ok(_) => debug!(channel = listener.channel, "listening for notifications again"),
                    Err(error) => {
                        debug!(channel = listener.channel, %error, "could not reconnect for notifications; will retry")
                    }
                }
                // Wake everyone after a permanent error too. Their next query then fails, and reports that error.
                if !connection.as_ref().is_err_and(|error| error.is_temporary()) {
                    for waker in lock(&listener.wakers).values().flatten() {
                        waker.wake(WakeReason::Reconnected);
                    }
                }
                connected = connection.ok();
                let longer = (pause * 2).clamp(Duration::from_millis(10), MAX_RETRY_PAUSE);
                pause = if connected.is_some() { Duration::ZERO } else { longer };
            }
        }
    }
}

impl Subscription {
    /// Wraps the subscription in a guard. Dropping the guard closes the waker first, and then drops `held`. Wake-ups
    /// come at least `spacing` apart.
    pub(super) fn into_guard(self, held: impl Send + Sync + 'static, spacing: Duration) -> StoreGuard {
        let waker = self.waker.clone();
        let due = Mutex::new(Instant::now());
        StoreGuard::new((self, held), move || {
            let pause = lock(&due).saturating_duration_since(Instant::now());
            thread::sleep(pause);
            let reason = waker.wait(Duration::MAX);
            *lock(&due) = Instant::now() + spacing;
            reason != WakeReason::Closed
        })
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.waker.wake(WakeReason::Closed);
        let mut topics = lock(&self.listener.wakers);
        let wakers = topics.entry(self.topic.clone()).or_default();
        wakers.retain(|waker| !Arc::ptr_eq(waker, &self.waker));
        if wakers.is_empty() {
            topics.remove(&self.topic);
        }
    }
}

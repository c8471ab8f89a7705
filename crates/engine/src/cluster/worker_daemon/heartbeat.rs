//! The heartbeat that renews a worker's leases, and the handle through which other threads read the worker's state and
//! ask it to drain.

use super::messages::{JobEnd, Message};
use crate::{
    cluster::Cluster,
    error::{Error, Result},
    log::OrLog,
    threads::{self, lock},
};
use greenrail_store::queue::{Lease, WorkerInfo};
use greenrail_types::{config::workers::offered_agent, time::Millis};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};
use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc::Sender},
    thread::JoinHandle,
    time::Instant,
};
use tracing::{debug, trace, warn};

#[derive(Clone)]
pub struct WorkerHandle {
    shared: Arc<Mutex<Shared>>,
    /// Wakes the heartbeat thread when `shared` has changed.
    changed: Arc<Condvar>,
    lease: Millis,
    messages: Sender<Message>,
}

struct Shared {
    info: WorkerInfo,
    leases: Vec<Lease>,
    renewed: Option<Instant>,
    /// Whether the next beat should not wait for its time.
    has_changed: bool,
    has_left: bool,
    finished: u64,
    late: u64,
}

/// A worker as it sees itself.
#[derive(Clone, Debug)]
pub struct WorkerState {
    pub name: String,
    pub agents: Vec<String>,
    pub slots: u32,
    pub busy: usize,
    /// It takes no jobs: it is leaving, or cannot reach the exchange.
    pub draining: bool,
    /// Whether the store has answered within a lease.
    pub connected: bool,
    /// The results that it has submitted since it started: in time, and after its lease had run out.
    pub finished: u64,
    pub late: u64,
}

pub(super) struct Heartbeat {
    handle: WorkerHandle,
    thread: JoinHandle<()>,
}

impl WorkerHandle {
    pub(super) fn new(info: WorkerInfo, lease: Millis, messages: Sender<Message>) -> Self {
        let shared = Shared {
            info,
            leases: Vec::new(),
            renewed: None,
            has_changed: false,
            has_left: false,
            finished: 0,
            late: 0,
        };
        Self { shared: Arc::new(Mutex::new(shared)), changed: Arc::default(), lease, messages }
    }

    pub fn state(&self) -> WorkerState {
        let shared = self.lock();
        WorkerState {
            name: shared.info.name.clone(),
            agents: shared.info.offers.iter().filter_map(|offer| offered_agent(offer)).map(str::to_owned).collect(),
            slots: shared.info.slots,
            busy: shared.leases.len(),
            draining: shared.info.draining,
            connected: shared.renewed.is_some_and(|at| at.elapsed() < self.lease.into()),
            finished: shared.finished,
            late: shared.late,
        }
    }

    /// From now on, the first SIGINT or SIGTERM drains the worker, the second stops its jobs, and the third ends it.
    pub fn drain_on_signals(&self) -> Result<()> {
        let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(Error::signals)?;
        let handle = self.clone();
        threads::spawn_or_panic("signals", move || {
            for _ in signals.forever().take(2) {
                handle.send(Message::Quit);
            }
            // The third signal ends the process from this thread, because the main thread may be waiting for the store.
            // Like any kill, that loses no work.
            for signal in signals.forever() {
                emulate_default_handler(signal).or_log("end the process");
            }
        });
        Ok(())
    }

    pub(super) fn send(&self, message: Message) {
        self.messages.send(message).or_log("reach the worker's main thread");
    }

    pub(super) fn record_start(&self, lease: &Lease) {
        self.lock().leases.push(lease.clone());
    }

    pub(super) fn record_end(&self, lease: &Lease, end: &JobEnd) {
        let mut shared = self.lock();
        shared.leases.retain(|held| held != lease);
        shared.finished += u64::from(*end == JobEnd::Done);
        shared.late += u64::from(*end == JobEnd::Late);
    }

    pub(super) fn set_draining(&self, draining: bool) {
        let mut shared = self.lock();
        if std::mem::replace(&mut shared.info.draining, draining) != draining {
            shared.has_changed = true;
            self.changed.notify_all();
        }
    }

    /// Starts the heartbeat. It has a thread of its own, so that a slow job cannot make the others lose their leases.
    pub(super) fn start_heartbeat(&self, cluster: Cluster) -> Heartbeat {
        let handle = self.clone();
        let beat = move || {
            let mut shared = handle.lock();
            while !shared.has_left {
                let info = shared.info.clone();
                let leases = shared.leases.clone();
                shared.has_changed = false;
                drop(shared);
                let lost = cluster.queue().and_then(|queue| Ok(queue.heartbeat(&info, &leases, cluster.lease)?));
                shared = handle.lock();
                match lost {
                    Ok(lost) => {
                        trace!(leases = leases.len(), "renewed the leases");
                        shared.renewed = Some(Instant::now());
                        handle.send(Message::Beat(lost));
                    }
                    Err(error) => {
                        warn!(%error, "cannot renew the leases");
                        handle.send(Message::Print(error.to_string()));
                    }
                }
                let waited = handle
                    .changed
                    .wait_timeout_while(shared, cluster.heartbeat_interval(), |it| !it.has_changed && !it.has_left);
                shared = waited.unwrap_or_else(PoisonError::into_inner).0;
            }
        };
        Heartbeat { handle: self.clone(), thread: threads::spawn_or_panic("heartbeat", beat) }
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        lock(&self.shared)
    }
}

impl Heartbeat {
    /// Stops the heartbeat, and waits for one that is being sent. That one would register the worker again after it has
    /// left.
    pub(super) fn stop(self) {
        self.handle.lock().has_left = true;
        self.handle.changed.notify_all();
        if self.thread.join().is_err() {
            debug!("the heartbeat thread has panicked");
        }
    }
}

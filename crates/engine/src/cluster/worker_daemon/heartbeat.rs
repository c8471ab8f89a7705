//! A worker's heartbeat, and what other threads may know of it and ask of it.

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
};
use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc::Sender},
    thread::JoinHandle,
    time::Instant,
};
use tracing::{debug, trace, warn};

#[derive(Clone)]
pub struct WorkerHandle {
    shared: Arc<(Mutex<Shared>, Condvar)>,
    lease: Millis,
    messages: Sender<Message>,
}

struct Shared {
    info: WorkerInfo,
    leases: Vec<Lease>,
    renewed: Option<Instant>,
    /// Whether the next beat should not wait for its time.
    has_news: bool,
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
    /// The results that it has handed in since it started: in time, and after its lease had run out.
    pub finished: u64,
    pub late: u64,
}

pub(super) struct Heartbeat(WorkerHandle, JoinHandle<()>);

impl WorkerHandle {
    pub(super) fn new(info: WorkerInfo, lease: Millis, messages: Sender<Message>) -> Self {
        let shared =
            Shared { info, leases: Vec::new(), renewed: None, has_news: false, has_left: false, finished: 0, late: 0 };
        Self { shared: Arc::new((Mutex::new(shared), Condvar::new())), lease, messages }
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
        let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(Error::failed)?;
        let handle = self.clone();
        threads::spawn("signals", move || {
            signals.forever().take(2).for_each(|_| handle.send(Message::Quit));
            // From here, since the worker's own thread may be waiting for the store. As any kill, it loses nothing.
            signals.forever().try_for_each(signal_hook::low_level::emulate_default_handler)
        });
        Ok(())
    }

    pub(super) fn send(&self, message: Message) {
        self.messages.send(message).or_log("reach the worker's main thread");
    }

    pub(super) fn note_start(&self, lease: &Lease) {
        self.lock().leases.push(lease.clone());
    }

    pub(super) fn note_end(&self, lease: &Lease, end: &JobEnd) {
        let mut shared = self.lock();
        shared.leases.retain(|held| held != lease);
        shared.finished += u64::from(*end == JobEnd::Done);
        shared.late += u64::from(*end == JobEnd::Late);
    }

    pub(super) fn set_draining(&self, draining: bool) {
        let mut shared = self.lock();
        if std::mem::replace(&mut shared.info.draining, draining) != draining {
            shared.has_news = true;
            self.shared.1.notify_all();
        }
    }

    /// On a thread of its own, so that no slow job costs the others their leases.
    pub(super) fn start_heartbeat(&self, cluster: Cluster) -> Heartbeat {
        let handle = self.clone();
        let beat = move || {
            let mut shared = handle.lock();
            while !shared.has_left {
                let info = shared.info.clone();
                let leases = shared.leases.clone();
                shared.has_news = false;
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
                        handle.send(Message::Say(error.to_string()));
                    }
                }
                let waited =
                    handle.shared.1.wait_timeout_while(shared, cluster.beat(), |it| !it.has_news && !it.has_left);
                shared = waited.unwrap_or_else(PoisonError::into_inner).0;
            }
        };
        Heartbeat(self.clone(), threads::spawn("heartbeat", beat))
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        lock(&self.shared.0)
    }
}

impl Heartbeat {
    /// Waits for a beat that is under way, which would put the worker back on the list.
    pub(super) fn stop(self) {
        self.0.lock().has_left = true;
        self.0.shared.1.notify_all();
        if self.1.join().is_err() {
            debug!("the heartbeat thread has panicked");
        }
    }
}

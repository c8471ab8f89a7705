//! Takes over the runs in a shared store whose coordinator has died.

use crate::{document::Document, output};
use greenrail_engine::Service;
use greenrail_os::threads;
use std::{
    collections::HashSet,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

/// A handle on the thread that takes runs over. That thread queries the store regularly, so it also knows whether the
/// store is up. The health routes ask it and not the store, because a query waits for as long as the store is down.
#[derive(Clone)]
pub(crate) struct OrphanReaper {
    last_success: Arc<Mutex<Instant>>,
    lease: Duration,
}

impl OrphanReaper {
    /// Starts the thread. It looks for runs without a coordinator three times in each lease.
    pub(crate) fn start(service: Arc<Service>) -> greenrail_engine::Result<Self> {
        let reaper = Self {
            last_success: Arc::new(Mutex::new(Instant::now())),
            lease: service.lease()?.max(Duration::from_secs(1)),
        };
        let Self { last_success, lease } = reaper.clone();
        let mut suspects = Vec::new();
        let mut printed = HashSet::new();
        let mut print_once = move |line: String| {
            if printed.insert(line.clone()) {
                output::document_to_stderr(&Document::line(line));
            }
        };
        threads::spawn_or_panic("orphan-reaper", move || {
            loop {
                match service.adopt_orphans(&mut suspects) {
                    Ok(adopted) => {
                        *last_success.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
                        for (run, result) in adopted {
                            print_once(match result {
                                Ok(()) => format!("Took over {run}, which had lost its coordinator."),
                                Err(error) => format!("warning: cannot take over {run}: {error}"),
                            });
                        }
                    }
                    Err(error) => print_once(format!("warning: {error}")),
                }
                thread::sleep(lease / 3);
            }
        });
        Ok(reaper)
    }

    /// Whether the store has answered within the last lease.
    pub(super) fn store_is_up(&self) -> bool {
        self.last_success.lock().unwrap_or_else(PoisonError::into_inner).elapsed() < self.lease
    }
}

//! Takes over the runs in a shared store whose coordinator has died.

use crate::{document::Document, output};
use greenrail_engine::Service;
use std::{
    collections::HashSet,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

/// When the store last answered. A request must not ask it, since a call waits out a restart.
#[derive(Clone)]
pub(crate) struct OrphanReaper {
    last: Arc<Mutex<Instant>>,
    lease: Duration,
}

impl OrphanReaper {
    /// Looks three times in each lease for runs that have lost their coordinator, and takes them over.
    pub(crate) fn start(service: Arc<Service>) -> greenrail_engine::Result<Self> {
        let reaper =
            Self { last: Arc::new(Mutex::new(Instant::now())), lease: service.lease()?.max(Duration::from_secs(1)) };
        let Self { last, lease } = reaper.clone();
        let mut suspects = Vec::new();
        let mut told = HashSet::new();
        let mut tell_once = move |line: String| {
            if told.insert(line.clone()) {
                output::document_to_stderr(&Document::line(line));
            }
        };
        thread::spawn(move || {
            loop {
                match service.adopt_orphans(&mut suspects) {
                    Ok(adopted) => {
                        *last.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
                        for (run, result) in adopted {
                            tell_once(match result {
                                Ok(()) => format!("Took over {run}, which had lost its coordinator."),
                                Err(error) => format!("warning: cannot take over {run}: {error}"),
                            });
                        }
                    }
                    Err(error) => tell_once(format!("warning: {error}")),
                }
                thread::sleep(lease / 3);
            }
        });
        Ok(reaper)
    }

    pub(super) fn store_is_up(&self) -> bool {
        self.last.lock().unwrap_or_else(PoisonError::into_inner).elapsed() < self.lease
    }
}

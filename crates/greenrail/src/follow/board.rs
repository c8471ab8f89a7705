//! Keeps a followed run's live view fresh, at a pace that leaves the machine to the run.

use greenrail_engine::{
    Service, Watch,
    core::{ids::RunId, view::Live},
};
use std::time::{Duration, Instant};

const LEAST_PAUSE: Duration = Duration::from_millis(150);
/// A pause is at least this many times as long as the look before it took.
const REST: u32 = 5;

pub(super) struct Board {
    watch: Watch,
    pub live: Live,
    due: Instant,
}

impl Board {
    /// `None` if the run cannot be read, which the run itself will soon report.
    pub(super) fn of(service: &Service, run: &RunId) -> Option<Self> {
        let watch = service.watch(run).ok()?;
        Some(Self { live: watch.live(), watch, due: Instant::now() + LEAST_PAUSE })
    }

    pub(super) fn until_due(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    pub(super) fn look_if_due(&mut self) {
        let began = Instant::now();
        if began < self.due {
            return;
        }
        match self.watch.next_change(Duration::ZERO) {
            Ok(Some(_)) => self.live = self.watch.live(),
            _ => drop(self.watch.refresh(&mut self.live)),
        }
        self.due = Instant::now() + LEAST_PAUSE.max(began.elapsed() * REST);
    }
}

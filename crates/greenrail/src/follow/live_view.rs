//! Keeps the data behind a followed run's live rows up to date, without taking much CPU time away from the run.

use greenrail_engine::{RunWatcher, Service};
use greenrail_types::ids::RunId;
use greenrail_view::Live;
use std::time::{Duration, Instant};
use tracing::debug;

const MIN_PAUSE: Duration = Duration::from_millis(150);
/// The pause while nothing changes. The clocks in the rows show seconds, so this is often enough.
const QUIET_PAUSE: Duration = Duration::from_millis(500);
/// A pause is at least this many times as long as the refresh before it took.
const PAUSE_FACTOR: u32 = 5;

pub(super) struct LiveView {
    watch: RunWatcher,
    pub live: Live,
    refreshed_at: Instant,
    pause: Duration,
    is_quiet: bool,
}

impl LiveView {
    /// Returns `None` if the run cannot be read. The run itself soon reports that error.
    pub(super) fn of(service: &Service, run: &RunId) -> Option<Self> {
        let watch = service
            .watch(run)
            .inspect_err(|error| debug!(%error, "cannot read the run, so it has no live rows"))
            .ok()?;
        Some(Self { live: watch.live(), watch, refreshed_at: Instant::now(), pause: MIN_PAUSE, is_quiet: false })
    }

    /// The time that is left until the next refresh.
    pub(super) fn until_due(&self) -> Duration {
        self.pause.max(if self.is_quiet { QUIET_PAUSE } else { MIN_PAUSE }).saturating_sub(self.refreshed_at.elapsed())
    }

    /// Makes the next refresh come sooner, because the run has just reported something.
    pub(super) fn expect_changes(&mut self) {
        self.is_quiet = false;
    }

    pub(super) fn refresh_if_due(&mut self) {
        if !self.until_due().is_zero() {
            return;
        }
        let began = Instant::now();
        let change = self.watch.next_change(Duration::ZERO).unwrap_or_else(|error| {
            debug!(%error, "cannot read the run's new events for the live rows");
            None
        });
        if change.is_some() {
            self.live = self.watch.live();
            self.is_quiet = false;
        } else {
            self.is_quiet = !self.watch.refresh(&mut self.live);
        }
        self.refreshed_at = Instant::now();
        self.pause = began.elapsed() * PAUSE_FACTOR;
    }
}

//! Keeps a followed run's live view fresh, at a pace that leaves the machine to the run.

use greenrail_core::view::Live;
use greenrail_engine::{Service, Watch};
use greenrail_types::ids::RunId;
use std::time::{Duration, Instant};

const LEAST_PAUSE: Duration = Duration::from_millis(150);
/// While nothing changes. The clocks of the rows count seconds.
const QUIET_PAUSE: Duration = Duration::from_millis(500);
/// A pause is at least this many times as long as the look before it took.
const REST: u32 = 5;

pub(super) struct Board {
    watch: Watch,
    pub live: Live,
    looked: Instant,
    pause: Duration,
    is_quiet: bool,
}

impl Board {
    /// `None` if the run cannot be read, which the run itself will soon report.
    pub(super) fn of(service: &Service, run: &RunId) -> Option<Self> {
        let watch = service.watch(run).ok()?;
        Some(Self { live: watch.live(), watch, looked: Instant::now(), pause: LEAST_PAUSE, is_quiet: false })
    }

    pub(super) fn until_due(&self) -> Duration {
        self.pause.max(if self.is_quiet { QUIET_PAUSE } else { LEAST_PAUSE }).saturating_sub(self.looked.elapsed())
    }

    /// With news from the run, the next look is due sooner.
    pub(super) fn look_if_due(&mut self, has_news: bool) {
        self.is_quiet &= !has_news;
        if !self.until_due().is_zero() {
            return;
        }
        let began = Instant::now();
        self.is_quiet = match self.watch.next_change(Duration::ZERO) {
            Ok(Some(_)) => {
                self.live = self.watch.live();
                false
            }
            _ => !self.watch.refresh(&mut self.live),
        };
        self.looked = Instant::now();
        self.pause = began.elapsed() * REST;
    }
}

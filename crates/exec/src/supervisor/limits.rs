//! Measures a call's running time against its deadline and its idle limit.
//!
//! Time in a pause is subtracted here. Time that the machine sleeps is not counted either, because `Instant` stands
//! still then, on both Linux and macOS.

use std::time::{Duration, Instant};

use crate::{EndReason, Spec};

pub(super) struct TimeLimits {
    deadline: Duration,
    idle: Option<Duration>,
    /// The running time up to the last pause.
    earlier: Duration,
    /// `None` while paused.
    running_since: Option<Instant>,
    /// The running time at which the program last printed something.
    last_output: Duration,
}

impl TimeLimits {
    pub(super) fn start(spec: &Spec) -> Self {
        Self {
            deadline: spec.deadline,
            idle: spec.idle,
            earlier: Duration::ZERO,
            running_since: Some(Instant::now()),
            last_output: Duration::ZERO,
        }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.earlier + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub(super) fn pause(&mut self) {
        self.earlier = self.elapsed();
        self.running_since = None;
    }

    pub(super) fn resume(&mut self) {
        self.running_since.get_or_insert_with(Instant::now);
    }

    pub(super) fn saw_output(&mut self) {
        self.last_output = self.elapsed();
    }

    /// The limit that comes first, and the time left until it.
    pub(super) fn nearest(&self) -> (EndReason, Duration) {
        let (end, at) = match self.idle.map(|idle| self.last_output.saturating_add(idle)) {
            Some(at) if at < self.deadline => (EndReason::Idle, at),
            _ => (EndReason::Deadline, self.deadline),
        };
        (end, at.saturating_sub(self.elapsed()))
    }
}

/// A countdown. Unlike [`TimeLimits`], it cannot be paused.
#[derive(Clone, Copy)]
pub(super) struct Timer {
    set_at: Instant,
    length: Duration,
}

impl Timer {
    pub(super) fn after(length: Duration) -> Self {
        Self { set_at: Instant::now(), length }
    }

    pub(super) fn left(self) -> Duration {
        self.length.saturating_sub(self.set_at.elapsed())
    }
}

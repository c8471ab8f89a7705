//! The [`Monitor`] trait, by which the engine reads a program's output inside the supervisor, and pauses or stops the
//! program. An agent's monitor counts its cost, for example.

use std::time::Duration;

use serde_json::Value;

use crate::EndReason;

/// A longer line reaches the monitor cut to this size.
pub const MAX_LINE_BYTES: usize = 4 << 20;

/// Watches one call from inside its supervisor. Lines come masked and without their line ending.
pub trait Monitor {
    /// Return false if the monitor ignores output. The supervisor then does not split it into lines.
    fn reads_lines(&self) -> bool {
        true
    }

    fn stdout(&mut self, _line: &str, _spool: &mut Spool) -> MonitorAction {
        MonitorAction::Continue
    }

    fn stderr(&mut self, _line: &str, _spool: &mut Spool) -> MonitorAction {
        MonitorAction::Continue
    }

    /// The time until the next [`tick`](Self::tick). Asked at the start and after each tick.
    fn tick_interval(&self) -> Option<Duration> {
        None
    }

    fn tick(&mut self, _spool: &mut Spool) -> MonitorAction {
        MonitorAction::Continue
    }

    /// While this is true, the clocks for the deadline and the idle limit stand still. The monitor must limit the wait
    /// itself.
    fn is_waiting(&self) -> bool {
        false
    }

    /// A message from [`SupervisedCall::send`](crate::SupervisedCall::send).
    fn control(&mut self, _message: Value, _spool: &mut Spool) -> MonitorAction {
        MonitorAction::Continue
    }

    /// Called last, after all output. Returns the summary for the outcome.
    fn end(&mut self, _end: &EndReason, _spool: &mut Spool) -> Value {
        Value::Null
    }
}

/// A monitor that does nothing, for checks and set-up commands.
pub struct NoMonitor;

impl Monitor for NoMonitor {
    fn reads_lines(&self) -> bool {
        false
    }
}

/// What a monitor tells the supervisor to do.
#[derive(Clone, Debug, PartialEq)]
pub enum MonitorAction {
    /// Change nothing: a paused call stays paused.
    Continue,
    /// Freeze the process tree. Unless `Resume` comes within `limit`, stop it with `reason`.
    /// Pausing again does not extend the limit.
    Pause {
        limit: Duration,
        reason: Value,
    },
    Resume,
    /// The agent has sent its result. It now has [`Spec::linger_grace`](crate::Spec::linger_grace) to exit, and no
    /// other limit applies.
    Finished,
    /// Stop the call, for this reason. The first stop is what the outcome reports, even if the program had just exited.
    Stop(Value),
}

/// Collects the JSON values that a monitor sends to the coordinator, which reads them with
/// [`SupervisedCall::follow`](crate::SupervisedCall::follow). Their strings are masked before they are written to the
/// disk.
#[derive(Debug, Default)]
pub struct Spool {
    pub(crate) entries: Vec<SpoolEntry>,
}

#[derive(Debug)]
pub(crate) struct SpoolEntry {
    pub(crate) value: Value,
    pub(crate) essential: bool,
}

impl Spool {
    /// Adds a value that is dropped if the spool is full.
    pub fn emit(&mut self, value: Value) {
        self.entries.push(SpoolEntry { value, essential: false });
    }

    /// Adds a value that is always kept, such as usage.
    pub fn emit_essential(&mut self, value: Value) {
        self.entries.push(SpoolEntry { value, essential: true });
    }

    /// The values not yet written, for testing a monitor.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.entries.iter().map(|entry| &entry.value)
    }
}

use std::time::Duration;

use serde_json::Value;

use crate::EndReason;

/// A longer line reaches the monitor cut to this size.
pub const MAX_LINE_BYTES: usize = 4 << 20;

/// Watches one call from inside its supervisor. Lines come masked and without their line ending.
pub trait Monitor {
    /// False spares the supervisor from gathering lines.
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

    /// While this is true, neither the deadline nor the limit on silence comes nearer. The monitor has to bound it.
    fn is_waiting(&self) -> bool {
        false
    }

    /// A message from [`SupervisedCall::send`](crate::SupervisedCall::send).
    fn control(&mut self, _message: Value, _spool: &mut Spool) -> MonitorAction {
        MonitorAction::Continue
    }

    /// Comes last, after all output. Returns the outcome's summary.
    fn end(&mut self, _end: &EndReason, _spool: &mut Spool) -> Value {
        Value::Null
    }
}

/// For checks and set-up commands.
pub struct NoMonitor;

impl Monitor for NoMonitor {
    fn reads_lines(&self) -> bool {
        false
    }
}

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
    /// The agent has sent its result. It has the linger grace to exit, and no other limit applies any more.
    Finished,
    /// Stop the call. The first stop stands, even if the program turns out to have exited just before.
    Stop(Value),
}

/// Takes values for [`SupervisedCall::follow`](crate::SupervisedCall::follow). Their strings are masked on the way to the disk.
#[derive(Debug, Default)]
pub struct Spool {
    pub(crate) entries: Vec<Entry>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) value: Value,
    pub(crate) essential: bool,
}

impl Spool {
    /// Adds a value that is dropped if the spool is full.
    pub fn emit(&mut self, value: Value) {
        self.entries.push(Entry { value, essential: false });
    }

    /// Adds a value that is always kept, such as usage.
    pub fn emit_essential(&mut self, value: Value) {
        self.entries.push(Entry { value, essential: true });
    }

    /// The values not yet written, for testing a monitor.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.entries.iter().map(|entry| &entry.value)
    }
}

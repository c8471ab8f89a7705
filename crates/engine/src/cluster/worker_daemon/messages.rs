//! The messages between the threads of a worker daemon.

use crate::worker::JobUpdate;
use greenrail_store::queue::{JobSignals, Lease};
use greenrail_types::snapshot::Snapshot;
use std::fmt;

pub(super) enum Message {
    Work,
    Signals,
    /// A heartbeat has succeeded. It lists the leases that could not be renewed.
    Beat(Vec<Lease>),
    Ended(Lease, JobEnd),
    Exchange {
        is_reachable: bool,
    },
    Print(String),
    Quit,
}

pub(super) enum JobEvent {
    Job(JobUpdate),
    Signals(JobSignals),
    /// A checkpoint of the agent's files has been pushed to the exchange.
    Checkpoint(Box<Snapshot>),
}

#[derive(PartialEq, Eq)]
pub(super) enum JobEnd {
    Done,
    Late,
    /// Nothing was started, and the job is to be handed back.
    NoExchange(String),
    Dropped,
    /// The job's thread panicked. The lease is left to run out, and the run then orders the job again.
    Panicked,
}

impl JobEnd {
    pub(super) fn may_be_late(&self) -> bool {
        matches!(self, Self::Late | Self::NoExchange(_))
    }
}

impl fmt::Display for JobEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done => f.write_str("done"),
            Self::Late => f.write_str("its lease had run out, so its result is saved and not used"),
            Self::NoExchange(why) => write!(f, "handed back, and no job is taken until this is fixed: {why}"),
            Self::Panicked => {
                f.write_str("a bug in greenrail ended it, so its lease is left to run out; please report that")
            }
            Self::Dropped => f.write_str("its run was deleted"),
        }
    }
}

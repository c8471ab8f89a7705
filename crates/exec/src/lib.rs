//! The supervisor, sandbox and shell gate of greenrail.
//!
//! A coordinator starts and watches a [`Call`]. The call runs under [`supervise`], in a process of its own, and the two
//! meet only in the call's directory, so either can outlive the other.

mod call;
pub mod env;
mod error;
mod find;
pub mod gate;
mod layout;
mod log;
mod mask;
mod membership;
mod monitor;
pub mod open_files;
mod outcome;
mod page;
mod peer;
mod procs;
mod program;
mod records;
pub mod sandbox;
mod spec;
mod standby;
mod supervisor;
mod wake;

pub use call::{Call, Ending, Start, State};
pub use error::Error;
pub use find::Finder;
pub use log::dropped_note;
pub use mask::{MaskStream, Masker};
pub use membership::{SUPERVISOR_ARGUMENT, is_inside_a_call};
pub use monitor::{MAX_LINE_BYTES, Monitor, NoMonitor, Spool, Verdict};
pub use outcome::{End, Outcome, StoppedBy};
pub use page::{Page, Place};
pub use peer::{Peer, identify_peer};
pub use procs::is_suspended;
pub use program::program_fault;
pub use records::RecordFile;
pub use spec::Spec;
pub use standby::Standby;
pub use supervisor::supervise;

//! The supervisor, sandbox and shell gate of greenrail.
//!
//! A coordinator starts and watches a [`SupervisedCall`]. The call runs under [`supervise`], in a process of its own, and the two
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

pub use call::{CallState, FinalCallState, StartResult, SupervisedCall};
pub use error::Error;
pub use find::SecretFinder;
pub use log::dropped_note;
pub use mask::{MaskStream, Masker};
pub use membership::{SUPERVISOR_ARGUMENT, is_inside_a_call};
pub use monitor::{MAX_LINE_BYTES, Monitor, MonitorAction, NoMonitor, Spool};
pub use outcome::{EndReason, ProcessOutcome, StoppedBy};
pub use page::{OutputPage, PagePosition};
pub use peer::{Peer, identify_peer};
pub use procs::is_suspended;
pub use program::diagnose_program;
pub use records::CallFileKind;
pub use spec::Spec;
pub use standby::WaitingSupervisor;
pub use supervisor::supervise;

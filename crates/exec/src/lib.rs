//! The supervisor, sandbox and shell gate of greenrail.
//!
//! A *call* is one run of one program: an agent, a check, a set-up command or a hook. The *coordinator*, the process
//! that drives a run, starts and watches it through [`SupervisedCall`]. The program runs under a *supervisor*
//! ([`supervise`]), a separate process that enforces its limits, masks and stores its output, and ends all that it
//! started. The two share only the call's directory, so either can outlive the other.
//!
//! A [`Monitor`] reads the program's output inside the supervisor. It passes JSON values to the coordinator through the
//! *spool*, a file in the call's directory.

mod call;
mod diagnose;
pub mod env;
mod error;
mod find_secrets;
pub mod gate;
mod launch;
mod layout;
mod mask;
mod membership;
mod mirror;
mod monitor;
pub mod network;
pub mod open_files;
mod outcome;
mod output_log;
mod page;
mod peer;
mod processes;
pub mod sandbox;
mod spec;
mod supervisor;
mod wake;

pub use call::{CallState, FinalCallState, SupervisedCall};
pub use diagnose::diagnose_program;
pub use error::Error;
pub use find_secrets::SecretFinder;
pub use launch::{StartResult, WaitingSupervisor};
pub use mask::{MaskStream, Masker};
pub use membership::{SUPERVISOR_ARGUMENT, is_inside_a_call};
pub use mirror::CallFileKind;
pub use monitor::{MAX_LINE_BYTES, Monitor, MonitorAction, NoMonitor, Spool};
pub use outcome::{EndReason, ProcessOutcome, StoppedBy};
pub use output_log::dropped_note;
pub use page::{OutputPage, PagePosition};
pub use peer::{Peer, identify_peer};
pub use processes::is_suspended;
pub use spec::Spec;
pub use supervisor::supervise;

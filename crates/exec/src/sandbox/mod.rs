//! Confines where a process and its children may write. Reading and the network stay open.

mod defaults;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::io;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

pub use self::defaults::default_writable;
#[cfg(target_os = "linux")]
use self::landlock as system;
#[cfg(not(target_os = "linux"))]
use self::seatbelt as system;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// Files, and folders with all beneath them. Nothing is implied: start from [`default_writable`].
    /// A path that does not exist when the process starts grants nothing.
    pub writable: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Availability {
    /// `caveat` says what this system's sandbox cannot promise.
    Available {
        mechanism: &'static str,
        caveat: Option<&'static str>,
    },
    Unavailable {
        reason: String,
    },
}

pub fn availability() -> Availability {
    system::availability()
}

impl Policy {
    /// Confines `command`, or fails: it never runs unconfined. Call this before setting the command's environment and
    /// standard streams, because on macOS it replaces the command with a wrapper.
    pub fn apply(&self, command: &mut Command) -> io::Result<()> {
        match availability() {
            Availability::Available { .. } => system::apply(self, command),
            Availability::Unavailable { reason } => Err(io::Error::new(io::ErrorKind::Unsupported, reason)),
        }
    }
}

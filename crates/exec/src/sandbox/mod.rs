//! The sandbox, which limits where a process and its children may write. Reading and the network stay open. The
//! mechanism for each system is in the `os` crate.

mod defaults;

use std::{io, path::PathBuf, process::Command};

pub use greenrail_os::{Availability, sandbox_availability as availability};
use serde::{Deserialize, Serialize};

pub use self::defaults::default_writable;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// Files, and folders with all beneath them. Nothing is implied: start from [`default_writable`].
    /// A path that does not exist when the process starts grants nothing.
    pub writable: Vec<PathBuf>,
}

impl Policy {
    /// Confines `command`, or fails: it never runs unconfined. On macOS this replaces it with a wrapper, which keeps
    /// its arguments, its folder and the variables that were set or removed. Set all else afterwards, such as its
    /// streams.
    pub fn apply(&self, command: &mut Command) -> io::Result<()> {
        match availability() {
            Availability::Available { .. } => greenrail_os::confine(command, &self.writable),
            Availability::Unavailable { .. } => Err(io::Error::new(io::ErrorKind::Unsupported, "this system has none")),
        }
    }
}

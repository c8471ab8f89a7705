//! What greenrail does differently on Linux and macOS, and a few low-level helpers that work the same on both. No other
//! crate asks which system it is on.
//!
//! The modules `linux` and `macos` offer the same names, and this crate exports those of the system that it is built
//! for. The names are documented in `linux`. All of `macos` except its calls to the kernel is built everywhere, so that
//! it can be tested on Linux.

mod folders;
#[cfg(target_os = "linux")]
mod linux;
pub mod macos;
mod policy;
pub mod threads;
mod unix;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("greenrail runs on Linux and macOS; on Windows, use WSL2");

pub use folders::entries_if_readable;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
pub use policy::{Moved, Policy, SetupReport, View, in_layer};
pub use unix::{is_locked, make_fifo, notify_fifo, plain_address, try_lock, unlock};

/// What the system says about one process.
#[derive(Clone, Debug)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub session: i32,
    /// When the process started, in the system's own unit. Ids are reused, but an id and this time together identify
    /// one process.
    pub started: u64,
    /// The process has exited, and waits to be reaped.
    pub dead: bool,
    /// Stopped by a signal, as after Ctrl-Z.
    pub suspended: bool,
}

/// Who has a TCP socket of this machine open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SocketOwner {
    Process(i32),
    /// The owner is one of these processes of this user. Their open files cannot be read.
    OneOf(Vec<i32>),
    AnotherUser,
    Unknown,
}

/// Whether this system has a sandbox for a policy without a [`View`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Availability {
    /// `caveat` says what this system's sandbox cannot promise.
    Available {
        mechanism: &'static str,
        caveat: Option<SandboxCaveat>,
    },
    Unavailable {
        lack: SandboxLack,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SandboxCaveat {
    /// Before Linux 6.2, Landlock cannot keep a file from being truncated.
    AllowsTruncation,
    UntestedOnMacos,
}

/// What a system without a sandbox lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SandboxLack {
    Landlock,
    SandboxExec,
}

/// Where the system's programs keep their files, relative to the home folder.
pub struct Folders {
    /// The folder for caches. `None` on a system where `$XDG_CACHE_HOME` decides.
    pub cache: Option<&'static str>,
    /// The folder for data, unless `$XDG_DATA_HOME` is set.
    pub data: &'static str,
    /// The name of Yarn's folder among the caches.
    pub yarn_cache: &'static str,
    /// A folder that earlier versions of greenrail used for their state, and that may still hold it.
    pub former_state: Option<&'static str>,
}

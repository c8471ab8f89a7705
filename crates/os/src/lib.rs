//! What greenrail does differently on Linux and macOS. No other crate asks which system it is on.
//!
//! `linux` and `macos` offer the same names, and this crate exports those of the system that it is built for. The
//! names are documented in `linux`. All of `macos` but its calls to the kernel is built everywhere, so that Linux can
//! test it.

#[cfg(target_os = "linux")]
mod linux;
pub mod macos;
mod unix;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("greenrail runs on Linux and macOS; on Windows, use WSL2");

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
pub use unix::{is_locked, make_fifo, notify_fifo, plain_address, try_lock, unlock};

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub session: i32,
    /// When it started, in the system's own unit. With the id, this names one process and no later one.
    pub started: u64,
    pub dead: bool,
    /// Stopped by a signal, as after Ctrl-Z.
    pub suspended: bool,
}

/// Who has a TCP socket of this machine open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SocketOwner {
    Process(i32),
    /// One of these processes of this user, which hide their open files.
    OneOf(Vec<i32>),
    AnotherUser,
    Unknown,
}

/// Whether this system has a sandbox.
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

/// Where the system's programs keep their files, relative to the home folder.
pub struct Folders {
    /// `None` where `$XDG_CACHE_HOME` decides.
    pub cache: Option<&'static str>,
    /// Unless `$XDG_DATA_HOME` is set.
    pub data: &'static str,
    /// The name of Yarn's folder among the caches.
    pub yarn_cache: &'static str,
    /// Where greenrail's state may be, other than in the usual folder.
    pub former_state: Option<&'static str>,
}

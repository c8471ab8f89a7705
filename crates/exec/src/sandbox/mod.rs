//! The sandbox, which limits what a process and its children may read and write. The mechanisms are in the `os` crate.
//! This module knows where tools keep their caches and daemons, which a policy has to allow for.

mod caches;
mod daemons;
mod redirect;

use std::path::PathBuf;

pub use greenrail_os::{
    Availability, Moved, Policy, View, confine, in_layer, sandbox_availability as availability, try_view,
};

pub use self::caches::{UserCaches, tool_homes};
pub use self::daemons::{ContainerEngines, keep_daemons_private, sort_sockets};
pub use self::redirect::{CacheFolders, redirect_caches};

const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"];

/// The usual devices, and what else of the system every sandboxed program may write to.
pub fn always_writable() -> Vec<PathBuf> {
    DEVICES.into_iter().map(PathBuf::from).chain(greenrail_os::always_writable()).collect()
}

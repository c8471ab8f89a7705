//! A private view of the machine, made of user, mount and process namespaces. It needs no privilege.
//!
//! `plan.rs` looks at the machine and lists what to mount. After the fork, `enter.rs` makes the namespaces, and
//! `mounts.rs` carries the plan out in them.

mod enter;
mod layers;
mod mounts;
mod network;
mod plan;

use std::{
    fs::File,
    io,
    os::unix::{net::UnixDatagram, process::CommandExt},
    path::Path,
    process::Command,
};

use rustix::fs::{MemfdFlags, lgetxattr, lremovexattr, memfd_create};

pub use self::network::view_listeners;
use crate::{Policy, SetupReport, View};

/// An overlay gives this attribute to a folder that was removed and made again.
const OPAQUE: &str = "user.overlay.opaque";

pub(super) fn confine(command: &mut Command, policy: &Policy, view: &View) -> io::Result<SetupReport> {
    let start_in = view.start_in.as_deref().or(command.get_current_dir());
    let start_in = start_in.map_or_else(std::env::current_dir, |dir| Ok(dir.to_owned()))?;
    let plan = plan::Plan::new(policy, view, start_in)?;
    let ids = enter::IdMaps::of_this_process()?;
    let report = File::from(memfd_create("sandbox", MemfdFlags::CLOEXEC)?);
    let writer = report.try_clone()?;
    let (from_view, outside) = UnixDatagram::pair()?;
    let build = move || {
        mounts::build(&plan)?;
        plan.view.own_network.as_ref().map_or(Ok(()), |addresses| network::enter(addresses, &outside))
    };
    // SAFETY: the closure takes no lock and does not log. It allocates, which glibc and musl both allow after a fork.
    unsafe {
        command.pre_exec(move || {
            enter::enter(&ids, &build).inspect_err(|error| {
                // If this fails too, the error's number still reaches the caller.
                let _ = io::Write::write_all(&mut &writer, error.to_string().as_bytes());
            })
        });
    }
    Ok(SetupReport { failure: Some(report), from_view: Some(from_view) })
}

/// Builds the view, and runs nothing in it. The error says why this system has no views.
pub fn try_view(policy: &Policy) -> io::Result<()> {
    let mut command = Command::new("/");
    command.current_dir("/");
    let report = super::confine(&mut command, policy)?;
    // SAFETY: `_exit` is safe between fork and exec.
    unsafe {
        command.pre_exec(|| libc::_exit(0));
    }
    let status = command.status().map_err(|error| report.failure().unwrap_or(error))?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("the view ended with {status}"))) }
}

/// Whether a program has replaced this folder in a view, so that it hides what lies [beneath](crate::Moved::beneath).
pub fn hides_what_is_beneath(dir: &Path) -> bool {
    lgetxattr(dir, OPAQUE, &mut [0; 1]).is_ok()
}

/// Makes a folder stop doing that.
pub fn show_what_is_beneath(dir: &Path) -> io::Result<()> {
    if hides_what_is_beneath(dir) { Ok(lremovexattr(dir, OPAQUE)?) } else { Ok(()) }
}

/// Adds to an error what was being done.
fn cannot(action: impl std::fmt::Display) -> impl FnOnce(io::Error) -> io::Error {
    move |cause| io::Error::new(cause.kind(), format!("cannot {action}: {cause}"))
}

/// Turns the result of a system call into its error.
fn check(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

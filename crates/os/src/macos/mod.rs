//! The macOS version of this crate's interface. None of it has been run on a Mac. The `linux` module documents the
//! names that both systems have.

mod arguments;
mod developer_tools;
#[cfg(target_os = "macos")]
mod kernel;
mod program;
mod seatbelt;
mod sockets;

use std::{
    io,
    os::fd::BorrowedFd,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

pub use self::arguments::StartedWith;
pub use self::developer_tools::DeveloperTools;
#[cfg(target_os = "macos")]
pub use self::kernel::{
    adapt_to_sandbox, always_writable, confine, first_argument, has_variable, process, process_ids,
};
pub use self::program::{installed_program, remember_program, same_program};
pub use self::seatbelt::{Seatbelt, sandbox_availability};
pub use self::sockets::socket_owner;
use crate::{Folders, Policy, unix};

pub const FOLDERS: Folders = Folders {
    cache: Some("Library/Caches"),
    data: "Library",
    yarn_cache: "Yarn",
    former_state: Some("Library/Application Support/greenrail"),
};

/// A socket's path has at most 103 bytes. Tools are tried only with the system's own `TMPDIR`, which is this long.
pub const LONGEST_TEMP_DIR: usize = 48;

/// System Integrity Protection removes every `DYLD_` variable.
pub const SHELL_KEEPS_LOADER_VARIABLES: bool = false;

/// On macOS an orphan becomes a child of launchd.
pub const ADOPTS_ORPHANS: bool = false;

/// `poll` never reports that a FIFO has lost its last writer. Only `read` does, so the caller has to try it this often.
const FIFO_RECHECK: Duration = Duration::from_millis(100);

pub fn wait_for_fifos(fifos: &[BorrowedFd<'_>], timeout: Option<Duration>) -> io::Result<()> {
    unix::poll_for_input(fifos, Some(timeout.unwrap_or(FIFO_RECHECK).min(FIFO_RECHECK)))
}

/// macOS has no subreaper, no signal for a parent's death, and no limit that could serve as a mark.
pub fn bind_to_this_process(_command: &mut Command) -> io::Result<()> {
    Ok(())
}

pub fn try_view(_policy: &Policy) -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "macOS has no namespaces"))
}

/// APFS should, but that has not been tested.
pub fn dates_folder_changes(_dir: &Path) -> bool {
    false
}

pub fn hides_what_is_beneath(_dir: &Path) -> bool {
    false
}

pub fn show_what_is_beneath(_dir: &Path) -> io::Result<()> {
    Ok(())
}

pub fn boot_id() -> Option<String> {
    None
}

/// Only a view has a use for this list.
pub fn listening_sockets() -> Vec<PathBuf> {
    Vec::new()
}

pub fn listening_addresses() -> io::Result<Vec<std::net::SocketAddr>> {
    Ok(Vec::new())
}

pub fn view_listeners(_report: &crate::SetupReport) -> io::Result<Vec<std::net::TcpListener>> {
    Ok(Vec::new())
}

pub fn is_marked(_pid: i32) -> Option<bool> {
    Some(false)
}

/// A new pipe is not closed on `exec` from its first moment, so the descriptors must be marked after the fork.
pub fn pass_only_standard_streams(command: &mut Command) {
    let mark = || {
        unix::close_low_descriptors_on_exec();
        Ok(())
    };
    // SAFETY: the closure makes only system calls, which are safe between fork and exec.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, mark) };
}

pub fn keep_awake_command(_why: &str) -> Command {
    let mut command = Command::new("caffeinate");
    command.arg("-i");
    command
}

pub fn desktop_notice_command(title: &str, body: &str) -> Command {
    let script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
    let mut command = Command::new("osascript");
    command.args(script.into_iter().flat_map(|line| ["-e", line])).args(["--", title, body]);
    command
}

/// The program that opens an address in the user's browser.
pub const OPENER: &str = "open";

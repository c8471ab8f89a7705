//! The Linux version of this crate's interface. The doc comments here also describe the macOS version.

mod capabilities;
mod landlock;
mod processes;
mod sockets;
mod unix_sockets;
mod view;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io,
    os::{fd::BorrowedFd, unix::fs::MetadataExt},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use tracing::debug;

pub use self::landlock::sandbox_availability;
pub use self::processes::{
    ADOPTS_ORPHANS, bind_to_this_process, first_argument, has_variable, is_marked, process, process_ids,
};
pub use self::sockets::{listening_addresses, socket_owner};
pub use self::unix_sockets::listening_sockets;
pub use self::view::{hides_what_is_beneath, show_what_is_beneath, try_view, view_listeners};
use crate::{Folders, Policy, SetupReport, unix};

pub const FOLDERS: Folders = Folders { cache: None, data: ".local/share", yarn_cache: "yarn", former_state: None };

/// The most bytes in a job's `TMPDIR`. Tools put Unix sockets there, and the path of one has at most 107.
pub const LONGEST_TEMP_DIR: usize = 60;

/// Whether a program that is started through the system's shell still gets the variables of the dynamic loader.
pub const SHELL_KEEPS_LOADER_VARIABLES: bool = true;

/// A path to the running program that works even after its file has been replaced.
const RUNNING_PROGRAM: &str = "/proc/self/exe";

/// Confines `command`, or fails: it never runs unconfined. On macOS this replaces it with a wrapper, which keeps its
/// arguments, its folder and the variables that were set or removed. Set all else afterwards, such as its streams.
pub fn confine(command: &mut Command, policy: &Policy) -> io::Result<SetupReport> {
    match &policy.view {
        Some(view) => view::confine(command, policy, view),
        None => landlock::confine(command, policy).map(|()| SetupReport::default()),
    }
}

/// The system's own files and folders that every sandboxed program may write to.
pub fn always_writable() -> Vec<PathBuf> {
    ["/dev/full", "/dev/pts", "/dev/shm"].map(PathBuf::from).into()
}

/// Whether the file system of `dir` is known to change a folder's `ctime` with every name that is added or removed. FAT
/// does not, and a network or FUSE file system may answer from a cache.
pub fn dates_folder_changes(dir: &Path) -> bool {
    let known = [libc::EXT4_SUPER_MAGIC, libc::XFS_SUPER_MAGIC, libc::BTRFS_SUPER_MAGIC, libc::TMPFS_MAGIC];
    rustix::fs::statfs(dir).is_ok_and(|found| known.iter().any(|&kind| kind as u32 == found.f_type as u32))
}

/// Changes the variables of a program that is to be confined, so that the system's own tools work in the sandbox.
/// `_shims` is a folder for this function's files, which the program cannot write to.
pub fn adapt_to_sandbox(_variables: &mut BTreeMap<OsString, OsString>, _shims: &Path) -> io::Result<()> {
    Ok(())
}

/// Blocks until one of the FIFOs has input or has lost its last writer, or until the timeout. It may return earlier.
pub fn wait_for_fifos(fifos: &[BorrowedFd<'_>], timeout: Option<Duration>) -> io::Result<()> {
    unix::poll_for_input(fifos, timeout)
}

/// Keeps `command` from inheriting any descriptor but stdin, stdout and stderr. Those that we open are closed on `exec`
/// anyway, so on Linux it is enough to mark, in this process, those that we have inherited. That needs no fork.
pub fn pass_only_standard_streams(_command: &mut Command) {
    // SAFETY: this only sets a flag on descriptors.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } != 0 {
        unix::close_low_descriptors_on_exec();
    }
}

/// A text that is different after each start of the machine, if the system has one.
pub fn boot_id() -> Option<String> {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

/// The path that this program was started from. An upgrade may have put another version there since.
pub fn installed_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    // Linux marks the name of a program whose file has been replaced.
    Ok(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or_else(|| path.clone(), PathBuf::from))
}

/// Call this when the program starts, so that [`same_program`] works later. Only macOS has anything to do.
pub fn remember_program() {}

/// A path by which this process can start its own version again, even after an upgrade. It is the installed path as
/// long as that is still the same file, because that reads better in `ps`.
pub fn same_program() -> io::Result<PathBuf> {
    let installed = installed_program()?;
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    let running = identity(Path::new(RUNNING_PROGRAM));
    if running.is_none() || running == identity(&installed) {
        return Ok(installed);
    }
    debug!(?installed, "greenrail's file has been replaced; starting the running version through /proc");
    Ok(RUNNING_PROGRAM.into())
}

/// A command that keeps the machine from going to sleep while it runs another program. Append that program to its
/// arguments.
pub fn keep_awake_command(why: &str) -> Command {
    let mut command = Command::new("systemd-inhibit");
    command.args(["--what=idle", "--who=greenrail", &format!("--why={why}")]);
    command
}

/// A command that shows a desktop notification. Both texts appear literally, never as markup.
pub fn desktop_notice_command(title: &str, body: &str) -> Command {
    // notify-send reads backslash escapes in a body, and the desktop reads markup.
    let body = body.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut command = Command::new("notify-send");
    command.args(["--app-name=greenrail", "--", title, &body]);
    command
}

/// The program that opens an address in the user's browser.
pub const OPENER: &str = "xdg-open";

//! System calls that work the same on Linux and macOS, but that neither `std` nor `rustix` offers on both: FIFOs, and
//! file locks that can be tested without taking them.

use std::{
    ffi::CString,
    fs::{File, OpenOptions},
    io::{self, ErrorKind, Write},
    net::SocketAddr,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::{ffi::OsStrExt, fs::OpenOptionsExt},
    },
    path::Path,
    time::Duration,
};

use rustix::event::{PollFd, PollFlags, Timespec};
use tracing::debug;

/// Makes a FIFO that only its owner can open.
pub fn make_fifo(path: &Path) -> io::Result<()> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: `name` is a C string that outlives the call.
    match unsafe { libc::mkfifo(name.as_ptr(), 0o600) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Writes a byte to a FIFO to wake its listener, and never blocks. Two failures are expected: the FIFO is gone because
/// nobody listens, or it is full because the listener already has a wake-up waiting.
pub fn notify_fifo(path: &Path) {
    // Opened for reading too, so that a listener that leaves just now cannot cause SIGPIPE.
    let fifo = OpenOptions::new().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path);
    if let Err(error) = fifo.and_then(|mut fifo| fifo.write(&[0]))
        && !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::WouldBlock)
    {
        debug!(?path, %error, "could not wake a listener");
    }
}

pub(crate) fn poll_for_input(files: &[BorrowedFd<'_>], timeout: Option<Duration>) -> io::Result<()> {
    let mut files: Vec<_> = files.iter().map(|file| PollFd::new(file, PollFlags::IN)).collect();
    let timeout = timeout.map(Timespec::try_from).transpose().map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut files, timeout.as_ref()))?;
    Ok(())
}

/// Locks a file that is open for writing. Returns false if someone else has the lock.
///
/// The lock belongs to the open file description. Unlike `flock` it can be tested without being taken. Unlike a classic
/// `fcntl` lock it also holds against other threads, and survives their closing the file.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match lock_command(file, libc::F_OFD_SETLK, libc::F_WRLCK as _) {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
        Err(error) => Err(error),
    }
}

/// Whether someone else has the lock of [`try_lock`].
pub fn is_locked(file: &File) -> io::Result<bool> {
    Ok(lock_command(file, libc::F_OFD_GETLK, libc::F_WRLCK as _)? != libc::F_UNLCK as libc::c_short)
}

pub fn unlock(file: &File) -> io::Result<()> {
    lock_command(file, libc::F_OFD_SETLK, libc::F_UNLCK as _).map(drop)
}

/// Runs an `fcntl` lock command on the whole file. Returns the kind of lock that the system wrote back.
fn lock_command(file: &File, command: libc::c_int, kind: libc::c_short) -> io::Result<libc::c_short> {
    // SAFETY: `flock` holds only integers, and zeros mean the whole file.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = kind;
    // SAFETY: the descriptor is open, and the lock commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type),
    }
}

/// Makes the next `exec` close descriptors 3 to 1023. This runs between fork and exec, so it must not log.
pub(crate) fn close_low_descriptors_on_exec() {
    for fd in 3..1024 {
        // SAFETY: this only sets a flag, and on a closed descriptor it just fails.
        unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// Turns an IPv4-mapped IPv6 address into plain IPv4, so that addresses from both kinds of socket compare equal.
pub fn plain_address(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

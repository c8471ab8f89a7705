//! Signals between processes. The news itself is always in the database; a byte in a FIFO only says "look again".

use rustix::event::{PollFd, PollFlags, Timespec};
use std::{
    ffi::CString,
    fs::{self, File, OpenOptions},
    io::{self, Read, Write},
    os::unix::{ffi::OsStrExt, fs::OpenOptionsExt},
    path::{Path, PathBuf},
    time::Instant,
};

/// A FIFO that is open for writing, and is removed when this is dropped. Its listeners then see it close.
pub(super) struct Fifo {
    path: PathBuf,
    _open: File,
}

impl Fifo {
    /// Always a new one, so that whoever listened to an earlier one takes nothing from it.
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        // If what is there cannot be removed, `mkfifo` says so.
        let _ = fs::remove_file(path);
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: `name` is a C string that outlives the call.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { _open: open(path, true)?, path: path.to_owned() })
    }
}

impl Drop for Fifo {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// A writer reads too, so that it neither waits for a listener nor gets SIGPIPE when one leaves.
fn open(path: &Path, write: bool) -> io::Result<File> {
    OpenOptions::new().read(true).write(write).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Failures need no handling: nobody listens, or the listener has wake-ups enough waiting.
pub(super) fn ring(path: &Path) {
    let _ = open(path, true).and_then(|mut fifo| fifo.write(&[0]));
}

pub(super) struct Listener(File);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Heard {
    Ring,
    Closed,
}

impl Listener {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        open(path, false).map(Self)
    }

    /// What has happened since the last time, without blocking.
    pub(super) fn check(&self) -> io::Result<Option<Heard>> {
        match (&self.0).read(&mut [0; 4096]) {
            Ok(0) => Ok(Some(Heard::Closed)),
            Ok(_) => Ok(Some(Heard::Ring)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Blocks until one of them is rung or closed. Gives `None` if the deadline comes first.
pub(super) fn wait(listeners: &[&Listener], deadline: Option<Instant>) -> io::Result<Option<Heard>> {
    loop {
        // `poll` does not report a FIFO that was closed before the listener opened it.
        for listener in listeners {
            if let Some(heard) = listener.check()? {
                return Ok(Some(heard));
            }
        }
        let mut files: Vec<_> = listeners.iter().map(|listener| PollFd::new(&listener.0, PollFlags::IN)).collect();
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = left.map(Timespec::try_from).transpose().map_err(io::Error::other)?;
        if rustix::io::retry_on_intr(|| rustix::event::poll(&mut files, timeout.as_ref()))? == 0 {
            return Ok(None);
        }
    }
}

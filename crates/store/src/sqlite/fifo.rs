//! Wake-ups between processes on one machine, through FIFOs (named pipes). The data itself is always in the database; a
//! byte in a FIFO only says "look again". A FIFO that closes says that its owner is gone.

use rustix::fs::{Mode, OFlags};
use std::{
    fs::{self, File},
    io::{self, Read},
    os::fd::{AsFd, BorrowedFd},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};
use tracing::debug;

/// A FIFO that is open for writing, and is removed when this is dropped. Its listeners then see it close.
pub(super) struct Fifo {
    path: PathBuf,
    _open: File,
}

impl Fifo {
    /// Creates the FIFO. Any old one is removed first, so that its listeners cannot take wake-ups from the new one.
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        // If the old one cannot be removed, creating the new one fails and reports it.
        remove_or_log(path);
        greenrail_os::make_fifo(path)?;
        // Opened for reading too, so that it does not have to wait for a listener.
        Ok(Self { _open: open(path, OFlags::RDWR)?, path: path.to_owned() })
    }
}

impl Drop for Fifo {
    fn drop(&mut self) {
        remove_or_log(&self.path);
    }
}

/// Removes a file that need not exist. A failure is only logged.
pub(super) fn remove_or_log(path: &Path) {
    if let Err(error) = fs::remove_file(path)
        && error.kind() != io::ErrorKind::NotFound
    {
        debug!(?path, %error, "could not remove a file");
    }
}

fn open(path: &Path, access: OFlags) -> io::Result<File> {
    Ok(rustix::fs::open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

pub(super) struct FifoListener(File);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FifoEvent {
    Notified,
    Closed,
}

impl FifoListener {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        open(path, OFlags::RDONLY).map(Self)
    }

    /// Reads what has happened since the last check, without blocking.
    pub(super) fn check(&self) -> io::Result<Option<FifoEvent>> {
        match (&self.0).read(&mut [0; 4096]) {
            Ok(0) => Ok(Some(FifoEvent::Closed)),
            Ok(_) => Ok(Some(FifoEvent::Notified)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Blocks until one of the FIFOs is written to or closed. Returns `None` if the deadline comes first.
pub(super) fn wait(listeners: &[&FifoListener], deadline: Option<Instant>) -> io::Result<Option<FifoEvent>> {
    wait_with(greenrail_os::wait_for_fifos, listeners, deadline)
}

/// [`wait`], with the system's way of blocking passed in, so that a test can replace it.
fn wait_with(
    mut block: impl FnMut(&[BorrowedFd<'_>], Option<Duration>) -> io::Result<()>,
    listeners: &[&FifoListener],
    deadline: Option<Instant>,
) -> io::Result<Option<FifoEvent>> {
    let fifos: Vec<_> = listeners.iter().map(|listener| listener.0.as_fd()).collect();
    loop {
        // Only a read tells for sure that a FIFO is closed.
        for listener in listeners {
            if let Some(event) = listener.check()? {
                return Ok(Some(event));
            }
        }
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return Ok(None);
        }
        block(&fifos, left)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_close_is_heard_where_poll_never_reports_one() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("fifo");
        let mut fifo = Some(Fifo::create(&path).unwrap());
        let listener = FifoListener::open(&path).unwrap();
        // On macOS `poll` never reports the close. Waiting the macOS way, on no FIFO at all, simulates that.
        let block = |_: &[BorrowedFd<'_>], timeout| {
            drop(fifo.take());
            greenrail_os::macos::wait_for_fifos(&[], timeout)
        };
        assert_eq!(wait_with(block, &[&listener], None).unwrap(), Some(FifoEvent::Closed));
    }
}

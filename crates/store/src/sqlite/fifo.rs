//! Signals between processes. The news itself is always in the database; a byte in a FIFO only says "look again".

use rustix::fs::{Mode, OFlags};
use std::{
    fs::{self, File},
    io::{self, Read},
    os::fd::{AsFd, BorrowedFd},
    path::{Path, PathBuf},
    time::{Duration, Instant},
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
        greenrail_os::make_fifo(path)?;
        // Opened for reading too, so that it does not have to wait for a listener.
        Ok(Self { _open: open(path, OFlags::RDWR)?, path: path.to_owned() })
    }
}

impl Drop for Fifo {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn open(path: &Path, access: OFlags) -> io::Result<File> {
    Ok(rustix::fs::open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

pub(super) struct Listener(File);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Heard {
    Ring,
    Closed,
}

impl Listener {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        open(path, OFlags::RDONLY).map(Self)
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
    wait_with(greenrail_os::wait_for_fifos, listeners, deadline)
}

fn wait_with(
    mut block: impl FnMut(&[BorrowedFd<'_>], Option<Duration>) -> io::Result<()>,
    listeners: &[&Listener],
    deadline: Option<Instant>,
) -> io::Result<Option<Heard>> {
    let fifos: Vec<_> = listeners.iter().map(|listener| listener.0.as_fd()).collect();
    loop {
        // Only a read tells for sure that a FIFO is closed.
        for listener in listeners {
            if let Some(heard) = listener.check()? {
                return Ok(Some(heard));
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
        let listener = Listener::open(&path).unwrap();
        // The macOS way to wait, with no FIFO to watch, is as deaf to the close as `poll` is there.
        let block = |_: &[BorrowedFd<'_>], timeout| {
            drop(fifo.take());
            greenrail_os::macos::wait_for_fifos(&[], timeout)
        };
        assert_eq!(wait_with(block, &[&listener], None).unwrap(), Some(Heard::Closed));
    }
}

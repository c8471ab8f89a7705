//! The locks that say which process holds a run on this machine, and how other processes wake the holder or wait for
//! it.
//!
//! A holder has the lock on the file `RUN.lock`, which contains its process id. It also keeps two FIFOs. It listens to
//! `RUN.wake`. And it holds `RUN.alive` open, so that waiting processes see that FIFO close when the holder is gone.

use super::{
    fifo::{self, Fifo, FifoEvent, FifoListener},
    io_error_at,
};
use crate::{Awaited, EntryId, Error, Result, StoreGuard};
use greenrail_os as os;
use greenrail_types::ids::{RunId, is_valid_id};
use std::{
    fs::{self, File, OpenOptions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};
use tracing::{debug, warn};

/// The lock and the `alive` FIFO appear and disappear a few system calls apart. A waiter that looks in between sleeps
/// this long, and looks again.
const HANDOVER_PAUSE: Duration = Duration::from_millis(2);

/// The extension of the file that holds a command which is not in the database yet.
const COMMAND_EXTENSION: &str = "command";

pub(super) struct RunLocks {
    dir: PathBuf,
}

impl RunLocks {
    pub(super) fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    fn path(&self, id: &RunId, kind: &str) -> Result<PathBuf> {
        if is_valid_id(id.as_str()) {
            Ok(self.dir.join(format!("{id}.{kind}")))
        } else {
            Err(Error::InvalidId(id.clone()))
        }
    }

    fn reply_path(&self, id: &RunId, entry: EntryId) -> Result<PathBuf> {
        self.path(id, &format!("reply-{}", entry.0))
    }

    pub(super) fn hold(&self, id: &RunId) -> Result<Option<StoreGuard>> {
        let path = self.path(id, "lock")?;
        let alive = self.path(id, "alive")?;
        let wake = self.path(id, "wake")?;
        let Some(lock) = LockFile::take(&path).map_err(io_error_at(&path))? else {
            debug!(run = %id, "the run's lock is already taken");
            return Ok(None);
        };
        debug!(run = %id, "took the run's lock");
        let fifos =
            [Fifo::create(&wake).map_err(io_error_at(&wake))?, Fifo::create(&alive).map_err(io_error_at(&alive))?];
        let listener = FifoListener::open(&wake).map_err(io_error_at(&wake))?;
        let wait_for_wakeup = move || match fifo::wait(&[&listener], None) {
            Ok(event) => event == Some(FifoEvent::Notified),
            Err(error) => {
                warn!(%error, "cannot wait for the run's wake-ups any more");
                false
            }
        };
        // The FIFOs are dropped before the lock, because once the lock is free their names belong to the next holder.
        Ok(Some(StoreGuard::new((fifos, lock), wait_for_wakeup)))
    }

    pub(super) fn is_held(&self, id: &RunId) -> Result<bool> {
        let path = self.path(id, "lock")?;
        let Some(file) = if_found(File::open(&path)).map_err(io_error_at(&path))? else { return Ok(false) };
        os::is_locked(&file).map_err(io_error_at(&path))
    }

    pub(super) fn wake(&self, id: &RunId) {
        // An invalid id has no holder to wake.
        if let Ok(path) = self.path(id, "wake") {
            os::notify_fifo(&path);
        }
    }

    pub(super) fn announce_reply(&self, id: &RunId, entry: EntryId) {
        if let Ok(path) = self.reply_path(id, entry) {
            os::notify_fifo(&path);
        }
    }

    pub(super) fn holder_pid(&self, id: &RunId) -> Option<i32> {
        let read = || -> Result<Option<i32>> {
            // A holder that was killed leaves its file behind, so check the lock first.
            if !self.is_held(id)? {
                return Ok(None);
            }
            let path = self.path(id, "lock")?;
            // The file is empty until the holder has written its id.
            Ok(fs::read_to_string(&path).map_err(io_error_at(&path))?.trim().parse().ok())
        };
        read().unwrap_or_else(|error| {
            debug!(run = %id, %error, "could not read which process holds the run");
            None
        })
    }

    /// Keeps a command in a file, for when the database cannot be written.
    pub(super) fn write_command_file(&self, id: &RunId, command: &str) -> Result<()> {
        let path = self.path(id, COMMAND_EXTENSION)?;
        let draft = self.path(id, &format!("{COMMAND_EXTENSION}-{}", uuid::Uuid::new_v4()))?;
        let written = private_file(&draft).and_then(|mut file| file.write_all(command.as_bytes()));
        written.and_then(|()| fs::rename(&draft, &path)).map_err(io_error_at(&path))
    }

    pub(super) fn read_command_file(&self, id: &RunId) -> Result<Option<String>> {
        let path = self.path(id, COMMAND_EXTENSION)?;
        if_found(fs::read_to_string(&path)).map_err(io_error_at(&path))
    }

    pub(super) fn remove_command_file(&self, id: &RunId) -> Result<()> {
        let path = self.path(id, COMMAND_EXTENSION)?;
        if_found(fs::remove_file(&path)).map(drop).map_err(io_error_at(&path))
    }

    pub(super) fn wait_free(&self, id: &RunId, timeout: Duration) -> Result<bool> {
        let deadline = Instant::now() + timeout;
        while self.is_held(id)? {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            self.wait_for_holder(id, None, deadline)?;
        }
        Ok(true)
    }

    pub(super) fn await_reply(
        &self,
        id: &RunId,
        entry: EntryId,
        timeout: Duration,
        reply: impl Fn() -> Result<Option<String>>,
    ) -> Result<Awaited> {
        let path = self.reply_path(id, entry)?;
        let _fifo = Fifo::create(&path).map_err(io_error_at(&path))?;
        let reply_listener = FifoListener::open(&path).map_err(io_error_at(&path))?;
        let deadline = Instant::now() + timeout;
        loop {
            // Check the lock before the reply, because a holder may reply and then release the run.
            match (self.is_held(id)?, reply()?) {
                (_, Some(reply)) => return Ok(Awaited::Reply(reply)),
                (false, None) => return Ok(Awaited::NotHeld),
                (true, None) if Instant::now() >= deadline => return Ok(Awaited::TimedOut),
                (true, None) => self.wait_for_holder(id, Some(&reply_listener), deadline)?,
            }
        }
    }

    /// Blocks until the holder may be gone, `reply_listener` is woken, or the deadline comes.
    fn wait_for_holder(&self, id: &RunId, reply_listener: Option<&FifoListener>, deadline: Instant) -> Result<()> {
        let path = self.path(id, "alive")?;
        let wait = || -> io::Result<()> {
            match if_found(FifoListener::open(&path))? {
                Some(alive) if alive.check()?.is_none() => {
                    fifo::wait(&reply_listener.into_iter().chain([&alive]).collect::<Vec<_>>(), Some(deadline))?;
                }
                _ => thread::sleep(HANDOVER_PAUSE),
            }
            Ok(())
        };
        wait().map_err(io_error_at(&path))
    }
}

/// A locked file. Dropping this removes the file and releases the lock.
struct LockFile {
    file: File,
    path: PathBuf,
}

impl LockFile {
    fn take(path: &Path) -> io::Result<Option<Self>> {
        loop {
            let file = private_file(path)?;
            if !os::try_lock(&file)? {
                return Ok(None);
            }
            // The last holder may have removed this file since it was opened.
            if if_found(fs::metadata(path))?.map(|named| named.ino()) == Some(file.metadata()?.ino()) {
                // The process id is used only in messages, so a full disk must not keep the run from being held.
                if let Err(error) = (&file).write_all(format!("{:<10}", std::process::id()).as_bytes()) {
                    debug!(?path, %error, "could not write the process id into a lock file");
                }
                return Ok(Some(Self { file, path: path.to_owned() }));
            }
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        fifo::remove_or_log(&self.path);
        // Closing the file is not enough: a child process that is just being started may share it, and keep the lock.
        match os::unlock(&self.file) {
            Ok(()) => debug!(path = ?self.path, "released a run's lock"),
            Err(error) => debug!(path = ?self.path, %error, "could not release a run's lock"),
        }
    }
}

pub(super) fn private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

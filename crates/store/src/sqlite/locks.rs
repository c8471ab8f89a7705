//! Who holds a run, and how others reach the holder or wait for it.
//!
//! A holder has the lock on a file, which holds its process id. It keeps two FIFOs: `wake`, to which it listens, and
//! `alive`, whose closing tells waiters that it is gone.

use super::{
    at,
    fifo::{self, Fifo, Heard, Listener},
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

/// The lock and the `alive` FIFO come and go a few system calls apart. A waiter that looks in between looks again.
const HANDOVER: Duration = Duration::from_millis(2);

/// The ending of the file that holds a command which is not in the database yet.
const LEFT: &str = "command";

pub(super) struct Locks {
    dir: PathBuf,
}

impl Locks {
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
        let Some(lock) = Lock::take(&path).map_err(at(&path))? else { return Ok(None) };
        let fifos = [Fifo::create(&wake).map_err(at(&wake))?, Fifo::create(&alive).map_err(at(&alive))?];
        let listener = Listener::open(&wake).map_err(at(&wake))?;
        // Dropped in this order: once the lock is free, the FIFOs' names are the next holder's.
        Ok(Some(StoreGuard::new((fifos, lock), move || {
            matches!(fifo::wait(&[&listener], None), Ok(Some(Heard::Ring)))
        })))
    }

    pub(super) fn is_held(&self, id: &RunId) -> Result<bool> {
        let path = self.path(id, "lock")?;
        let Some(file) = if_found(File::open(&path)).map_err(at(&path))? else { return Ok(false) };
        os::is_locked(&file).map_err(at(&path))
    }

    pub(super) fn wake(&self, id: &RunId) {
        self.path(id, "wake").iter().for_each(|path| os::notify_fifo(path));
    }

    pub(super) fn announce_reply(&self, id: &RunId, entry: EntryId) {
        self.reply_path(id, entry).iter().for_each(|path| os::notify_fifo(path));
    }

    pub(super) fn holder_pid(&self, id: &RunId) -> Option<i32> {
        // A holder that was killed leaves its file behind.
        if !self.is_held(id).ok()? {
            return None;
        }
        fs::read_to_string(self.path(id, "lock").ok()?).ok()?.trim().parse().ok()
    }

    /// Keeps a command in a file, for when the database cannot be written.
    pub(super) fn leave_command(&self, id: &RunId, command: &str) -> Result<()> {
        let path = self.path(id, LEFT)?;
        let draft = self.path(id, &format!("{LEFT}-{}", uuid::Uuid::new_v4()))?;
        let written = private_file(&draft).and_then(|mut file| file.write_all(command.as_bytes()));
        written.and_then(|()| fs::rename(&draft, &path)).map_err(at(&path))
    }

    pub(super) fn left_command(&self, id: &RunId) -> Result<Option<String>> {
        let path = self.path(id, LEFT)?;
        if_found(fs::read_to_string(&path)).map_err(at(&path))
    }

    pub(super) fn drop_left_command(&self, id: &RunId) -> Result<()> {
        let path = self.path(id, LEFT)?;
        if_found(fs::remove_file(&path)).map(drop).map_err(at(&path))
    }

    pub(super) fn wait_free(&self, id: &RunId, patience: Duration) -> Result<bool> {
        let deadline = Instant::now() + patience;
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
        patience: Duration,
        reply: impl Fn() -> Result<Option<String>>,
    ) -> Result<Awaited> {
        let path = self.reply_path(id, entry)?;
        let _fifo = Fifo::create(&path).map_err(at(&path))?;
        let bell = Listener::open(&path).map_err(at(&path))?;
        let deadline = Instant::now() + patience;
        loop {
            // In this order, since a holder may reply and then leave.
            match (self.is_held(id)?, reply()?) {
                (_, Some(reply)) => return Ok(Awaited::Reply(reply)),
                (false, None) => return Ok(Awaited::NotHeld),
                (true, None) if Instant::now() >= deadline => return Ok(Awaited::TimedOut),
                (true, None) => self.wait_for_holder(id, Some(&bell), deadline)?,
            }
        }
    }

    /// Blocks until the holder may be gone, `bell` rings, or the deadline comes.
    fn wait_for_holder(&self, id: &RunId, bell: Option<&Listener>, deadline: Instant) -> Result<()> {
        let path = self.path(id, "alive")?;
        let wait = || -> io::Result<()> {
            match if_found(Listener::open(&path))? {
                Some(alive) if alive.check()?.is_none() => {
                    fifo::wait(&bell.into_iter().chain([&alive]).collect::<Vec<_>>(), Some(deadline))?;
                }
                _ => thread::sleep(HANDOVER),
            }
            Ok(())
        };
        wait().map_err(at(&path))
    }
}

struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    fn take(path: &Path) -> io::Result<Option<Self>> {
        loop {
            let file = private_file(path)?;
            if !os::try_lock(&file)? {
                return Ok(None);
            }
            // The last holder may have removed this file since it was opened.
            if if_found(fs::metadata(path))?.map(|named| named.ino()) == Some(file.metadata()?.ino()) {
                // Only messages rest on this, so a full disk must not keep the run from being held.
                let _ = (&file).write_all(format!("{:<10}", std::process::id()).as_bytes());
                return Ok(Some(Self { file, path: path.to_owned() }));
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        // Closing is not enough while a child that is being started shares the description.
        let _ = os::unlock(&self.file);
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

//! Wake-ups between the processes that share a call. The data itself is always in a file; a byte in a FIFO only says
//! "look again". Each listener has a FIFO of its own, so no listener takes another's wake-up, and notifying never
//! blocks.

use crate::{
    error::{IoContext, Result},
    layout::create_private_dir,
};
use std::{
    fs::{File, OpenOptions},
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

/// Which of the call's files has grown.
#[derive(Clone, Copy)]
pub(crate) enum WakeTopic {
    Inbox,
    Spool,
    Log,
}

impl WakeTopic {
    fn prefix(self) -> &'static str {
        match self {
            Self::Inbox => "inbox-",
            Self::Spool => "spool-",
            Self::Log => "log-",
        }
    }
}

fn listeners(call_dir: &Path) -> PathBuf {
    call_dir.join("listeners")
}

/// A FIFO in the call's `listeners` folder. It is removed when this is dropped.
pub(crate) struct WakeListener(NamedTempFile);

impl WakeListener {
    pub(crate) fn new(call_dir: &Path, topic: WakeTopic) -> Result<Self> {
        let dir = listeners(call_dir);
        create_private_dir(&dir)?;
        tempfile::Builder::new()
            .prefix(topic.prefix())
            .make_in(&dir, open_fifo)
            .map(Self)
            .cannot("make a FIFO in", &dir)
    }

    pub(crate) fn file(&self) -> &File {
        self.0.as_file()
    }

    /// Blocks until the topic is notified. Returns at once if that has happened since the last wait.
    pub(crate) fn wait(&self) -> Result<()> {
        match self.file().read(&mut [0; 4096]) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error).cannot("read", self.0.path()),
            _ => Ok(()),
        }
    }
}

fn open_fifo(path: &Path) -> io::Result<File> {
    greenrail_os::make_fifo(path)?;
    // Open both ends. Then opening does not wait for a writer, and reading does not see an end when a writer leaves.
    OpenOptions::new().read(true).write(true).open(path)
}

/// Wakes every listener of `topic`.
pub(crate) fn notify(call_dir: &Path, topic: WakeTopic) {
    for entry in greenrail_os::entries_if_readable(&listeners(call_dir)) {
        if entry.file_name().as_bytes().starts_with(topic.prefix().as_bytes()) {
            greenrail_os::notify_fifo(&entry.path());
        }
    }
}

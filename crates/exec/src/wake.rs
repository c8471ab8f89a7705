//! Wake-ups between processes. The news itself is always in a file; a byte in a FIFO only says "look again".
//! Each listener has a FIFO of its own, so none takes another's wake-up, and ringing never blocks.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Doing, Result};
use crate::layout::create_private_dir;

#[derive(Clone, Copy)]
pub(crate) enum Topic {
    Inbox,
    Spool,
    Log,
}

impl Topic {
    fn prefix(self) -> &'static str {
        match self {
            Self::Inbox => "inbox-",
            Self::Spool => "spool-",
            Self::Log => "log-",
        }
    }
}

fn listeners(call: &Path) -> PathBuf {
    call.join("listeners")
}

pub(crate) struct Listener(NamedTempFile);

impl Listener {
    pub(crate) fn new(call: &Path, topic: Topic) -> Result<Self> {
        let dir = listeners(call);
        create_private_dir(&dir)?;
        tempfile::Builder::new().prefix(topic.prefix()).make_in(&dir, open_fifo).map(Self).doing("make a FIFO in", &dir)
    }

    pub(crate) fn file(&self) -> &File {
        self.0.as_file()
    }

    /// Blocks until the topic has been rung since the last wait.
    pub(crate) fn wait(&self) -> Result<()> {
        match self.file().read(&mut [0; 4096]) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error).doing("read", self.0.path()),
            _ => Ok(()),
        }
    }
}

fn open_fifo(path: &Path) -> io::Result<File> {
    greenrail_os::make_fifo(path)?;
    // Holding both ends, it neither waits for a writer nor sees one leave.
    OpenOptions::new().read(true).write(true).open(path)
}

pub(crate) fn ring(call: &Path, topic: Topic) {
    for entry in fs::read_dir(listeners(call)).into_iter().flatten().flatten() {
        if entry.file_name().as_bytes().starts_with(topic.prefix().as_bytes()) {
            greenrail_os::notify_fifo(&entry.path());
        }
    }
}

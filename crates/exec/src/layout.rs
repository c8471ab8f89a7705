//! The files of a call's directory, and the messages that pass between its two sides.

use std::ffi::OsString;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::Spec;
use crate::error::{Doing, Result};

/// Holds an [`Owner`]. It appears already locked, and the lock lasts as long as the supervisor.
pub(crate) const MARKER: &str = "marker";
pub(crate) const SPEC: &str = "spec.json";
pub(crate) const OUTCOME: &str = "outcome.json";
pub(crate) const SPOOL: &str = "spool.jsonl";
/// [`Request`]s. A file, so that they can be sent before the start and never block the sender.
pub(crate) const INBOX: &str = "inbox.jsonl";

/// Goes to the supervisor by pipe, because the environment and the secrets must stay off the disk.
#[derive(Serialize, Deserialize)]
pub(crate) struct Handoff {
    pub(crate) spec: Spec,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) secrets: Vec<String>,
}

/// The supervisor's whole stdout if the call is its own, and not a duplicate.
pub(crate) const CLAIMED: &str = "claimed\n";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    Control(Value),
    Stop(Value),
}

/// What tells a call's processes from all others.
#[derive(Serialize, Deserialize)]
pub(crate) struct Owner {
    /// The supervisor's process id, which is also its session's.
    pub(crate) pid: i32,
    /// The value of [`TOKEN_VARIABLE`] in the call's environment.
    pub(crate) token: String,
}

pub(crate) const TOKEN_VARIABLE: &str = "GREENRAIL_CALL";

pub(crate) fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).doing("create", dir)
}

pub(crate) fn open_append(path: &Path) -> Result<File> {
    OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path).doing("open", path)
}

pub(crate) fn open_if_there(path: &Path) -> Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).doing("open", path),
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    open_if_there(path)?.map(|file| serde_json::from_reader(BufReader::new(file)).doing("read", path)).transpose()
}

/// A private file beside the call's others, ready to be renamed into place.
pub(crate) fn draft(dir: &Path, value: &impl Serialize) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(dir)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    Ok(file)
}

/// Reads a JSON Lines file while another process appends to it.
pub(crate) struct JsonLines {
    reader: BufReader<File>,
    line: Vec<u8>,
}

impl JsonLines {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Ok(Self { reader: BufReader::new(open_append(path)?), line: Vec::new() })
    }

    /// The next whole line, if there is one yet. A line torn by a full disk is passed over.
    pub(crate) fn read<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        loop {
            self.reader.read_until(b'\n', &mut self.line)?;
            if !self.line.ends_with(b"\n") {
                return Ok(None);
            }
            if let Ok(value) = serde_json::from_slice(&std::mem::take(&mut self.line)) {
                return Ok(Some(value));
            }
        }
    }
}

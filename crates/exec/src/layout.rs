//! The files in a call's directory, and the messages that the coordinator and the supervisor exchange. These formats
//! must stay readable across versions, because greenrail can be upgraded while a call runs.

use crate::{
    Spec,
    error::{IoContext, Result},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    ffi::OsString,
    fs::{DirBuilder, File, OpenOptions},
    io::{self, BufRead, BufReader, BufWriter, ErrorKind},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use serde_json::Value;
use tempfile::NamedTempFile;
use tracing::debug;

/// The file that shows that a call has been started. It holds an [`CallIdentity`]. It is already locked when it
/// appears, and stays locked as long as the supervisor lives.
pub(crate) const MARKER: &str = "marker";
pub(crate) const SPEC: &str = "spec.json";
pub(crate) const OUTCOME: &str = "outcome.json";
/// The values that the monitor has emitted, one on each line.
pub(crate) const SPOOL: &str = "spool.jsonl";
/// The [`InboxRequest`]s to the supervisor, one on each line. It is a file, so that they can be sent before the call
/// starts, and never block the sender.
pub(crate) const INBOX: &str = "inbox.jsonl";

/// All that the supervisor needs to run the call. It is sent through a pipe, because the environment and the secrets
/// must stay off the disk.
#[derive(Serialize, Deserialize)]
pub(crate) struct Handoff {
    pub(crate) spec: Spec,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) secrets: Vec<String>,
    /// The limit on open files that the program gets.
    pub(crate) open_files: Option<u64>,
}

/// What a supervisor prints when it has taken the call. If the call already has a supervisor, it prints nothing.
pub(crate) const CLAIMED: &str = "claimed\n";

/// A message from the coordinator to the supervisor.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InboxRequest {
    Control(Value),
    Stop(Value),
}

/// What is needed to tell a call's processes from all others, even after its supervisor has died.
#[derive(Serialize, Deserialize)]
pub(crate) struct CallIdentity {
    /// The supervisor's process id, which is also its session's.
    pub(crate) pid: i32,
    /// The value of [`TOKEN_VARIABLE`] in the call's environment.
    pub(crate) token: String,
}

pub(crate) const TOKEN_VARIABLE: &str = "GREENRAIL_CALL";

pub(crate) fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).cannot("create", dir)
}

pub(crate) fn open_append(path: &Path) -> Result<File> {
    OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path).cannot("open", path)
}

pub(crate) fn open_if_there(path: &Path) -> Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).cannot("open", path),
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    open_if_there(path)?.map(|file| serde_json::from_reader(BufReader::new(file)).cannot("read", path)).transpose()
}

/// Writes `value` as JSON to a temporary file in `dir`. The caller renames it into place, so that no reader sees half
/// of it.
pub(crate) fn write_temp_json(dir: &Path, value: &impl Serialize) -> io::Result<NamedTempFile> {
    let mut file = BufWriter::new(NamedTempFile::new_in(dir)?);
    serde_json::to_writer(&mut file, value)?;
    Ok(file.into_inner()?)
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

    /// Parses the next complete line, if there is one yet. A line that does not parse, as after a full disk, is
    /// skipped.
    pub(crate) fn read<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        loop {
            self.reader.read_until(b'\n', &mut self.line)?;
            if !self.line.ends_with(b"\n") {
                return Ok(None);
            }
            let line = std::mem::take(&mut self.line);
            match serde_json::from_slice(&line) {
                Ok(value) => return Ok(Some(value)),
                // Senders put an empty line before each request.
                Err(_) if line == b"\n" => {}
                // Only the error's kind is logged, because its text may quote the line.
                Err(error) => debug!(kind = ?error.classify(), bytes = line.len(), "skipping a damaged line of JSON"),
            }
        }
    }
}

//! Puts a short question to another program.

use crate::notify::courier::finish_within;
use greenrail_types::{text, time::Millis};
use std::{
    fs,
    process::{Command, Stdio},
};
use tempfile::NamedTempFile;

const PATIENCE: Millis = Millis::seconds(15);

/// Gives what the program printed. That goes to files, since a server that it starts would keep a pipe open.
pub(crate) fn ask(command: &mut Command) -> Result<String, String> {
    let spool = || NamedTempFile::new().and_then(|file| Ok((file.reopen()?, file))).map_err(|cause| cause.to_string());
    let (to_stdout, stdout) = spool()?;
    let (to_stderr, stderr) = spool()?;
    let ended = finish_within(command.stdin(Stdio::null()).stdout(to_stdout).stderr(to_stderr), PATIENCE);
    let read = |file| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
    ended.map(|()| read(stdout.path())).map_err(|cause| match text::headline(&read(stderr.path()), 200) {
        said if said.is_empty() => cause,
        said => format!("{cause}: {said}"),
    })
}

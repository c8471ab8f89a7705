//! The only writes to stdout and stderr. A reader that has gone away is no error.

use crate::{
    document::{Document, terminal},
    exit::{Error, Result},
};
use anstream::{AutoStream, ColorChoice};
use serde::Serialize;
use std::io::{self, Write};

pub(crate) fn stdout_has_colour() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub(crate) fn stderr_has_colour() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

pub(crate) fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write the output: {cause}; send it elsewhere")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn bytes(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()))
}

pub(crate) fn document(document: &Document) -> Result<()> {
    bytes(terminal::render(document, stdout_has_colour()))
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    let failed = |cause| Error::failed(format!("cannot print this as JSON: {cause}; leave out --json"));
    bytes(inert_json(&serde_json::to_string_pretty(value).map_err(failed)?) + "\n")
}

/// The same JSON value, without the control characters that JSON lets stand in a string and a terminal obeys.
pub(crate) fn inert_json(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len()), |mut inert, letter| {
        match letter {
            '\u{7f}'..='\u{9f}' => inert.push_str(&format!("\\u{:04x}", u32::from(letter))),
            _ => inert.push(letter),
        }
        inert
    })
}

/// To stderr, where a failure has nowhere to be reported.
pub(crate) fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub(crate) fn tell_document(document: &Document) {
    tell(&terminal::render(document, stderr_has_colour()));
}

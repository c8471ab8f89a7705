//! Writes to stdout and stderr. It is not an error when the reader has gone away, as in `greenrail logs | head`.

use crate::document::{Colour, Document, terminal};
use anstream::{AutoStream, ColorChoice};
use serde::Serialize;
use std::io::{self, Write};

/// Why nothing, or only a part, was printed on stdout.
#[derive(Debug)]
pub(crate) enum OutputError {
    Write(io::Error),
    Json(serde_json::Error),
}

pub(crate) fn stdout_colour() -> Colour {
    colour_of(AutoStream::choice(&io::stdout()))
}

pub(crate) fn stderr_colour() -> Colour {
    colour_of(AutoStream::choice(&io::stderr()))
}

fn colour_of(choice: ColorChoice) -> Colour {
    if choice == ColorChoice::Never { Colour::Off } else { Colour::On }
}

/// Takes the result of a write to stdout, and lets a closed pipe count as success.
pub(crate) fn ignore_broken_pipe(result: io::Result<()>) -> Result<(), OutputError> {
    match result {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(OutputError::Write(cause)),
        _ => Ok(()),
    }
}

/// Prints on stdout, byte for byte.
pub(crate) fn bytes(bytes: impl AsRef<[u8]>) -> Result<(), OutputError> {
    let mut stdout = io::stdout().lock();
    ignore_broken_pipe(stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()))
}

pub(crate) fn document(document: &Document) -> Result<(), OutputError> {
    bytes(terminal::render(document, stdout_colour()))
}

pub(crate) fn json(value: &impl Serialize) -> Result<(), OutputError> {
    let text = serde_json::to_string_pretty(value).map_err(OutputError::Json)?;
    bytes(terminal_safe_json(&text) + "\n")
}

/// Escapes the control characters that JSON allows in a string but a terminal would obey. The JSON value stays the
/// same.
pub(crate) fn terminal_safe_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => safe.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => safe.push(character),
        }
    }
    safe
}

pub(crate) fn to_stderr(text: &str) {
    if let Err(error) = io::stderr().write_all(text.as_bytes()) {
        tracing::debug!(%error, "cannot write to stderr");
    }
}

pub(crate) fn document_to_stderr(document: &Document) {
    to_stderr(&terminal::render(document, stderr_colour()));
}

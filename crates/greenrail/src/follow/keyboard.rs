//! Reads the lines that the user types, on a thread of its own.

use greenrail_os::threads;
use std::{
    io::{self, BufRead},
    sync::mpsc::{self, Sender},
};
use tracing::debug;

/// Reads a line only when one is requested, so that an editor can have the terminal to itself in between.
pub(super) struct Keyboard {
    requests: Sender<()>,
    is_reading: bool,
}

impl Keyboard {
    /// `on_line` gets each line, or `None` when the user presses Ctrl-D.
    pub(super) fn new(on_line: impl Fn(Option<String>) + Send + 'static) -> Self {
        let (requests, requested) = mpsc::channel();
        threads::spawn_or_panic("keyboard", move || {
            for () in requested {
                on_line(read_line());
            }
        });
        Self { requests, is_reading: false }
    }

    /// Requests one line, unless an earlier request is still waiting for its line.
    pub(super) fn request_line(&mut self) {
        if self.is_reading {
            return;
        }
        self.is_reading = true;
        if self.requests.send(()).is_err() {
            debug!("cannot request a line: the keyboard thread has ended");
        }
    }

    /// Call this when the requested line has arrived, so that another can be requested.
    pub(super) fn line_arrived(&mut self) {
        self.is_reading = false;
    }
}

/// Returns `None` if the input ends before the line does.
fn read_line() -> Option<String> {
    let mut line = Vec::new();
    if let Err(error) = io::stdin().lock().read_until(b'\n', &mut line) {
        debug!(%error, "cannot read from the terminal");
    }
    if line.ends_with(b"\n") { Some(String::from_utf8_lossy(&line).trim().to_owned()) } else { None }
}

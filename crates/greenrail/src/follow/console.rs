//! The terminal during a run: progress lines, a prompt that stays below them, and live rows below that.
//!
//! The live rows hang under the cursor, which never leaves the end of the ordinary output. So erasing them needs no
//! count of rows, and is right after a resize and after whatever the terminal has echoed.

use crate::{
    document::{Row, Style},
    output, pages,
};
use greenrail_core::view::{Live, Progress};
use rustix::termios::{self, QueueSelector};
use std::{
    env,
    io::{self, IsTerminal},
    os::fd::AsFd,
};

const ERASE_BELOW: &str = "\x1b[J";
const MOST_LIVE_ROWS: usize = 16;

/// Whether a person can be asked. A job in the background would be stopped for reading the terminal.
pub(crate) fn is_attended() -> bool {
    io::stderr().is_terminal() && is_in_front(io::stdin())
}

fn is_in_front(terminal: impl AsFd) -> bool {
    termios::tcgetpgrp(terminal).is_ok_and(|group| group == rustix::process::getpgrp())
}

pub(crate) fn can_move_cursor() -> bool {
    env::var_os("TERM").is_some_and(|term| term != "dumb")
}

/// A CI service may give its jobs a terminal, and keeps all that is written to it.
pub(super) fn wants_live_rows() -> bool {
    size().is_some() && env::var_os("CI").is_none_or(|value| value.is_empty())
}

/// Columns and rows, of a terminal that can be drawn on.
fn size() -> Option<(usize, usize)> {
    let size = termios::tcgetwinsize(io::stderr()).ok().filter(|size| size.ws_col > 0 && can_move_cursor())?;
    Some((size.ws_col.into(), size.ws_row.into()))
}

fn painted(row: &Row) -> String {
    row.painted(output::stderr_has_colour())
}

/// Scrolls until there are so many rows under the cursor, which keeps its place in the text.
fn make_room(rows: usize) -> String {
    format!("{}\x1b[{rows}A", "\x1bD".repeat(rows))
}

#[derive(Default)]
pub(super) struct Console {
    /// The prompt that the cursor stands after.
    prompt: Option<&'static str>,
    has_live_rows: bool,
}

impl Console {
    /// Shows a prompt. What was typed before it appeared was no answer to it, and is dropped.
    pub(super) fn prompt(&mut self, prompt: &'static str) {
        drop_typing();
        output::tell(&painted(&Row::of(Style::Strong.on(prompt))));
        self.prompt = Some(prompt);
    }

    /// The user pressed Enter.
    pub(super) fn entered(&mut self) {
        self.prompt = None;
    }

    /// Takes the prompt away, so that half an answer reaches neither the next question nor the shell.
    pub(super) fn withdraw(&mut self) {
        if self.prompt.take().is_some() {
            drop_typing();
            output::tell("\n");
        }
    }

    pub(super) fn progress(&self, line: &Progress) {
        let row = pages::live::progress(line);
        output::tell(&match (self.prompt, size()) {
            (None, _) => format!("{}\n", painted(&row)),
            (Some(prompt), None) => format!("\n{}\n{prompt}", painted(&row)),
            (Some(_), Some((columns, _))) => {
                // Push the prompt's row down with whatever is typed on it, and write above it.
                let lines: Vec<_> = row.wrapped(columns).iter().map(painted).collect();
                let rows = lines.len();
                let text = lines.join("\n");
                format!("{}\x1b7\x1b[{rows}L\r{text}\x1b8\x1b[{rows}B", make_room(rows))
            }
        });
    }

    /// Due before anything else is written.
    pub(super) fn erase_live_rows(&mut self) {
        if std::mem::take(&mut self.has_live_rows) && is_in_front(io::stderr()) {
            output::tell(ERASE_BELOW);
        }
    }

    /// A job in the background leaves the screen to the shell.
    pub(super) fn draw_live_rows(&mut self, live: &Live) {
        let Some((columns, height)) = size().filter(|_| is_in_front(io::stderr())) else { return };
        let mut rows = pages::live::board(live, columns - 1, (height / 2).min(MOST_LIVE_ROWS));
        if rows.is_empty() {
            return;
        }
        if self.prompt.is_some() {
            // For the answer to spill into.
            rows.insert(0, Row::default());
        }
        let text: String = rows.iter().map(|row| format!("\n{}", painted(row))).collect();
        // Wrapping is off meanwhile, for a terminal that has just shrunk or finds some letter wider than we do.
        output::tell(&format!("{ERASE_BELOW}{}\x1b7\x1b[?7l{text}\x1b8\x1b[?7h", make_room(rows.len())));
        self.has_live_rows = true;
    }
}

fn drop_typing() {
    let _ = termios::tcflush(io::stdin(), QueueSelector::IFlush);
}

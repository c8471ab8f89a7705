//! The terminal during a run: progress lines, a prompt that stays below them, and live rows below that.
//!
//! The live rows hang under the cursor, which never leaves the end of the ordinary output. So erasing them needs no
//! count of rows, and is right after a resize and after whatever the terminal has echoed.

use crate::{
    document::{Row, Style},
    output, pages,
    tty::{can_move_cursor, is_in_foreground},
};
use greenrail_core::view::{Live, Progress};
use rustix::termios::{self, QueueSelector};
use std::{env, io};

const ERASE_BELOW: &str = "\x1b[J";
const MAX_LIVE_ROWS: usize = 16;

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
    row.painted(output::stderr_colour())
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
        discard_typed_input();
        output::to_stderr(&painted(&Row::of(Style::Strong.on(prompt))));
        self.prompt = Some(prompt);
    }

    /// The user pressed Enter.
    pub(super) fn entered(&mut self) {
        self.prompt = None;
    }

    /// Takes the prompt away, so that half an answer reaches neither the next question nor the shell.
    pub(super) fn withdraw(&mut self) {
        if self.prompt.take().is_some() {
            discard_typed_input();
            output::to_stderr("\n");
        }
    }

    pub(super) fn progress(&self, line: &Progress) {
        let row = pages::live::progress(line);
        output::to_stderr(&match (self.prompt, size()) {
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
        if std::mem::take(&mut self.has_live_rows) && is_in_foreground(io::stderr()) {
            output::to_stderr(ERASE_BELOW);
        }
    }

    /// A job in the background leaves the screen to the shell.
    pub(super) fn draw_live_rows(&mut self, live: &Live) {
        let Some((columns, height)) = size().filter(|_| is_in_foreground(io::stderr())) else { return };
        let mut rows = pages::live::summary(live, columns - 1, (height / 2).min(MAX_LIVE_ROWS));
        if rows.is_empty() {
            return;
        }
        if self.prompt.is_some() {
            // For the answer to spill into.
            rows.insert(0, Row::default());
        }
        let text: String = rows.iter().map(|row| format!("\n{}", painted(row))).collect();
        // Wrapping is off meanwhile, for a terminal that has just shrunk or finds some letter wider than we do.
        output::to_stderr(&format!("{ERASE_BELOW}{}\x1b7\x1b[?7l{text}\x1b8\x1b[?7h", make_room(rows.len())));
        self.has_live_rows = true;
    }
}

fn discard_typed_input() {
    let _ = termios::tcflush(io::stdin(), QueueSelector::IFlush);
}

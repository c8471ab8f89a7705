//! Draws on the terminal during a run. From top to bottom there are progress lines, a prompt, and the live rows, which
//! show the running jobs and are redrawn all the time.
//!
//! The cursor always stays at the end of the ordinary output, and the live rows are drawn below it. Erasing them is
//! then just "erase below the cursor". That needs no count of rows, so it works after a resize and after the user has
//! typed.

use crate::{
    document::{Row, Style},
    output, pages,
    tty::{can_move_cursor, is_in_foreground},
};
use greenrail_view::{Live, Progress};
use rustix::termios::{self, QueueSelector};
use std::{env, io};

const ERASE_BELOW: &str = "\x1b[J";
const MAX_LIVE_ROWS: usize = 16;

/// Whether live rows should be drawn. They are not in CI, where a job may have a terminal but every redraw ends up in
/// the log.
pub(super) fn wants_live_rows() -> bool {
    // Lines of the log would be written across the rows.
    !greenrail_engine::log::is_shown() && size().is_some() && env::var_os("CI").is_none_or(|value| value.is_empty())
}

/// The terminal's columns and rows, or `None` if the cursor cannot be moved on it.
fn size() -> Option<(usize, usize)> {
    let size = termios::tcgetwinsize(io::stderr()).ok().filter(|size| size.ws_col > 0 && can_move_cursor())?;
    Some((size.ws_col.into(), size.ws_row.into()))
}

fn painted(row: &Row) -> String {
    row.painted(output::stderr_colour())
}

/// The escape codes that scroll until there are this many rows under the cursor. The cursor keeps its place in the
/// text.
fn make_room(rows: usize) -> String {
    format!("{}\x1b[{rows}A", "\x1bD".repeat(rows))
}

#[derive(Default)]
pub(super) struct Console {
    /// The prompt that is on the screen now, just before the cursor.
    prompt: Option<&'static str>,
    has_live_rows: bool,
}

impl Console {
    /// Shows a prompt. Anything typed before it appeared is discarded, because it was not an answer to this prompt.
    pub(super) fn prompt(&mut self, prompt: &'static str) {
        discard_typed_input();
        output::to_stderr(&painted(&Row::of(Style::Strong.on(prompt))));
        self.prompt = Some(prompt);
    }

    /// Records that the user pressed Enter, which ends the prompt.
    pub(super) fn entered(&mut self) {
        self.prompt = None;
    }

    /// Ends the prompt without an answer. What was typed is discarded, so that it reaches neither the next question nor
    /// the shell.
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

    /// Call this before anything else is written to the terminal.
    pub(super) fn erase_live_rows(&mut self) {
        if std::mem::take(&mut self.has_live_rows) && is_in_foreground(io::stderr()) {
            output::to_stderr(ERASE_BELOW);
        }
    }

    /// Draws nothing while greenrail is a background job, because the screen then belongs to the shell.
    pub(super) fn draw_live_rows(&mut self, live: &Live) {
        if !is_in_foreground(io::stderr()) {
            return;
        }
        let Some((columns, height)) = size() else { return };
        let mut rows = pages::live::summary(live, columns - 1, (height / 2).min(MAX_LIVE_ROWS));
        if rows.is_empty() {
            return;
        }
        if self.prompt.is_some() {
            // Leave an empty row, for an answer that is longer than one line.
            rows.insert(0, Row::default());
        }
        let text: String = rows.iter().map(|row| format!("\n{}", painted(row))).collect();
        // Line wrapping is off while the rows are written. The terminal may have just shrunk, or may draw a character
        // wider than we measured it.
        output::to_stderr(&format!("{ERASE_BELOW}{}\x1b7\x1b[?7l{text}\x1b8\x1b[?7h", make_room(rows.len())));
        self.has_live_rows = true;
    }
}

fn discard_typed_input() {
    if let Err(error) = termios::tcflush(io::stdin(), QueueSelector::IFlush) {
        tracing::debug!(%error, "cannot discard what was typed");
    }
}

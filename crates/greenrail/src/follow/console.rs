//! The terminal during a run: progress lines, and a prompt that stays below them.

use crate::{
    document::{
        Style,
        terminal::{as_text, paint},
    },
    output,
};
use greenrail_engine::core::view::Progress;
use rustix::termios::{self, QueueSelector};
use std::io::{self, IsTerminal};
use unicode_width::UnicodeWidthStr;

const LABEL_COLUMNS: usize = 8;

/// Whether a person can be asked. A job in the background would be stopped for reading the terminal.
pub(crate) fn is_attended() -> bool {
    io::stderr().is_terminal() && termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group == rustix::process::getpgrp())
}

pub(crate) fn progress_line(line: &Progress) -> String {
    draw(line, output::stderr_has_colour())
}

fn draw(line: &Progress, colour: bool) -> String {
    let seconds = line.worked.0 / 1000;
    let clock = paint(&format!("{:>3}:{:02}", seconds / 60, seconds % 60), Style::Faint, colour);
    let label = paint(&format!("{:<LABEL_COLUMNS$}", line.label), line.tone.into(), colour);
    format!("{clock} {label} {}", as_text(&line.text))
}

#[derive(Default)]
pub(super) struct Console {
    /// The prompt that the cursor stands after.
    prompt: Option<&'static str>,
}

impl Console {
    /// Shows a prompt. What was typed before it appeared was no answer to it, and is dropped.
    pub(super) fn prompt(&mut self, prompt: &'static str) {
        drop_typing();
        output::tell(&paint(prompt, Style::Strong, output::stderr_has_colour()));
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
        let text = progress_line(line);
        let columns = termios::tcgetwinsize(io::stderr()).map_or(0, |size| usize::from(size.ws_col));
        let has_cursor = columns > 0 && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        output::tell(&match self.prompt {
            None => format!("{text}\n"),
            Some(prompt) if !has_cursor => format!("\n{text}\n{prompt}"),
            Some(_) => {
                // Scroll to make room, push the prompt's row down with whatever is typed on it, and write above it.
                let rows = draw(line, false).width().div_ceil(columns);
                let scroll = "\x1bD".repeat(rows);
                format!("{scroll}\x1b[{rows}A\x1b7\x1b[{rows}L\r{text}\x1b8\x1b[{rows}B")
            }
        });
    }
}

fn drop_typing() {
    let _ = termios::tcflush(io::stdin(), QueueSelector::IFlush);
}

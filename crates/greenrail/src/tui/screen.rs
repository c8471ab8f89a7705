//! Switches the terminal to full-screen mode, and restores it however the program ends, even after a panic.

use crossterm::{
    cursor::Show,
    event::{DisableBracketedPaste, EnableBracketedPaste},
    execute,
    terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen},
};
use ratatui::{DefaultTerminal, Terminal, backend::CrosstermBackend};
use signal_hook::{consts::SIGTSTP, low_level::raise};
use std::{io, mem::ManuallyDrop, panic, process};
use tracing::debug;

/// The exit code that Rust uses after a panic.
const PANICKED: i32 = 101;

pub(super) struct Screen {
    /// This is never dropped, because dropping it panics once the terminal has been closed.
    pub terminal: ManuallyDrop<DefaultTerminal>,
}

impl Screen {
    pub(super) fn enter() -> io::Result<Self> {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |cause| {
            restore_terminal();
            report(cause);
            // Exit, whichever thread panicked. Otherwise the other threads would go on drawing.
            process::exit(PANICKED);
        }));
        let screen = Self { terminal: ManuallyDrop::new(Terminal::new(CrosstermBackend::new(io::stdout()))?) };
        take_over_terminal().map(|()| screen)
    }

    /// Handles Ctrl-Z. Returns when the shell lets the program continue.
    pub(super) fn suspend(&mut self) -> io::Result<()> {
        restore_terminal();
        raise(SIGTSTP)?;
        take_over_terminal()?;
        // Forget the last frame, so that the next one is drawn in full.
        self.terminal.swap_buffers();
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore_terminal();
    }
}

/// Bracketed paste is turned on, so that pasted text is never taken for key presses.
fn take_over_terminal() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)
}

fn restore_terminal() {
    if let Err(error) = terminal::disable_raw_mode() {
        debug!(%error, "cannot turn off the terminal's raw mode");
    }
    if let Err(error) = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, Show) {
        debug!(%error, "cannot leave the terminal's full-screen mode");
    }
}

//! Taking the terminal over, and giving it back however the program ends.

use crossterm::{
    cursor::Show,
    event::{DisableBracketedPaste, EnableBracketedPaste},
    execute,
    terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen},
};
use ratatui::{DefaultTerminal, Terminal, backend::CrosstermBackend};
use signal_hook::{consts::SIGTSTP, low_level::raise};
use std::{io, mem::ManuallyDrop, panic, process};

/// Rust's own code for a panic.
const PANICKED: i32 = 101;

pub(super) struct Screen {
    /// Dropping it would panic once the terminal has hung up.
    pub terminal: ManuallyDrop<DefaultTerminal>,
}

impl Screen {
    pub(super) fn enter() -> io::Result<Self> {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |cause| {
            restore_terminal();
            report(cause);
            // Whichever thread it was, the others must not draw on.
            process::exit(PANICKED);
        }));
        let screen = Self { terminal: ManuallyDrop::new(Terminal::new(CrosstermBackend::new(io::stdout()))?) };
        take_over_terminal().map(|()| screen)
    }

    /// Returns when the shell lets the program go on.
    pub(super) fn suspend(&mut self) -> io::Result<()> {
        restore_terminal();
        raise(SIGTSTP)?;
        take_over_terminal()?;
        // Forgets the last frame, so that the next one is drawn whole.
        self.terminal.swap_buffers();
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore_terminal();
    }
}

/// With bracketed paste, pasted text is never taken for keys.
fn take_over_terminal() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)
}

fn restore_terminal() {
    let _ = terminal::disable_raw_mode();
    let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, Show);
}

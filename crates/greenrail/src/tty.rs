//! Questions about the terminal that greenrail was started from.

use rustix::termios;
use std::{
    env,
    io::{self, IsTerminal},
    os::fd::AsFd,
};

/// Whether a person is at the terminal and can be asked a question. A background job cannot ask, because the system
/// stops it when it reads from the terminal.
pub(crate) fn can_prompt() -> bool {
    io::stderr().is_terminal() && is_in_foreground(io::stdin())
}

pub(crate) fn is_in_foreground(terminal: impl AsFd) -> bool {
    termios::tcgetpgrp(terminal).is_ok_and(|group| group == rustix::process::getpgrp())
}

pub(crate) fn can_move_cursor() -> bool {
    env::var_os("TERM").is_some_and(|term| term != "dumb")
}

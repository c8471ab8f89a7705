//! Keeps the parser within limits. It recurses, backtracks and can panic, and a hook that crashes or hangs lets the
//! command through.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::{Checked, Refusal};

/// Linux passes no longer argument to `bash -c`.
pub const MAX_COMMAND_BYTES: usize = 128 << 10;
/// Substitutions, subshells, wrappers and inner shells, one inside another.
pub(super) const MAX_DEPTH: usize = 12;
const MAX_BRACKET_DEPTH: usize = 100;
const MAX_OPENERS: usize = 10_000;
const STACK_PER_OPENER: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(5);

/// Runs `check` on a thread whose stack fits the deepest reading of `command`, and gives up on it in time.
pub(super) fn run(command: &str, check: impl FnOnce(&str) -> Checked + Send + 'static) -> Checked {
    if command.len() > MAX_COMMAND_BYTES || looks_too_deep(command) {
        return Err(Refusal::TooComplex);
    }
    let openers = openers(command);
    if openers > MAX_OPENERS {
        return Err(Refusal::TooComplex);
    }
    let (answer, answered) = mpsc::channel();
    let command = command.to_owned();
    let parser = thread::Builder::new().stack_size((128 + openers) * STACK_PER_OPENER);
    parser.spawn(move || answer.send(check(&command))).map_err(|_| Refusal::TooComplex)?;
    answered.recv_timeout(PATIENCE).map_err(|error| match error {
        mpsc::RecvTimeoutError::Timeout => Refusal::TooComplex,
        mpsc::RecvTimeoutError::Disconnected => Refusal::Unparsed("the parser failed".to_owned()),
    })?
}

/// Counts all that could open a level of nesting, however it is quoted: an upper bound on the parser's recursion.
fn openers(text: &str) -> usize {
    let marks = ["(", "{", "[", "!", "if", "case", "for", "while", "until", "coproc", "&&", "||", "\\\n"];
    marks.iter().map(|mark| text.matches(mark).count()).sum()
}

/// Refuses plain deep nesting at once. It ignores quotes, so it can be misled; the stack and the clock cannot.
fn looks_too_deep(text: &str) -> bool {
    let mut open: Vec<bool> = Vec::new();
    let mut previous = 0;
    for byte in text.bytes() {
        match byte {
            b'(' | b'{' | b'[' if previous != b'\\' => {
                // Parsing costs double for each of these that stands inside another.
                open.push(previous == b'$' || (previous == b'(' && byte == b'('));
                if open.len() > MAX_BRACKET_DEPTH || open.iter().filter(|&&costly| costly).count() > MAX_DEPTH {
                    return true;
                }
            }
            b')' | b'}' | b']' => drop(open.pop()),
            _ => {}
        }
        previous = byte;
    }
    false
}

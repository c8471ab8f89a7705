//! Runs the shell parser under limits on size, depth, stack and time.
//!
//! The parser recurses, backtracks and can panic. If the gate crashed or hung, the agent's program would let the
//! command through. So a command that is too much for the parser is refused instead.

use std::{sync::mpsc, thread, time::Duration};

use greenrail_os::threads;
use tracing::debug;

use super::{CheckResult, refusal::GateRefusal};

/// The longest command that the gate checks. Linux cannot pass a longer argument to `bash -c` either.
pub const MAX_COMMAND_BYTES: usize = 128 << 10;
/// How deeply substitutions, subshells, wrappers and inner shells may be nested.
pub(super) const MAX_DEPTH: usize = 12;
const MAX_BRACKET_DEPTH: usize = 100;
/// The most tokens that could open a level of nesting; see [`openers`].
const MAX_OPENERS: usize = 10_000;
const STACK_PER_OPENER: usize = 64 << 10;
const PARSE_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs `check` on a thread whose stack is large enough however `command` nests. Refuses the command if that takes too
/// long, or panics.
pub(super) fn run(command: &str, check: impl FnOnce(&str) -> CheckResult + Send + 'static) -> CheckResult {
    if command.len() > MAX_COMMAND_BYTES || looks_too_deep(command) {
        return Err(GateRefusal::TooComplex);
    }
    let openers = openers(command);
    if openers > MAX_OPENERS {
        return Err(GateRefusal::TooComplex);
    }
    let (answer, answered) = mpsc::channel();
    let command = command.to_owned();
    let parser = thread::Builder::new().name("gate-parser".to_owned()).stack_size((128 + openers) * STACK_PER_OPENER);
    if let Err(error) = parser.spawn(threads::in_current_span(move || answer.send(check(&command)))) {
        debug!(%error, "could not start the thread that parses a command; refusing the command");
        return Err(GateRefusal::TooComplex);
    }
    answered.recv_timeout(PARSE_TIMEOUT).map_err(|error| match error {
        mpsc::RecvTimeoutError::Timeout => GateRefusal::TooComplex,
        mpsc::RecvTimeoutError::Disconnected => GateRefusal::Unparsed("the parser failed".to_owned()),
    })?
}

/// Counts every token that could open a level of nesting, quoted or not. This is an upper bound on the parser's
/// recursion.
fn openers(text: &str) -> usize {
    let marks = ["(", "{", "[", "!", "if", "case", "for", "while", "until", "coproc", "&&", "||", "\\\n"];
    marks.iter().map(|mark| text.matches(mark).count()).sum()
}

/// A quick test for obvious deep nesting. It ignores quotes, so it can be misled; the limits on stack and time still
/// apply then.
fn looks_too_deep(text: &str) -> bool {
    // One item for each open bracket: whether it is costly to parse.
    let mut open: Vec<bool> = Vec::new();
    let mut previous = 0;
    for byte in text.bytes() {
        match byte {
            b'(' | b'{' | b'[' if previous != b'\\' => {
                // Each `$(`, `${`, `$[` or `((` inside another doubles the time to parse.
                open.push(previous == b'$' || (previous == b'(' && byte == b'('));
                if open.len() > MAX_BRACKET_DEPTH || open.iter().filter(|&&costly| costly).count() > MAX_DEPTH {
                    return true;
                }
            }
            b')' | b'}' | b']' => {
                open.pop();
            }
            _ => {}
        }
        previous = byte;
    }
    false
}

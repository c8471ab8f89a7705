//! How a command ends: its exit code, or its error.

use crate::{
    document::{Style, terminal::paint},
    output,
};
use greenrail_engine as engine;
use greenrail_input::Problem;
use serde_json::json;
use std::process::ExitCode;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Failed = 1,
    /// Nothing was created or spent.
    Refused = 2,
    NeedsPerson = 3,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// The message names the cause and the next step.
#[derive(Debug)]
pub(crate) struct Error {
    exit: Exit,
    message: String,
    problems: Vec<Problem>,
}

impl Error {
    pub(crate) fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: engine::with_advice_on_open_files(message.into()), problems: Vec::new() }
    }

    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self::new(Exit::Refused, message)
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(Exit::Failed, message)
    }

    pub(crate) fn show(&self, json: bool) -> Exit {
        let value = json!({ "error": { "message": self.message, "problems": self.problems } });
        if !json || output::json(&value).is_err() {
            let colour = output::stderr_has_colour();
            let label = paint("error:", Style::Bad, colour);
            let mut lines: Vec<_> = self.message.lines().map(|line| paint(line, Style::Plain, colour)).collect();
            if self.problems.len() > 1 {
                lines = lines.iter().map(|line| format!("  {line}")).collect();
                lines.insert(0, "there are several problems:".into());
            }
            output::tell(&format!("{label} {}\n", lines.join("\n")));
        }
        self.exit
    }
}

impl From<engine::Error> for Error {
    fn from(error: engine::Error) -> Self {
        let mut shown = Self::new(if error.is_refusal() { Exit::Refused } else { Exit::Failed }, error.to_string());
        if let engine::Error::Invalid(problems) = error {
            shown.problems = problems.0;
        }
        shown
    }
}

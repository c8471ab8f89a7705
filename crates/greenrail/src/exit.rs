//! How a command ends: with an exit code, or with an error that is printed as text or as JSON.

use crate::{
    document::{Style, ansi::paint},
    output::{self, OutputError},
};
use greenrail_engine as engine;
use greenrail_input::Problem;
use serde_json::json;
use std::process::ExitCode;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The exit codes. Scripts depend on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Failed = 1,
    /// The request was refused before anything was created or spent.
    Refused = 2,
    NeedsPerson = 3,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// An error that ends a command. Its message names the cause and the next step.
#[derive(Debug)]
pub(crate) struct Error {
    exit: Exit,
    message: String,
    /// The separate mistakes in a configuration or a graph, if the error is about one.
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

    /// Prints the error as JSON on stdout if `--json` was given, and otherwise as text. Returns the exit code.
    pub(crate) fn show(&self, json: bool) -> Exit {
        if json {
            let value = json!({ "error": { "message": self.message, "problems": self.problems } });
            match output::json(&value) {
                Ok(()) => return self.exit,
                Err(error) => tracing::debug!(?error, "cannot print the error as JSON, so it goes to stderr"),
            }
        }
        self.show_as_text()
    }

    /// Prints the error on stderr. Returns the exit code.
    pub(crate) fn show_as_text(&self) -> Exit {
        let colour = output::stderr_colour();
        let label = paint("error:", Style::Bad, colour);
        let mut lines: Vec<_> = self.message.lines().map(|line| paint(line, Style::Plain, colour)).collect();
        if self.problems.len() > 1 {
            lines = lines.iter().map(|line| format!("  {line}")).collect();
            lines.insert(0, "there are several problems:".into());
        }
        output::to_stderr(&format!("{label} {}\n", lines.join("\n")));
        self.exit
    }
}

impl From<OutputError> for Error {
    fn from(error: OutputError) -> Self {
        Self::failed(match error {
            OutputError::Write(cause) => format!("cannot write the output: {cause}; send it elsewhere"),
            OutputError::Json(cause) => format!("cannot print this as JSON: {cause}; leave out --json"),
        })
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

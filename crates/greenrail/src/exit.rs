//! How a command ends: with an exit code, or with an error that is printed as text or as JSON.

use crate::{
    document::{Style, ansi::paint},
    output::{self, OutputError},
};
use greenrail_engine::{self as engine, Kind};
use greenrail_input::Problem;
use serde_json::{Value, json};
use std::{fmt, io, process::ExitCode};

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

impl Exit {
    /// The code of a command that was about several runs. What most needs attention decides.
    pub(crate) fn of_all(exits: impl IntoIterator<Item = Self>) -> Self {
        let exits: Vec<_> = exits.into_iter().collect();
        let ranked = [Self::Interrupted, Self::NeedsPerson, Self::Failed];
        ranked.into_iter().find(|exit| exits.contains(exit)).unwrap_or(Self::Done)
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// An error that ends a command. Its message names the cause and the next step.
#[derive(Debug)]
pub(crate) struct Error(engine::Error);

impl Error {
    pub(crate) fn refused(kind: Kind, message: impl Into<String>) -> Self {
        Self(engine::Error::refused(kind, message))
    }

    pub(crate) fn failed(kind: Kind, message: impl Into<String>) -> Self {
        Self(engine::Error::failed(kind, message))
    }

    pub(crate) fn refused_because(kind: Kind, message: impl Into<String>, source: io::Error) -> Self {
        Self(engine::Error::refused_because(kind, message, source))
    }

    pub(crate) fn failed_because(kind: Kind, message: impl Into<String>, source: io::Error) -> Self {
        Self(engine::Error::failed_because(kind, message, source))
    }

    fn exit(&self) -> Exit {
        match &self.0 {
            engine::Error::Failed { kind: Kind::Interrupted, .. } => Exit::Interrupted,
            error if error.is_refusal() => Exit::Refused,
            _ => Exit::Failed,
        }
    }

    /// Prints the error as JSON on stdout if `--json` was given, and otherwise as text. Returns the exit code.
    pub(crate) fn show(&self, json: bool) -> Exit {
        self.0.log();
        if json {
            match output::json(&error_json(&self.0)) {
                Ok(()) => return self.exit(),
                Err(error) => tracing::debug!(?error, "cannot print the error as JSON, so it goes to stderr"),
            }
        }
        self.show_as_text()
    }

    /// Prints the error on stderr. Returns the exit code.
    pub(crate) fn show_as_text(&self) -> Exit {
        let colour = output::stderr_colour();
        let label = paint("error:", Style::Bad, colour);
        let mut lines: Vec<_> = message_of(&self.0).lines().map(|line| paint(line, Style::Plain, colour)).collect();
        if problems_of(&self.0).len() > 1 {
            lines = lines.iter().map(|line| format!("  {line}")).collect();
            lines.insert(0, "there are several problems:".into());
        }
        output::to_stderr(&format!("{label} {}\n", lines.join("\n")));
        self.exit()
    }
}

/// An error as the command line and the dashboard give it in JSON.
pub(crate) fn error_json(error: &engine::Error) -> Value {
    json!({ "error": { "code": error.code(), "message": message_of(error), "problems": problems_of(error) } })
}

fn message_of(error: &engine::Error) -> String {
    engine::with_advice_on_open_files(error.to_string())
}

/// The separate mistakes in a configuration or a graph, if the error is about one.
fn problems_of(error: &engine::Error) -> &[Problem] {
    if let engine::Error::Invalid(problems) = error { &problems.0 } else { &[] }
}

impl From<OutputError> for Error {
    fn from(error: OutputError) -> Self {
        Self(match error {
            OutputError::Write(cause) => {
                let message = format!("cannot write the output: {cause}; send it elsewhere");
                engine::Error::failed_because(Kind::File, message, cause)
            }
            OutputError::Json(cause) => {
                let message = format!("cannot print this as JSON: {cause}; leave out --json");
                engine::Error::failed_because(Kind::Failed, message, cause)
            }
        })
    }
}

impl From<engine::Error> for Error {
    fn from(error: engine::Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&message_of(&self.0))
    }
}

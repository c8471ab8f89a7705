//! Shows the log on stderr, if the user asks for that with `--verbose` or `GREENRAIL_LOG`.

use super::sink::WaitingLines;
use crate::{
    error::{Error, Kind, Result},
    threads::lock,
};
use std::{
    io::{self, IsTerminal, Write},
    sync::Mutex,
};
use tracing::{Level, Metadata, level_filters::LevelFilter};
use tracing_subscriber::filter::Targets;

const VARIABLE: &str = "GREENRAIL_LOG";
/// How the names of our crates start. The events of libraries are never logged: they may hold whole requests.
pub(super) const OUR_TARGETS: &str = "greenrail";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verbosity {
    /// stderr gets only the lines that `GREENRAIL_LOG` asks for.
    #[default]
    Normal,
    /// `--verbose`: stderr also gets every line of level debug or above.
    Verbose,
}

/// Which events go to stderr. By default, none.
#[derive(Default)]
pub(super) struct StderrFilter {
    verbosity: Verbosity,
    targets: Targets,
}

impl StderrFilter {
    pub(super) fn from_environment(verbosity: Verbosity) -> Result<Self> {
        let value = std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().replace(' ', "");
        if value.is_empty() {
            return Ok(Self { verbosity, targets: Targets::new() });
        }
        match value.parse::<Targets>() {
            // `Targets` takes any word that is no level for the name of a module, so a misspelt level would show
            // nothing.
            Ok(targets) if targets.iter().all(|(target, _)| target.starts_with(OUR_TARGETS)) => {
                Ok(Self { verbosity, targets })
            }
            _ => Err(Error::refused(
                Kind::InvalidConfiguration,
                format!(
                    "{VARIABLE} is {value:?}, which is not a log filter; set it to a level (`off`, `error`, `warn`, `info`, \
                 `debug` or `trace`), or to a list such as `warn,greenrail_git=debug`"
                ),
            )),
        }
    }
}

pub(super) struct StderrLog {
    filter: StderrFilter,
    /// `Some` while a front end has the whole terminal.
    held_back: Mutex<Option<WaitingLines>>,
}

impl StderrLog {
    pub(super) fn new(filter: StderrFilter) -> Self {
        Self { filter, held_back: Mutex::default() }
    }

    pub(super) fn is_on(&self) -> bool {
        let StderrFilter { verbosity, targets } = &self.filter;
        let mut levels = targets.iter().map(|(_, level)| level).chain(targets.default_level());
        *verbosity == Verbosity::Verbose || levels.any(|level| level != LevelFilter::OFF)
    }

    pub(super) fn wants(&self, event: &Metadata<'_>) -> bool {
        let StderrFilter { verbosity, targets } = &self.filter;
        (*verbosity == Verbosity::Verbose && *event.level() <= Level::DEBUG)
            || targets.would_enable(event.target(), event.level())
    }

    pub(super) fn write(&self, line: String) {
        match &mut *lock(&self.held_back) {
            Some(lines) => lines.push(line),
            None => print(&line),
        }
    }

    /// Does nothing if stderr is not the terminal, as after `2>FILE`.
    pub(super) fn hold_back(&self) {
        if io::stderr().is_terminal() {
            *lock(&self.held_back) = Some(WaitingLines::default());
        }
    }

    pub(super) fn release(&self) {
        for line in lock(&self.held_back).take().unwrap_or_default().iter() {
            print(line);
        }
    }
}

fn print(line: &str) {
    // If stderr cannot be written, there is no place left to report that.
    let _ = io::stderr().write_all(line.as_bytes());
}

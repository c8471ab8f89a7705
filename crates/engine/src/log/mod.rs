//! The diagnostic log: what greenrail itself did, for finding out why something went wrong.
//!
//! All crates write to it with the macros of `tracing`. An event inside a run's span goes to that run's log file (see
//! [`RunLog`]). It also goes to stderr if the user asks for that with `--verbose` or `GREENRAIL_LOG`. Every line is
//! masked and escaped first. Nothing here returns an error while it logs, because a log must never stop a run.

mod file;
mod layer;
mod run_log;
mod sanitize;
mod sink;
mod stderr;

pub(crate) use file::read_tail;
pub(crate) use run_log::RunLog;
pub(crate) use sanitize::Sanitizer;
pub use stderr::Verbosity;

use self::{file::LogFile, layer::LogLayer, sink::Sink, stderr::StderrFilter};
use crate::error::Result;
use std::{
    backtrace::Backtrace,
    fmt::{self, Debug, Display, Write},
    path::Path,
};
use tracing::{debug, error};
use tracing_subscriber::{Registry, layer::SubscriberExt};

/// The log of a supervisor, in the folder of the program that it supervises.
pub(crate) const SUPERVISOR_LOG: &str = "supervisor.log";
/// The log of the process that keeps an agent's sign-in fresh, in the same folder.
pub(crate) const SIGN_IN_LOG: &str = "sign-in.log";
/// In a job's folder: what a worker on another machine logged about the job, if the job broke there.
pub(crate) const WORKER_LOG: &str = "worker.log";
/// The size at which the log of a helper process is rotated.
const HELPER_LOG_BYTES: u64 = 32 << 10;

/// Starts the log of a process that a user started. Fails if `GREENRAIL_LOG` has a bad value.
pub fn init(verbosity: Verbosity) -> Result<()> {
    install(LogLayer::new(StderrFilter::from_environment(verbosity)?, None));
    Ok(())
}

/// Starts the log of a detached coordinator. Its stderr is a file with no size limit, so the log never goes there.
pub(crate) fn init_without_stderr() {
    install(LogLayer::new(StderrFilter::default(), None));
}

/// Starts the log of a helper process, such as a supervisor, which works for one job only. Its lines stay in memory
/// until [`open_helper_log`] is called, so that the process can learn the job's secrets first.
pub(crate) fn init_for_helper() {
    install(LogLayer::new(StderrFilter::default(), Some(Sink::default())));
}

pub(crate) fn open_helper_log(path: &Path) {
    with_layer(|layer| layer.open_process_log(LogFile::new(path.to_owned(), HELPER_LOG_BYTES)));
}

/// Masks these values in every later line of this process, and in the lines that are still in memory.
pub(crate) fn add_secrets(secrets: &[String]) {
    with_layer(|layer| layer.add_secrets(secrets));
}

/// Whether log lines may appear on stderr at any moment. A front end must then not draw rows that it redraws.
pub fn is_shown() -> bool {
    with_layer(|layer| layer.stderr().is_on()).unwrap_or(false)
}

/// Runs `draw`, which takes the whole terminal. Log lines for that terminal are held back, and printed afterwards.
pub fn hold_back_while<T>(draw: impl FnOnce() -> T) -> T {
    with_layer(|layer| layer.stderr().hold_back());
    let result = draw();
    with_layer(|layer| layer.stderr().release());
    result
}

fn install(layer: LogLayer) {
    if tracing::subscriber::set_global_default(Registry::default().with(layer)).is_err() {
        debug!("the log was started already");
        return;
    }
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        error!("{panic}");
        for frame in Backtrace::force_capture().to_string().lines() {
            error!("{frame}");
        }
        print_panic(panic);
    }));
}

/// Returns `None` in a process that has no log, such as a unit test.
fn with_layer<T>(mut action: impl FnMut(&LogLayer) -> T) -> Option<T> {
    tracing::dispatcher::get_default(|dispatch| dispatch.downcast_ref::<LogLayer>().map(&mut action))
}

/// For errors that the caller can do without.
pub(crate) trait OrLog<T> {
    /// Like [`Result::ok`], but logs the error as `cannot {action}`, with the place in the source.
    fn or_log(self, action: &str) -> Option<T>;
}

impl<T, E: Display> OrLog<T> for std::result::Result<T, E> {
    #[track_caller]
    fn or_log(self, action: &str) -> Option<T> {
        match self {
            Ok(value) => Some(value),
            Err(error) => {
                let at = std::panic::Location::caller();
                debug!(target: "greenrail_engine", %error, %at, "cannot {action}");
                None
            }
        }
    }
}

/// The name of an enum's variant, without its fields, which may be large or hold a user's text.
pub(crate) fn variant_name(value: &impl Debug) -> String {
    struct FirstWord(String);
    impl Write for FirstWord {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            // A derived `Debug` writes the name first. The error stops it before it formats the fields.
            Err(fmt::Error)
        }
    }
    let mut name = FirstWord(String::new());
    let _stopped = write!(name, "{value:?}");
    name.0
}

/// The same for many values, separated by commas.
pub(crate) fn variant_names<'a, T: Debug + 'a>(values: impl IntoIterator<Item = &'a T>) -> String {
    values.into_iter().map(variant_name).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{home::Home, threads};
    use greenrail_types::ids::RunId;

    /// The only unit test that starts the log, because a process can do that only once.
    #[test]
    fn each_run_gets_its_own_lines_from_every_thread_and_a_panic_has_a_backtrace() {
        init_without_stderr();
        let dir = tempfile::tempdir().unwrap();
        let home = Home::at(dir.path().to_owned());
        let [one, two] = ["one", "two"].map(RunId::new);

        let early = RunLog::pending();
        early.span().in_scope(|| debug!("logged before the run and its secret learned-later-123 were known"));
        add_secrets(&["learned-later-123".to_owned()]);
        early.open(&home, &one);
        let other = RunLog::of(&home, &two);
        debug!("logged for no run");
        other.span().in_scope(|| threads::spawn_or_panic("doomed", || panic!("planted")).join().unwrap_err());

        let [first, second] = [&one, &two].map(|run| RunLog::tail(&home, run, 1 << 20).unwrap());
        assert!(first.contains("its secret [masked] were known"), "{first}");
        assert!(!first.contains("run{id=two}"), "{first}");
        assert!(!format!("{first}{second}").contains("logged for no run"));
        let panic = second.lines().find(|line| line.contains("planted")).unwrap();
        assert!(panic.contains(" doomed] run{id=two} "), "{panic}");
        assert!(second.contains("log::tests::each_run_gets_its_own_lines"), "{second}");
    }
}

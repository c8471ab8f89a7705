//! The span of one run, and the file in the run's folder that gets everything that is logged inside that span.

use super::{
    OrLog,
    file::{LogFile, read_tail},
    layer::LogLayer,
    sink::Sink,
    with_layer,
};
use crate::home::Home;
use greenrail_types::ids::RunId;
use std::{io, path::Path, sync::Arc};
use tracing::{Span, field, info, info_span};
use tracing_subscriber::Registry;

const FILE: &str = "greenrail.log";
/// The size at which the file is rotated.
const MAX_BYTES: u64 = 1 << 20;

/// Only code that changes a run makes one of these, so a command that only reads creates no file.
#[derive(Clone)]
pub(crate) struct RunLog {
    span: Span,
    sink: Arc<Sink>,
}

impl RunLog {
    /// The log of a run that does not exist yet. Its lines stay in memory until [`Self::open`].
    pub(crate) fn pending() -> Self {
        let span = info_span!(parent: None, "run", id = field::Empty);
        let sink = Arc::new(Sink::default());
        span.with_subscriber(|(id, dispatch)| {
            if let (Some(layer), Some(registry)) =
                (dispatch.downcast_ref::<LogLayer>(), dispatch.downcast_ref::<Registry>())
            {
                layer.attach(registry, id, &sink);
            }
        });
        Self { span, sink }
    }

    /// The log of a run that exists.
    pub(crate) fn of(home: &Home, run: &RunId) -> Self {
        let log = Self::pending();
        log.open(home, run);
        log
    }

    /// Creates the run's folder, and writes to the file in it from now on.
    pub(crate) fn open(&self, home: &Home, run: &RunId) {
        self.span.record("id", run.as_str());
        let _in_run = self.span.enter();
        home.create_run(run).or_log("create the run's folder for its log");
        with_layer(|layer| layer.open_run_log(&self.sink, LogFile::new(home.run(run).join(FILE), MAX_BYTES)));
        info!(version = env!("CARGO_PKG_VERSION"), "this process works on the run");
    }

    /// Makes a helper process write its whole log to the file in a run's folder. It creates no folder, because the run
    /// may have been deleted meanwhile.
    pub(crate) fn open_for_helper(run_dir: &Path) {
        with_layer(|layer| layer.open_process_log(LogFile::new(run_dir.join(FILE), MAX_BYTES)));
    }

    pub(crate) fn span(&self) -> Span {
        self.span.clone()
    }

    /// The last lines of a run's log, in at most `bytes`.
    pub(crate) fn tail(home: &Home, run: &RunId, bytes: usize) -> io::Result<String> {
        read_tail(&home.run(run).join(FILE), bytes)
    }
}

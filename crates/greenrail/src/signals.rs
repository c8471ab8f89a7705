//! Makes SIGINT and SIGTERM end every command with exit code 130. The exit is immediate, except while there are agents
//! to stop first.

use crate::exit::{Exit, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

pub(crate) struct Signals {
    exit_at_once: Arc<AtomicBool>,
}

impl Signals {
    pub(crate) fn install() -> Result<Self> {
        let exit_at_once = Arc::new(AtomicBool::new(true));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, Exit::Interrupted as i32, exit_at_once.clone())
                .map_err(greenrail_engine::Error::signals)?;
        }
        Ok(Self { exit_at_once })
    }

    /// Runs work that handles the signals itself. Until it returns, a signal does not end the process.
    pub(crate) fn deferred<T>(&self, work: impl FnOnce() -> T) -> T {
        self.exit_at_once.store(false, Ordering::SeqCst);
        let result = work();
        self.exit_at_once.store(true, Ordering::SeqCst);
        result
    }
}

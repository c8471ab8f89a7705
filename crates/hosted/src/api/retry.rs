//! When a failed request is sent again, and after how long.

use crate::error::{Error, Result};
use std::{thread, time::Duration};
use tracing::debug;

/// The pause before each retry, unless the service asks for a longer one.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];
/// greenrail waits out a rate limit of up to this long. A longer one is reported, so that the user can decide.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Whether sending a request twice has the same effect as sending it once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    Harmless,
    /// The request creates something, and a second one would create a duplicate.
    Harmful,
}

/// Retries a step that creates something, without creating it twice.
///
/// After a lost answer or a server error, nobody knows whether the service acted. So `step` must first look whether
/// its work is done already, and create only what is missing. That also covers someone else having just created it.
pub fn at_most_once<T>(mut step: impl FnMut() -> Result<T>) -> Result<T> {
    for pause in PAUSES {
        match step() {
            Err(error @ (Error::NoAnswer { .. } | Error::ServerFailed(_) | Error::AlreadyExists(_))) => {
                debug!(%error, ?pause, "the step may have been done; waiting, then looking again");
                thread::sleep(pause);
            }
            result => return result,
        }
    }
    step()
}

/// Sends a request again after a short rate limit. If that is harmless, also after no answer or a server error.
pub(super) fn with_retries<T>(repeat: Repeat, request: impl Fn() -> Result<T>) -> Result<T> {
    for pause in PAUSES {
        match request() {
            Err(Error::RateLimited { service, wait }) if wait <= LONGEST_WAIT => {
                let wait = wait.max(pause);
                debug!(service, ?wait, "rate limited; waiting, then retrying the request");
                thread::sleep(wait);
            }
            Err(error @ (Error::NoAnswer { .. } | Error::ServerFailed(_))) if repeat == Repeat::Harmless => {
                debug!(%error, ?pause, "waiting, then retrying the request");
                thread::sleep(pause);
            }
            result => return result,
        }
    }
    request()
}

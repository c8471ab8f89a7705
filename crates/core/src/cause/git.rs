//! How git kept a job from being done.

use greenrail_types::time::Millis;
use serde::{Deserialize, Serialize};

/// Each `detail` is what git said, without credentials.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum GitProblem {
    NotInstalled,
    NoIdentity,
    SubmoduleMissing {
        path: String,
        commit: String,
    },
    LfsMissing,
    SigningTimedOut {
        timeout: Millis,
    },
    SigningFailed {
        detail: String,
    },
    RemoteUnreachable {
        remote: String,
        detail: String,
    },
    ExchangeUnusable {
        address: String,
        detail: String,
    },
    /// An agent left a stash that cannot be copied out of its workspace. `log` is the file that lists the stashes.
    StashNotSaved {
        log: String,
        detail: String,
    },
    CommandFailed {
        subcommand: String,
        detail: String,
    },
    /// A rare error. Here `detail` is the diagnostic of `greenrail-git`.
    Other {
        detail: String,
    },
}

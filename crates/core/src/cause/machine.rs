//! What the output of a failed check, hook or set-up command says is wrong with the machine.

use greenrail_types::withheld::Withheld;
use serde::{Deserialize, Serialize};
use std::mem::discriminant;

/// A worker's diagnosis. An agent's change can cause most of these too, so the rules also look at the base.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum MachineFault {
    MissingProgram {
        program: String,
    },
    /// The sandbox refused a write to `path`. `existing` is that path, or else the nearest one above it that exists.
    RefusedWrite {
        path: String,
        existing: String,
    },
    /// The user has no access either, with or without the sandbox.
    NoPermission {
        path: String,
    },
    /// The program needs secrets that it does not get.
    Withheld {
        secrets: Vec<Withheld>,
    },
    /// The program looked for `path` in the user's checkout, and not in its workspace.
    ReadsCheckout {
        path: String,
    },
    MissingPathDependency {
        path: String,
    },
    NoContainerEngine,
    /// `service` is the name of a well-known one, such as PostgreSQL.
    ServiceDown {
        service: Option<String>,
        address: Option<String>,
    },
    HostUnreachable {
        host: Option<String>,
    },
    /// The limit on the run's network kept the program from this host.
    HostRefused {
        host: String,
    },
    DiskFull,
    /// `line` is where the tool says which version it needs.
    WrongToolchain {
        line: String,
    },
    /// A header, or a library to link with.
    MissingDevelopmentFile {
        name: String,
    },
    MissingSharedLibrary {
        name: String,
    },
}

impl MachineFault {
    /// Whether both have one cause. Ports and the names of temporary files differ from run to run, and do not count.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::RefusedWrite { existing: ours, .. }, Self::RefusedWrite { existing: theirs, .. }) => ours == theirs,
            (Self::ServiceDown { service: ours, .. }, Self::ServiceDown { service: theirs, .. }) => ours == theirs,
            (Self::Withheld { secrets: ours }, Self::Withheld { secrets: theirs }) => {
                ours.iter().any(|secret| theirs.contains(secret))
            }
            (
                Self::HostRefused { .. }
                | Self::MissingProgram { .. }
                | Self::MissingDevelopmentFile { .. }
                | Self::MissingSharedLibrary { .. },
                _,
            ) => self == other,
            _ => discriminant(self) == discriminant(other),
        }
    }

    /// Whether this can begin in the middle of a run, so that an earlier pass on the base proves nothing.
    pub fn may_begin_at_any_time(&self) -> bool {
        matches!(self, Self::ServiceDown { .. }) || self.is_seldom_caused_by_code()
    }

    pub fn is_seldom_caused_by_code(&self) -> bool {
        matches!(self, Self::NoContainerEngine | Self::HostUnreachable { .. } | Self::DiskFull)
    }

    pub fn withheld(&self) -> &[Withheld] {
        match self {
            Self::Withheld { secrets } => secrets,
            _ => &[],
        }
    }
}

/// Secrets that the suite seems to need, and why it seems so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Need {
    pub secrets: Vec<Withheld>,
    pub sign: SignOfNeed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SignOfNeed {
    /// This test or settings file of the base reads the variable.
    ReadBy {
        path: String,
    },
    /// The command or the `env` of a check or of set-up refers to the variable.
    Configured,
    FailedCheck {
        name: String,
    },
    FailedHook,
    FailedSetup,
}

impl SignOfNeed {
    pub fn is_failure(&self) -> bool {
        !matches!(self, Self::ReadBy { .. } | Self::Configured)
    }
}

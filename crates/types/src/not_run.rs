//! What a project checks in its own CI, and greenrail does not.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotRun {
    pub command: String,
    /// The file in which it was found.
    pub source: String,
    pub reason: NotRunReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotRunReason {
    /// It is part of a deployment or a release.
    Deploys,
    Secrets,
    Sudo,
    /// A database, a container or the like.
    Service,
    Browser,
    /// Another operating system, processor or toolchain.
    OtherPlatform,
    /// It fixes files, and does not only check them.
    Writes,
    /// greenrail does not know the program, or a value in its command line.
    Unknown,
    TooMany,
}

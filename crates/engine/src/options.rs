//! Small options that many functions take. They are enums, so that a call shows what its argument means.

/// Whether an operation changes anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It only works out what it would do.
    Preview,
    Apply,
}

impl Effect {
    pub fn apply_if(is_wanted: bool) -> Self {
        if is_wanted { Self::Apply } else { Self::Preview }
    }
}

/// Which runs a listing covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunScope {
    /// Outside a repository, this is the same as `AllRepositories`.
    ThisRepository,
    AllRepositories,
}

impl RunScope {
    pub fn all_if(is_wanted: bool) -> Self {
        if is_wanted { Self::AllRepositories } else { Self::ThisRepository }
    }
}

/// How much of a growing output is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadMode {
    /// What has been written so far.
    SoFar,
    /// That, and all that is written until the program or the run ends.
    Follow,
}

impl ReadMode {
    pub fn follow_if(is_wanted: bool) -> Self {
        if is_wanted { Self::Follow } else { Self::SoFar }
    }
}

/// How an agent's output is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    /// As the events that greenrail has parsed from it.
    Events,
    /// As the agent printed it.
    Raw,
}

impl OutputFormat {
    pub fn raw_if(is_wanted: bool) -> Self {
        if is_wanted { Self::Raw } else { Self::Events }
    }
}

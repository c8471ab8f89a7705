//! The jobs that merge commits and move local branches, and their outcomes.

use crate::{brief::CommitRange, cause::LandingObstacle};
use greenrail_types::{
    check::Check,
    ids::{Oid, RunId},
    snapshot::MigrationClash,
};
use serde::{Deserialize, Serialize};

/// Merges each change in turn onto `onto`, in memory, up to the first conflict, and pins the last commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MergeJob {
    pub onto: Oid,
    pub changes: Vec<CommitRange>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MergeOutcome {
    pub merged: Vec<Merged>,
    /// The paths in which the change after the last of `merged` conflicts.
    pub conflict: Option<Vec<String>>,
    /// The migrations of that change whose numbers are taken, if that is its conflict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clashes: Vec<MigrationClash>,
}

/// One change, merged onto those before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merged {
    pub commit: Oid,
    pub tree: Oid,
    /// The same for the same patch, wherever it applies.
    pub patch_id: String,
}

/// Makes `commits` on `parent`, signed as the user's git would, and moves the run branch from `from` to the last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AdvanceJob {
    pub from: Oid,
    /// Differs from `from` only when the run branch is squashed into one commit, or goes back with no new commit.
    pub parent: Oid,
    pub commits: Vec<NewCommit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewCommit {
    pub tree: Oid,
    pub message: String,
    /// A second parent.
    pub merges: Option<Oid>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AdvanceOutcome {
    pub commits: Vec<Oid>,
}

/// Waits for the run's turn on the user's `branch`, and makes the commit that the branch should move to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StageJob {
    pub branch: String,
    pub intent: Intent,
    /// Their work goes on top, in this order. One that conflicts is left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub companions: Vec<Companion>,
}

/// Another verified run, which lands together with this one so that the checks run once for both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Companion {
    pub run: RunId,
    /// The tip of its run branch.
    pub head: Oid,
    pub intent: Intent,
    /// What its own landing would have to pass.
    pub checks: Vec<Check>,
}

/// The part of a landing that is a companion's work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Carried {
    pub run: RunId,
    pub head: Oid,
    pub moves: CommitRange,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Intent {
    /// Brings the commits of `work` to the branch: as they are if the branch is at `work.from`, and else replayed.
    Deliver {
        work: CommitRange,
        /// The commits become one, with this message.
        squash: Option<String>,
        /// The same, but only if they cannot be replayed.
        #[serde(default)]
        fallback: Option<String>,
    },
    /// Takes a landing back: to `landed.from` if the branch is still at `landed.to`, and else by a revert.
    Undo { landed: CommitRange, message: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "snake_case")]
pub enum StageOutcome {
    /// `branch` is the branch's name now, which differs if the user renamed it.
    Staged {
        branch: String,
        from: Oid,
        to: Oid,
        tree: Oid,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        carried: Vec<Carried>,
    },
    /// The work conflicts with the branch, which is at `tip`.
    Conflict { tip: Oid, paths: Vec<String> },
    Obstructed {
        #[serde(alias = "reason")]
        obstacle: LandingObstacle,
    },
}

/// Moves the user's branch, and the checkout that holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LandJob {
    pub branch: String,
    pub from: Oid,
    pub to: Oid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "snake_case")]
pub enum LandOutcome {
    Landed,
    /// The branch is no longer where it was when the landing was staged.
    BranchMoved,
    Obstructed {
        #[serde(alias = "reason")]
        obstacle: LandingObstacle,
    },
}

//! What a person can ask of a run.

use super::spec::SharedLimits;
use crate::{
    approval::{Approval, FrontEnd},
    cause::AbortReason,
    job::{Carried, Companion},
    user_review::UserReview,
};
use greenrail_types::{
    config::Config,
    graph::Graph,
    ids::{Oid, RunId, TaskId, WaitId},
    money::Money,
    publication::{Publication, Remark, RemoteCommits},
    role::Roles,
    snapshot::{Inspected, Snapshot},
    time::Millis,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    /// What the user has done with git since the run last looked. The coordinator puts it before their commands.
    Reconcile(BranchChanges),
    /// Names the request that these commands are part of. If the run has taken that request before, nothing is done. So a
    /// front end that got no reply can send it again.
    Once {
        key: String,
    },
    /// Continues a run that has not ended. With `wait`, it sleeps through providers' limits from now on.
    Resume {
        wait: bool,
    },
    SetCaps {
        max_cost: Option<Money>,
        max_tokens: Option<u64>,
        timeout: Option<Millis>,
    },
    /// From now on the run shares `limits` with these other runs.
    JoinBacklog {
        others: Vec<RunId>,
        limits: SharedLimits,
    },
    Reload {
        config: Box<Config>,
        roles: Roles,
    },
    /// What the tamper guard sees in the tasks' saved work after a [`Self::Reload`].
    Reinspect {
        found: Vec<(TaskId, Inspected)>,
    },
    Retry {
        task: TaskId,
        requirements: Option<String>,
    },
    /// Checks the task's saved work, or else `snapshot`.
    Verify {
        task: TaskId,
        snapshot: Option<Box<Snapshot>>,
    },
    Skip {
        task: TaskId,
    },
    Finalize,
    Followup {
        task: Option<TaskId>,
        text: String,
    },
    /// A follow-up that also stops the task's call, so that its agent hears it at once.
    FollowupNow {
        task: Option<TaskId>,
        text: String,
    },
    /// A follow-up that is made of comments on a diff.
    Review(UserReview),
    /// Cancels one task, and keeps its files. The others go on.
    Stop {
        task: TaskId,
    },
    /// Keeps agents away from the task until a [`Self::Verify`] or a [`Self::Retry`].
    TakeOver {
        task: TaskId,
    },
    Answer {
        decision: WaitId,
        text: String,
        via: FrontEnd,
    },
    /// Gives the approval that the run waits for. `version` and `approval`, where given, must be the run's.
    Approve {
        approval: Option<Approval>,
        version: Option<u64>,
        message: Option<String>,
        via: FrontEnd,
    },
    ReplacePlan {
        graph: Box<Graph>,
        version: u64,
    },
    /// Ends a run that waits for the approval to publish.
    Finish {
        version: Option<u64>,
    },
    Land(LandRequest),
    /// The landing of the run `by` has put this run's work on `branch`.
    LandedWith {
        by: RunId,
        branch: String,
        carried: Carried,
    },
    Undo,
    /// The approval to publish `head`. With `version`, the run must be waiting for it at that version.
    Publish {
        publication: Box<Publication>,
        head: Oid,
        version: Option<u64>,
        /// What others have pushed to the run branch.
        #[serde(rename = "theirs")]
        remote_commits: Option<Box<RemoteCommits>>,
        /// The user's unpushed commits that go with it.
        carried: Vec<String>,
        via: FrontEnd,
    },
    /// Follows up on what has happened to the pull request.
    TakeRemarks {
        remarks: Vec<Remark>,
        /// What others have pushed to the run branch.
        #[serde(rename = "theirs")]
        remote_commits: Option<Box<RemoteCommits>>,
    },
    Abort {
        reason: AbortReason,
        version: Option<u64>,
    },
    /// Says whether the user is done with the run. New work takes a dismissal back.
    Dismiss {
        is_dismissed: bool,
    },
    /// SIGINT or SIGTERM.
    Interrupt,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LandRequest {
    pub onto: Option<String>,
    pub squash: bool,
    pub partial: bool,
    /// The message of the one commit that the work becomes.
    pub message: Option<String>,
    pub companions: Vec<Companion>,
}

/// Where the repository's branches differ from what the journal says of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchChanges {
    /// How many of the latest landings the user's branch no longer has.
    pub lost_landings: usize,
    pub own_commits: Option<Box<OwnCommits>>,
}

/// The run branch, as the user has left it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnCommits {
    pub tip: Oid,
    pub tree: Oid,
    /// The commits that were on the branch and no longer are, as after an amend, a rebase or a reset.
    pub dropped: Vec<Oid>,
    /// The newest commit of the user's branch that they have merged in, or rebased on.
    pub upstream: Option<Oid>,
    /// Their commits as one change on the run's head. A preview saves none.
    pub work: Option<Snapshot>,
}

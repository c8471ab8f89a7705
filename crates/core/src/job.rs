//! Work for a worker, and what came of it. A job names commits, never a local path, and is safe to run twice.

use crate::{
    agent::{Refusal, Session},
    brief::{Brief, Range},
    result::Reported,
};
use greenrail_types::{
    check::Check,
    config::{
        Config, Effort,
        workers::{CHECKS, offer_of},
    },
    ids::{JobId, ModelName, Oid, RoleName, TaskId, Tier},
    money::{Amount, Usage},
    publication::{Draft, PullRequest, PullRequestBody},
    snapshot::Snapshot,
    time::Millis,
};
use serde::{Deserialize, Serialize};

/// A job with all that a worker needs beside the run's configuration and roles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: JobId,
    pub job: Job,
    /// For a call. The journal does not repeat it, since it follows from the run's state.
    pub brief: Option<Brief>,
    /// For a job that takes a snapshot.
    pub inspection: Option<Inspection>,
}

impl Order {
    /// The commits that a call, a check or hooks start from.
    pub fn commits(&self) -> Vec<&Oid> {
        let (named, range) = match &self.job {
            Job::Call(call) => (vec![&call.base], call.carry.as_ref()),
            Job::Check(job) => (job.restore.iter().map(|it| &it.from).chain([&job.commit]).collect(), None),
            Job::Hooks { work, .. } => (Vec::new(), Some(work)),
            _ => (Vec::new(), None),
        };
        let merges = self.inspection.as_ref().and_then(|inspection| inspection.merges.as_ref());
        let patch = self.brief.as_ref().and_then(|brief| brief.assignment.patch());
        let ranges = range.into_iter().chain(patch).chain(merges);
        let mut commits: Vec<_> = ranges.flat_map(|range| [&range.from, &range.to]).chain(named).collect();
        commits.sort();
        commits.dedup();
        commits
    }
}

/// What to look for in a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    pub outputs: Vec<String>,
    /// The checks whose scripts the tamper guard watches.
    pub guarded: Vec<Check>,
    /// The commits that the task merges in. Its own change is where it departs from git's merge of them.
    pub merges: Option<Range>,
    /// The commit that the run started from. A secret that it holds is no fault of the task's.
    #[serde(default)]
    pub run_base: Option<Oid>,
    /// Whether `run_base` holds uncommitted changes. They never land, so a secret that only they hold is new.
    #[serde(default)]
    pub has_dirty_base: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Job {
    Call(Box<Call>),
    Check(Box<CheckJob>),
    /// Runs `pre-commit` and `commit-msg` on a candidate, and saves what they leave under `save_as`.
    Hooks {
        task: TaskId,
        work: Range,
        message: String,
        save_as: String,
    },
    /// Merges each change in turn onto `onto`, in memory, up to the first conflict, and pins the last commit.
    Merge {
        onto: Oid,
        changes: Vec<Range>,
    },
    /// Makes these commits on `parent`, signed as the user's git would, and moves the run branch from `from` to the
    /// last. `parent` differs from `from` only when the branch is made one commit.
    Advance {
        from: Oid,
        parent: Oid,
        commits: Vec<NewCommit>,
    },
    /// Waits for the run's turn on `branch`, and makes the commit that the branch should move to.
    Stage {
        branch: String,
        intent: Intent,
    },
    /// Moves the user's branch, and the checkout that holds it.
    Land {
        branch: String,
        from: Oid,
        to: Oid,
    },
    /// Moves the run branch on a remote to `commit`, never by force.
    Push {
        remote: String,
        commit: Oid,
    },
    Propose(Box<Propose>),
}

impl Job {
    /// Whether it changes anything outside this machine.
    pub fn publishes(&self) -> bool {
        matches!(self, Self::Push { .. } | Self::Propose(_))
    }
}

/// Opens the run branch's draft pull request, or updates the one that is there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Propose {
    pub draft: Draft,
    pub commit: Oid,
    pub known: Option<PullRequest>,
    pub account: PullRequestBody,
}

/// One call of an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Holds the workspace.
    pub task: TaskId,
    /// The task that the call is about: for a judge, the one that it reads. The agent sees this id.
    pub subject: TaskId,
    pub role: RoleName,
    pub model: ModelName,
    pub tier: Tier,
    pub effort: Effort,
    /// Why this model.
    pub reason: String,
    /// 1 for the first call of this role on the subject.
    pub number: u32,
    /// The workspace holds this commit, with `carry` merged onto it, conflict markers and all.
    pub base: Oid,
    pub carry: Option<Range>,
    /// Where to save the files. `None` makes the call read-only.
    pub save_as: Option<String>,
    /// The session to carry on.
    pub session: Option<Session>,
    pub limits: CallLimits,
    pub reserve: Amount,
    /// What the supervisor may spend before it has to ask for more.
    pub grant: Amount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallLimits {
    pub turns: u32,
    /// Further turns, given at the limit to an agent that makes progress.
    pub extension: u32,
    pub max_turns: u32,
    pub max_tool_calls: u32,
}

/// Runs set-up as needed and then one check, on a commit, in a workspace that no agent wrote to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckJob {
    pub check: Check,
    pub commit: Oid,
    pub tree: Oid,
    /// For the tamper guard.
    pub restore: Option<Restore>,
    /// The tasks whose work is being checked.
    pub tasks: Vec<TaskId>,
    /// The tasks of the cars ahead, whose work is in the tree and was not yet on the run branch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub behind: Vec<TaskId>,
}

/// Paths to put back as they were in a commit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Restore {
    pub from: Oid,
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewCommit {
    pub tree: Oid,
    pub message: String,
    /// A second parent.
    pub merges: Option<Oid>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Intent {
    /// Brings the commits of `work` to the branch: as they are if it is at `work.from`, else replayed. With `squash`
    /// they become one commit with that message. With `fallback` they do only if they cannot be replayed.
    Deliver {
        work: Range,
        squash: Option<String>,
        #[serde(default)]
        fallback: Option<String>,
    },
    /// Takes a landing back: to `landed.from` if the branch is still at `landed.to`, else by a revert.
    Undo { landed: Range, message: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Outcome {
    Call(Box<CallOutcome>),
    Checked(CheckOutcome),
    HooksPassed {
        snapshot: Box<Snapshot>,
        message: String,
    },
    HooksFailed {
        output: String,
    },
    /// `conflict` holds the paths in which the change after the last of `merged` conflicts.
    Merged {
        merged: Vec<Merged>,
        conflict: Option<Vec<String>>,
    },
    Advanced {
        commits: Vec<Oid>,
    },
    /// `branch` is the branch's name now, which differs if the user renamed it.
    Staged {
        branch: String,
        from: Oid,
        to: Oid,
        tree: Oid,
    },
    /// The work conflicts with the branch, which is at `tip`.
    StageConflict {
        tip: Oid,
        paths: Vec<String>,
    },
    Landed,
    Pushed,
    Proposed {
        pull_request: PullRequest,
    },
    /// The branch is no longer where it was staged.
    BranchMoved,
    /// Something of the user's is in the way, or a forge refuses. `reason` names it and the next step.
    Obstructed {
        reason: String,
    },
    /// The job was stopped on request, or its supervisor was lost, before it had a result.
    Stopped,
    /// An agent has run, and its work could not be saved. The job stays open, and is ordered again on `resume`.
    Stalled {
        reason: String,
    },
    /// The job could not be done, and nothing was spent on it. `reason` names the cause and the next step.
    Broken {
        reason: String,
    },
}

impl Job {
    /// What it runs under a supervisor, in words.
    pub(crate) fn program(&self) -> Option<String> {
        match self {
            Self::Call(call) => Some(format!("the agent of {}", call.task)),
            Self::Check(job) => Some(format!("check `{}`", job.check.name)),
            Self::Hooks { task, .. } => Some(format!("a commit hook for {task}")),
            _ => None,
        }
    }
}

impl Outcome {
    pub(crate) fn is_stopped(&self) -> bool {
        matches!(self, Self::Stopped)
            || matches!(self, Self::Call(call) if matches!(call.end, CallEnd::Stopped | CallEnd::Lost { .. }))
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        match self {
            Self::Call(call) => call.snapshot.as_ref(),
            Self::HooksPassed { snapshot, .. } => Some(snapshot),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallOutcome {
    pub end: CallEnd,
    pub usage: Usage,
    pub turns: u32,
    pub tool_calls: u32,
    /// The shell commands that the agent was seen to run, bounded.
    pub commands: Vec<String>,
    pub session: Option<Session>,
    /// The last word, less the result that it may end with.
    pub answer: String,
    pub result: Reported,
    /// Files that the result's evidence names, and that are neither in the workspace nor in the base.
    pub missing_files: Vec<String>,
    /// Present for every call with `save_as` whose agent started, however it ended.
    pub snapshot: Option<Snapshot>,
}

impl CallOutcome {
    /// A call that used and left nothing.
    pub fn new(end: CallEnd) -> Self {
        Self {
            end,
            usage: Usage::default(),
            turns: 0,
            tool_calls: 0,
            commands: Vec::new(),
            session: None,
            answer: String::new(),
            result: Reported::Nothing,
            missing_files: Vec::new(),
            snapshot: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum CallEnd {
    /// The agent ended by itself. That is no claim of success.
    Finished,
    /// A non-zero exit, an error event, or a stream that was cut off.
    Crashed {
        message: String,
    },
    Refused(Refusal),
    /// Out of turns, tool calls or time. `progress` is false for an agent that was going round in circles.
    Exhausted {
        progress: bool,
        message: String,
    },
    /// It spent its grant, and got no more.
    OverGrant,
    /// Stopped on request, or lost with its supervisor, after the agent had started.
    Stopped,
    /// Its worker's lease ran out. The usage and the snapshot are the last that the worker sent.
    Lost {
        worker: String,
    },
    /// Its supervisor could not go on, as on a full disk. `reason` names the cause and the next step.
    Broken {
        reason: String,
    },
    /// The session to resume is gone, and no model was called.
    SessionLost,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckOutcome {
    pub end: CheckEnd,
    /// The end of the output, masked. Empty for a pass.
    pub output: String,
    pub took: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckEnd {
    Passed,
    Failed,
    TimedOut,
    CannotStart,
    SetupFailed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merged {
    pub commit: Oid,
    pub tree: Oid,
    /// The same for the same patch, wherever it applies.
    pub patch_id: String,
}

/// What a running call's supervisor reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub usage: Usage,
    /// The grant that the supervisor now obeys. Money that was taken back is free only once this shows it.
    pub grant: Amount,
}

impl Job {
    /// What a worker must offer to take this job. `None` for one that needs the checkout, and so the coordinator.
    pub fn needed_offer(&self, config: &Config) -> Option<String> {
        let agent = |call: &Call| config.models.get(&call.model).map(|model| offer_of(&model.agent));
        match self {
            // Any worker can say that the model is gone.
            Job::Call(call) => Some(agent(call).unwrap_or_else(|| CHECKS.into())),
            Job::Check(_) | Job::Hooks { .. } => Some(CHECKS.into()),
            _ => None,
        }
    }
}

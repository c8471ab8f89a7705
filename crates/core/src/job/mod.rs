//! Work for a worker, and what came of it. A job names commits, never a local path, and is safe to run twice.

mod branches;
mod call;
mod check;
mod hooks;
mod outcome;
mod prove;
mod publish;
mod relock;

pub use branches::{
    AdvanceJob, AdvanceOutcome, Carried, Companion, Intent, LandJob, LandOutcome, MergeJob, MergeOutcome, Merged,
    NewCommit, StageJob, StageOutcome,
};
pub use call::{Call, CallEnd, CallLimits, CallOutcome, Reading, Session};
pub use check::{CheckJob, CheckOutcome, Repeat, Restore};
pub use hooks::{HooksControl, HooksJob, HooksOutcome};
pub use outcome::{EndedJob, Outcome};
pub use prove::{ProveJob, ProveOutcome, Suite};
pub use publish::{ProposeJob, ProposeOutcome, PushJob, PushOutcome};
pub use relock::{RelockJob, RelockOutcome};

use crate::{
    brief::{Brief, CommitRange},
    cause::Program,
};
use greenrail_types::{
    attachment::Attachment,
    check::Check,
    config::{
        Config,
        workers::{CHECKS, offer_of},
    },
    ids::{JobId, Oid, TaskId},
    publication::PullRequestBody,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Job {
    Call(Box<Call>),
    Check(Box<CheckJob>),
    Hooks(HooksJob),
    Relock(RelockJob),
    Prove(Box<ProveJob>),
    Merge(MergeJob),
    Advance(AdvanceJob),
    Stage(StageJob),
    Land(LandJob),
    Push(PushJob),
    Propose(Box<ProposeJob>),
}

impl Job {
    /// Whether the job changes anything outside this machine.
    pub fn publishes(&self) -> bool {
        matches!(self, Self::Push(_) | Self::Propose(_))
    }

    /// Whether the job moves a local branch. Such a job is never stopped half-way.
    pub fn moves_branch(&self) -> bool {
        matches!(self, Self::Advance(_) | Self::Land(_))
    }

    /// The task whose files the job may rewrite on their way to the merge train.
    pub fn rewrites(&self) -> Option<&TaskId> {
        match self {
            Self::Hooks(HooksJob { task, .. }) | Self::Relock(RelockJob { task, .. }) => Some(task),
            _ => None,
        }
    }

    /// What the job runs under a supervisor. `None` for a job that only uses git or a forge.
    pub fn program(&self) -> Option<Program> {
        match self {
            Self::Call(call) => Some(Program::Agent { task: call.task.clone() }),
            Self::Check(job) => Some(Program::Check { name: job.check.name.clone() }),
            Self::Hooks(job) => Some(Program::Hooks { task: job.task.clone() }),
            Self::Relock(job) => Some(Program::PackageManager { task: job.task.clone() }),
            Self::Prove(job) => Some(Program::Proof { task: job.task.clone() }),
            Self::Merge(_) | Self::Advance(_) | Self::Stage(_) | Self::Land(_) | Self::Push(_) | Self::Propose(_) => {
                None
            }
        }
    }

    /// What a worker on another machine must offer to take this job. `None` for a job that needs the user's checkout,
    /// and so stays with the coordinator.
    pub fn needed_offer(&self, config: &Config) -> Option<String> {
        match self {
            Self::Call(call) => match config.models.get(&call.model) {
                Some(model) => Some(offer_of(&model.agent)),
                // Any worker can report that the model is gone.
                None => Some(CHECKS.into()),
            },
            Self::Check(_) | Self::Hooks(_) | Self::Relock(_) | Self::Prove(_) => Some(CHECKS.into()),
            Self::Merge(_) | Self::Advance(_) | Self::Stage(_) | Self::Land(_) | Self::Push(_) | Self::Propose(_) => {
                None
            }
        }
    }
}

/// A job with all that a worker needs, beside the run's configuration and roles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: JobId,
    pub job: Job,
    /// For a call. The journal does not repeat it, since it follows from the run's state.
    pub brief: Option<Brief>,
    /// For a job that takes a snapshot.
    pub inspection: Option<Inspection>,
    /// For a pull request. The rules write no prose, so the coordinator adds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request_body: Option<PullRequestBody>,
}

impl Order {
    /// The commits that a job starts from. A worker on another machine has to fetch them.
    pub fn commits(&self) -> Vec<&Oid> {
        let mut commits = Vec::new();
        let mut ranges = Vec::new();
        match &self.job {
            Job::Call(call) => {
                commits.push(&call.base);
                ranges.extend(&call.carry);
            }
            Job::Check(job) => {
                commits.push(&job.commit);
                commits.extend(job.restore.as_ref().map(|restore| &restore.from));
            }
            Job::Hooks(job) => ranges.push(&job.work),
            Job::Relock(job) => {
                commits.push(&job.onto);
                ranges.push(&job.work);
            }
            Job::Prove(job) => ranges.push(&job.work),
            Job::Merge(_) | Job::Advance(_) | Job::Stage(_) | Job::Land(_) | Job::Push(_) | Job::Propose(_) => {}
        }
        ranges.extend(self.brief.as_ref().and_then(|brief| brief.assignment.patch()));
        ranges.extend(self.inspection.as_ref().and_then(|inspection| inspection.merges.as_ref()));
        commits.extend(ranges.into_iter().flat_map(|range| [&range.from, &range.to]));
        commits.sort();
        commits.dedup();
        commits
    }
}

/// What a worker is to look for in a snapshot of a workspace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    /// The files that the task must leave.
    pub outputs: Vec<String>,
    /// The checks whose scripts the tamper guard watches.
    pub guarded: Vec<Check>,
    /// The commits that the task merges in. The task's own change is where it differs from git's merge of them.
    pub merges: Option<CommitRange>,
    /// The commit that the run started from. A secret that is already in it is no fault of the task's.
    #[serde(default)]
    pub run_base: Option<Oid>,
    /// Whether `run_base` holds uncommitted changes. Those never land, so a secret that only they hold counts as new.
    #[serde(default)]
    pub has_dirty_base: bool,
    /// All that the task was asked to do. A file that this names is no litter.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub request: String,
    /// Those that were put into the workspace are no part of the work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

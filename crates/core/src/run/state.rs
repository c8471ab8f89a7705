//! The fold of a run's events, and questions about it that involve no rule.

use super::{
    Approval, FrontEnd, JudgeKind, LandingKind, RunSpec, Skip, Status, Subject, Wait,
    consent::GivenApproval,
    durations::Durations,
    layout::Layout,
    roster::Roster,
    task::{Phase, Task},
};
use crate::{
    brief::Range,
    decisions::Step,
    failure::{Failure, FailureClass},
    job::{Call, CheckJob, CheckOutcome, Job, Merged, Restore},
    result::Question,
};
use greenrail_types::{
    check::CheckKey,
    config::{Config, Effort, HardGate},
    ids::{JobId, ModelName, Oid, RoleName, TaskId, Tier, WaitId},
    money::{Amount, Usage},
    time::{Millis, Timestamp},
};
use indexmap::IndexMap;
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    mem::Discriminant,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub(crate) spec: RunSpec,
    pub(crate) status: Status,
    /// Grows whenever what an approval would approve changes.
    pub(crate) version: u64,
    /// How many events have been applied.
    pub(crate) events: u64,
    pub(crate) started: Timestamp,
    pub(crate) updated: Timestamp,
    pub(crate) worked: Millis,
    pub(crate) stopping: Option<Stopping>,
    /// Stopped by a signal, and not yet resumed.
    pub(crate) interrupted: bool,
    pub(crate) aborted: Option<String>,
    /// The reason for the last abort. It still explains the tasks that stay cancelled when others are taken up again.
    pub(crate) last_abort: Option<String>,
    pub(crate) halt: Option<String>,
    /// What the run waited for when it last came to rest.
    pub(crate) rested_on: Vec<Wait>,
    pub(crate) warnings: Vec<String>,
    pub(crate) notes: Vec<String>,

    pub(crate) planned: bool,
    pub(crate) approved: Vec<Approval>,
    pub(crate) given_approvals: Vec<GivenApproval>,
    /// The message of an approved delivery whose commit is still to be made.
    pub(crate) delivery_message: Option<String>,
    pub(crate) tasks: IndexMap<TaskId, Task>,
    pub(crate) layout: Layout,
    pub(crate) roster: Roster,
    pub(crate) durations: Durations,
    pub(crate) questions: IndexMap<WaitId, Asked>,

    pub(crate) jobs: BTreeMap<JobId, OpenJob>,
    pub(crate) last_job: u32,
    /// For each [`Job::program`], how many times in a row its supervisor was lost.
    pub(crate) losses: HashMap<String, u32>,
    /// Every call, open or ended.
    pub(crate) calls: BTreeMap<JobId, CallRecord>,
    /// The calls that ended with their worker's lease, until that worker reports.
    pub(crate) lost: BTreeMap<JobId, LostCall>,
    pub(crate) call_numbers: HashMap<(TaskId, RoleName), u32>,
    /// What ended calls were charged: those that cost money, and those that a subscription pays for.
    pub(crate) paid: Amount,
    pub(crate) subscribed: Amount,
    pub(crate) skips: Vec<Skip>,

    pub(crate) head: Oid,
    pub(crate) head_tree: Oid,
    /// The tasks on the run branch, in order.
    pub(crate) arrived: Vec<TaskId>,
    /// For each commit that has been on the run branch, how many of `arrived` it holds.
    pub(crate) tips: HashMap<Oid, usize>,
    /// The first is merged onto `head`, and each other onto the one ahead of it. Only the last can be unmerged.
    pub(crate) cars: Vec<Car>,
    pub(crate) trials: HashMap<Trial, Tally>,
    pub(crate) passed_once: HashSet<CheckKey>,
    /// Every run of a check that came to an end.
    pub(crate) check_runs: Vec<CheckRun>,
    pub(crate) stopped_checks: Vec<StoppedCheck>,
    /// The aide that judges a subject's patch.
    pub(crate) judges: HashMap<JudgeKey, TaskId>,

    /// Whether `head` has passed the final gate.
    pub(crate) verified: bool,
    pub(crate) gate_failure: Option<Failure>,
    /// The gate has called a reviewer of changes to tests, and has not passed since.
    pub(crate) is_suspect: bool,
    /// The checks, the workspace or what the tamper guard sees has changed since the gate last passed.
    pub(crate) has_new_rules: bool,
    pub(crate) landing: Option<Landing>,
    /// A landing was withdrawn, and none has been asked for since.
    pub(crate) landing_withdrawn: bool,
    /// The branch that a follow-up has merged in, until the work has landed.
    pub(crate) mended_for: Option<String>,
    pub(crate) landings: Vec<Delivery>,
    /// The commit from which the run's work has yet to land.
    pub(crate) unlanded_from: Oid,
    /// Whether a landing was undone by a revert, which leaves the run's commits in the history of the user's branch.
    pub(crate) reverted: bool,
    /// A landing or its undoing, unless there has been work since.
    pub(crate) milestone: Option<Status>,
    pub(crate) publishing: super::publishing::Publishing,
}

pub(crate) type JudgeKey = (Subject, Discriminant<JudgeKind>, String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stopping {
    Abort,
    Interrupt,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OpenJob {
    pub job: Job,
    pub started: Timestamp,
    /// The run's working time when it started.
    pub worked_before: Millis,
    pub stopping: bool,
    pub stalled: bool,
    /// For a call: how much of its task's `told` it was given.
    pub told: usize,
    /// For a call: the grant that its supervisor is known to obey.
    pub acknowledged: Amount,
    pub refused: bool,
    pub held_up: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LostCall {
    /// With the highest grant that its supervisor may obey.
    pub call: Call,
    pub worker: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CallRecord {
    pub task: TaskId,
    pub subject: TaskId,
    pub role: RoleName,
    pub model: ModelName,
    pub tier: Tier,
    pub effort: Effort,
    pub reason: String,
    pub subscription: bool,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub usage: Usage,
    /// What it adds to the ledger: its usage, or its reserve if it reported none.
    pub charged: Amount,
    pub turns: u32,
    pub tool_calls: u32,
    /// What became of the call, or later of its work.
    pub failure: Option<FailureClass>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Asked {
    pub task: TaskId,
    pub question: Question,
    pub gates: Vec<HardGate>,
    pub experiment: Option<TaskId>,
    pub answer: Option<(Step, String)>,
    pub answered_via: Option<FrontEnd>,
    /// Its task was stopped, skipped or repaired first. One behind a hard gate opens again when its task goes on.
    pub dropped: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Car {
    pub tasks: Vec<TaskId>,
    /// Empty until the car is merged, and then one for each task.
    pub merged: Vec<Merged>,
    /// In working time.
    pub merged_at: Millis,
    /// The next candidate conflicts with it, so no car follows it.
    pub is_closed: bool,
}

/// One check on one tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Trial {
    pub tree: Oid,
    pub check: CheckKey,
    pub restore: Option<Restore>,
}

impl Trial {
    pub(crate) fn of(job: &CheckJob) -> Self {
        Self { tree: job.tree.clone(), check: job.check.key(), restore: job.restore.clone() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tally {
    pub reds: u32,
    pub last: CheckOutcome,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CheckRun {
    pub id: JobId,
    pub job: CheckJob,
    pub outcome: CheckOutcome,
    pub ended: Timestamp,
    /// It passed where it had just been red.
    pub flaky: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StoppedCheck {
    pub id: JobId,
    pub job: CheckJob,
    pub started: Timestamp,
    pub ended: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Landing {
    pub branch: String,
    pub kind: LandingKind,
    /// How the branch is to move, and the tree that it moves to.
    pub staged: Option<(Range, Oid)>,
    pub obstacle: Option<String>,
    pub upstream: Option<Oid>,
}

/// A landing that happened.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Delivery {
    pub branch: String,
    /// How the user's branch moved.
    pub moved: Range,
    pub tree: Oid,
    /// What it took from the run branch.
    pub work: Range,
    pub partial: bool,
}

impl Run {
    pub fn spec(&self) -> &RunSpec {
        &self.spec
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// When the latest event was recorded.
    pub fn updated(&self) -> Timestamp {
        self.updated
    }

    pub fn has_stalled_jobs(&self) -> bool {
        self.jobs.values().any(|open| open.stalled)
    }

    pub fn head(&self) -> &Oid {
        &self.head
    }

    /// Where the user's branch is if it has not moved behind the run's back.
    pub fn expected_target(&self) -> &Oid {
        let landed = self.landings.last().map(|last| &last.moved.to);
        landed.or(self.spec.target_tip.as_ref()).unwrap_or(&self.spec.base)
    }

    pub fn worked(&self) -> Millis {
        self.worked
    }

    /// Whether a coordinator has nothing left to do or to listen for.
    pub fn is_at_rest(&self) -> bool {
        self.status != Status::Running || self.interrupted
    }

    /// The jobs that a new coordinator has to order again.
    pub fn open_jobs(&self) -> impl Iterator<Item = JobId> {
        self.active_jobs().map(|(id, _)| id)
    }

    pub fn is_stopping(&self, job: JobId) -> bool {
        self.jobs.get(&job).is_some_and(|open| open.stopping)
    }

    /// A call's grant, if it has changed since its supervisor last showed which one it obeys.
    pub fn unacknowledged_grant(&self, job: JobId) -> Option<Amount> {
        let (_, open, call) = self.open_calls().find(|(id, ..)| *id == job)?;
        (open.acknowledged != call.grant).then_some(call.grant)
    }

    pub fn is_refused_more(&self, job: JobId) -> bool {
        self.jobs.get(&job).is_some_and(|open| open.refused)
    }

    /// The task's last call before `job`.
    pub fn call_before(&self, job: JobId, task: &TaskId) -> Option<JobId> {
        self.calls.range(..job).rfind(|(_, call)| call.task == *task).map(|(id, _)| *id)
    }

    pub fn is_open(&self, job: JobId) -> bool {
        self.jobs.contains_key(&job)
    }

    /// Each task's latest snapshot.
    pub fn saved_work(&self) -> impl Iterator<Item = (&TaskId, &greenrail_types::snapshot::Snapshot)> {
        self.tasks.values().filter_map(|task| Some((task.id(), task.work.as_ref()?)))
    }

    /// Whether a task may still be called, and so keeps its workspace.
    pub fn needs_workspace(&self, task: &TaskId) -> bool {
        self.tasks.get(task).is_some_and(|task| !task.phase.is_settled())
    }

    /// Whether the run is using its turn on the user's branch.
    pub fn is_landing(&self) -> bool {
        self.landing.as_ref().is_some_and(|landing| landing.obstacle.is_none())
    }

    pub(crate) fn config(&self) -> &Config {
        &self.spec.config
    }

    pub(crate) fn active_jobs(&self) -> impl Iterator<Item = (JobId, &OpenJob)> {
        self.jobs.iter().filter(|(_, open)| !open.stalled).map(|(id, open)| (*id, open))
    }

    pub(crate) fn open_calls(&self) -> impl Iterator<Item = (JobId, &OpenJob, &Call)> {
        self.jobs.iter().filter_map(|(id, open)| match &open.job {
            Job::Call(call) => Some((*id, open, &**call)),
            _ => None,
        })
    }

    pub(crate) fn has_job(&self, matches: impl Fn(&Job) -> bool) -> bool {
        self.jobs.values().any(|open| !open.stopping && matches(&open.job))
    }

    /// The tasks that users see.
    pub(crate) fn graph_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| task.duty.is_none())
    }

    pub(crate) fn changesets(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| task.spec.is_changeset())
    }

    /// The tasks on one of the roster's lists.
    pub(crate) fn listed<'a>(&'a self, list: impl IntoIterator<Item = &'a usize>) -> impl Iterator<Item = &'a Task> {
        list.into_iter().map(|&index| &self.tasks[index])
    }

    pub(crate) fn phase(&self, task: &TaskId) -> Option<Phase> {
        self.tasks.get(task).map(|task| task.phase)
    }

    pub(crate) fn inputs_are_done(&self, task: &Task) -> bool {
        task.spec.inputs().all(|input| self.phase(input) == Some(Phase::Done))
    }

    /// Whether the task waits for one that has failed, or is blocked or cancelled.
    pub(crate) fn waits_in_vain(&self, task: &Task) -> bool {
        let mut phases = task.spec.inputs().filter_map(|input| self.phase(input));
        phases.any(|phase| matches!(phase, Phase::Failed | Phase::Blocked | Phase::Cancelled))
    }

    /// The failed and cancelled tasks that a retry would start.
    pub(crate) fn retriable_tasks(&self) -> impl Iterator<Item = &Task> {
        let stuck = self.graph_tasks().filter(|task| matches!(task.phase, Phase::Failed | Phase::Cancelled));
        stuck.filter(|task| !self.waits_in_vain(task))
    }

    /// The tasks of the graph that wait for this one, directly or not.
    pub(crate) fn descendants(&self, task: &TaskId) -> impl Iterator<Item = &Task> {
        let reached = self.tasks.get_index_of(task).map(|index| self.layout.downstream_of(index)).unwrap_or_default();
        self.tasks.values().zip(reached).filter(|(task, reached)| *reached && task.duty.is_none()).map(|(task, _)| task)
    }

    /// Every task that one of these waits for, directly or not.
    pub(crate) fn ancestors<'a>(&'a self, tasks: impl IntoIterator<Item = &'a Task>) -> HashSet<&'a TaskId> {
        let mut found = HashSet::new();
        let mut next: Vec<_> = tasks.into_iter().flat_map(|task| task.spec.inputs()).collect();
        while let Some(id) = next.pop() {
            if found.insert(id) {
                next.extend(self.tasks.get(id).into_iter().flat_map(|task| task.spec.inputs()));
            }
        }
        found
    }

    /// `stem-1`, or the next such id that is free.
    pub(crate) fn fresh_id(&self, stem: &str) -> TaskId {
        let mut number = 1;
        loop {
            let id = TaskId::new(format!("{stem}-{number}"));
            if !self.tasks.contains_key(&id) {
                return id;
            }
            number += 1;
        }
    }
}

//! The state of a run: what its events add up to.
//!
//! [`Run`] is made of parts, each in a file of its own. A part keeps its fields private, and so can guard its own
//! invariants. Its methods that change it are visible only in this module, where `apply` calls them for an event. So the
//! compiler holds every rule to changing the state by events alone.

mod apply;
mod approvals;
mod attempt;
mod checks;
mod cooldowns;
mod delivery;
mod durations;
mod gate;
mod jobs;
mod layout;
mod ledger;
mod lifecycle;
mod network;
mod publishing;
mod questions;
mod requests;
mod secrets;
mod suite_questions;
mod suites;
mod task;
mod task_graph;
mod task_index;
mod train;
mod waverings;

pub use approvals::{Approvals, GivenApproval};
pub use attempt::Attempt;
pub use checks::{CheckCacheKey, CheckHistory, CheckResults, CheckRun, StoppedCheck};
pub use cooldowns::Cooldowns;
pub use delivery::{CompletedLanding, Delivery, DeliveryEnd, Landing, LandingProgress};
pub use gate::{Gate, GateState};
pub use jobs::{Jobs, OpenJob};
pub use ledger::{CallRecord, Ledger, LostCall};
pub use lifecycle::{Activity, Lifecycle, StopKind};
pub use network::Network;
pub use publishing::{OpenPublication, Publishing};
pub use questions::{Answer, AskedQuestion, Questions};
pub use requests::{Requests, SentReview};
pub use secrets::{Secrets, SecretsQuestion};
pub use suite_questions::{AskedSuiteQuestion, SuiteQuestions};
pub use suites::{Seen, Suites};
pub use task::{FeedbackQueue, Phase, Task, TaskCounts};
pub use task_graph::TaskGraph;
pub(super) use task_index::Priority;
pub use train::{Car, Train};
pub use waverings::Waverings;

use super::{
    event::{Event, MeasuredChange, Record, Status},
    spec::RunSpec,
    task_kind::Origin,
};
use crate::{
    brief::CommitRange,
    cause::{Note, Warning},
};
use greenrail_types::{
    config::Config,
    graph::Graph,
    ids::{Oid, RunId, TaskId},
    time::{Millis, Timestamp},
};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    spec: RunSpec,
    clock: Clock,
    /// Grows whenever what an approval would approve changes.
    version: u64,
    lifecycle: Lifecycle,
    tasks: TaskGraph,
    questions: Questions,
    secrets: Secrets,
    network: Network,
    approvals: Approvals,
    jobs: Jobs,
    ledger: Ledger,
    cooldowns: Cooldowns,
    checks: CheckResults,
    suites: Suites,
    suite_questions: SuiteQuestions,
    waverings: Waverings,
    train: Train,
    gate: Gate,
    delivery: Delivery,
    publishing: Publishing,
    requests: Requests,
    warnings: Vec<Warning>,
    notes: Vec<Note>,
    measured: Option<Box<MeasuredChange>>,
}

/// How far a run has come, as of its latest event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    pub started: Timestamp,
    pub updated: Timestamp,
    /// Working time: none of it spent idle, or with the machine asleep.
    pub worked: Millis,
    /// How many events have been applied. Unlike a time, this puts any two events in order.
    pub events: u64,
}

impl Run {
    /// The state after a journal's first record, or `None` if that is not the start of a run.
    pub fn open(first: &Record) -> Option<Self> {
        match &first.event {
            Event::RunStarted { spec } => Some(Self::new((**spec).clone(), first.at)),
            _ => None,
        }
    }

    pub(super) fn new(spec: RunSpec, at: Timestamp) -> Self {
        let mut run = Self {
            clock: Clock { started: at, updated: at, worked: Millis(0), events: 1 },
            version: 1,
            lifecycle: Lifecycle::default(),
            tasks: TaskGraph::default(),
            questions: Questions::default(),
            secrets: Secrets::default(),
            network: Network { has_outside_text: spec.options.ticket.is_some(), may_stay_open: false },
            approvals: Approvals::new(&spec.options.approvals),
            jobs: Jobs::default(),
            ledger: Ledger::default(),
            cooldowns: Cooldowns::default(),
            checks: CheckResults::default(),
            suites: Suites::default(),
            suite_questions: SuiteQuestions::default(),
            waverings: Waverings::default(),
            train: Train::new(&spec.base, &spec.base_tree),
            gate: Gate::default(),
            delivery: Delivery::new(&spec),
            publishing: Publishing::default(),
            requests: Requests::default(),
            warnings: Vec::new(),
            notes: Vec::new(),
            measured: None,
            spec,
        };
        let tasks = run.spec.graph.tasks.clone();
        if !tasks.is_empty() {
            run.tasks.mark_planned();
        }
        run.add_tasks(&tasks, &Origin::Graph);
        run
    }

    /// What the run was started with, and any configuration and caps that the user has given it since.
    pub fn spec(&self) -> &RunSpec {
        &self.spec
    }

    pub fn id(&self) -> &RunId {
        &self.spec.id
    }

    pub fn config(&self) -> &Config {
        &self.spec.config
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn requests(&self) -> &Requests {
        &self.requests
    }

    pub fn lifecycle(&self) -> &Lifecycle {
        &self.lifecycle
    }

    pub fn tasks(&self) -> &TaskGraph {
        &self.tasks
    }

    pub fn questions(&self) -> &Questions {
        &self.questions
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn approvals(&self) -> &Approvals {
        &self.approvals
    }

    pub fn jobs(&self) -> &Jobs {
        &self.jobs
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn cooldowns(&self) -> &Cooldowns {
        &self.cooldowns
    }

    pub fn checks(&self) -> &CheckResults {
        &self.checks
    }

    pub fn suites(&self) -> &Suites {
        &self.suites
    }

    pub fn suite_questions(&self) -> &SuiteQuestions {
        &self.suite_questions
    }

    pub fn waverings(&self) -> &Waverings {
        &self.waverings
    }

    pub fn train(&self) -> &Train {
        &self.train
    }

    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    pub fn delivery(&self) -> &Delivery {
        &self.delivery
    }

    pub fn publishing(&self) -> &Publishing {
        &self.publishing
    }

    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub fn notes(&self) -> &[Note] {
        &self.notes
    }
}

/// Facts that take more than one part to tell, or that are asked for all the time.
impl Run {
    pub fn status(&self) -> Status {
        self.lifecycle.status()
    }

    /// The tip of the run branch.
    pub fn head(&self) -> &Oid {
        self.train.head()
    }

    /// Whether a landing would move anything.
    pub fn has_unlanded_commits(&self) -> bool {
        self.head() != self.delivery.unlanded_from()
    }

    /// The tasks on the run branch, up to this commit, that have not landed.
    pub fn unlanded_tasks(&self, upto: &Oid) -> &[TaskId] {
        self.train.tasks_between(self.delivery.unlanded_from(), upto)
    }

    pub fn is_published(&self) -> bool {
        self.gate.has_passed() && self.publishing.published_commit() == Some(self.head())
    }

    /// The commit after which the run branch can still be squashed. What has landed, or what others may have fetched,
    /// stays as it is.
    pub fn rewritable_from(&self) -> &Oid {
        let unlanded_from = self.delivery.unlanded_from();
        let landed = self.delivery.landings().last().map(|last| &last.work.to);
        let fixed = [unlanded_from].into_iter().chain(landed).chain(self.publishing.shared_commits());
        // Of two in one place the last is taken: a merged commit of the user's branch need not hold the run's own.
        fixed.max_by_key(|commit| self.train.position(commit)).unwrap_or(unlanded_from)
    }

    /// How many tasks of the run branch that leaves as they are.
    pub fn fixed_tasks(&self) -> usize {
        self.train.position(self.rewritable_from()).unwrap_or_default()
    }

    /// The size of [`Self::own_change`]. `None` if that has changed since the run was last at rest.
    pub fn measured(&self) -> Option<&MeasuredChange> {
        self.measured.as_deref().filter(|measured| measured.range == self.own_change())
    }

    /// All that the run changed, without what it merged in from the user's branch.
    pub fn own_change(&self) -> CommitRange {
        let merged_in = self.train.merged_tasks().iter().rev().find_map(|id| self.tasks.get(id)?.upstream());
        CommitRange { from: merged_in.unwrap_or(&self.spec.base).clone(), to: self.head().clone() }
    }

    /// The graph as it stands, in the form that `run --graph` takes.
    pub fn graph(&self) -> Graph {
        Graph { tasks: self.tasks.visible().map(|task| task.spec.clone()).collect(), ..self.spec.graph.clone() }
    }

    /// Every commit that the state names. Git must keep them until the run is deleted.
    pub fn commits(&self) -> BTreeSet<&Oid> {
        let mut commits = BTreeSet::from([&self.spec.base]);
        commits.extend(&self.spec.target_tip);
        for task in self.tasks.all() {
            commits.extend(task.attempt.work.as_ref().map(|work| &work.commit));
            commits.extend(task.merges());
        }
        commits.extend(self.train.commits());
        commits.extend(self.delivery.commits());
        commits
    }
}

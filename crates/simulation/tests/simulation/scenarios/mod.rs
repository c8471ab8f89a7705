//! Runs that are driven by hand, one rule at a time. The oracle watches these too.

mod budget;
mod cars;
mod failures;
mod gate;
mod landing;
mod network;
mod patience;
mod planning;
mod proof;
mod steering;
mod suites;
mod timed;
mod train;

use super::model::{
    Harness,
    agent::Act,
    fixtures::*,
    repo::{
        Content::{self, *},
        commit_id,
    },
};
use greenrail_core::{
    approval::FrontEnd,
    brief::{Brief, Feedback},
    cause::{CheckEnd, FailureClass as Class, WaitKind},
    decisions::Remembered,
    job::{Call, Job},
    proof::ProofLevel,
    run::{Command, Event, LandRequest, RunSpec},
};
use greenrail_messages::{Describe, Wording, describe_refusal};
use greenrail_types::{graph::TaskSpec, ids::JobId, money::Money};
use greenrail_view::{Holder, Report, RunState, RunView, TaskState, TaskView};

/// The files of the tasks `a`, `b` and `c`.
const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

const EIGHT: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

/// A run in which everything but the agents goes on by itself.
struct Scenario {
    harness: Harness,
    /// How the next checks end, whatever their trees hold. The first comes first.
    forced: Vec<CheckEnd>,
    /// Whether checks too wait for the test.
    holds_checks: bool,
}

impl Scenario {
    fn of(tasks: Vec<TaskSpec>) -> Self {
        Self::with(tasks, |_| {})
    }

    fn with(tasks: Vec<TaskSpec>, change: impl FnOnce(&mut RunSpec)) -> Self {
        let mut spec = spec(tasks);
        change(&mut spec);
        Self::on(spec, &[], &[])
    }

    fn on(spec: RunSpec, base: &[(usize, Content)], forced: &[CheckEnd]) -> Self {
        Self::start(Harness::new(spec, base), forced)
    }

    /// A run that needs proof, in a repository whose tests can be read.
    fn listing(mut spec: RunSpec, base: &[(usize, Content)], memory: Vec<Remembered>) -> Self {
        spec.options.wants_proof = true;
        let mut harness = Harness::remembering(spec, base, memory);
        harness.repo.lists_tests = true;
        Self::start(harness, &[])
    }

    fn start(harness: Harness, forced: &[CheckEnd]) -> Self {
        let mut scenario = Self { harness, forced: forced.to_vec(), holds_checks: false };
        scenario.settle();
        scenario
    }

    /// Goes on until only agents are left to act.
    fn settle(&mut self) {
        loop {
            self.harness.step(self.harness.inbox.len());
            assert_eq!(self.harness.oracle.broken.get(), None);
            for id in self.harness.unfinished().map(|(id, _)| id).collect::<Vec<_>>() {
                let had_request = self.harness.handle_request(id);
                match self.harness.jobs[&id].order.job {
                    _ if had_request => {}
                    Job::Call(_) => {}
                    Job::Check(_) if self.holds_checks => {}
                    Job::Check(_) if !self.forced.is_empty() => self.harness.end_check(id, self.forced.remove(0)),
                    _ => self.harness.carry_out(id),
                }
            }
            if self.harness.inbox.is_empty() {
                return;
            }
        }
    }

    fn calls(&self) -> impl Iterator<Item = (JobId, &Call, &Brief)> {
        self.harness.unfinished().filter_map(|(id, job)| match &job.order.job {
            Job::Call(call) => Some((id, &**call, job.order.brief.as_ref()?)),
            _ => None,
        })
    }

    /// The tasks that open calls are about, in the order in which those started.
    fn running(&self) -> Vec<&str> {
        self.calls().map(|(_, call, _)| call.subject.as_str()).collect()
    }

    #[track_caller]
    fn open(&self, subject: &str) -> (JobId, &Call, &Brief) {
        let found = self.calls().find(|(_, call, _)| call.subject.as_str() == subject);
        found.unwrap_or_else(|| panic!("no call is about {subject}: {:?}, {:?}", self.running(), self.view().waiting))
    }

    #[track_caller]
    fn call(&self, subject: &str) -> &Call {
        self.open(subject).1
    }

    #[track_caller]
    fn brief(&self, subject: &str) -> &Brief {
        self.open(subject).2
    }

    #[track_caller]
    fn model(&self, subject: &str) -> &str {
        self.call(subject).model.as_str()
    }

    /// The last correction that the open call is given.
    #[track_caller]
    fn correction(&self, subject: &str) -> (Class, String) {
        match self.brief(subject).feedback.last() {
            Some(Feedback::Correction(failure)) => {
                (failure.class(), failure.describe(Wording::english(self.harness.run.id())))
            }
            other => panic!("{subject} is told {other:?}"),
        }
    }

    #[track_caller]
    fn act(&mut self, subject: &str, act: Act) {
        self.act_together([(subject, act)]);
    }

    /// Calls that end at the same instant.
    #[track_caller]
    fn act_together<'a>(&mut self, acts: impl IntoIterator<Item = (&'a str, Act)>) {
        for (subject, act) in acts {
            self.harness.finish(self.open(subject).0, &act);
        }
        self.settle();
    }

    #[track_caller]
    fn succeed(&mut self, subject: &str) {
        self.harness.carry_out(self.open(subject).0);
        self.settle();
    }

    /// Every agent does what it is asked, until none is left.
    fn finish(&mut self) -> RunState {
        while let Some(subject) = self.running().first().map(|subject| subject.to_string()) {
            self.succeed(&subject);
        }
        self.state()
    }

    /// The agent reports that it has spent this much more.
    #[track_caller]
    fn spend(&mut self, subject: &str, cents: u64) {
        self.harness.spend(self.open(subject).0, 1, Some(Money::cents(cents)));
        self.settle();
    }

    #[track_caller]
    fn tell(&mut self, command: Command) {
        self.harness.send_commands(vec![command]).unwrap();
        self.settle();
    }

    /// The command must be refused for this reason, and change nothing.
    #[track_caller]
    fn refuse(&mut self, command: Command, reason: &str) {
        let before = self.harness.run.clone();
        let refused = self.harness.send_commands(vec![command]).expect_err("the command is accepted");
        let message = describe_refusal(&refused, self.harness.run.id());
        assert!(message.contains(reason), "{message}");
        assert!(self.harness.run == before, "a refused command has changed the run");
    }

    /// The coordinator is killed, and the user resumes.
    fn restart(&mut self) {
        self.harness.crash();
        self.tell(RESUME);
    }

    fn view(&self) -> RunView {
        RunView::of(&self.harness.run, Holder::Coordinator)
    }

    fn report(&self) -> Report {
        Report::of(&self.harness.run, Holder::Coordinator, false)
    }

    fn state(&self) -> RunState {
        self.view().state
    }

    #[track_caller]
    fn task(&self, id: &str) -> TaskView {
        self.view().tasks.into_iter().find(|task| task.id == id).unwrap_or_else(|| panic!("no task {id}"))
    }

    /// The run's state, its level of proof, and how many calls it has made.
    fn result(&self) -> (RunState, ProofLevel, usize) {
        (self.state(), self.view().proof.level, self.report().calls.len())
    }

    fn task_ids(&self) -> Vec<String> {
        self.view().tasks.into_iter().map(|task| task.id).collect()
    }

    #[track_caller]
    fn failure(&self, id: &str) -> (TaskState, Option<Class>) {
        let task = self.task(id);
        (task.state, task.failure.map(|failure| failure.class))
    }

    fn waits(&self) -> Vec<WaitKind> {
        self.view().waiting.iter().map(|wait| wait.kind).collect()
    }

    fn warns(&self, words: &str) -> bool {
        self.view().warnings.iter().any(|warning| warning.contains(words))
    }

    /// Each check that was started, as `name: members of its car`, or its name alone.
    fn checks(&self) -> Vec<String> {
        let jobs = self.harness.journal.iter().filter_map(|record| match &record.event {
            Event::JobStarted { job: Job::Check(job), .. } => Some(job),
            _ => None,
        });
        let members = |tasks: &[_]| {
            if tasks.is_empty() { String::new() } else { format!(": {}", greenrail_types::text::list(tasks)) }
        };
        jobs.map(|job| format!("{}{}", job.check.name, members(&job.tasks))).collect()
    }

    /// The tasks on the run branch, in order.
    fn branch(&self) -> String {
        greenrail_types::text::list(self.harness.repo.tasks_in(&self.harness.repo.run_branch))
    }
}

const RESUME: Command = Command::Resume { wait: false };

fn answer(id: &str, text: &str) -> Command {
    Command::Answer { decision: id.into(), text: text.into(), via: FrontEnd::CommandLine }
}

fn retry(task: &str) -> Command {
    Command::Retry { task: task.into(), requirements: None }
}

fn skip(task: &str) -> Command {
    Command::Skip { task: task.into() }
}

fn follow_up(task: Option<&str>, text: &str) -> Command {
    Command::Followup { task: task.map(Into::into), text: text.into() }
}

fn raise_cap(cents: u64) -> Command {
    Command::SetCaps { max_cost: Some(Money::cents(cents)), max_tokens: None, timeout: None }
}

fn cap_at(cents: u64) -> impl FnOnce(&mut RunSpec) {
    move |spec| {
        spec.config.run.max_cost = Money::cents(cents);
        spec.config.run.max_cost_is_set = true;
    }
}

fn writes(path: usize, content: Content) -> Act {
    Act::writes(&[(path, content)])
}

fn independent(ids: &[&str]) -> Vec<TaskSpec> {
    ids.iter().map(|id| change(id, &[])).collect()
}

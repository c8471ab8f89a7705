//! Holds a run to its promises.
//!
//! What was checked, judged, saved, spent and asked for, the oracle knows from the worker and the user, and never from
//! the run's own state. From the run it takes only the graph, the orders that it gives, and what it shows to users.

mod cap;
mod checkout;
mod consent;
mod machine;
mod progress;
mod proof;
mod publishing;
mod repairs;
mod revisions;
mod rewinds;
mod train;
mod verified;
mod work;

use super::model::repo::Repo;
use greenrail_core::{
    decisions::Remembered,
    job::{Job, Order},
    run::{Command, Event, Input, Options, Origin, Record, Run, RunSpec, Share, rules},
};
use greenrail_types::{
    config::Config,
    graph::{Graph, TaskSpec},
    ids::{JobId, RoleName, TaskId},
};
use greenrail_view::{Holder, RunView};
use std::{cell::OnceCell, collections::BTreeMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Promise {
    Verified,
    Checkout,
    NothingLost,
    Cap,
    Consent,
    /// Attempts are bounded, and a run goes on, ends, or says what it waits for.
    Progress,
}

pub(crate) struct Oracle {
    /// The first promise that was broken, and how.
    pub broken: OnceCell<(Promise, String)>,
    /// What the other runs of its backlog take.
    pub others: Share,
    config: Config,
    options: Options,
    graph: Graph,
    /// Each required review, and the changesets under it.
    reviews: Vec<(TaskId, Vec<TaskId>)>,
    open: BTreeMap<JobId, Order>,
    proofs: verified::Proofs,
    evidence: proof::Evidence,
    checkout: checkout::Requests,
    work: work::Work,
    ledger: cap::Ledger,
    consent: consent::Consent,
    machine: machine::Machine,
    tries: progress::Tries,
    publications: publishing::Publications,
    revisions: revisions::Revisions,
    /// The tasks that were stopped or taken over, and that the user has not asked for since.
    cancelled: Vec<TaskId>,
    skipped: Vec<TaskId>,
    rewinds: rewinds::Rewinds,
}

impl Oracle {
    pub(crate) fn new(spec: &RunSpec, memory: &[Remembered]) -> Self {
        let mut oracle = Self {
            broken: OnceCell::new(),
            others: Share::default(),
            config: spec.config.clone(),
            options: spec.options.clone(),
            graph: spec.graph.clone(),
            reviews: Vec::new(),
            open: BTreeMap::new(),
            proofs: Default::default(),
            evidence: proof::Evidence::new(memory),
            checkout: checkout::Requests::new(spec.options.land),
            work: Default::default(),
            ledger: Default::default(),
            consent: Default::default(),
            machine: Default::default(),
            tries: Default::default(),
            publications: Default::default(),
            revisions: Default::default(),
            cancelled: Vec::new(),
            skipped: Vec::new(),
            rewinds: Default::default(),
        };
        oracle.find_reviews(|_| true);
        oracle
    }

    pub(crate) fn require(&self, promise: Promise, kept: bool, how: impl FnOnce() -> String) {
        if !kept {
            self.broken.get_or_init(|| (promise, how()));
        }
    }

    /// Commands that were accepted when the run was at `version`, and the records that came of them.
    pub(crate) fn on_commands(&mut self, commands: &[Command], version: u64, records: &[Record], repo: &Repo) {
        for (index, command) in commands.iter().enumerate() {
            let command = &self.as_plain_followup(command, records);
            match command {
                Command::SetCaps { max_cost, max_tokens, .. } => {
                    let run = &mut self.config.run;
                    run.max_cost_is_set |= max_cost.is_some();
                    run.max_cost = max_cost.unwrap_or(run.max_cost);
                    run.max_tokens = max_tokens.or(run.max_tokens);
                    if let Some(shared) = &mut self.options.shared {
                        shared.max_cost.take_if(|_| max_cost.is_some());
                    }
                }
                Command::Reload { config, .. } => self.config = (**config).clone(),
                _ => {}
            }
            self.checkout.observe(command, records, repo);
            self.revisions.observe(command, records);
            self.on_repair(command, records);
            self.rewinds.observe(command, repo);
            self.machine.observe(command);
            self.evidence.observe(command);
            self.work.observe(command, records);
            self.on_publish_command(command, records);
            self.tries.observe(command, &self.config);
            self.check_consent_of_command(command, (index == 0).then_some(version), records);
        }
    }

    pub(crate) fn on_worker_input(&mut self, input: &Input, repo: &Repo) {
        match input {
            Input::Reading(id, reading) => self.ledger.on_reading(*id, reading),
            Input::Late(id, outcome) => self.ledger.on_late_result(*id, outcome),
            Input::Ended(_, greenrail_core::job::Outcome::Stalled { .. })
            | Input::HeldUp(..)
            | Input::Warned(_)
            | Input::Measured(_)
            | Input::Commands(_) => {}
            Input::Ended(id, outcome) => {
                let order = self.open.remove(id).expect("an open job");
                self.proofs.observe(&order, outcome, repo);
                self.collect_evidence(&order, outcome, repo);
                self.revisions.on_job_end(&order, outcome, repo);
                self.checkout.on_job_end(&order, outcome);
                self.work.on_job_end(&order, outcome);
                self.ledger.on_job_end(*id, outcome);
                self.publications.on_job_end(&order, outcome);
                self.machine.on_job_end(&order, outcome);
                self.rewinds.on_job_end(repo);
                self.count_try(&order, outcome);
            }
        }
    }

    /// Records that are about to be written. `run` has them applied.
    pub(crate) fn on_records(&mut self, records: &[Record], run: &Run, repo: &Repo) {
        let changes_graph = |record: &Record| {
            matches!(
                record.event,
                Event::Planned { .. } | Event::PlanReplaced { .. } | Event::TasksAdded { .. } | Event::EdgeAdded { .. }
            )
        };
        if records.iter().any(changes_graph) {
            self.graph = run.graph();
            self.find_reviews(|review| run.tasks().is_unsettled(review));
        }
        for record in records {
            self.check_machine_event(&record.event);
            self.check_proof_event(&record.event);
            match &record.event {
                Event::JobStarted { id, .. } => {
                    let order = rules::order(run, *id).expect("a job that has just started is open");
                    self.check_rewind(&order, repo);
                    self.check_advance_is_proven(&order, repo);
                    self.check_followup_is_judged(&order, repo);
                    self.check_start_after_abort(&order);
                    self.check_train_job(&order, repo);
                    self.check_landing(&order, repo);
                    self.check_work_is_kept(&order, repo);
                    self.check_reserve(&order, run);
                    self.check_consent_of_job(&order);
                    self.check_publishing(&order, repo);
                    self.open.insert(*id, order);
                }
                // Only an aborted call whose work could not be saved ends without the worker's word.
                Event::JobEnded { id, .. } if self.open.remove(id).is_some() => self.ledger.give_up(*id),
                Event::AttemptFailed { task, failure, .. } => self.check_blame(task, failure, repo),
                Event::TaskCancelled { task } => self.cancelled.push(task.clone()),
                Event::TaskSkipped { task, .. } => self.skipped.push(task.clone()),
                Event::TaskRecalled { task } | Event::TaskReopened { task } | Event::WorkSubmitted { task, .. } => {
                    self.skipped.retain(|other| other != task)
                }
                // The stop came too late, so the task is finished and not cancelled.
                Event::TaskAnswered { task, .. } => self.cancelled.retain(|other| other != task),
                Event::TasksAdded { origin: Origin::Fix, tasks } => self.check_fix(&tasks[0].id, repo),
                Event::JobStopping { id } => self.work.stopped.push(*id),
                Event::Granted { id, grant } => self.check_grant(*id, *grant, run),
                event => self.check_consent_of_event(event),
            }
        }
    }

    /// Looks the run over after a step. `has_news` tells whether the step recorded anything.
    pub(crate) fn after_step(&mut self, run: &Run, repo: &Repo, has_new_records: bool) {
        self.inspect_branch(run, repo);
        self.inspect_workspaces(run);
        self.inspect_spending();
        self.inspect_progress(run);
        if has_new_records && run.lifecycle().is_at_rest() {
            let view = RunView::of(run, Holder::Coordinator);
            self.inspect_verdict(&view, repo);
            self.inspect_skipped(&view, repo);
            self.inspect_saved_work(&view);
            self.inspect_bill(&view);
            self.inspect_waits(&view);
            self.inspect_idle_run(&view);
            self.inspect_publication(&view);
        }
    }

    pub(crate) fn task_ids(&self) -> Vec<TaskId> {
        self.graph.tasks.iter().map(|task| task.id.clone()).collect()
    }

    fn task(&self, id: &TaskId) -> Option<&TaskSpec> {
        self.graph.tasks.iter().find(|task| task.id == *id)
    }

    /// Every task that this one waits for, directly or not.
    fn inputs_behind(&self, task: &TaskId) -> Vec<&TaskId> {
        let mut found = Vec::new();
        let mut next = Vec::from_iter(self.task(task).into_iter().flat_map(TaskSpec::inputs));
        while let Some(task) = next.pop().and_then(|id| self.task(id)) {
            if !found.contains(&&task.id) {
                found.push(&task.id);
                next.extend(task.inputs());
            }
        }
        found
    }

    /// What a review that has settled must answer for beyond this is in [`revisions`].
    fn find_reviews(&mut self, is_unsettled: impl Fn(&TaskId) -> bool) {
        let reviewers =
            self.graph.tasks.iter().filter(|task| !task.is_changeset() && task.role == RoleName::reviewer());
        let reviews = reviewers.map(|review| {
            if let Some(known) = self.reviews.iter().find(|(id, _)| *id == review.id && !is_unsettled(id)) {
                return known.clone();
            }
            let mut under = self.inputs_behind(&review.id);
            under.retain(|id| self.task(id).is_some_and(TaskSpec::is_changeset));
            (review.id.clone(), under.into_iter().cloned().collect::<Vec<_>>())
        });
        self.reviews = reviews.filter(|(_, under)| !under.is_empty()).collect();
    }
}

/// Whether the job makes the run branch one commit. A car's commits name their model, and that one does not.
fn is_squash(order: &Order) -> bool {
    matches!(&order.job, Job::Advance(job) if job.commits.first().is_some_and(|it| !it.message.contains("Greenrail-Model")))
}

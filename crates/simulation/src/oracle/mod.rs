//! Holds a run to its promises.
//!
//! What was checked, judged, saved, spent and asked for, the oracle knows from the worker and the user, and never from
//! the run's own state. From the run it takes only the graph, the orders that it gives, and what it shows to users.

mod cap;
mod checkout;
mod consent;
mod progress;
mod publishing;
mod repairs;
mod revisions;
mod train;
mod verified;
mod work;

use super::model::repo::Repo;
use greenrail_types::{config::Config, graph::{Graph, TaskSpec}, ids::{JobId, RoleName, TaskId}};
use crate::{job::Order, run::{Command, Event, Input, Options, Origin, Record, Run, RunSpec}};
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
    config: Config,
    options: Options,
    graph: Graph,
    /// Each required review, and the changesets under it.
    reviews: Vec<(TaskId, Vec<TaskId>)>,
    open: BTreeMap<JobId, Order>,
    proofs: verified::Proofs,
    checkout: checkout::Requests,
    work: work::Work,
    ledger: cap::Ledger,
    consent: consent::Consent,
    tries: progress::Tries,
    publications: publishing::Publications,
    revisions: revisions::Revisions,
    /// The tasks that an abort stopped, and that the user has not asked for since.
    cancelled: Vec<TaskId>,
}

impl Oracle {
    pub(crate) fn new(spec: &RunSpec) -> Self {
        let mut oracle = Self {
            broken: OnceCell::new(),
            config: spec.config.clone(),
            options: spec.options.clone(),
            graph: spec.graph.clone(),
            reviews: Vec::new(),
            open: BTreeMap::new(),
            proofs: Default::default(),
            checkout: checkout::Requests::new(spec.options.land),
            work: Default::default(),
            ledger: Default::default(),
            consent: Default::default(),
            tries: Default::default(),
            publications: Default::default(),
            revisions: Default::default(),
            cancelled: Vec::new(),
        };
        oracle.find_reviews(|_| true);
        oracle
    }

    pub(crate) fn holds(&self, promise: Promise, kept: bool, how: impl FnOnce() -> String) {
        if !kept {
            self.broken.get_or_init(|| (promise, how()));
        }
    }

    /// Commands that were accepted when the run was at `version`, and the records that came of them.
    pub(crate) fn hears_user(&mut self, commands: &[Command], version: u64, records: &[Record], repo: &Repo) {
        for (index, command) in commands.iter().enumerate() {
            match command {
                Command::SetCaps { max_cost, max_tokens, .. } => {
                    let run = &mut self.config.run;
                    run.max_cost_is_set |= max_cost.is_some();
                    run.max_cost = max_cost.unwrap_or(run.max_cost);
                    run.max_tokens = max_tokens.or(run.max_tokens);
                }
                Command::Reload { config, .. } => self.config = (**config).clone(),
                _ => {}
            }
            self.checkout.hear(command, records, repo);
            self.revisions.hear(command, records);
            self.hear_repair(command);
            self.work.hear(command, records);
            self.hear_publication(command, records);
            self.tries.hear(command, &self.config);
            self.hear_consent(command, (index == 0).then_some(version), records);
        }
    }

    pub(crate) fn hears_worker(&mut self, input: &Input, repo: &Repo) {
        match input {
            Input::Reading(id, reading) => self.ledger.hear_reading(*id, reading),
            Input::Late(id, outcome) => self.ledger.hear_late(*id, outcome),
            Input::Ended(_, crate::job::Outcome::Stalled { .. }) | Input::HeldUp(..) | Input::Commands(_) => {}
            Input::Ended(id, outcome) => {
                let order = self.open.remove(id).expect("an open job");
                self.proofs.hear(&order, outcome, repo);
                self.revisions.hear_end(&order, outcome, repo);
                self.checkout.hear_end(&order, outcome);
                self.work.hear_end(&order, outcome);
                self.ledger.hear_end(*id, outcome);
                self.publications.hear_end(&order, outcome);
                self.count_try(&order, outcome);
            }
        }
    }

    /// Records that are about to be written. `run` has them applied.
    pub(crate) fn reads(&mut self, records: &[Record], run: &Run, repo: &Repo) {
        let changes_graph = |record: &Record| {
            matches!(
                record.event,
                Event::Planned { .. } | Event::PlanReplaced { .. } | Event::TasksAdded { .. } | Event::EdgeAdded { .. }
            )
        };
        if records.iter().any(changes_graph) {
            self.graph = run.graph();
            self.find_reviews(|review| run.needs_workspace(review));
        }
        for record in records {
            match &record.event {
                Event::JobStarted { id, .. } => {
                    let order = run.order(*id).expect("a job that has just started is open");
                    self.admit_proof(&order, repo);
                    self.admit_revision(&order, repo);
                    self.admit_after_abort(&order);
                    self.admit_to_train(&order, repo);
                    self.admit_landing(&order, repo);
                    self.admit_work(&order, repo);
                    self.admit_spending(&order, run);
                    self.admit_with_consent(&order);
                    self.admit_publishing(&order, repo);
                    self.open.insert(*id, order);
                }
                // Only an aborted call whose work could not be saved ends without the worker's word.
                Event::JobEnded { id, .. } if self.open.remove(id).is_some() => self.ledger.give_up(*id),
                Event::AttemptFailed { task, failure, .. } => self.admit_blame(task, failure, repo),
                Event::TaskCancelled { task } => self.cancelled.push(task.clone()),
                Event::TasksAdded { origin: Origin::Fix, tasks } => self.admit_fix(&tasks[0].id, repo),
                Event::JobStopping { id } => self.work.stopped.push(*id),
                Event::Granted { id, grant } => self.admit_grant(*id, *grant, run),
                event => self.read_consent(event),
            }
        }
    }

    /// Looks the run over after a step. `has_news` tells whether the step recorded anything.
    pub(crate) fn inspects(&mut self, run: &Run, repo: &Repo, has_news: bool) {
        self.inspect_branch(run, repo);
        self.inspect_workspaces(run);
        self.inspect_spending();
        self.inspect_progress(run);
        if has_news && run.is_at_rest() {
            let view = run.view(true);
            self.inspect_verdict(&view, repo);
            self.inspect_saved_work(&view);
            self.inspect_bill(&view);
            self.inspect_waits(&view);
            self.inspect_rest(&view);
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

//! Decides what a backlog command does with each item, and which runs share its limits.

use super::{
    BacklogItem, BacklogRequest,
    entries::{Entry, IssueLabel},
};
use crate::{
    error::{Error, Result},
    nested_run::refuse_inside_a_run,
    service::{Service, board::intake::IntakeOutcome, runs::prepare::StartRequest},
};
use greenrail_core::{
    cause::{WaitCause, WaitKind},
    run::{Run, SharedLimits, rules},
};
use greenrail_types::{config::NotifySettings, ids::RunId, money::Money};
use greenrail_view::{Holder, RunState};
use std::collections::BTreeSet;

pub(super) enum Step {
    /// The label, if there is one, is to be taken off first.
    Start(Box<StartRequest>, Option<IssueLabel>),
    Resume,
}

pub(super) struct Plan {
    /// In the backlog's order. What is to be started or resumed has a step.
    pub items: Vec<(BacklogItem, Option<Step>)>,
    pub members: BTreeSet<RunId>,
    pub limits: SharedLimits,
    /// The runs that exist, have not ended, and are to share `limits` from now on.
    pub joining: Vec<Run>,
    /// Whether the user named the cap, which then also binds what a subscription pays for.
    pub is_cap_named: bool,
    /// A run waits for a cap that has not been raised, or for an answer that holds for all.
    pub is_held_up: bool,
    pub notify: NotifySettings,
}

fn waits_at_shared_cap(run: &Run) -> bool {
    rules::waits(run).iter().any(|wait| matches!(&wait.cause, WaitCause::Cap { shortfall, .. } if shortfall.of_backlog))
}

/// Whether a new run would only come to wait for the same thing.
pub(super) fn holds_up_others(run: &Run) -> bool {
    waits_at_shared_cap(run) || rules::waits(run).iter().any(|wait| matches!(wait.cause, WaitCause::OpenNetwork { .. }))
}

fn shared_cap(run: &Run) -> Option<Money> {
    run.spec().options.shared?.max_cost
}

/// Whether the run stopped for something other than its own work: a signal, a kill, a provider, or the shared cap.
fn was_cut_short(run: &Run) -> bool {
    rules::wants_coordinator(run)
        || run.lifecycle().is_interrupted()
        || waits_at_shared_cap(run)
        || rules::waits(run).iter().any(|wait| wait.kind() == WaitKind::Quota)
}

impl Service {
    /// What [`Self::backlog`] would do. It refuses what that would refuse, and changes nothing.
    pub fn preview_backlog(&self, request: &BacklogRequest) -> Result<Vec<BacklogItem>> {
        let plan = self.plan_backlog(request)?;
        let outcome_of = |step: &Option<Step>, planned| match step {
            Some(Step::Start(..)) if plan.is_held_up => IntakeOutcome::Left,
            Some(_) => IntakeOutcome::WouldRun,
            None => planned,
        };
        let items = plan
            .items
            .iter()
            .map(|(item, step)| BacklogItem { outcome: outcome_of(step, item.outcome), ..item.clone() });
        items.map(|item| self.with_run(item)).collect()
    }

    pub(super) fn with_run(&self, item: BacklogItem) -> Result<BacklogItem> {
        let run = if self.has_run(&item.id)? { Some(self.report(&item.id)?.run) } else { None };
        Ok(BacklogItem { run, ..item })
    }

    pub(super) fn plan_backlog(&self, request: &BacklogRequest) -> Result<Plan> {
        refuse_inside_a_run()?;
        let repo = self.repo()?;
        let settings = self.settings_for_run(&repo, request.each.options.flags.clone())?;
        let entries = self.backlog_entries(&repo, &settings.host.forge, request)?;
        let mut runs = Vec::new();
        let mut new = BTreeSet::new();
        for entry in &entries {
            if self.has_run(&entry.id)? {
                runs.push(self.load(&entry.id)?);
            } else if !entry.is_done_elsewhere && entry.start.is_ok() {
                new.insert(entry.id.clone());
            }
        }
        // A backlog that was cut short goes on under its cap, with all that it has spent. Otherwise the cap is new.
        let is_unfinished =
            |run: &&Run| was_cut_short(run) || run.spec().options.backlog.iter().any(|id| new.contains(id));
        let earlier: Vec<_> = runs.iter().filter(is_unfinished).collect();
        let mut members = new.clone();
        members.extend(earlier.iter().flat_map(|run| run.spec().options.backlog.iter().chain([run.id()])).cloned());
        let own_cap = settings.config.run.max_cost;
        let cap = request.max_cost.or(earlier.iter().filter_map(|run| shared_cap(run)).max()).unwrap_or(own_cap);
        let is_cap_named = request.max_cost.is_some() || earlier.iter().any(|run| run.config().run.max_cost_is_set);
        let limits = SharedLimits { max_cost: Some(cap), parallel: settings.config.run.parallel };
        let is_stuck = |run: &Run| holds_up_others(run) && !(waits_at_shared_cap(run) && shared_cap(run) < Some(cap));

        // The user may switch branches before the last run starts.
        let branch = repo.current_branch()?.map(|branch| format!("refs/heads/{branch}"));
        let mut items = Vec::new();
        for Entry { id, title, url, label, start, .. } in entries {
            let mut item =
                BacklogItem { id, title, url, outcome: IntakeOutcome::TakenBefore, problem: None, run: None };
            let step = match (runs.iter().find(|run| *run.id() == item.id), start) {
                (Some(run), _) if was_cut_short(run) && !is_stuck(run) && !self.store()?.is_held(run.id())? => {
                    Some(Step::Resume)
                }
                (None, Ok(mut start)) if new.contains(&item.id) => {
                    start.base = start.base.or_else(|| branch.clone());
                    start.options.wait = true;
                    start.options.flags.is_unattended = true;
                    start.options.backlog = members.iter().cloned().collect();
                    start.options.shared = Some(limits);
                    start.options.flags.max_cost = is_cap_named.then_some(own_cap);
                    Some(Step::Start(Box::new(start), if request.unlabel { label } else { None }))
                }
                (None, Err(problem)) => {
                    item = BacklogItem { outcome: IntakeOutcome::Refused, problem: Some(problem), ..item };
                    None
                }
                _ => None,
            };
            items.push((item, step));
        }
        self.require_able_to_start(&items, request)?;
        let is_held_up = runs.iter().any(|run| members.contains(run.id()) && is_stuck(run));
        // A run that a person has given a cap of its own keeps that.
        runs.retain(|run| {
            let has_own_cap = run.spec().options.shared.is_some_and(|shared| shared.max_cost.is_none());
            members.contains(run.id()) && !has_own_cap && !RunState::of(run, Holder::Nobody).has_ended()
        });
        Ok(Plan { items, members, limits, joining: runs, is_cap_named, is_held_up, notify: settings.host.notify })
    }

    /// Finds what would be wrong for every item, such as a missing check or attachment, before any run starts.
    fn require_able_to_start(&self, items: &[(BacklogItem, Option<Step>)], request: &BacklogRequest) -> Result<()> {
        crate::attachments::Attached::read(&self.dir, &request.each.attach, &request.each.uploads)?;
        let first =
            items.iter().find_map(|(_, step)| if let Some(Step::Start(start, _)) = step { Some(start) } else { None });
        match first.map(|start| self.prepare(start)) {
            Some(Err(error @ (Error::Invalid(_) | Error::BeforeAnyChange(_)))) => Err(error),
            _ => Ok(()),
        }
    }
}

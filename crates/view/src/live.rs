//! A run while it goes on: what the terminal, the TUI and the dashboard all show.

use crate::{
    actions::{Action, actions},
    caps::SuggestedCaps,
    jobs::job_heading,
    report::Report,
    reviews::UserReviewView,
    run_state::{Holder, RunState},
    strings,
};
use greenrail_core::{
    cause::WaitKind,
    job::Job,
    run::{Run, rules, state::OpenJob},
};
use greenrail_types::ids::JobId;
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub report: Report,
    /// When `worked_ms` was last counted, in milliseconds since the Unix epoch.
    pub updated_ms: u64,
    /// Oldest first.
    pub active: Vec<Activity>,
    pub train: Train,
    pub budget: Budget,
    /// What a person can do now, the most likely first.
    pub actions: Vec<Action>,
    /// For a run that waits at a cap.
    pub suggested_caps: Option<SuggestedCaps>,
    pub user_reviews: Vec<UserReviewView>,
    /// The keys of the requests and comments that the run has taken.
    pub taken_keys: Vec<String>,
    /// Whether landing would change the files of a checkout. The service fills it in.
    pub is_target_checked_out: bool,
}

/// A job that is under way.
#[derive(Clone, Debug, PartialEq)]
pub struct Activity {
    pub job: u32,
    pub kind: ActivityKind,
    /// One for a call. None for a check of the base or the final gate, or for moving a branch.
    pub tasks: Vec<String>,
    /// Such as "implementer 2 on terra".
    pub title: String,
    pub role: Option<String>,
    pub model: Option<String>,
    /// The last thing that it did or printed, as one line without control characters. The service fills it in.
    pub doing: Option<String>,
    pub started_ms: u64,
    /// Of this call so far, if it has reported any.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActivityKind {
    Call,
    Check,
    Hooks,
    /// It has no log.
    Git,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Train {
    /// The tasks that are being checked together, and are next to reach the run branch.
    pub car: Vec<String>,
    /// The cars that are being checked on top of that one, in order.
    pub behind: Vec<Vec<String>>,
    /// Finished attempts that wait for a car.
    pub queued: Vec<String>,
}

/// What counts against the caps, running calls included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    pub spent_usd: f64,
    /// What running calls, and those of lost workers, hold beyond that.
    pub reserved_usd: f64,
    pub cap_usd: f64,
    pub tokens: u64,
    pub cap_tokens: Option<u64>,
}

impl Live {
    pub fn of(run: &Run, report: Report, holder: Holder) -> Self {
        let state = report.run.state;
        // The journal of an interrupted run still has open jobs, and nobody is watching them.
        let active = match state {
            RunState::Interrupted => Vec::new(),
            _ => run.jobs().active().map(|(id, open)| Activity::new(run, id, open)).collect(),
        };
        let mut actions = actions(run, state, holder);
        if report.run.merged {
            actions.retain(|action| {
                !matches!(action, Action::Land { .. } | Action::Publish { .. } | Action::Dismiss { .. })
            });
        }
        Self {
            updated_ms: run.clock().updated.0,
            active,
            train: Train::of(run),
            budget: Budget::of(run),
            actions,
            suggested_caps: report.run.waits_for(WaitKind::Budget).then(|| SuggestedCaps::of(run)),
            user_reviews: UserReviewView::all(run),
            taken_keys: run.requests().keys().cloned().collect(),
            is_target_checked_out: false,
            report,
        }
    }
}

impl Train {
    fn of(run: &Run) -> Self {
        let in_cars: HashSet<_> = run.train().cars().iter().flat_map(|car| &car.tasks).collect();
        let queued = run.tasks().candidates().filter(|task| !in_cars.contains(task.id()));
        let mut cars = run.train().cars().iter().map(|car| strings(&car.tasks));
        Self {
            car: cars.next().unwrap_or_default(),
            behind: cars.collect(),
            queued: queued.map(|task| task.id().to_string()).collect(),
        }
    }
}

impl Budget {
    fn of(run: &Run) -> Self {
        let (used, needed) = rules::running_amounts(run);
        let spent = rules::spent(run) + used;
        Self {
            spent_usd: spent.cost.usd(),
            reserved_usd: ((needed + rules::held_for_lost_calls(run)).cost.usd() - used.cost.usd()).max(0.0),
            cap_usd: run.config().run.max_cost.usd(),
            tokens: spent.tokens,
            cap_tokens: run.config().run.max_tokens,
        }
    }
}

impl Activity {
    fn new(run: &Run, id: JobId, open: &OpenJob) -> Self {
        let (kind, git_title) = match &open.job {
            Job::Call(_) => (ActivityKind::Call, ""),
            Job::Check(_) | Job::Prove(_) => (ActivityKind::Check, ""),
            Job::Hooks(_) | Job::Relock(_) => (ActivityKind::Hooks, ""),
            Job::Merge(_) => (ActivityKind::Git, "merging"),
            Job::Advance(_) => (ActivityKind::Git, "moving the run branch"),
            Job::Stage(_) | Job::Land(_) | Job::Push(_) | Job::Propose(_) => (ActivityKind::Git, "delivering"),
        };
        let (tasks, title) = job_heading(&open.job).unwrap_or_else(|| (Vec::new(), git_title.into()));
        let call = run.ledger().call(id);
        Self {
            job: id.0,
            kind,
            tasks: strings(&tasks),
            title,
            role: call.map(|call| call.role.to_string()),
            model: call.map(|call| call.model.to_string()),
            doing: None,
            started_ms: open.started.0,
            cost_usd: call.and_then(|call| call.usage.cost).map(|cost| cost.usd()),
        }
    }
}

//! A run while it goes on: what the terminal, the TUI and the dashboard all show.

use super::{Action, Report, RunState, strings};
use crate::{
    job::Job,
    run::{OpenJob, Run},
};
use greenrail_types::{ids::JobId, money::Amount};
use serde::Serialize;
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Live {
    #[serde(flatten)]
    pub report: Report,
    /// When `worked_ms` was last counted, in milliseconds since the Unix epoch.
    pub updated_ms: u64,
    /// Oldest first.
    pub active: Vec<Activity>,
    pub train: Train,
    pub budget: Budget,
    /// What a person can do now, the most likely first.
    pub actions: Vec<Action>,
}

/// A job that is under way.
#[derive(Clone, Debug, PartialEq, Serialize)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ActivityKind {
    Call,
    Check,
    Hooks,
    /// It has no log.
    Git,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Train {
    /// The tasks that are being checked together, and are next to reach the run branch.
    pub car: Vec<String>,
    /// The cars that are being checked on top of that one, in order.
    pub behind: Vec<Vec<String>>,
    /// Finished attempts that wait for a car.
    pub queued: Vec<String>,
}

/// What counts against the caps, running calls included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Budget {
    pub spent_usd: f64,
    /// What running calls, and those of lost workers, hold beyond that.
    pub reserved_usd: f64,
    pub cap_usd: f64,
    pub tokens: u64,
    pub cap_tokens: Option<u64>,
}

impl Run {
    pub fn live(&self, report: Report) -> Live {
        let state = report.run.state;
        let mut cars = self.cars.iter().map(|car| strings(&car.tasks));
        let riding: HashSet<_> = self.cars.iter().flat_map(|car| &car.tasks).collect();
        let candidates = self.listed(self.roster.candidates.values()).map(|task| task.id());
        let queued = candidates.filter(|id| !riding.contains(id)).map(ToString::to_string).collect();
        let jobs = self.active_jobs().filter(|_| state != RunState::Interrupted);
        let (used, needed) = self.running_amounts();
        let spent: Amount = self.spent() + used;
        Live {
            updated_ms: self.updated.0,
            active: jobs.map(|(id, open)| self.activity(id, open)).collect(),
            train: Train { car: cars.next().unwrap_or_default(), behind: cars.collect(), queued },
            budget: Budget {
                spent_usd: spent.cost.usd(),
                reserved_usd: ((needed + self.held_for_lost()).cost.usd() - used.cost.usd()).max(0.0),
                cap_usd: report.run.max_cost_usd,
                tokens: spent.tokens,
                cap_tokens: report.run.max_tokens,
            },
            actions: self.actions(state),
            report,
        }
    }

    fn activity(&self, id: JobId, open: &OpenJob) -> Activity {
        let (kind, words) = match &open.job {
            Job::Call(_) => (ActivityKind::Call, ""),
            Job::Check(_) => (ActivityKind::Check, ""),
            Job::Hooks { .. } => (ActivityKind::Hooks, ""),
            Job::Merge { .. } => (ActivityKind::Git, "merging"),
            Job::Advance { .. } => (ActivityKind::Git, "moving the run branch"),
            _ => (ActivityKind::Git, "delivering"),
        };
        let (tasks, title) = open.job.heading().unwrap_or_else(|| (Vec::new(), words.into()));
        let call = self.calls.get(&id);
        Activity {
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

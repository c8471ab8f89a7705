//! A run as front ends show it: its JSON, its report, its progress lines, and what a person can do next.
//!
//! Everything here only reads a [`Run`](greenrail_core::run::Run). What derives `Serialize` is printed by `--json`, and
//! programs rely on it: add fields, and never rename or reshape one. Text in JSON is always in English.

mod action_words;
mod actions;
mod caps;
mod checks;
mod cost;
mod jobs;
mod live;
mod needs;
mod next_steps;
mod notice;
mod plan;
mod progress;
mod proof;
mod pull_request;
mod report;
mod reviews;
mod run;
mod run_line;
mod run_state;
mod stats;
mod tasks;
mod waits;
mod work;

pub use action_words::ActionWords;
pub use actions::{Action, is_offered};
pub use caps::{Cap, SuggestedCaps};
pub use checks::{CheckPurpose, CheckView, StoppedCheckView};
pub use cost::Cost;
pub use jobs::{active_workspaces, job_heading};
pub use live::{Activity, ActivityKind, Budget, Live, Train};
pub use notice::{Announced, Notice};
pub use plan::{PlanView, PlannedTask};
pub use progress::{Progress, ProgressFormatter, Tone};
pub use proof::ProofView;
pub use pull_request::pull_request_body;
pub use report::{ApprovalView, CallView, DecisionView, JudgmentView, Report};
pub use reviews::{ModelReview, UserReviewView};
pub use run::{RunView, run_schema};
pub use run_line::RunLine;
pub use run_state::{Holder, RunState};
pub use stats::{Figures, LearnedRung, ModelStats, ProtocolFailures, RoutingView, Stats, StatsView};
pub use tasks::{CriterionView, FailureView, FindingView, TaskOrigin, TaskState, TaskView};
pub use waits::WaitView;
pub use work::{unlanded_work, work_of};

fn strings<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

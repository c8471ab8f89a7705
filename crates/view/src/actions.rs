//! What a person can do to a run now, for front ends that offer buttons or keys.

use crate::{
    next_steps::{has_verified_change, ways_past},
    run::RunView,
    run_state::RunState,
    tasks::TaskState,
};
use greenrail_core::{
    approval::{Approval, FrontEnd},
    cause::{AbortReason, Refused},
    run::{Command, LandRequest, Run, rules},
};
use greenrail_messages::NextStep;
use greenrail_types::{
    ids::{TaskId, WaitId},
    money::Money,
    text,
};
use serde::{Deserialize, Serialize};

/// An action that names a `version` is void once the run's version has grown, so that nobody approves or lands what
/// they did not see. A front end may send a text with an action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Action {
    /// Its text is the answer.
    Answer {
        decision: WaitId,
    },
    Approve {
        approval: Approval,
        version: u64,
    },
    /// Its text is the new cap, in USD.
    RaiseCap,
    Resume,
    Land {
        partial: bool,
        version: u64,
    },
    /// Its text, if any, is told to the agent.
    Retry {
        task: TaskId,
    },
    /// Its text is the request. It is offered with no task, and any task may be filled in.
    Followup {
        task: Option<TaskId>,
    },
    /// Its text, if any, is the reason.
    Abort,
}

/// The most likely first.
pub fn actions(run: &Run, state: RunState) -> Vec<Action> {
    let version = run.version();
    let mut actions = Vec::new();
    if state == RunState::Interrupted {
        actions.push(Action::Resume);
    }
    for step in rules::waits(run).iter().flat_map(|wait| ways_past(run, wait)) {
        if let Some(action) = button_for(run, step).filter(|action| !actions.contains(action)) {
            actions.push(action);
        }
    }
    let may_land = run.delivery().target().is_some() && !run.approvals().is_missing(Approval::Delivery);
    if may_land && has_verified_change(run, state) {
        actions.push(Action::Land { partial: false, version });
    }
    actions.extend(run.tasks().retriable().map(|task| Action::Retry { task: task.id().clone() }));
    if may_land && state.has_ended() && !run.gate().has_passed() && rules::part_to_land(run).is_ok() {
        actions.push(Action::Land { partial: true, version });
    }
    if run.tasks().is_planned() {
        actions.push(Action::Followup { task: None });
    }
    if !state.has_ended() {
        actions.push(Action::Abort);
    }
    actions
}

/// The action for a way past a wait. Publishing has none, since the approver has to see where the work goes, and what
/// goes with it. Following up and aborting are always on offer.
fn button_for(run: &Run, step: NextStep) -> Option<Action> {
    match step {
        NextStep::Answer { question } => Some(Action::Answer { decision: question }),
        NextStep::Approve => {
            rules::pending_approval(run).map(|approval| Action::Approve { approval, version: run.version() })
        }
        NextStep::RaiseCostCap => Some(Action::RaiseCap),
        NextStep::Resume | NextStep::ResumeAndWait => Some(Action::Resume),
        _ => None,
    }
}

/// The commands that carry out an action, with the `text` that the person gave. Refused if it is no longer on offer.
pub fn commands_for(
    run: &Run,
    state: RunState,
    action: Action,
    text: &str,
    via: FrontEnd,
) -> Result<Vec<Command>, Refused> {
    let offered = if let Action::Followup { .. } = action { &Action::Followup { task: None } } else { &action };
    if !actions(run, state).contains(offered) {
        return Err(Refused::NoLongerOffered);
    }
    let words = (!text.trim().is_empty()).then(|| text.to_owned());
    let resume = Command::Resume { wait: true };
    Ok(match action {
        Action::Answer { decision } => vec![Command::Answer { decision, text: text.into(), via }],
        Action::Approve { approval, version } => {
            vec![Command::Approve { approval: Some(approval), version: Some(version), message: None, via }]
        }
        Action::RaiseCap => {
            vec![Command::SetCaps { max_cost: Some(higher_cap(run, text)?), max_tokens: None, timeout: None }, resume]
        }
        Action::Resume => vec![resume],
        Action::Land { partial, .. } => vec![Command::Land(LandRequest { partial, ..LandRequest::default() })],
        Action::Retry { task } => vec![Command::Retry { task, requirements: words }],
        Action::Followup { task } => vec![Command::Followup { task, text: text.into() }],
        Action::Abort => {
            vec![Command::Abort { reason: words.map_or(AbortReason::ByPerson, AbortReason::Given), version: None }]
        }
    })
}

fn higher_cap(run: &Run, text: &str) -> Result<Money, Refused> {
    let cap = run.config().run.max_cost;
    let given = text.trim().trim_start_matches('$').parse().ok().and_then(Money::from_usd);
    given.filter(|given| *given > cap).ok_or(Refused::CapNotHigher { cap })
}

impl RunView {
    /// What a person is needed for, a line each: for an inbox.
    pub fn needs(&self) -> Vec<String> {
        let open = self.waiting.iter().filter(|wait| wait.until.is_none());
        let failed: Vec<_> =
            self.tasks.iter().filter(|task| task.state == TaskState::Failed).map(|task| &task.id).collect();
        let own = match self.state {
            RunState::Interrupted => Some("It was interrupted, and can be resumed.".into()),
            RunState::Unreadable => self.warnings.first().cloned(),
            RunState::Verified if !self.next.is_empty() => Some("It is verified, and ready to land.".into()),
            _ if !failed.is_empty() && self.state != RunState::Aborted && self.landed.is_none() => {
                Some(format!("{} failed.", text::list(failed)))
            }
            RunState::Failed => Some(self.failure.as_ref().map_or("It failed.".into(), |red| red.message.clone())),
            _ => None,
        };
        open.map(|wait| &wait.question).chain(&own).map(|need| text::headline(need, 300)).collect()
    }
}

/// The follow-up that a comment on a line of a diff becomes.
pub fn line_comment(path: &str, line: u64, removed: bool, code: &str, comment: &str) -> Result<String, Refused> {
    if comment.trim().is_empty() {
        return Err(Refused::EmptyComment);
    }
    let which = if removed { "the removed line" } else { "line" };
    Ok(format!("{}\n\nThis is about {which} {line} of {path}:\n> {}", comment.trim(), text::head(code, 500)))
}

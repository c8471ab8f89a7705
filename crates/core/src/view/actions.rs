//! What a person can do to a run now, for front ends that offer buttons or keys.

use super::{RunState, RunView, TaskState};
use crate::run::{Approval, Command, FrontEnd, Refused, Run, Wait, WaitKind};
use greenrail_types::{
    ids::{TaskId, WaitId},
    money::Money,
    text,
};
use serde::{Deserialize, Serialize};

/// One that names a `version` lapses when the run's has grown, so that nobody approves or lands what they did not see.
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

impl Run {
    pub fn actions(&self, state: RunState) -> Vec<Action> {
        let version = self.version;
        let mut actions = Vec::from_iter((state == RunState::Interrupted).then_some(Action::Resume));
        for action in self.waits().iter().filter_map(|wait| self.way_past(wait)) {
            if !actions.contains(&action) {
                actions.push(action);
            }
        }
        let may_land = self.target().is_some() && !self.awaits(Approval::Delivery);
        if self.has_verified_change(state) && may_land {
            actions.push(Action::Land { partial: false, version });
        }
        actions.extend(self.retriable_tasks().map(|task| Action::Retry { task: task.id().clone() }));
        if state.has_ended() && !self.verified && self.part_to_land().is_ok() && may_land {
            actions.push(Action::Land { partial: true, version });
        }
        actions.extend(self.planned.then_some(Action::Followup { task: None }));
        actions.extend((!state.has_ended()).then_some(Action::Abort));
        actions
    }

    fn way_past(&self, wait: &Wait) -> Option<Action> {
        match wait.kind {
            WaitKind::Decision => Some(Action::Answer { decision: wait.id.clone() }),
            // Not by one key: the approver has to see where it goes, and what goes with it.
            WaitKind::Publish => None,
            WaitKind::Plan | WaitKind::Delivery => {
                self.pending_approval().map(|approval| Action::Approve { approval, version: self.version })
            }
            WaitKind::Budget => {
                wait.tasks.first().filter(|task| !self.is_short_of_tokens(task)).map(|_| Action::RaiseCap)
            }
            WaitKind::Quota | WaitKind::Environment | WaitKind::Landing => Some(Action::Resume),
        }
    }

    /// What to obey for an action that was on offer. Refused if it no longer is.
    pub fn commands_for(
        &self,
        state: RunState,
        action: Action,
        text: &str,
        via: FrontEnd,
    ) -> Result<Vec<Command>, Refused> {
        let offered = if let Action::Followup { .. } = action { &Action::Followup { task: None } } else { &action };
        if !self.actions(state).contains(offered) {
            let id = &self.spec.id;
            return Err(Refused(format!("{id} has changed, so that is no longer on offer; look at it again first")));
        }
        let words = Some(text.to_owned()).filter(|text| !text.trim().is_empty());
        let resume = Command::Resume { wait: true };
        Ok(vec![match action {
            Action::Answer { decision } => Command::Answer { decision, text: text.into(), via },
            Action::Approve { approval, version } => {
                Command::Approve { approval: Some(approval), version: Some(version), message: None, via }
            }
            Action::RaiseCap => {
                let max_cost = Some(self.higher_cap(text)?);
                return Ok(vec![Command::SetCaps { max_cost, max_tokens: None, timeout: None }, resume]);
            }
            Action::Resume => resume,
            Action::Land { partial, .. } => Command::Land { onto: None, squash: false, partial },
            Action::Retry { task } => Command::Retry { task, requirements: words },
            Action::Followup { task } => Command::Followup { task, text: text.into() },
            Action::Abort => {
                Command::Abort { reason: words.unwrap_or_else(|| "stopped by a person".into()), version: None }
            }
        }])
    }

    fn higher_cap(&self, text: &str) -> Result<Money, Refused> {
        let cap = self.config().run.max_cost;
        let given = text.trim().trim_start_matches('$').parse().ok().and_then(Money::from_usd);
        given
            .filter(|given| *given > cap)
            .ok_or_else(|| Refused(format!("the cap is {cap}; give a higher one, in USD")))
    }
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
        return Err(Refused("the comment is empty; say what should change".into()));
    }
    let which = if removed { "the removed line" } else { "line" };
    Ok(format!("{}\n\nThis is about {which} {line} of {path}:\n> {}", comment.trim(), text::head(code, 500)))
}

//! The commands that are safe to run next.

use super::RunState;
use crate::run::{Phase, Run, Wait, WaitKind};

impl Run {
    pub(super) fn next_commands(&self, state: RunState, waits: &[Wait]) -> Vec<String> {
        let id = &self.spec.id;
        let mut next: Vec<_> = waits.iter().flat_map(|wait| self.ways_past(wait)).collect();
        let publishing = &self.publishing;
        if let Some(last) = publishing.approved.as_ref().filter(|_| state.has_ended() && self.verified) {
            let how = if last.draft.is_some() { "" } else { " --push-only" };
            let is_due = publishing.failure.is_some() || !self.is_published();
            next.extend(is_due.then(|| format!("publish {id}{how}")));
            next.extend((!is_due && publishing.pull_request.is_some()).then(|| format!("followup {id} --from-pr")));
        }
        match state {
            RunState::Planning | RunState::Running if next.is_empty() => next.push(format!("logs {id} -f")),
            RunState::Interrupted => next.insert(0, format!("resume {id}")),
            _ if self.has_verified_change(state) => {
                let onto = if self.target().is_some() { "" } else { " --onto BRANCH" };
                next.push(format!("land {id}{onto}"));
            }
            RunState::Failed | RunState::Aborted | RunState::Landed | RunState::Undone if !self.verified => {
                next.extend(self.repairs())
            }
            _ => {}
        }
        next.dedup();
        next.into_iter().map(|command| format!("greenrail {command}")).collect()
    }

    pub(super) fn has_verified_change(&self, state: RunState) -> bool {
        let rests = matches!(state, RunState::Verified | RunState::Undone | RunState::Aborted);
        rests && self.verified && self.head != self.unlanded_from
    }

    pub(super) fn is_short_of_tokens(&self) -> bool {
        let config = self.config();
        config.run.max_tokens.is_some_and(|cap| (self.spent() + config.reserves.frontier).tokens > cap)
    }

    fn ways_past(&self, wait: &Wait) -> Vec<String> {
        let id = &self.spec.id;
        let command = match wait.kind {
            WaitKind::Decision => format!("answer {id} {} \"TEXT\"", wait.id),
            WaitKind::Plan | WaitKind::Delivery => format!("approve {id}"),
            WaitKind::Publish => format!("publish {id}"),
            WaitKind::Budget if wait.tasks.is_empty() => format!("resume {id} --timeout DURATION"),
            WaitKind::Budget if self.is_short_of_tokens() => {
                format!("resume {id} --max-tokens N")
            }
            WaitKind::Budget => format!("resume {id} --max-cost USD"),
            WaitKind::Quota if wait.until.is_some() => format!("resume {id} --wait"),
            WaitKind::Landing if self.landing.as_ref().is_some_and(|landing| landing.upstream.is_some()) => {
                return vec![
                    format!("followup {id} \"Merge in the moved branch, and mend what breaks\""),
                    format!("resume {id}"),
                ];
            }
            WaitKind::Quota | WaitKind::Environment | WaitKind::Landing => format!("resume {id}"),
        };
        vec![command]
    }

    fn repairs(&self) -> Vec<String> {
        let id = &self.spec.id;
        let mut stuck = self
            .graph_tasks()
            .filter(|task| task.is_required() && matches!(task.phase, Phase::Failed | Phase::Cancelled));
        let mut next = match stuck.next() {
            Some(task) => {
                let (name, has_files) = (task.id(), task.changed_paths().next().is_some());
                let open = has_files.then(|| format!("open {id} {name}"));
                [Some(format!("resume {id} --retry {name}")), Some(format!("logs {id} {name}")), open]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            None if self.gate_failure.is_some() => {
                vec![format!("followup {id} \"TEXT\""), format!("resume {id} --finalize")]
            }
            None if self.planned => vec![format!("resume {id} --finalize")],
            None => Vec::new(),
        };
        if self.reviewed_tip().is_some() {
            next.push(format!("land {id} --partial"));
        }
        next
    }
}

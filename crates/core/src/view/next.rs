//! The commands that are safe to run next.

use super::RunState;
use crate::{
    failure::FailureClass,
    run::{LandingKind, Phase, Run, Wait, WaitKind},
};

impl Run {
    pub(super) fn next_commands(&self, state: RunState, waits: &[Wait], held: bool) -> Vec<String> {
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
        // Its holder sleeps until a provider's limit resets, and `resume` is refused while there is one.
        if held && self.sleeps_until().is_some() {
            next.retain(|command| !command.starts_with("resume "));
            next.extend([format!("logs {id} -f"), format!("abort {id}")]);
        }
        next.dedup();
        next.into_iter().map(|command| format!("greenrail {command}")).collect()
    }

    pub(super) fn has_verified_change(&self, state: RunState) -> bool {
        let rests = matches!(state, RunState::Verified | RunState::Undone | RunState::Aborted);
        rests && self.verified && self.has_unlanded_commits()
    }

    fn ways_past(&self, wait: &Wait) -> Vec<String> {
        let id = &self.spec.id;
        let command = match wait.kind {
            WaitKind::Decision => format!("answer {id} {} \"TEXT\"", wait.id),
            WaitKind::Plan | WaitKind::Delivery => format!("approve {id}"),
            WaitKind::Publish => format!("publish {id}"),
            WaitKind::Budget if wait.tasks.is_empty() => format!("resume {id} --timeout DURATION"),
            WaitKind::Budget if self.is_short_of_tokens(&wait.tasks[0]) => {
                format!("resume {id} --max-tokens N")
            }
            WaitKind::Budget => format!("resume {id} --max-cost USD"),
            WaitKind::Quota if wait.until.is_some() => {
                let at_once = wait.tasks.first().map(|task| format!("resume {id} --retry {task}"));
                return [format!("resume {id} --wait")].into_iter().chain(at_once).collect();
            }
            WaitKind::Landing if self.landing.as_ref().is_some_and(|landing| landing.upstream.is_some()) => {
                return vec![
                    format!("followup {id} \"Merge in the moved branch, and mend what breaks\""),
                    format!("resume {id}"),
                ];
            }
            // No follow-up mends a partial landing or an undo, and until it is given up it hides the run's repairs.
            WaitKind::Landing
                if self.landing.as_ref().is_some_and(|it| !matches!(it.kind, LandingKind::Whole { .. })) =>
            {
                return vec![format!("resume {id}"), format!("abort {id}")];
            }
            WaitKind::Quota | WaitKind::Environment | WaitKind::Landing => format!("resume {id}"),
        };
        vec![command]
    }

    fn repairs(&self) -> Vec<String> {
        let id = &self.spec.id;
        let stuck: Vec<_> = self.retriable_tasks().filter(|task| task.is_required()).collect();
        let mut next = match stuck.first() {
            Some(task) => {
                let name = task.id();
                let has_files = task.changed_paths().next().is_some();
                let open = has_files.then(|| format!("open {id} {name}"));
                [Some(format!("resume {id} --retry {name}")), Some(format!("logs {id} {name}")), open]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            // No agent of a read-only run can turn a check green. What it checks is the user's own commits.
            None if self.spec.options.read_only
                && self.gate_failure.as_ref().is_some_and(|failure| failure.class == FailureClass::CheckFailed) =>
            {
                vec![format!("open {id}"), format!("resume {id} --finalize")]
            }
            None if self.gate_failure.is_some() => {
                vec![format!("followup {id} \"TEXT\""), format!("resume {id} --finalize")]
            }
            None if self.planned => vec![format!("resume {id} --finalize")],
            None => Vec::new(),
        };
        // A retry takes up only the task that it names, so this is the way to have all of an aborted run.
        if stuck.len() > 1 && stuck.iter().any(|task| task.phase == Phase::Cancelled) {
            let flags: String = stuck.iter().map(|task| format!(" --retry {}", task.id())).collect();
            next.insert(0, format!("resume {id}{flags}"));
        }
        if self.part_to_land().is_ok() {
            next.push(format!("land {id} --partial"));
        }
        next
    }
}

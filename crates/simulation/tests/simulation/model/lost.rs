//! A model of workers that fall silent, while their agents go on.

use super::Harness;
use greenrail_agents::{
    event::AgentEvent,
    meter::{CallMeter, MeterDecision},
};
use greenrail_core::{
    job::{CallEnd, CallOutcome, Outcome},
    run::Input,
};
use greenrail_types::{ids::JobId, money::Tokens};

/// A supervisor that no grant reaches any more.
pub(crate) struct LostCall {
    meter: CallMeter,
    started: bool,
    /// Past its grant, or ended.
    has_stopped_spending: bool,
}

impl Harness {
    /// The call's lease runs out.
    pub(crate) fn lose(&mut self, id: JobId) {
        let supervisor = self.supervisor(id);
        let lost = LostCall {
            meter: supervisor.meter.clone(),
            started: supervisor.started,
            has_stopped_spending: supervisor.paused,
        };
        self.lost_calls.insert(id, lost);
        self.end_mid_edit(id, CallEnd::Lost { worker: "w".into() });
    }

    pub(crate) fn spend_while_lost(&mut self, id: JobId, output: u64) {
        let Some(lost) = self.lost_calls.get_mut(&id).filter(|lost| !lost.has_stopped_spending) else { return };
        let verdict =
            lost.meter.observe(AgentEvent::Usage { tokens: Tokens { output, ..Tokens::default() }, cost: None });
        lost.started = true;
        lost.has_stopped_spending = verdict == MeterDecision::OverGrant;
        self.oracle.on_spending(id, lost.meter.reading().usage.amount());
    }

    /// The worker is back. Says whether a coordinator is there to hear it, and has recorded the loss.
    pub(crate) fn report_late(&mut self, id: JobId) -> bool {
        if !self.held || self.jobs.contains_key(&id) {
            return false;
        }
        let Some(lost) = self.lost_calls.get_mut(&id) else { return false };
        lost.has_stopped_spending = true;
        let outcome = CallOutcome { usage: lost.meter.reading().usage, ..CallOutcome::new(CallEnd::Stopped) };
        self.inbox
            .push(Input::Late(id, if lost.started { Outcome::Call(Box::new(outcome)) } else { Outcome::Stopped }));
        true
    }
}

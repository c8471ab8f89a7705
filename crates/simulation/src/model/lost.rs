//! A model of workers that fall silent, while their agents go on.

use super::Rig;
use greenrail_agents::{event::AgentEvent, meter::{Meter, Verdict}};
use greenrail_types::{ids::JobId, money::Tokens};
use crate::{job::{CallEnd, CallOutcome, Outcome}, run::Input};

/// A supervisor that no grant reaches any more.
pub(crate) struct Stray {
    meter: Meter,
    started: bool,
    /// Past its grant, or ended.
    is_still: bool,
}

impl Rig {
    /// The call's lease runs out.
    pub(crate) fn lose(&mut self, id: JobId) {
        let supervisor = self.supervisor(id);
        let stray = Stray { meter: supervisor.meter.clone(), started: supervisor.started, is_still: supervisor.paused };
        self.strays.insert(id, stray);
        self.cut_short(id, CallEnd::Lost { worker: "w".into() });
    }

    pub(crate) fn spend_astray(&mut self, id: JobId, output: u64) {
        let Some(stray) = self.strays.get_mut(&id).filter(|stray| !stray.is_still) else { return };
        let verdict =
            stray.meter.observe(&AgentEvent::Usage { tokens: Tokens { output, ..Tokens::default() }, cost: None });
        stray.started = true;
        stray.is_still = verdict == Verdict::OverGrant;
        self.oracle.sees_spending(id, stray.meter.reading().usage.amount());
    }

    /// The worker is back. Says whether a coordinator is there to hear it, and has recorded the loss.
    pub(crate) fn report_late(&mut self, id: JobId) -> bool {
        let is_heard = self.held && !self.jobs.contains_key(&id);
        let Some(stray) = self.strays.get_mut(&id).filter(|_| is_heard) else { return false };
        stray.is_still = true;
        let outcome = CallOutcome { usage: stray.meter.reading().usage, ..CallOutcome::new(CallEnd::Stopped) };
        self.inbox
            .push(Input::Late(id, if stray.started { Outcome::Call(Box::new(outcome)) } else { Outcome::Stopped }));
        true
    }
}

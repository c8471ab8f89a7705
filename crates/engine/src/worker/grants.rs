//! Passes grants to a call's supervisor, and its readings back. A grant is the amount that a call may spend, and a
//! reading is what it has spent.
//!
//! When the rules lower a grant, they reuse the money as soon as a reading shows the lower grant. So no reading may
//! show a grant that has since been replaced. Each grant therefore has a random token, and readings with any other
//! token are dropped.

use super::{JobUpdate, UpdateSink, error::Result, monitor::Message};
use crate::{log::OrLog, threads::lock};
use greenrail_core::job::Reading;
use greenrail_exec::{self as exec, CallState};
use greenrail_types::{
    ids::JobId,
    money::{Amount, Usage},
};
use std::sync::Mutex;

pub(super) struct Grants {
    job: JobId,
    call: exec::SupervisedCall,
    report: UpdateSink,
    current: Mutex<Current>,
}

struct Current {
    grant: Amount,
    /// `None` until the grant has been sent.
    token: Option<u64>,
    /// What the coordinator already knows.
    reported: Option<Reading>,
}

impl Grants {
    pub(super) fn new(job: JobId, call: exec::SupervisedCall, grant: Amount, report: UpdateSink) -> Self {
        Self { job, call, report, current: Mutex::new(Current { grant, token: None, reported: None }) }
    }

    /// Sends the order's grant, which replaces whatever an earlier coordinator sent, and returns the one in force.
    pub(super) fn begin(&self) -> Result<Amount> {
        let mut current = lock(&self.current);
        if current.token.is_none() {
            let is_new = !self.call.dir().exists();
            self.send(&mut current)?;
            if is_new {
                current.reported = Some(Reading { usage: Usage::default(), grant: current.grant });
            }
        }
        Ok(current.grant)
    }

    pub(super) fn set(&self, grant: Amount) {
        let mut current = lock(&self.current);
        current.grant = grant;
        current.reported = None;
        // A grant can be acknowledged at once if the supervisor has not started, because it reads all earlier messages
        // before any output. If sending fails, the grant is not acknowledged, and a call that needs it ends as over its
        // grant.
        if self.send(&mut current).or_log("send a grant").is_some()
            && matches!(self.call.state(), Ok(CallState::NotStarted))
        {
            self.pass_on(&mut current, Reading { usage: Usage::default(), grant });
        }
    }

    pub(super) fn refuse(&self) {
        // Without the message, the call ends in the same way when its pause runs out.
        self.post(&Message::Refuse).or_log("send the refusal of a grant");
    }

    pub(super) fn on_reading(&self, reading: Reading, token: Option<u64>) {
        let mut current = lock(&self.current);
        if token == current.token {
            self.pass_on(&mut current, reading);
        }
    }

    fn send(&self, current: &mut Current) -> Result<()> {
        let token = fastrand::u64(..);
        self.post(&Message::Grant { grant: current.grant, token })?;
        current.token = Some(token);
        Ok(())
    }

    fn post(&self, message: &Message) -> Result<()> {
        Ok(self.call.send(serde_json::to_value(message)?)?)
    }

    fn pass_on(&self, current: &mut Current, reading: Reading) {
        if current.reported.replace(reading) != Some(reading) {
            (self.report)(JobUpdate::Reading(self.job, reading));
        }
    }
}

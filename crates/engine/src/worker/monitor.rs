//! The code that runs inside an agent's supervisor. It parses the agent's output, meters what it spends, and limits how
//! long it may keep retrying its provider.

use super::error::Result;
use crate::log::OrLog;
use greenrail_agents::{
    adapter::{self, AgentExit, CallRequest, OutputParser},
    event::AgentEvent,
    meter::{self, CallMeter, OutageTimer, ProcessEnding},
};
use greenrail_core::{
    cause::{AgentProblem, Problem, RefusalCause},
    job::{CallEnd, CallLimits, CallOutcome, Reading},
};
use greenrail_exec::{self as exec, EndReason, Monitor, MonitorAction, NoMonitor, Spec, Spool};
use greenrail_types::{
    money::{Amount, Price},
    time::Millis,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::time::{Duration, Instant};
use tracing::{debug, warn};

/// How long a call that has spent its grant stays frozen. A live coordinator answers at once.
const WAIT_FOR_GRANT: Duration = Duration::from_secs(20);
const OVER_GRANT: &str = "over_grant";
/// The interval between ticks if the parser does not need any itself.
const SLOW_TICK: Duration = Duration::from_secs(10);
const STDERR_BYTES: usize = 16 << 10;

/// What the worker tells the monitor at the start.
#[derive(Serialize, Deserialize)]
pub(super) struct MonitorSettings {
    pub(super) request: CallRequest,
    pub(super) limits: CallLimits,
    pub(super) price: Option<Price>,
    pub(super) assumed_price: Option<Price>,
    pub(super) grant: Amount,
    #[serde(default)]
    pub(super) patience: Millis,
    /// Notes to show at the start of the agent's transcript.
    pub(super) notes: Vec<String>,
}

/// What the worker tells the monitor while the agent runs.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Message {
    Grant { grant: Amount, token: u64 },
    Refuse,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Spooled {
    Event(AgentEvent),
    /// `token` is that of the last grant.
    Reading {
        reading: Reading,
        token: Option<u64>,
    },
    /// What the agent is waiting for, or `None` when it makes progress again.
    HeldUp(Option<RefusalCause>),
}

pub(crate) fn for_spec(spec: &Spec) -> std::result::Result<Box<dyn Monitor>, String> {
    let settings = Option::<MonitorSettings>::deserialize(&spec.monitor).map_err(|error| {
        format!("the supervisor cannot read its call ({error}); greenrail may have been upgraded just now, so resume")
    })?;
    let Some(MonitorSettings { request, limits, price, assumed_price, grant, patience, notes }) = settings else {
        return Ok(Box::new(NoMonitor));
    };
    Ok(Box::new(AgentMonitor {
        parser: adapter::for_kind(request.agent.kind).parser(&request),
        meter: CallMeter::new(limits, price, grant).assuming(assumed_price),
        patience: OutageTimer::new(patience),
        began: Instant::now(),
        held_up: None,
        verdict: meter::MeterDecision::GoOn,
        token: None,
        notes,
        stderr: String::new(),
    }))
}

struct AgentMonitor {
    parser: Box<dyn OutputParser>,
    meter: CallMeter,
    patience: OutageTimer,
    began: Instant,
    /// The last [`Spooled::HeldUp`].
    held_up: Option<RefusalCause>,
    verdict: meter::MeterDecision,
    token: Option<u64>,
    notes: Vec<String>,
    /// The end of the agent's stderr.
    stderr: String,
}

impl AgentMonitor {
    fn observe(&mut self, events: Vec<AgentEvent>, spool: &mut Spool) -> MonitorAction {
        let before = self.meter.reading();
        for event in self.notes.drain(..).map(|text| AgentEvent::Note { text }).chain(events) {
            let event = self.patience.observe(event, self.began.elapsed().into());
            let is_session = matches!(event, AgentEvent::Session(_));
            // An answer may be large, so it is kept only twice: in the spool and in the meter.
            let spooled = Spooled::Event(event);
            let value = json!(spooled);
            if let Spooled::Event(event) = spooled {
                self.verdict = self.meter.observe(event);
            }
            if is_session {
                spool.emit_essential(value)
            } else {
                spool.emit(value)
            }
            if self.patience.trouble() != self.held_up.as_ref() {
                self.held_up = self.patience.trouble().cloned();
                spool.emit_essential(json!(Spooled::HeldUp(self.held_up.clone())));
            }
        }
        if self.meter.reading() != before {
            self.spool_reading(spool);
        }
        self.order()
    }

    fn spool_reading(&self, spool: &mut Spool) {
        spool.emit_essential(json!(Spooled::Reading { reading: self.meter.reading(), token: self.token }));
    }

    fn order(&self) -> MonitorAction {
        match self.verdict {
            meter::MeterDecision::GoOn => MonitorAction::Resume,
            meter::MeterDecision::OverGrant => {
                MonitorAction::Pause { limit: WAIT_FOR_GRANT, reason: OVER_GRANT.into() }
            }
            meter::MeterDecision::Finished => MonitorAction::Finished,
            meter::MeterDecision::Stop(_) => MonitorAction::Stop(Value::Null),
        }
    }
}

impl Monitor for AgentMonitor {
    fn stdout(&mut self, line: &str, spool: &mut Spool) -> MonitorAction {
        match self.parser.line(line) {
            events if events.is_empty() => MonitorAction::Continue,
            events => self.observe(events, spool),
        }
    }

    fn stderr(&mut self, line: &str, _spool: &mut Spool) -> MonitorAction {
        self.stderr.extend([line, "\n"]);
        if self.stderr.len() > 2 * STDERR_BYTES {
            self.stderr.drain(..self.stderr.ceil_char_boundary(self.stderr.len() - STDERR_BYTES));
        }
        MonitorAction::Continue
    }

    fn tick_interval(&self) -> Option<Duration> {
        Some(self.parser.tick_interval().unwrap_or(SLOW_TICK))
    }

    fn is_waiting(&self) -> bool {
        self.held_up.is_some()
    }

    fn tick(&mut self, spool: &mut Spool) -> MonitorAction {
        let mut events = self.parser.tick();
        if events.is_empty() {
            events.extend(self.patience.tick(self.began.elapsed().into()));
        }
        self.observe(events, spool)
    }

    fn control(&mut self, message: Value, spool: &mut Spool) -> MonitorAction {
        match serde_json::from_value(message) {
            Ok(Message::Grant { grant, token }) => {
                debug!(?grant, "received a grant");
                self.verdict = self.meter.set_grant(grant);
                self.token = Some(token);
                self.spool_reading(spool);
                self.order()
            }
            Ok(Message::Refuse) if self.verdict != meter::MeterDecision::Finished => {
                MonitorAction::Stop(OVER_GRANT.into())
            }
            Ok(Message::Refuse) => MonitorAction::Continue,
            Err(error) => {
                warn!(%error, "cannot read a message from the coordinator");
                MonitorAction::Continue
            }
        }
    }

    fn end(&mut self, end: &EndReason, spool: &mut Spool) -> Value {
        let (exit, ending) = match end {
            EndReason::Exited { code } => (AgentExit::Code(*code), ProcessEnding::Exited(*code)),
            EndReason::Signaled { signal } => (AgentExit::Signal(*signal), ProcessEnding::Signaled(*signal)),
            EndReason::Deadline => (AgentExit::Stopped, ProcessEnding::Deadline),
            EndReason::Idle => (AgentExit::Stopped, ProcessEnding::Idle),
            EndReason::Lingered => (AgentExit::Stopped, ProcessEnding::Lingered),
            EndReason::Stopped { reason, .. } if reason == OVER_GRANT => (AgentExit::Stopped, ProcessEnding::OverGrant),
            EndReason::Stopped { .. } | EndReason::Broken { .. } => (AgentExit::Stopped, ProcessEnding::Stopped),
            EndReason::CouldNotStart { .. } => return Value::Null,
        };
        let events = self.parser.end(exit, &self.stderr);
        self.observe(events, spool);
        let mut outcome = self.meter.finish(ending, &self.stderr);
        let answer = std::mem::take(&mut outcome.answer);
        let mut summary = json!(outcome);
        summary["answer"] = answer.into();
        summary
    }
}

/// The outcome of a call, as the monitor summed it up. If the supervisor was lost, the outcome is rebuilt from the
/// spooled events as far as possible.
pub(super) fn outcome(
    call: &exec::SupervisedCall,
    limits: CallLimits,
    ended: Option<exec::ProcessOutcome>,
) -> Result<CallOutcome> {
    let summary =
        ended.as_ref().and_then(|ended| CallOutcome::deserialize(&ended.summary).or_log("read the summary of a call"));
    let mut outcome = summary.map_or_else(|| from_spool(call, limits), Ok)?;
    if let Some(exec::ProcessOutcome { end: EndReason::Broken { cause }, .. }) = ended {
        outcome.end = CallEnd::Broken { problem: Problem::Agent { problem: AgentProblem::SupervisorFailed { cause } } };
    }
    Ok(outcome)
}

fn from_spool(call: &exec::SupervisedCall, limits: CallLimits) -> Result<CallOutcome> {
    // Events may have been dropped from a full spool; readings never are.
    let mut meter = CallMeter::new(limits, None, Amount::UNLIMITED);
    let mut usage = Default::default();
    call.spooled(|value| match serde_json::from_value(value) {
        Ok(Spooled::Event(event)) => drop(meter.observe(event)),
        Ok(Spooled::Reading { reading, .. }) => usage = reading.usage,
        Ok(Spooled::HeldUp(_)) => {}
        Err(error) => debug!(%error, "cannot read a line from the supervisor"),
    })?;
    Ok(CallOutcome { usage, ..meter.finish(ProcessEnding::Stopped, "") })
}

//! Follows the events of one call, inside its supervisor. It adds up what the call costs, and decides when the call
//! must pause or end: at its grant (the money and tokens that it may use), at its limits on turns and tool calls, or in
//! a loop.

mod outage;
mod progress;
mod spend;
#[cfg(test)]
mod tests;

pub use outage::OutageTimer;

use crate::event::{AgentEvent, ToolCall};
use greenrail_core::{
    cause::{Crash, LimitReached, ProcessExit},
    job::{CallEnd, CallLimits, CallOutcome, Reading, Session},
};
use greenrail_types::{
    money::{Amount, Price},
    text,
};
use progress::ProgressTracker;
use spend::CallSpend;
use std::collections::VecDeque;

/// The latest distinct commands are kept, as many as the default ceiling on tool calls.
const KEPT_COMMANDS: usize = 400;
/// A long command keeps this much of each end: what runs often follows a long here-document.
const COMMAND_END_CHARS: usize = 400;
const STDERR_CHARS: usize = 2000;
/// An agent over its limit is stopped at its next tool call, which shows that the turn was not its last. One that
/// calls no tool has this many turns to answer in: two, as some agents report a turn only after its tool calls.
const TURNS_TO_ANSWER: u32 = 2;

/// What the supervisor should do now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MeterDecision {
    GoOn,
    /// The call has used up its grant. Pause it, and ask the coordinator for a larger one.
    OverGrant,
    /// The agent has given its answer.
    Finished,
    /// End the call. The first reason to stop is kept, and every later decision repeats it.
    Stop(CallEnd),
}

/// How the agent's process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessEnding {
    Exited(i32),
    /// By a signal that the supervisor did not send.
    Signaled(i32),
    /// It kept running after [`MeterDecision::Finished`], and was stopped.
    Lingered,
    /// It reached the time limit of the call.
    Deadline,
    /// It printed nothing for too long.
    Idle,
    /// On request, or after [`MeterDecision::Stop`].
    Stopped,
    /// It was paused, and no larger grant came.
    OverGrant,
}

#[derive(Clone, Debug)]
pub struct CallMeter {
    limits: CallLimits,
    grant: Amount,
    spend: CallSpend,
    progress: ProgressTracker,
    /// `limits.turns` plus the extensions so far.
    allowed_turns: u32,
    turns: u32,
    tool_calls: u32,
    commands: VecDeque<String>,
    session: Option<Session>,
    answer: Option<String>,
    error: Option<Crash>,
    stop: Option<CallEnd>,
}

impl CallMeter {
    pub fn new(limits: CallLimits, price: Option<Price>, grant: Amount) -> Self {
        Self {
            limits,
            grant,
            spend: CallSpend::new(price),
            progress: ProgressTracker::default(),
            allowed_turns: limits.turns.min(limits.max_turns),
            turns: 0,
            tool_calls: 0,
            commands: VecDeque::new(),
            session: None,
            answer: None,
            error: None,
            stop: None,
        }
    }

    /// Counts tokens at this price, as assumed, wherever the agent reports no cost for them.
    pub fn assuming(mut self, price: Option<Price>) -> Self {
        self.spend.assumed_price = price;
        self
    }

    /// Takes every event, also those that come after a stop: they were paid for too.
    pub fn observe(&mut self, event: AgentEvent) -> MeterDecision {
        match event {
            AgentEvent::Session(session) => self.session = Some(session),
            AgentEvent::Turn => {
                self.turns = self.turns.saturating_add(1);
                self.enforce_turn_limit(self.turns.saturating_sub(TURNS_TO_ANSWER));
            }
            AgentEvent::Tool(call) => self.record_tool_call(&call),
            AgentEvent::CommandEnd(end) if end.refused => self.forget_command(&end.command),
            AgentEvent::Usage { tokens, cost } => self.spend.report(tokens, cost),
            AgentEvent::TotalCost { cost } => self.spend.report_total(cost),
            AgentEvent::Answer { text } => self.answer = Some(text),
            AgentEvent::Refusal(refusal) => self.stop(CallEnd::Refused(refusal)),
            AgentEvent::Error { crash } => self.error = Some(crash),
            AgentEvent::SessionLost => self.stop(CallEnd::SessionLost),
            AgentEvent::UnreadableUsage { problem } => self.stop(CallEnd::Broken { problem }),
            AgentEvent::CommandEnd(_)
            | AgentEvent::Retry { .. }
            | AgentEvent::Message { .. }
            | AgentEvent::Note { .. } => {}
        }
        self.decision()
    }

    /// Raises or lowers the grant, and says whether the call may go on under it.
    pub fn set_grant(&mut self, grant: Amount) -> MeterDecision {
        self.grant = grant;
        self.decision()
    }

    pub fn reading(&self) -> Reading {
        Reading { usage: self.spend.usage(), grant: self.grant }
    }

    /// The outcome, with the answer as the agent gave it. The caller reads the result out of that, and adds the files.
    pub fn finish(&mut self, ending: ProcessEnding, stderr_tail: &str) -> CallOutcome {
        let end = self.end(ending, stderr_tail);
        CallOutcome {
            usage: self.spend.usage(),
            turns: self.turns,
            tool_calls: self.tool_calls,
            commands: self.commands.iter().cloned().collect(),
            session: self.session.clone(),
            answer: self.answer.take().unwrap_or_default(),
            ..CallOutcome::new(end)
        }
    }

    fn end(&self, ending: ProcessEnding, stderr_tail: &str) -> CallEnd {
        let crashed = |exit| {
            let stderr = text::tail(stderr_tail.trim(), STDERR_CHARS).to_owned();
            CallEnd::Crashed { crash: Crash::ExitedAfterAnswer { exit, stderr } }
        };
        match (&self.stop, ending, &self.error) {
            (Some(end), ..) => end.clone(),
            (_, ProcessEnding::Stopped, _) => CallEnd::Stopped,
            (_, ProcessEnding::OverGrant, _) => CallEnd::OverGrant,
            (_, ProcessEnding::Deadline, _) => self.exhausted(LimitReached::Timeout),
            (_, ProcessEnding::Idle, _) => self.exhausted(LimitReached::IdleTimeout),
            (.., Some(error)) => CallEnd::Crashed { crash: error.clone() },
            (_, ProcessEnding::Exited(0) | ProcessEnding::Lingered, _) => CallEnd::Finished,
            (_, ProcessEnding::Exited(code), _) => crashed(ProcessExit::Code(code)),
            (_, ProcessEnding::Signaled(signal), _) => crashed(ProcessExit::Signal(signal)),
        }
    }

    fn decision(&self) -> MeterDecision {
        match &self.stop {
            Some(end) => MeterDecision::Stop(end.clone()),
            None if self.answer.is_some() => MeterDecision::Finished,
            None if self.spend.usage().amount().fits(self.grant) => MeterDecision::GoOn,
            None => MeterDecision::OverGrant,
        }
    }

    fn stop(&mut self, end: CallEnd) {
        self.stop.get_or_insert(end);
    }

    fn exhausted(&self, limit: LimitReached) -> CallEnd {
        CallEnd::Exhausted { progress: self.turns == 0 || self.progress.is_making_progress(), limit }
    }

    /// Whether the limits on turns and tool calls apply. An agent that reports no turns is limited only by time, and
    /// one that has answered or been stopped needs no limit.
    fn is_limited(&self) -> bool {
        self.turns > 0 && self.answer.is_none() && self.stop.is_none()
    }

    fn record_tool_call(&mut self, call: &ToolCall) {
        self.tool_calls = self.tool_calls.saturating_add(1);
        if call.name == "shell" {
            self.keep_command(&call.detail);
        }
        self.progress.record(call, self.turns);
        self.enforce_turn_limit(self.turns);
        if !self.is_limited() {
            return;
        }
        if self.progress.is_looping() {
            let call = text::headline(&format!("{} {}", call.name, text::head(&call.detail, 120)), 120);
            let limit = LimitReached::RepeatedToolCall { call };
            self.stop(CallEnd::Exhausted { progress: false, limit });
        } else if self.tool_calls > self.limits.max_tool_calls {
            self.stop(self.exhausted(LimitReached::ToolCalls { calls: self.limits.max_tool_calls }));
        }
    }

    /// Stops the agent at its limit on turns, or extends that limit if it is making progress. `working` is the number
    /// of turns that are known not to have been its last.
    fn enforce_turn_limit(&mut self, working: u32) {
        if !self.is_limited() || working <= self.allowed_turns {
            return;
        }
        let extended = self.allowed_turns.saturating_add(self.limits.extension).min(self.limits.max_turns);
        if extended == self.allowed_turns {
            self.stop(self.exhausted(LimitReached::Turns { turns: extended }));
        } else if self.progress.earn_extension() {
            self.allowed_turns = extended;
        } else {
            let limit = LimitReached::TurnsWithoutProgress { turns: self.allowed_turns };
            self.stop(CallEnd::Exhausted { progress: false, limit });
        }
    }

    fn keep_command(&mut self, line: &str) {
        self.forget_command(line);
        if self.commands.len() == KEPT_COMMANDS {
            self.commands.pop_front();
        }
        self.commands.push_back(shortened(line));
    }

    /// The kept commands serve as evidence for acceptance criteria, so a command that never ran must not stay among
    /// them.
    fn forget_command(&mut self, line: &str) {
        let command = shortened(line);
        self.commands.retain(|kept| *kept != command);
    }
}

fn shortened(command: &str) -> String {
    if command.chars().nth(2 * COMMAND_END_CHARS).is_none() {
        command.to_owned()
    } else {
        format!("{} {}", text::head(command, COMMAND_END_CHARS), text::tail(command, COMMAND_END_CHARS))
    }
}

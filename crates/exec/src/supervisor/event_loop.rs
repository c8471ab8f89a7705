//! The supervisor's event loop. It reacts to the program's output, the coordinator's requests, the monitor's actions
//! and the time limits, and moves the call through its [`ProgramPhase`]s until every process has ended.

use super::{
    events::EventSources,
    limits::{TimeLimits, Timer},
    recorder::Recorder,
    stream::{CHUNK_BYTES, OutputStream, StreamKind},
    tree::ProcessTree,
};
use crate::{
    EndReason, Monitor, MonitorAction, ProcessOutcome, Spec, Spool, StoppedBy,
    layout::{CallIdentity, Handoff, InboxRequest},
    network::Gateway,
    processes,
};
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use rustix::process::Signal;
use serde_json::Value;
use tracing::debug;

/// Any error in the loop becomes the text of [`EndReason::Broken`], so its type does not matter.
type LoopResult<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// How much is read from a pipe after all the call's processes have ended. No pipe holds more. If more arrives, it
/// comes from a process outside the call, which is not waited for.
const LAST_OUTPUT_BYTES: usize = 1 << 20;

/// The state of the supervised program. `until` is when the supervisor takes the next step.
enum ProgramPhase {
    Running,
    /// The monitor has frozen the processes. If it does not resume them in time, the call is stopped for `reason`.
    Paused {
        until: Timer,
        reason: Value,
    },
    /// The work is done, but processes remain: the agent sent its result, or the program exited and left children.
    Lingering {
        until: Timer,
    },
    /// SIGTERM has been sent, and SIGKILL comes next.
    Terminating {
        until: Timer,
    },
}

struct EventLoop<'a> {
    spec: &'a Spec,
    events: EventSources,
    recorder: &'a mut Recorder,
    monitor: &'a mut dyn Monitor,
    spool: &'a mut Spool,
    tree: &'a mut ProcessTree,
    limits: &'a mut TimeLimits,
    streams: [OutputStream; 2],
    phase: ProgramPhase,
    next_tick: Option<Timer>,
    /// Why the supervisor ended the call, if it did.
    cause: Option<EndReason>,
}

/// Runs the program to its end, makes sure that none of its processes is left, and returns the outcome.
pub(super) fn run(
    handoff: &Handoff,
    identity: CallIdentity,
    mut events: EventSources,
    mut recorder: Recorder,
    mut monitor: Box<dyn Monitor>,
) -> ProcessOutcome {
    let spec = &handoff.spec;

    let mut spool = Spool::default();
    let mut limits = TimeLimits::start(spec);
    let mut tree = None;
    let gateway = spec.network.clone().map(Gateway::new);
    let end = catch_failure(|| {
        // Read the requests that came before the start. A stop keeps the program from running; messages wait for it.
        let mut early_messages = Vec::new();
        while let Some(request) = events.next_request()? {
            match request {
                InboxRequest::Stop(reason) => return Ok(EndReason::Stopped { by: StoppedBy::Request, reason }),
                InboxRequest::Control(message) => early_messages.push(message),
            }
        }
        let (spawned, [stdout, stderr], sandbox) = match ProcessTree::spawn(handoff, identity) {
            Ok(started) => started,
            Err(error) => return Ok(error.into()),
        };
        let tree = tree.insert(spawned);
        if let Some(gateway) = &gateway {
            gateway.serve(greenrail_os::view_listeners(&sandbox)?)?;
        }
        let masker = &recorder.masker;
        let mut event_loop = EventLoop {
            streams: [
                OutputStream::new(StreamKind::Stdout, stdout, masker)?,
                OutputStream::new(StreamKind::Stderr, stderr, masker)?,
            ],
            next_tick: monitor.tick_interval().map(Timer::after),
            spec,
            events,
            recorder: &mut recorder,
            monitor: monitor.as_mut(),
            spool: &mut spool,
            tree,
            limits: &mut limits,
            phase: ProgramPhase::Running,
            cause: None,
        };
        for message in early_messages {
            event_loop.on_request(InboxRequest::Control(message))?;
        }
        event_loop.run_to_end()
    });
    let survivors = match &mut tree {
        Some(tree) => tree.kill(),
        None => Vec::new(),
    };
    let mut end = end.unwrap_or_else(|broken| broken);
    let mut summary = Value::Null;
    let closed = catch_failure(|| {
        summary = monitor.end(&end, &mut spool);
        drop(monitor);
        Ok(recorder.spool(&mut spool)?)
    });
    if let Err(broken) = closed {
        end = broken;
    }
    recorder.outcome(
        end,
        limits.elapsed(),
        summary,
        survivors,
        &gateway.map(|gateway| gateway.refused()).unwrap_or_default(),
    )
}

/// Runs `work`, and turns an error or a panic into [`EndReason::Broken`]. Neither may leave the processes running, or
/// the call without an outcome.
fn catch_failure<T>(work: impl FnOnce() -> LoopResult<T>) -> Result<T, EndReason> {
    let cause = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("a bug in greenrail: {}", text.unwrap_or("the supervisor panicked"))
        }
    };
    Err(EndReason::Broken { cause })
}

impl EventLoop<'_> {
    fn run_to_end(&mut self) -> LoopResult<EndReason> {
        loop {
            self.recorder.spool(self.spool)?;
            if self.monitor.is_waiting() {
                self.limits.pause();
            } else if !matches!(self.phase, ProgramPhase::Paused { .. }) {
                self.limits.resume();
            }
            let pipes: Vec<_> = self.streams.iter().filter_map(OutputStream::fd).collect();
            let woken = self.events.wait(&pipes, self.timeout())?;
            for index in 0..self.streams.len() {
                self.read(index)?;
            }
            if self.tree.reap_ended()? {
                break;
            }
            self.on_exit()?;
            if woken.stop_signal {
                self.interrupt(StoppedBy::Signal, Value::Null)?;
            }
            while woken.inbox
                && let Some(request) = self.events.next_request()?
            {
                self.on_request(request)?;
            }
            if matches!(self.phase, ProgramPhase::Terminating { until } if until.left().is_zero()) {
                self.tree.kill();
                break;
            }
            self.on_timers()?;
        }
        self.read_the_rest()?;
        Ok(self.cause.take().or(self.tree.exit.clone()).ok_or("the program ended without a status")?)
    }

    /// How long the loop may wait before a timer is due.
    fn timeout(&self) -> Duration {
        let phase = match &self.phase {
            ProgramPhase::Running => self.limits.nearest().1,
            // On macOS no signal tells us that an orphan has ended, so we have to poll.
            ProgramPhase::Terminating { until } if !greenrail_os::ADOPTS_ORPHANS => {
                until.left().min(processes::POLL_INTERVAL)
            }
            ProgramPhase::Paused { until, .. }
            | ProgramPhase::Lingering { until }
            | ProgramPhase::Terminating { until } => until.left(),
        };
        self.next_tick.map_or(phase, |tick| tick.left().min(phase))
    }

    /// Reads one chunk only, so that a flood of output cannot keep the limits from being checked. Returns whether there
    /// was one.
    fn read(&mut self, index: usize) -> LoopResult<bool> {
        let Some(masked) = self.streams[index].read()? else { return Ok(false) };
        self.on_output(index, &masked)?;
        Ok(true)
    }

    fn read_the_rest(&mut self) -> LoopResult {
        self.phase = ProgramPhase::Terminating { until: Timer::after(Duration::ZERO) };
        for index in 0..self.streams.len() {
            for _ in 0..=LAST_OUTPUT_BYTES / CHUNK_BYTES {
                if !self.read(index)? {
                    break;
                }
            }
            let rest = self.streams[index].close();
            self.on_output(index, &rest)?;
        }
        Ok(())
    }

    fn on_output(&mut self, index: usize, masked: &[u8]) -> LoopResult {
        let source = self.streams[index].source;
        if !masked.is_empty() {
            self.limits.saw_output();
            self.recorder.output(source, masked)?;
        }
        let mut actions = Vec::new();
        if self.monitor.reads_lines() {
            self.streams[index].lines(masked, |line| {
                let action = match source {
                    StreamKind::Stdout => self.monitor.stdout(line, self.spool),
                    StreamKind::Stderr => self.monitor.stderr(line, self.spool),
                };
                if action != MonitorAction::Continue {
                    actions.push(action);
                }
            });
        }
        for action in actions {
            self.apply_action(action)?;
        }
        Ok(())
    }

    /// Once the program has exited, its children may stay only to finish its output.
    fn on_exit(&mut self) -> LoopResult {
        if self.tree.exit.is_some() {
            self.linger()?;
            if self.streams.iter().all(|stream| stream.fd().is_none()) {
                self.terminate()?;
            }
        }
        Ok(())
    }

    fn on_request(&mut self, request: InboxRequest) -> LoopResult {
        match request {
            InboxRequest::Stop(reason) => self.interrupt(StoppedBy::Request, reason),
            InboxRequest::Control(message) => {
                let action = self.monitor.control(message, self.spool);
                self.apply_action(action)
            }
        }
    }

    fn on_timers(&mut self) -> LoopResult {
        if self.next_tick.is_some_and(|tick| tick.left().is_zero()) {
            let action = self.monitor.tick(self.spool);
            self.next_tick = self.monitor.tick_interval().map(Timer::after);
            self.apply_action(action)?;
        }
        match &self.phase {
            ProgramPhase::Running => match self.limits.nearest() {
                (limit, Duration::ZERO) => self.stop(limit),
                _ => Ok(()),
            },
            ProgramPhase::Paused { until, reason } if until.left().is_zero() => {
                self.apply_action(MonitorAction::Stop(reason.clone()))
            }
            ProgramPhase::Lingering { until } if until.left().is_zero() => self.end_lingering(),
            _ => Ok(()),
        }
    }

    fn apply_action(&mut self, action: MonitorAction) -> LoopResult {
        match action {
            MonitorAction::Pause { limit, reason } if matches!(self.phase, ProgramPhase::Running) => {
                self.tree.freeze()?;
                self.limits.pause();
                self.phase = ProgramPhase::Paused { until: Timer::after(limit), reason };
                Ok(())
            }
            MonitorAction::Continue | MonitorAction::Pause { .. } => Ok(()),
            MonitorAction::Resume => self.resume(),
            MonitorAction::Finished => self.linger(),
            MonitorAction::Stop(reason) => self.stop(EndReason::Stopped { by: StoppedBy::Monitor, reason }),
        }
    }

    fn resume(&mut self) -> LoopResult {
        if matches!(self.phase, ProgramPhase::Paused { .. }) {
            self.tree.signal(&[Signal::CONT])?;
            self.limits.resume();
            self.phase = ProgramPhase::Running;
        }
        Ok(())
    }

    fn linger(&mut self) -> LoopResult {
        self.resume()?;
        if matches!(self.phase, ProgramPhase::Running) {
            self.phase = ProgramPhase::Lingering { until: Timer::after(self.spec.linger_grace) };
        }
        Ok(())
    }

    fn end_lingering(&mut self) -> LoopResult {
        if self.tree.exit.is_some() { self.terminate() } else { self.stop(EndReason::Lingered) }
    }

    /// Handles a request or a signal to stop. If the work is already done, the call does not count as stopped.
    fn interrupt(&mut self, by: StoppedBy, reason: Value) -> LoopResult {
        match self.phase {
            ProgramPhase::Running | ProgramPhase::Paused { .. } => self.stop(EndReason::Stopped { by, reason }),
            ProgramPhase::Lingering { .. } => self.end_lingering(),
            ProgramPhase::Terminating { .. } => Ok(()),
        }
    }

    fn stop(&mut self, cause: EndReason) -> LoopResult {
        debug!(%cause, "stopping the supervised program");
        self.cause.get_or_insert(cause);
        self.terminate()
    }

    fn terminate(&mut self) -> LoopResult {
        if !matches!(self.phase, ProgramPhase::Terminating { .. }) {
            // A frozen process handles SIGTERM only after SIGCONT.
            self.tree.signal(&[Signal::TERM, Signal::CONT])?;
            self.phase = ProgramPhase::Terminating { until: Timer::after(self.spec.term_grace) };
        }
        Ok(())
    }
}

//! The supervisor's loop: what output, requests, verdicts and timers do to a call.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;

use super::events::Events;
use super::limits::{Limits, Timer};
use super::record::Record;
use super::stream::{CHUNK_BYTES, Source, Stream};
use super::tree::Tree;
use crate::layout::{Handoff, Owner, Request};
use crate::{EndReason, Monitor, MonitorAction, ProcessOutcome, Spec, Spool, StoppedBy, procs};

/// Whatever goes wrong here ends up as the text of [`EndReason::Broken`].
type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The most that a pipe holds. Past it, the writer is a process outside the call, and is not waited for.
const LAST_OUTPUT_BYTES: usize = 1 << 20;

enum Phase {
    Running,
    Paused {
        until: Timer,
        reason: Value,
    },
    /// The agent sent its result, or the program exited and left children.
    Lingering {
        until: Timer,
    },
    /// SIGTERM has been sent.
    Terminating {
        until: Timer,
    },
}

struct Watch<'a> {
    spec: &'a Spec,
    events: Events,
    record: &'a mut Record,
    monitor: &'a mut dyn Monitor,
    spool: &'a mut Spool,
    tree: &'a mut Tree,
    limits: &'a mut Limits,
    streams: [Stream; 2],
    phase: Phase,
    next_tick: Option<Timer>,
    /// Why the supervisor ended the call, if it did.
    cause: Option<EndReason>,
}

pub(super) fn run(
    handoff: &Handoff,
    owner: Owner,
    mut events: Events,
    mut record: Record,
    monitor: Result<Box<dyn Monitor>, String>,
) -> ProcessOutcome {
    let spec = &handoff.spec;
    let mut monitor = match monitor {
        Ok(monitor) => monitor,
        Err(cause) => {
            return record.outcome(EndReason::CouldNotStart { cause }, Duration::ZERO, Value::Null, Vec::new());
        }
    };
    let mut spool = Spool::default();
    let mut limits = Limits::start(spec);
    let mut tree = None;
    let end = guarded(|| {
        let mut early = Vec::new();
        while let Some(request) = events.next_request()? {
            match request {
                Request::Stop(reason) => return Ok(EndReason::Stopped { by: StoppedBy::Request, reason }),
                Request::Control(message) => early.push(message),
            }
        }
        let (spawned, [stdout, stderr]) = match Tree::spawn(handoff, owner) {
            Ok(started) => started,
            Err(cause) => return Ok(EndReason::CouldNotStart { cause }),
        };
        let tree = tree.insert(spawned);
        let masker = &record.masker;
        let mut watch = Watch {
            streams: [Stream::new(Source::Stdout, stdout, masker)?, Stream::new(Source::Stderr, stderr, masker)?],
            next_tick: monitor.tick_interval().map(Timer::after),
            spec,
            events,
            record: &mut record,
            monitor: monitor.as_mut(),
            spool: &mut spool,
            tree,
            limits: &mut limits,
            phase: Phase::Running,
            cause: None,
        };
        early.into_iter().try_for_each(|message| watch.on_request(Request::Control(message)))?;
        watch.until_the_end()
    });
    let survivors = match &mut tree {
        Some(tree) => tree.kill(),
        None => Vec::new(),
    };
    let mut end = end.unwrap_or_else(|broken| broken);
    let mut summary = Value::Null;
    let closed = guarded(|| {
        summary = monitor.end(&end, &mut spool);
        Ok(record.spool(&mut spool)?)
    });
    if let Err(broken) = closed {
        end = broken;
    }
    record.outcome(end, limits.elapsed(), summary, survivors)
}

/// Neither an error nor a monitor's panic may leave the processes running and the call without an outcome.
fn guarded<T>(work: impl FnOnce() -> Fallible<T>) -> Result<T, EndReason> {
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

impl Watch<'_> {
    fn until_the_end(&mut self) -> Fallible<EndReason> {
        loop {
            self.record.spool(self.spool)?;
            if self.monitor.is_waiting() {
                self.limits.pause();
            } else if !matches!(self.phase, Phase::Paused { .. }) {
                self.limits.resume();
            }
            let pipes: Vec<_> = self.streams.iter().filter_map(Stream::fd).collect();
            let woken = self.events.wait(&pipes, self.timeout())?;
            for index in 0..self.streams.len() {
                self.read(index)?;
            }
            if self.tree.collect()? {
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
            if matches!(self.phase, Phase::Terminating { until } if until.left().is_zero()) {
                self.tree.kill();
                break;
            }
            self.on_timers()?;
        }
        self.read_the_rest()?;
        Ok(self.cause.take().or(self.tree.exit.clone()).ok_or("the program ended without a status")?)
    }

    fn timeout(&self) -> Duration {
        let phase = match &self.phase {
            Phase::Running => self.limits.nearest().1,
            // Only a subreaper hears of the end of orphans.
            Phase::Terminating { until } if !greenrail_os::ADOPTS_ORPHANS => until.left().min(procs::RECHECK),
            Phase::Paused { until, .. } | Phase::Lingering { until } | Phase::Terminating { until } => until.left(),
        };
        self.next_tick.map_or(phase, |tick| tick.left().min(phase))
    }

    /// Takes one chunk, so that a flood of output cannot starve the limits. Says whether there was one.
    fn read(&mut self, index: usize) -> Fallible<bool> {
        let Some(masked) = self.streams[index].read()? else { return Ok(false) };
        self.on_output(index, &masked)?;
        Ok(true)
    }

    fn read_the_rest(&mut self) -> Fallible {
        self.phase = Phase::Terminating { until: Timer::after(Duration::ZERO) };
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

    fn on_output(&mut self, index: usize, masked: &[u8]) -> Fallible {
        let source = self.streams[index].source;
        if !masked.is_empty() {
            self.limits.saw_output();
            self.record.output(source, masked)?;
        }
        let mut verdicts = Vec::new();
        if self.monitor.reads_lines() {
            self.streams[index].lines(masked, |line| {
                let verdict = match source {
                    Source::Stdout => self.monitor.stdout(line, self.spool),
                    Source::Stderr => self.monitor.stderr(line, self.spool),
                };
                verdicts.extend((verdict != MonitorAction::Continue).then_some(verdict));
            });
        }
        verdicts.into_iter().try_for_each(|verdict| self.obey(verdict))
    }

    /// Once the program has exited, its children may stay only to finish its output.
    fn on_exit(&mut self) -> Fallible {
        if self.tree.exit.is_some() {
            self.linger()?;
            if self.streams.iter().all(|stream| stream.fd().is_none()) {
                self.terminate()?;
            }
        }
        Ok(())
    }

    fn on_request(&mut self, request: Request) -> Fallible {
        match request {
            Request::Stop(reason) => self.interrupt(StoppedBy::Request, reason),
            Request::Control(message) => {
                let verdict = self.monitor.control(message, self.spool);
                self.obey(verdict)
            }
        }
    }

    fn on_timers(&mut self) -> Fallible {
        if self.next_tick.is_some_and(|tick| tick.left().is_zero()) {
            let verdict = self.monitor.tick(self.spool);
            self.next_tick = self.monitor.tick_interval().map(Timer::after);
            self.obey(verdict)?;
        }
        match &self.phase {
            Phase::Running => match self.limits.nearest() {
                (limit, Duration::ZERO) => self.stop(limit),
                _ => Ok(()),
            },
            Phase::Paused { until, reason } if until.left().is_zero() => self.obey(MonitorAction::Stop(reason.clone())),
            Phase::Lingering { until } if until.left().is_zero() => self.end_lingering(),
            _ => Ok(()),
        }
    }

    fn obey(&mut self, verdict: MonitorAction) -> Fallible {
        match verdict {
            MonitorAction::Pause { limit, reason } if matches!(self.phase, Phase::Running) => {
                self.tree.freeze()?;
                self.limits.pause();
                self.phase = Phase::Paused { until: Timer::after(limit), reason };
                Ok(())
            }
            MonitorAction::Continue | MonitorAction::Pause { .. } => Ok(()),
            MonitorAction::Resume => self.resume(),
            MonitorAction::Finished => self.linger(),
            MonitorAction::Stop(reason) => self.stop(EndReason::Stopped { by: StoppedBy::Monitor, reason }),
        }
    }

    fn resume(&mut self) -> Fallible {
        if matches!(self.phase, Phase::Paused { .. }) {
            self.tree.signal(&[Signal::CONT])?;
            self.limits.resume();
            self.phase = Phase::Running;
        }
        Ok(())
    }

    fn linger(&mut self) -> Fallible {
        self.resume()?;
        if matches!(self.phase, Phase::Running) {
            self.phase = Phase::Lingering { until: Timer::after(self.spec.linger_grace) };
        }
        Ok(())
    }

    fn end_lingering(&mut self) -> Fallible {
        if self.tree.exit.is_some() { self.terminate() } else { self.stop(EndReason::Lingered) }
    }

    /// A stop from outside does not turn work that is already done into a stopped call.
    fn interrupt(&mut self, by: StoppedBy, reason: Value) -> Fallible {
        match self.phase {
            Phase::Running | Phase::Paused { .. } => self.stop(EndReason::Stopped { by, reason }),
            Phase::Lingering { .. } => self.end_lingering(),
            Phase::Terminating { .. } => Ok(()),
        }
    }

    fn stop(&mut self, cause: EndReason) -> Fallible {
        self.cause.get_or_insert(cause);
        self.terminate()
    }

    fn terminate(&mut self) -> Fallible {
        if !matches!(self.phase, Phase::Terminating { .. }) {
            // A stopped process acts on SIGTERM only once it goes on.
            self.tree.signal(&[Signal::TERM, Signal::CONT])?;
            self.phase = Phase::Terminating { until: Timer::after(self.spec.term_grace) };
        }
        Ok(())
    }
}

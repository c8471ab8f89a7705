//! The real supervisor with a scripted monitor, for this crate's tests. The monitor obeys words that it reads on the
//! program's stdout or gets as control messages, and spools all that it sees.

use std::{path::PathBuf, time::Duration};

use greenrail_exec::{EndReason, Monitor, MonitorAction, NoMonitor, Spec, Spool, supervise};
use serde_json::{Value, json};

struct Scripted {
    tick: Option<Duration>,
    lines: usize,
    longest: usize,
}

fn action_for(word: &str) -> MonitorAction {
    match word {
        "pause" => MonitorAction::Pause { limit: Duration::MAX, reason: json!("unused") },
        "pause briefly" => MonitorAction::Pause { limit: Duration::from_millis(30), reason: json!("no grant") },
        "resume" => MonitorAction::Resume,
        "finished" => MonitorAction::Finished,
        "stop" => MonitorAction::Stop(json!("told to")),
        "panic" => panic!("scripted panic"),
        _ => MonitorAction::Continue,
    }
}

impl Monitor for Scripted {
    fn stdout(&mut self, line: &str, spool: &mut Spool) -> MonitorAction {
        self.lines += 1;
        self.longest = self.longest.max(line.len());
        match line {
            "usage" => spool.emit_essential(json!(line)),
            _ if line.len() < 1000 => spool.emit(json!(line)),
            _ => {}
        }
        action_for(line)
    }

    fn stderr(&mut self, line: &str, spool: &mut Spool) -> MonitorAction {
        spool.emit(json!({ "stderr": line }));
        MonitorAction::Continue
    }

    fn tick_interval(&self) -> Option<Duration> {
        self.tick
    }

    fn tick(&mut self, spool: &mut Spool) -> MonitorAction {
        spool.emit(json!("tick"));
        MonitorAction::Continue
    }

    fn control(&mut self, message: Value, spool: &mut Spool) -> MonitorAction {
        spool.emit(json!({ "control": message }));
        action_for(message.as_str().unwrap_or_default())
    }

    fn end(&mut self, _: &EndReason, _: &mut Spool) -> Value {
        json!({ "lines": self.lines, "longest": self.longest })
    }
}

fn monitor(spec: &Spec) -> Result<Box<dyn Monitor>, String> {
    match &spec.monitor {
        Value::Null => Ok(Box::new(NoMonitor)),
        Value::Object(_) => {
            let tick = spec.monitor["tick_ms"].as_u64().map(Duration::from_millis);
            Ok(Box::new(Scripted { tick, lines: 0, longest: 0 }))
        }
        other => Err(format!("no such monitor: {other}")),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = PathBuf::from(std::env::args_os().nth(1).ok_or("give the call's directory")?);
    Ok(supervise(&dir, |spec, _| monitor(spec))?)
}

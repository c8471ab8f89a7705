//! Turns the files that a job's programs wrote into entries for a reader: `logs`, the dashboard, or a pane.

use crate::{
    error::{Error, Result},
    worker::logs::{self, Part, PartKind},
};
use greenrail_agents::event::AgentEvent;
use greenrail_types::time::Millis;
use serde::Serialize;
use std::{path::Path, time::Duration};

/// How often a follower looks for jobs that have started. It is no part of the run, which never waits for it.
pub(crate) const LOOK_AGAIN: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LogEntry {
    /// What the following entries come from.
    Heading {
        title: String,
    },
    Prompt {
        text: String,
    },
    /// A line that a program printed.
    Output {
        text: String,
    },
    /// How the program ended.
    End {
        ok: bool,
        status: String,
        took_ms: u64,
    },
    #[serde(untagged)]
    Agent(AgentEvent),
}

pub(crate) fn show_part(
    job_dir: &Path,
    title: &str,
    part: &Part,
    (follow, raw): (bool, bool),
    emit: &mut dyn FnMut(LogEntry),
) -> Result<()> {
    show_start(job_dir, title, part, emit);
    if part.kind == PartKind::Agent && !raw {
        part.events(follow, |event| emit(LogEntry::Agent(event))).map_err(Error::failed)?;
    } else {
        show_output(part, follow, emit)?;
    }
    show_end(part, raw, emit);
    Ok(())
}

pub(crate) fn show_start(job_dir: &Path, title: &str, part: &Part, emit: &mut dyn FnMut(LogEntry)) {
    let title = match part.kind {
        PartKind::Agent | PartKind::Check => title.to_owned(),
        PartKind::Setup => format!("set-up for {title}: {}", part.command().join(" ")),
        PartKind::PreCommit | PartKind::CommitMsg => format!("{title}: {}", part.name),
    };
    emit(LogEntry::Heading { title });
    if part.kind == PartKind::Agent {
        logs::prompt(job_dir).into_iter().for_each(|text| emit(LogEntry::Prompt { text }));
    }
}

fn show_output(part: &Part, follow: bool, emit: &mut dyn FnMut(LogEntry)) -> Result<()> {
    let mut line = Vec::new();
    let mut flush = |line: &mut Vec<u8>| {
        emit(LogEntry::Output { text: String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']).to_owned() });
        line.clear();
    };
    let read = part.output(follow, |chunk| {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend(piece);
            if piece.ends_with(b"\n") {
                flush(&mut line);
            }
        }
    });
    if !line.is_empty() {
        flush(&mut line);
    }
    read.map_err(Error::failed)
}

pub(crate) fn show_end(part: &Part, raw: bool, emit: &mut dyn FnMut(LogEntry)) {
    let Some(outcome) = part.outcome() else { return };
    let ok = !part.has_failed();
    // An agent's events come from its stdout alone, and the cause of a crash is seldom there.
    if !ok && !raw && part.kind == PartKind::Agent {
        outcome.stderr_tail.lines().for_each(|line| emit(LogEntry::Output { text: line.to_owned() }));
    }
    emit(LogEntry::End { ok, status: outcome.end.to_string(), took_ms: Millis::from(outcome.duration).0 });
}

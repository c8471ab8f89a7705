//! What a run's agents, checks and set-up said, job by job.

use super::Service;
use crate::{
    error::{Error, Result},
    journal,
    worker::logs::{self, Part, PartKind},
};
use greenrail_agents::event::AgentEvent;
use greenrail_core::run::Event;
use greenrail_exec::{End, Place};
use greenrail_types::{
    ids::{RunId, TaskId},
    time::Millis,
};
use serde::Serialize;
use std::{collections::HashSet, path::Path, thread, time::Duration};

/// How often a follower looks for jobs that have started. It is no part of the run, which never waits for it.
pub(crate) const LOOK_AGAIN: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Serialize)]
pub struct LogLine {
    pub job: u32,
    /// The first of `tasks`.
    pub task: Option<String>,
    pub tasks: Vec<String>,
    #[serde(flatten)]
    pub entry: LogEntry,
}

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

impl Service {
    /// Gives each entry in turn, for the whole run or one task. With `follow`, goes on while the run is held.
    /// With `raw`, an agent's output is given as it printed it, not as events.
    pub fn logs(
        &self,
        id: &RunId,
        task: Option<&TaskId>,
        follow: bool,
        raw: bool,
        sink: &mut dyn FnMut(LogLine),
    ) -> Result<()> {
        let store = self.store()?;
        if let Some(task) = task.filter(|task| !matches!(task.as_str(), "plan" | "final")) {
            self.load(id)?.require_task(task)?;
        }
        let mut seq = 0;
        let mut jobs = Vec::new();
        let mut shown = HashSet::new();
        loop {
            let live = follow && store.is_held(id)?;
            let mut ended = HashSet::new();
            for record in journal::records(&*store, id, seq)? {
                seq += 1;
                match record.event {
                    Event::JobStarted { id, job } => {
                        jobs.extend(job.heading().map(|(tasks, title)| (id, tasks, title)))
                    }
                    Event::JobEnded { id, .. } => drop(ended.insert(id)),
                    _ => {}
                }
            }
            jobs.retain(|(_, tasks, _)| task.is_none_or(|task| tasks.contains(task)));
            for (job, tasks, title) in &jobs {
                let names: Vec<_> = tasks.iter().map(ToString::to_string).collect();
                let mut emit =
                    |entry| sink(LogLine { job: job.0, task: names.first().cloned(), tasks: names.clone(), entry });
                let fetch = || self.job_dir(id, *job, Duration::ZERO);
                let dir = fetch()?;
                for part in logs::parts(&dir).into_iter().filter(|part| shown.insert((*job, part.name.clone()))) {
                    if live && part.is_copy_of_open_job() {
                        show_start(&dir, title, &part, &mut emit);
                        follow_copy(&part, raw, &|| fetch().and_then(|_| Ok(store.is_held(id)?)), &mut emit)?;
                    } else {
                        show_part(&dir, title, &part, (live, raw), &mut emit)?;
                    }
                }
            }
            jobs.retain(|(job, ..)| !ended.contains(job));
            if !live {
                return Ok(());
            }
            thread::sleep(LOOK_AGAIN);
        }
    }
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

/// Follows a part that runs on another machine. `fetch` brings what is new, and says whether to go on.
fn follow_copy(part: &Part, raw: bool, fetch: &dyn Fn() -> Result<bool>, emit: &mut dyn FnMut(LogEntry)) -> Result<()> {
    let mut at = 0;
    let mut goes_on = true;
    loop {
        let is_running = goes_on && part.is_running();
        let (page, entries) = super::log_page::read(part, raw, Place::After(at))?;
        entries.into_iter().for_each(&mut *emit);
        at = page.to;
        if !page.more && !is_running {
            show_end(part, raw, emit);
            return Ok(());
        } else if !page.more {
            thread::sleep(LOOK_AGAIN);
            goes_on = fetch()?;
        }
    }
}

fn show_start(job_dir: &Path, title: &str, part: &Part, emit: &mut dyn FnMut(LogEntry)) {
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

pub(super) fn show_end(part: &Part, raw: bool, emit: &mut dyn FnMut(LogEntry)) {
    let Some(outcome) = part.outcome() else { return };
    let ok = matches!(outcome.end, End::Exited { code: 0 } | End::Lingered);
    // An agent's events come from its stdout alone, and the cause of a crash is seldom there.
    if !ok && !raw && part.kind == PartKind::Agent {
        outcome.stderr_tail.lines().for_each(|line| emit(LogEntry::Output { text: line.to_owned() }));
    }
    emit(LogEntry::End { ok, status: outcome.end.to_string(), took_ms: Millis::from(outcome.duration).0 });
}

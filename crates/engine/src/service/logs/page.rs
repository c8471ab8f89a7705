//! One job's log, a page at a time: the cost of a page does not grow with the log.

use crate::{
    error::Result,
    log::OrLog,
    options::OutputFormat,
    service::Service,
    transcript::{LogEntry, show_end},
    worker::logs::{self, Part, PartKind},
};
use greenrail_exec::PagePosition;
use greenrail_types::ids::{JobId, RunId};
use serde::Serialize;
use std::{path::Path, time::Duration};

#[derive(Clone, Debug, Default)]
pub struct LogQuery {
    /// One of [`LogPage::parts`]; by default the last.
    pub part: Option<String>,
    /// Whether to show an agent's output as it printed it, instead of as events. Positions in the two forms differ.
    pub raw: bool,
    pub place: PagePosition,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct LogPage {
    /// The programs that the job has started, in order, such as `setup-1` and `agent`.
    pub parts: Vec<String>,
    /// The program that this page is from. `None` until the job has started one.
    pub part: Option<String>,
    /// The last page of a program that has ended closes with [`LogEntry::EndReason`].
    pub entries: Vec<LogEntry>,
    /// Where this page starts, to pass in `PagePosition::Before`. At 0 there is no earlier page.
    pub from: u64,
    /// Where this page ends, to pass in `PagePosition::After`.
    pub to: u64,
    /// Whether a next page is available already.
    pub more: bool,
    pub running: bool,
    /// True for a running `command` agent that has reported no event yet. Only `raw` shows what it prints.
    pub prefers_raw: bool,
}

impl Service {
    pub fn log_page(&self, id: &RunId, job: JobId, query: &LogQuery) -> Result<LogPage> {
        let all = logs::parts(&self.job_dir(id, job, Duration::ZERO)?);
        let Some(part) = all.iter().rfind(|part| query.part.as_ref().is_none_or(|name| *name == part.name)) else {
            return Ok(LogPage::default());
        };
        // Ask this before reading, so that the end is never reported before the last lines.
        let running = part.is_running();
        let format = OutputFormat::raw_if(query.raw);
        let (page, mut entries) = read(part, format, query.place)?;
        if page.dropped > 0 {
            let at = if matches!(query.place, PagePosition::After(_)) { 0 } else { entries.len() };
            entries.insert(at, LogEntry::Output { text: greenrail_exec::dropped_note(page.dropped) });
        }
        if !running && !page.more {
            show_end(part, format, &mut |entry| entries.push(entry));
        }
        Ok(LogPage {
            prefers_raw: running && page.from == 0 && last_activity(&entries).is_none() && part.prints_plain_text(),
            parts: all.iter().map(|part| part.name.clone()).collect(),
            part: Some(part.name.clone()),
            entries,
            from: page.from,
            to: page.to,
            more: page.more,
            running,
        })
    }
}

pub(crate) fn read(
    part: &Part,
    format: OutputFormat,
    place: PagePosition,
) -> Result<(greenrail_exec::OutputPage, Vec<LogEntry>)> {
    if part.kind == PartKind::Agent && format == OutputFormat::Events {
        let (page, events) = part.event_page(place)?;
        return Ok((page, events.into_iter().map(LogEntry::Agent).collect()));
    }
    let page = part.output_page(place)?;
    let lines =
        String::from_utf8_lossy(&page.bytes).lines().map(|line| LogEntry::Output { text: line.into() }).collect();
    Ok((page, lines))
}

/// The last thing that a job did or printed.
pub(crate) fn activity(job_dir: &Path) -> Option<String> {
    let part = logs::parts(job_dir).pop()?;
    if part.kind == PartKind::Setup {
        return greenrail_agents::event::activity_line(&format!("set-up: {}", part.command().join(" ")));
    }
    let tail = |format| Some(read(&part, format, PagePosition::Tail).or_log("read the output of a job")?.1);
    if let Some(activity) = last_activity(&tail(OutputFormat::Events)?) {
        return Some(activity);
    }
    if !part.prints_plain_text() {
        return None;
    }
    let mut lines = tail(OutputFormat::Raw)?;
    lines.retain(|line| matches!(line, LogEntry::Output { text } if !text.starts_with('{')));
    last_activity(&lines)
}

fn last_activity(entries: &[LogEntry]) -> Option<String> {
    entries.iter().rev().find_map(|entry| match entry {
        LogEntry::Agent(event) => greenrail_agents::event::activity_of(event),
        LogEntry::Output { text } => greenrail_agents::event::activity_line(text),
        _ => None,
    })
}

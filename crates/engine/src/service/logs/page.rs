//! One job's log, a page at a time: the cost of a page does not grow with the log.

use crate::{
    error::Result,
    log::OrLog,
    options::{OutputFormat, ReadMode},
    service::Service,
    transcript::{LogEntry, show_end},
    worker::logs::{self, Part, PartKind},
};
use greenrail_agents::adapter::events_of_command_line;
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
}

impl Service {
    pub fn log_page(&self, id: &RunId, job: JobId, query: &LogQuery) -> Result<LogPage> {
        let all = logs::parts(&self.job_dir(id, job, Duration::ZERO)?);
        let Some(part) = chosen(&all, query) else { return Ok(LogPage::default()) };
        // Ask this before reading, so that the end is never reported before the last lines.
        let running = part.is_running();
        let source = Source::of(part, OutputFormat::raw_if(query.raw));
        let (page, mut entries) = source.read(part, query.place)?;
        if page.dropped > 0 {
            let at = if matches!(query.place, PagePosition::After(_)) { 0 } else { entries.len() };
            entries.insert(at, LogEntry::Dropped { bytes: page.dropped });
        }
        if !running && !page.more {
            show_end(part, OutputFormat::raw_if(source != Source::Events), &mut |entry| entries.push(entry));
        }
        Ok(LogPage {
            parts: all.iter().map(|part| part.name.clone()).collect(),
            part: Some(part.name.clone()),
            entries,
            from: page.from,
            to: page.to,
            more: page.more,
            running,
        })
    }

    /// Passes every page of the log to `visit`, from the first, each with where it starts.
    pub fn scan_log(
        &self,
        id: &RunId,
        job: JobId,
        query: &LogQuery,
        mut visit: impl FnMut(u64, &[LogEntry]),
    ) -> Result<()> {
        let all = logs::parts(&self.job_dir(id, job, Duration::ZERO)?);
        let Some(part) = chosen(&all, query) else { return Ok(()) };
        let source = Source::of(part, OutputFormat::raw_if(query.raw));
        let mut at = 0;
        loop {
            let (page, entries) = source.read(part, PagePosition::After(at))?;
            visit(page.from, &entries);
            if !page.more || page.to == at {
                return Ok(());
            }
            at = page.to;
        }
    }

    /// All that is kept of what the program printed.
    pub fn whole_log(&self, id: &RunId, job: JobId, query: &LogQuery) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(part) = chosen(&logs::parts(&self.job_dir(id, job, Duration::ZERO)?), query) {
            part.output(ReadMode::SoFar, |chunk| bytes.extend(chunk))?;
        }
        Ok(bytes)
    }
}

fn chosen<'a>(parts: &'a [Part], query: &LogQuery) -> Option<&'a Part> {
    parts.iter().rfind(|part| query.part.as_ref().is_none_or(|name| *name == part.name))
}

/// Where the entries of a page come from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Output,
    Events,
    /// The output of a `command` agent, with its events in their places. Its events alone lack its plain lines.
    OutputWithEvents,
}

impl Source {
    fn of(part: &Part, format: OutputFormat) -> Self {
        match format {
            OutputFormat::Events if part.kind == PartKind::Agent && part.prints_plain_text() => Self::OutputWithEvents,
            OutputFormat::Events if part.kind == PartKind::Agent => Self::Events,
            OutputFormat::Events | OutputFormat::Raw => Self::Output,
        }
    }

    fn read(self, part: &Part, place: PagePosition) -> Result<(greenrail_exec::OutputPage, Vec<LogEntry>)> {
        let (page, entries) = read(part, OutputFormat::raw_if(self != Self::Events), place)?;
        if self != Self::OutputWithEvents {
            return Ok((page, entries));
        }
        let with_events = entries.into_iter().flat_map(|entry| match &entry {
            LogEntry::Output { text } if let Some(events) = events_of_command_line(text) => {
                events.into_iter().map(LogEntry::Agent).collect()
            }
            _ => vec![entry],
        });
        Ok((page, with_events.collect()))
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
    let source = Source::of(&part, OutputFormat::Events);
    let (_, entries) = source.read(&part, PagePosition::Tail).or_log("read the output of a job")?;
    entries.iter().rev().find_map(|entry| match entry {
        LogEntry::Agent(event) => greenrail_agents::event::activity_of(event),
        LogEntry::Output { text } => greenrail_agents::event::activity_line(text),
        _ => None,
    })
}

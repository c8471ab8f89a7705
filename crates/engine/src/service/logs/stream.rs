//! `logs`: streams what a run's agents, checks and set-up commands printed, job by job.

use super::page;
use crate::{
    error::{OrRefuse, Result},
    journal::Replay,
    options::{OutputFormat, ReadMode},
    service::Service,
    transcript::{LogEntry, POLL_INTERVAL, show_end, show_part, show_start},
    worker::logs::{self, Part},
};
use greenrail_core::run::{Event, rules};
use greenrail_exec::PagePosition;
use greenrail_types::ids::{RunId, TaskId};
use greenrail_view::job_heading;
use serde::Serialize;
use std::{collections::HashSet, thread, time::Duration};

#[derive(Clone, Debug, Serialize)]
pub struct LogLine {
    pub job: u32,
    /// The first of `tasks`.
    pub task: Option<String>,
    pub tasks: Vec<String>,
    #[serde(flatten)]
    pub entry: LogEntry,
}

impl Service {
    /// Passes each entry of the whole run, or of one task, to `sink`.
    pub fn logs(
        &self,
        id: &RunId,
        task: Option<&TaskId>,
        mode: ReadMode,
        format: OutputFormat,
        sink: &mut dyn FnMut(LogLine),
    ) -> Result<()> {
        let store = self.store()?;
        let mut records = Vec::new();
        let mut replay = Replay::load(&*store, id, |_, record| records.push(record))?;
        if let Some(task) = task.filter(|task| !matches!(task.as_str(), "plan" | "final")) {
            rules::visible_task(&replay.run, task).or_refuse(id)?;
        }
        let mut jobs = Vec::new();
        let mut shown = HashSet::new();
        loop {
            let live = mode == ReadMode::Follow && store.is_held(id)?;
            let mut ended = HashSet::new();
            records.extend(replay.catch_up(&*store)?);
            for record in records.drain(..) {
                match record.event {
                    Event::JobStarted { id, job } => {
                        jobs.extend(job_heading(&job).map(|(tasks, title)| (id, tasks, title)))
                    }
                    Event::JobEnded { id, .. } => {
                        ended.insert(id);
                    }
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
                        follow_copy(&part, format, &|| fetch().and_then(|_| Ok(store.is_held(id)?)), &mut emit)?;
                    } else {
                        show_part(&dir, title, &part, ReadMode::follow_if(live), format, &mut emit)?;
                    }
                }
            }
            jobs.retain(|(job, ..)| !ended.contains(job));
            if !live {
                return Ok(());
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

/// Follows a program that runs on another machine. `fetch` updates the local copy of its files, and returns whether to
/// keep following.
fn follow_copy(
    part: &Part,
    format: OutputFormat,
    fetch: &dyn Fn() -> Result<bool>,
    emit: &mut dyn FnMut(LogEntry),
) -> Result<()> {
    let mut at = 0;
    let mut goes_on = true;
    loop {
        let is_running = goes_on && part.is_running();
        let (page, entries) = page::read(part, format, PagePosition::After(at))?;
        for entry in entries {
            emit(entry);
        }
        at = page.to;
        if !page.more && !is_running {
            show_end(part, format, emit);
            return Ok(());
        } else if !page.more {
            thread::sleep(POLL_INTERVAL);
            goes_on = fetch()?;
        }
    }
}

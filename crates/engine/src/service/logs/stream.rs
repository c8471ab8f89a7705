//! What a run's agents, checks and set-up said, job by job.

use super::page;
use crate::{
    error::Result,
    journal,
    service::Service,
    transcript::{LOOK_AGAIN, LogEntry, show_end, show_part, show_start},
    worker::logs::{self, Part},
};
use greenrail_core::run::Event;
use greenrail_exec::PagePosition;
use greenrail_types::ids::{RunId, TaskId};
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

/// Follows a part that runs on another machine. `fetch` brings what is new, and says whether to go on.
fn follow_copy(part: &Part, raw: bool, fetch: &dyn Fn() -> Result<bool>, emit: &mut dyn FnMut(LogEntry)) -> Result<()> {
    let mut at = 0;
    let mut goes_on = true;
    loop {
        let is_running = goes_on && part.is_running();
        let (page, entries) = page::read(part, raw, PagePosition::After(at))?;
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

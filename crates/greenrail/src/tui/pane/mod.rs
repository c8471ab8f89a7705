//! The pane about the chosen run or task. It reads no more than is about to be seen.

mod diff;
mod jobs;
mod log;

pub(super) use diff::CodeLine;

use super::{
    keys::{self, Motion},
    tab::Tab,
};
use crate::{
    document::{Row, Style, terminal::wrapped},
    pages,
};
use diff::DiffPane;
use greenrail_core::view::{Live, TaskView};
use greenrail_engine::{Result, Service};
use greenrail_types::ids::{JobId, RunId};
use log::LogPane;

#[derive(Clone, Copy)]
pub(super) struct Selection<'a> {
    pub service: &'a Service,
    pub id: &'a RunId,
    pub live: &'a Live,
    /// `None` for the whole run.
    pub task: Option<&'a TaskView>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Size {
    pub columns: usize,
    pub rows: usize,
}

/// What is in sight.
#[derive(Default)]
pub(super) struct Viewport {
    pub rows: Vec<Row>,
    /// The rows that the cursor is on.
    pub cursor: std::ops::Range<usize>,
    /// Such as which file of how many this is.
    pub caption: String,
}

impl Viewport {
    fn with_message(words: &str, size: Size) -> Self {
        let rows = words.lines().flat_map(|line| Row::of(Style::Faint.on(line)).wrapped(size.columns));
        Self { rows: rows.collect(), ..Self::default() }
    }
}

pub(super) struct Pane {
    pub tab: Tab,
    /// Of a page of text.
    top: usize,
    /// With the version, the number of tasks and the width that it was drawn for.
    plan: Option<([usize; 3], Vec<Row>)>,
    /// Until one is chosen, the job of most interest is shown.
    job: Option<u32>,
    log: Option<LogPane>,
    diff: DiffPane,
}

impl Pane {
    pub(super) fn new(tab: Tab) -> Self {
        Self { tab, top: 0, plan: None, job: None, log: None, diff: DiffPane::default() }
    }

    pub(super) fn navigate(&mut self, motion: Motion) {
        match (self.tab, &mut self.log) {
            (Tab::Diff, _) => self.diff.navigate(motion),
            (_, Some(log)) => {
                // A newer job must not take away what is being read.
                self.job = (motion != Motion::Last).then_some(log.job.0).or(self.job);
                log.navigate(motion);
            }
            _ => self.top = motion.apply(self.top, usize::MAX),
        }
    }

    /// To another job, or another file.
    pub(super) fn step(&mut self, by: isize, selection: Selection) {
        match self.tab {
            Tab::Diff => self.diff.step(by),
            Tab::Transcript | Tab::Checks => {
                let jobs = jobs::of(selection, self.tab);
                let Some(at) = jobs::shown(&jobs, self.job, selection) else { return };
                self.job = Some(jobs[Motion::By(by).apply(at, jobs.len() - 1)].id);
            }
            _ => {}
        }
    }

    pub(super) fn code_line(&self) -> Option<CodeLine> {
        self.diff.code_line()
    }

    pub(super) fn view(&mut self, selection: Option<Selection>, size: Size) -> Viewport {
        let viewport = match (self.tab, selection) {
            (Tab::Help, _) => Ok(page(&wrapped(&keys::help(), size.columns), &mut self.top, size)),
            (_, None) => Ok(Viewport::default()),
            (Tab::Overview, Some(selection)) => Ok(page(&overview(selection, size), &mut self.top, size)),
            (Tab::Plan, Some(selection)) => self.plan(selection, size),
            (Tab::Diff, Some(selection)) => self.diff.view(selection, size),
            (Tab::Transcript | Tab::Checks, Some(selection)) => self.log(selection, size),
        };
        viewport.unwrap_or_else(|error| Viewport::with_message(&error.to_string(), size))
    }

    /// It is read after the version is, so an approval never carries a version that is newer than the plan in sight.
    fn plan(&mut self, selection: Selection, size: Size) -> Result<Viewport> {
        let run = &selection.live.report.run;
        let key = [run.version as usize, run.tasks.len(), size.columns];
        let rows = match self.plan.take().filter(|(drawn_for, _)| *drawn_for == key) {
            Some((_, rows)) => rows,
            None => wrapped(&pages::plan::plan(&selection.service.plan(selection.id)?.0), size.columns),
        };
        Ok(page(&self.plan.insert((key, rows)).1, &mut self.top, size))
    }

    fn log(&mut self, selection: Selection, size: Size) -> Result<Viewport> {
        let jobs = jobs::of(selection, self.tab);
        let Some(at) = jobs::shown(&jobs, self.job, selection) else {
            let words = if self.tab == Tab::Checks { "No check has run." } else { "No agent has been called." };
            return Ok(Viewport::with_message(words, size));
        };
        let job = JobId(jobs[at].id);
        let log = self.log.take().filter(|log| log.job == job).unwrap_or_else(|| LogPane::new(job));
        let log = self.log.insert(log);
        let rows = log.view(selection, size)?;
        let viewport = if rows.is_empty() {
            Viewport::with_message("Nothing yet.", size)
        } else {
            Viewport { rows, ..Viewport::default() }
        };
        Ok(Viewport { caption: format!("{}/{} {}", at + 1, jobs.len(), jobs[at].title), ..viewport })
    }
}

fn overview(Selection { live, task, .. }: Selection, size: Size) -> Vec<Row> {
    let mut rows = pages::live::activities(live, task, size.columns, size.rows / 2);
    rows.extend((!rows.is_empty()).then(Row::default));
    let page = task.map_or_else(|| pages::watch::run(live), |task| pages::watch::task(live, task));
    rows.extend(wrapped(&page, size.columns));
    rows
}

fn page(rows: &[Row], top: &mut usize, size: Size) -> Viewport {
    *top = (*top).min(rows.len().saturating_sub(size.rows));
    let end = rows.len().min(*top + size.rows);
    let caption = if rows.len() > size.rows { format!("{}-{end} of {}", *top + 1, rows.len()) } else { String::new() };
    Viewport { rows: rows[*top..end].to_vec(), caption, ..Viewport::default() }
}

//! The pane that shows details of the selected run or task, in one of several tabs. It reads only as much of a log or a
//! diff as is about to be shown.

mod diff;
mod jobs;
mod log;

use super::{
    keys::{self, Motion},
    tab::Tab,
};
use crate::{
    document::{Row, Style, terminal::wrapped},
    pages,
};
use diff::DiffPane;
use greenrail_core::user_review::LineComment;
use greenrail_engine::{Result, Service};
use greenrail_types::ids::{JobId, RunId};
use greenrail_view::{Live, TaskView};
use log::LogPane;

/// The run or the task that the user has selected, and the service to read more about it.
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

/// The part of the pane's content that is visible.
#[derive(Default)]
pub(super) struct Viewport {
    pub rows: Vec<Row>,
    /// The rows that the cursor is on.
    pub cursor: std::ops::Range<usize>,
    /// The text on the pane's bottom border, such as which file of how many this is.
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
    /// The first visible row, for the tabs that show plain text.
    top: usize,
    /// The plan's rows, cached with what they were drawn for: the run's version, its number of tasks, and the width.
    plan: Option<([usize; 3], Vec<Row>)>,
    /// The job whose log the user chose. Until they choose one, the most relevant job is shown.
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
                // Stay on this job once the user scrolls in it, so that a newer job does not replace what they are
                // reading.
                if motion != Motion::Last {
                    self.job = Some(log.job.0);
                }
                log.navigate(motion);
            }
            _ => self.top = motion.apply(self.top, usize::MAX),
        }
    }

    /// Moves to the previous or the next job or file.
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

    pub(super) fn code_line(&self) -> Option<LineComment> {
        self.diff.code_line()
    }

    /// Lays the pane out for this size, and returns what is visible.
    pub(super) fn view(&mut self, selection: Option<Selection>, size: Size) -> Viewport {
        let viewport = match (self.tab, selection) {
            (Tab::Help, _) => Ok(scrolled(&wrapped(&keys::help(), size.columns), &mut self.top, size)),
            (_, None) => Ok(Viewport::default()),
            (Tab::Overview, Some(selection)) => Ok(scrolled(&overview(selection, size), &mut self.top, size)),
            (Tab::Plan, Some(selection)) => self.plan(selection, size),
            (Tab::Diff, Some(selection)) => self.diff.view(selection, size),
            (Tab::Transcript | Tab::Checks, Some(selection)) => self.log(selection, size),
        };
        viewport.unwrap_or_else(|error| Viewport::with_message(&error.to_string(), size))
    }

    /// The plan is read after the run's version. So an approval never carries a version that is newer than the plan on
    /// the screen.
    fn plan(&mut self, selection: Selection, size: Size) -> Result<Viewport> {
        let run = &selection.live.report.run;
        let key = [run.version as usize, run.tasks.len(), size.columns];
        let rows = match self.plan.take().filter(|(drawn_for, _)| *drawn_for == key) {
            Some((_, rows)) => rows,
            None => wrapped(&pages::plan::plan(&selection.service.plan(selection.id)?.0), size.columns),
        };
        Ok(scrolled(&self.plan.insert((key, rows)).1, &mut self.top, size))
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
    if !rows.is_empty() {
        rows.push(Row::default());
    }
    let page = task.map_or_else(|| pages::watch::run(live), |task| pages::watch::task(live, task));
    rows.extend(wrapped(&page, size.columns));
    rows
}

/// The rows that are visible from `top` on. It moves `top` back if that is past the end.
fn scrolled(rows: &[Row], top: &mut usize, size: Size) -> Viewport {
    *top = (*top).min(rows.len().saturating_sub(size.rows));
    let end = rows.len().min(*top + size.rows);
    let caption = if rows.len() > size.rows { format!("{}-{end} of {}", *top + 1, rows.len()) } else { String::new() };
    Viewport { rows: rows[*top..end].to_vec(), caption, ..Viewport::default() }
}

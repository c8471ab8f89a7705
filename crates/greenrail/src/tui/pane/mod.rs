//! The pane about the chosen run or task. It reads no more than is about to be seen.

mod diff;
mod jobs;
mod log;

pub(super) use diff::CodeLine;

use super::keys::{self, Motion};
use crate::{
    document::{Row, Style, terminal::wrapped},
    pages,
};
use diff::DiffPane;
use greenrail_core::view::{Live, TaskView};
use greenrail_engine::{Result, Service};
use greenrail_types::ids::{JobId, RunId};
use log::LogPane;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Overview,
    Transcript,
    Checks,
    Diff,
    Plan,
    Help,
}

#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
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
pub(super) struct Sight {
    pub rows: Vec<Row>,
    /// The rows that the cursor is on.
    pub cursor: std::ops::Range<usize>,
    /// Such as which file of how many this is.
    pub caption: String,
}

impl Sight {
    fn saying(words: &str, size: Size) -> Self {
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

    pub(super) fn travel(&mut self, motion: Motion) {
        match (self.tab, &mut self.log) {
            (Tab::Diff, _) => self.diff.travel(motion),
            (_, Some(log)) => {
                // A newer job must not take away what is being read.
                self.job = (motion != Motion::Last).then_some(log.job.0).or(self.job);
                log.travel(motion);
            }
            _ => self.top = motion.apply(self.top, usize::MAX),
        }
    }

    /// To another job, or another file.
    pub(super) fn step(&mut self, by: isize, subject: Subject) {
        match self.tab {
            Tab::Diff => self.diff.step(by),
            Tab::Transcript | Tab::Checks => {
                let jobs = jobs::of(subject, self.tab);
                let Some(at) = jobs::shown(&jobs, self.job, subject) else { return };
                self.job = Some(jobs[Motion::By(by).apply(at, jobs.len() - 1)].id);
            }
            _ => {}
        }
    }

    pub(super) fn code_line(&self) -> Option<CodeLine> {
        self.diff.code_line()
    }

    pub(super) fn look(&mut self, subject: Option<Subject>, size: Size) -> Sight {
        let sight = match (self.tab, subject) {
            (Tab::Help, _) => Ok(page(&wrapped(&keys::help(), size.columns), &mut self.top, size)),
            (_, None) => Ok(Sight::default()),
            (Tab::Overview, Some(subject)) => Ok(page(&overview(subject, size), &mut self.top, size)),
            (Tab::Plan, Some(subject)) => self.plan(subject, size),
            (Tab::Diff, Some(subject)) => self.diff.look(subject, size),
            (Tab::Transcript | Tab::Checks, Some(subject)) => self.log(subject, size),
        };
        sight.unwrap_or_else(|error| Sight::saying(&error.to_string(), size))
    }

    /// It is read after the version is, so an approval never carries a version that is newer than the plan in sight.
    fn plan(&mut self, subject: Subject, size: Size) -> Result<Sight> {
        let run = &subject.live.report.run;
        let key = [run.version as usize, run.tasks.len(), size.columns];
        let rows = match self.plan.take().filter(|(drawn_for, _)| *drawn_for == key) {
            Some((_, rows)) => rows,
            None => wrapped(&pages::plan::plan(&subject.service.plan(subject.id)?.0), size.columns),
        };
        Ok(page(&self.plan.insert((key, rows)).1, &mut self.top, size))
    }

    fn log(&mut self, subject: Subject, size: Size) -> Result<Sight> {
        let jobs = jobs::of(subject, self.tab);
        let Some(at) = jobs::shown(&jobs, self.job, subject) else {
            let words = if self.tab == Tab::Checks { "No check has run." } else { "No agent has been called." };
            return Ok(Sight::saying(words, size));
        };
        let job = JobId(jobs[at].id);
        let log = self.log.take().filter(|log| log.job == job).unwrap_or_else(|| LogPane::new(job));
        let log = self.log.insert(log);
        let rows = log.look(subject, size)?;
        let sight =
            if rows.is_empty() { Sight::saying("Nothing yet.", size) } else { Sight { rows, ..Sight::default() } };
        Ok(Sight { caption: format!("{}/{} {}", at + 1, jobs.len(), jobs[at].title), ..sight })
    }
}

fn overview(Subject { live, task, .. }: Subject, size: Size) -> Vec<Row> {
    let mut rows = pages::live::activities(live, task, size.columns, size.rows / 2);
    rows.extend((!rows.is_empty()).then(Row::default));
    let page = task.map_or_else(|| pages::watch::run(live), |task| pages::watch::task(live, task));
    rows.extend(wrapped(&page, size.columns));
    rows
}

fn page(rows: &[Row], top: &mut usize, size: Size) -> Sight {
    *top = (*top).min(rows.len().saturating_sub(size.rows));
    let end = rows.len().min(*top + size.rows);
    let caption = if rows.len() > size.rows { format!("{}-{end} of {}", *top + 1, rows.len()) } else { String::new() };
    Sight { rows: rows[*top..end].to_vec(), caption, ..Sight::default() }
}

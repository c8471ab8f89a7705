//! The address of a page about a run: which tab, task and job it shows. The same path and query stand after the `#` in
//! the browser, and after `/api` in a request.

use crate::pages::drawing::Links;
use greenrail_view::TaskState;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Address {
    #[serde(skip)]
    pub run: String,
    pub tab: Tab,
    pub task: Option<String>,
    pub job: Option<u32>,
    /// If set, only the tasks in this state are listed.
    pub state: Option<TaskState>,
    /// For the diff: shows only what has changed since this review of the user's, counted from 1.
    pub since: Option<usize>,
    /// For the list of runs: shows only those that share a backlog with this run.
    pub backlog: Option<String>,
    pub page: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tab {
    #[default]
    Overview,
    Timeline,
    Cost,
    Changes,
    Logs,
    Report,
    Task,
}

impl std::fmt::Display for Tab {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Address {
    pub(super) fn at(&self, tab: Tab, task: Option<&str>) -> Self {
        Self { run: self.run.clone(), tab, task: task.map(str::to_owned), ..Self::default() }
    }

    /// The link to this address. Ids hold no characters that would need escaping.
    pub(super) fn href(&self) -> String {
        let Self { run, tab, task, job, state, since, page, .. } = self;
        let parts = [
            Some(format!("tab={tab}")),
            task.as_ref().map(|task| format!("task={task}")),
            job.map(|job| format!("job={job}")),
            state.map(|state| format!("state={state}")),
            since.map(|review| format!("since={review}")),
            (*page > 0).then(|| format!("page={page}")),
        ];
        format!("#/runs/{run}?{}", parts.into_iter().flatten().collect::<Vec<_>>().join("&"))
    }

    pub(super) fn on_page(&self, page: usize) -> String {
        // The list of jobs opens at the page that has the chosen job.
        Self { page, job: None, ..self.clone() }.href()
    }
}

impl Links for Address {
    fn to_task(&self, task: &str) -> Option<String> {
        Some(self.at(Tab::Task, Some(task)).href())
    }

    fn to_job(&self, job: u32) -> Option<String> {
        let list = if self.tab == Tab::Logs { self.clone() } else { self.at(Tab::Logs, self.task.as_deref()) };
        Some(Self { job: Some(job), ..list }.href())
    }
}

//! The frame of the dashboard's page about one run: its header, what it waits for, and the tab that is open.

use super::{RunPage, Tab, badge, moment, paged, runs};
use crate::pages::{
    Language::English,
    dollars,
    drawing::{self, Span},
    files, report, run_cost,
    words::Words,
};
use greenrail_types::{text, time::Millis};
use greenrail_view::{RunView, TaskView};
use maud::{Markup, Render, html};
use std::collections::HashSet;

const TABS: [(Tab, &str); 6] = [
    (Tab::Overview, "Overview"),
    (Tab::Timeline, "Timeline"),
    (Tab::Cost, "Cost"),
    (Tab::Changes, "Diff"),
    (Tab::Logs, "Logs"),
    (Tab::Report, "Report"),
];

const TITLE_CHARS: usize = 120;

/// Changes whenever a refusal that the page shows may have stopped being true.
pub(crate) fn stamp(run: &RunView) -> String {
    format!("{}-{}", run.state, run.version)
}

impl Render for RunPage<'_> {
    fn render(&self) -> Markup {
        let run = self.run();
        let tab = self.address.tab;
        html! {
            div id={ "run-" (run.id) } data-title={ (run.id) ": " (run.state.to_string()) } data-stamp=(stamp(run))
                data-scope=(runs::scope(run)) data-taken=(self.live.taken_keys.join(" ")) {
                (self.head())
                (self.waits())
                nav.tabs id="tabs" aria-label="Views of this run" {
                    @for (each, name) in TABS {
                        a id={ "to-" (each.to_string()) } href=(self.address.at(each, None).href()) aria-current=[(each == tab).then_some("page")] { (name) }
                    }
                }
                div.tab id={ "tab-" (tab.to_string()) } {
                    @match tab {
                        Tab::Overview => { (self.overview()) }
                        Tab::Timeline => { (self.timeline()) }
                        Tab::Cost => { (self.cost()) }
                        Tab::Changes => { (self.changes()) }
                        Tab::Logs => { (self.logs()) }
                        Tab::Report => { (report::full(&self.live.report)) }
                        Tab::Task => { (self.task_page()) }
                    }
                }
            }
        }
    }
}

impl RunPage<'_> {
    pub(super) fn run(&self) -> &RunView {
        &self.live.report.run
    }

    /// The task that the address names.
    pub(super) fn task(&self) -> Option<&TaskView> {
        self.run().tasks.iter().find(|task| Some(&task.id) == self.address.task.as_ref())
    }

    pub(super) fn spans(&self) -> Vec<Span<'_>> {
        let now_ms = if self.live.active.is_empty() { None } else { Some(self.now_ms) };
        drawing::spans(&self.live.report, &self.live.active, now_ms)
    }

    fn head(&self) -> Markup {
        let run = self.run();
        let budget = &self.live.budget;
        let done = run.tasks_done();
        let title = text::head(run.goal.trim().lines().next().unwrap_or(&run.id), TITLE_CHARS);
        let since = if self.live.active.is_empty() { 0 } else { self.now_ms.saturating_sub(self.live.updated_ms) };
        html! {
            header.run id="head" {
                div {
                    h1 { span.goal { (title) } " " (badge(run.state, &English.run_state(run).text)) }
                    @if title != run.goal.trim() {
                        details id="whole-goal" { summary { "The whole goal" } p.prose { (run.goal.trim()) } }
                    }
                    p.facts {
                        span { (runs::repository_name(run)) }
                        @if run.backlog.is_some() { a href={ "#/runs?backlog=" (run.id) } { "Its backlog" } }
                        @if let Some(size) = run.size { span { (files::total(English, size)) } }
                        span { (done) " of " (run.tasks.len()) " tasks done" }
                        span {
                            meter value=(budget.spent_usd) max=(budget.cap_usd) aria-label="Spent of the cap" {}
                            " " (run_cost(English, run)) " of " (dollars(budget.cap_usd))
                        }
                        span { "worked " (Millis(run.worked_ms + since).to_string()) }
                        span { (moment(&run.started)) }
                        span { code { (run.branch) } @if let Some(target) = &run.target { " → " code { (target) } } }
                        @if let Some(address) = run.pull_request.as_ref().filter(|address| address.starts_with("http")) {
                            a href=(address) rel="noreferrer" { "Pull request" }
                        }
                    }
                }
                (self.buttons())
            }
            (self.panels())
        }
    }

    fn timeline(&self) -> Markup {
        let tasks = &self.run().tasks;
        let (shown, pager) = paged(tasks, self.address.page, |page| self.address.on_page(page));
        let mut on_other_pages: HashSet<_> = tasks.iter().map(|task| &task.id).collect();
        for task in shown {
            on_other_pages.remove(&task.id);
        }
        let shows = |span: &Span| span.tasks.is_empty() || span.tasks.iter().any(|task| !on_other_pages.contains(task));
        html! { section id="timeline" { div.heading { h2 { "Where the time went" } (pager) } (drawing::timeline(&self.spans(), shows, self.address, self.live.report.language)) (pager) } }
    }
}

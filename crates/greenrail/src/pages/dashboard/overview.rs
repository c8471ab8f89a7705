//! The dashboard's "Overview" tab: what has failed, what is running now, the task graph, and the table of tasks.

use super::{Address, RunPage, badge, paged};
use crate::pages::{
    LINE_CHARS, MAX_ENTRIES, dollars,
    drawing::{self, Links},
    one_line,
};
use greenrail_core::cause::FailureClass;
use greenrail_types::{text, time::Millis};
use greenrail_view::{Activity, ActivityKind, FailureView, TaskState, TaskView};
use maud::{Markup, html};

const FAILURES_IN_DETAIL: usize = 3;

pub(super) fn failure(failure: &FailureView) -> Markup {
    let (what, output) = failure.message.trim().split_once('\n').unwrap_or((&failure.message, ""));
    html! {
        p { (what) " " span.faint { "(" (failure.class.to_string()) ")" } }
        @if !output.is_empty() { pre.output tabindex="0" { span { (output) } } }
    }
}

impl RunPage<'_> {
    pub(super) fn overview(&self) -> Markup {
        let run = self.run();
        let address = self.address;
        let chosen: Vec<_> =
            run.tasks.iter().filter(|task| address.state.is_none_or(|state| task.state == state)).collect();
        let (shown, pager) = paged(&chosen, address.page, |page| address.on_page(page));
        html! {
            (self.failures())
            @if !run.warnings.is_empty() {
                ul.warning id="warnings" { @for warning in run.warnings.iter().take(MAX_ENTRIES) { li { (one_line(warning, 1000)) } } }
            }
            (self.now())
            section id="tasks" {
                div.heading { h2 { "Tasks" } (self.filters()) (pager) }
                @if shown.is_empty() {
                    p.faint { @if run.tasks.is_empty() { "There is no plan yet." } @else { "No task is in that state." } }
                } @else {
                    (drawing::graph(shown, address, self.live.report.language))
                    div.scroll id="task-table" { table {
                        thead { tr { th { "Task" } th { "State" } th.wide { "Model" } th.number { "Cost" } th.wide { "The agent says" } } }
                        tbody { @for task in shown { (self.task_row(task)) } }
                    } }
                }
            }
        }
    }

    fn failures(&self) -> Markup {
        let run = self.run();
        let in_state = |state| run.tasks.iter().filter(move |task| task.state == state && !task.skipped);
        let failed = in_state(TaskState::Failed).chain(in_state(TaskState::Cancelled));
        html! {
            @if let Some(cause) = &run.failure {
                section.card.need.failed id="red-gate" { h2 { "The final gate is red" } (failure(cause)) (self.failed_log_link(None, Some(cause))) }
            }
            @if let Some(reason) = &run.abort_reason { p id="aborted" { "Aborted: " (reason) } }
            @for task in failed.take(FAILURES_IN_DETAIL) {
                section.card.need.failed id={ "failed-" (task.id) } {
                    h2 { a href=[self.address.to_task(&task.id)] { (task.id) } " " (task.state.to_string()) }
                    @if let Some(why) = &task.failure { (failure(why)) }
                    (self.failed_log_link(Some(&task.id), task.failure.as_ref()))
                    (self.retry(&task.id))
                }
            }
        }
    }

    /// A link to the log of the last job that failed, for a task or for the run as a whole.
    fn failed_log_link(&self, task: Option<&String>, why: Option<&FailureView>) -> Markup {
        let is_about = |tasks: &[String]| task.map_or(tasks.is_empty(), |task| tasks.contains(task));
        // An agent's call also counts as failed when its work fails a check. The cause is then in the check's log, so
        // link to that.
        let is_a_check = why.is_some_and(|why| why.class == FailureClass::CheckFailed);
        let mut failed = self.spans().into_iter().filter(|span| span.has_failed && is_about(span.tasks));
        let last = failed.rfind(|span| span.is_check() || !is_a_check);
        html! { @if let Some(last) = last { p { a href=[self.address.to_job(last.job)] { "The whole output of " (last.name) } } } }
    }

    fn now(&self) -> Markup {
        let active = &self.live.active;
        let train = &self.live.train;
        html! {
            @if !active.is_empty() {
                section id="now" {
                    h2 { "Now" }
                    @for job in active { (self.activity(job)) }
                    @if !train.car.is_empty() || !train.queued.is_empty() {
                        p.faint id="train" {
                            @if !train.car.is_empty() { "The train is checking " (text::list(&train.car)) ". " }
                            @for car in &train.behind { "Behind that: " (text::list(car)) ". " }
                            @if !train.queued.is_empty() { "Queued for the train: " (text::list(&train.queued)) "." }
                        }
                    }
                }
            }
        }
    }

    fn activity(&self, job: &Activity) -> Markup {
        let log = if job.kind == ActivityKind::Git { None } else { self.address.to_job(job.job) };
        html! {
            a.activity.running[job.kind == ActivityKind::Call].checking[job.kind != ActivityKind::Call] id={ "job-" (job.job) } href=[log] {
                strong { @if job.tasks.is_empty() { "the run" } @else { (text::list(&job.tasks)) } }
                span.faint { (job.title) }
                code { (job.doing.as_deref().unwrap_or_default()) }
                span.number {
                    (Millis(self.now_ms.saturating_sub(job.started_ms).max(1000) / 1000 * 1000).to_string())
                    @if let Some(cost) = job.cost_usd { " · " (dollars(cost)) }
                }
            }
        }
    }

    fn filters(&self) -> Markup {
        use TaskState::{Blocked, Cancelled, Checking, Done, Failed, Pending, Running, Waiting};
        let tasks = &self.run().tasks;
        let address = self.address;
        let states = [Failed, Waiting, Running, Checking, Pending, Blocked, Cancelled, Done].map(Some);
        html! {
            nav.chips aria-label="Tasks by state" {
                @for state in [None].into_iter().chain(states) {
                    @let number = tasks.iter().filter(|task| state.is_none_or(|state| task.state == state)).count();
                    @let name = state.map_or("all".into(), |state| state.to_string());
                    @let href = with_state(address, state);
                    @if number > 0 {
                        a id={ "only-" (name) } class={ "badge " (name) } href=(href) aria-current=[(state == address.state).then_some("true")] {
                            (number) " " @if state.is_none() { "in all" } @else { (name) }
                        }
                    }
                }
            }
        }
    }

    fn task_row(&self, task: &TaskView) -> Markup {
        let says = task.summary.as_ref().or(task.output.as_ref());
        html! {
            tr id={ "row-" (task.id) } {
                td.name { a href=[self.address.to_task(&task.id)] { (task.id) } }
                td { (badge(task.state, &task.state.to_string())) }
                td.wide { (task.model.as_deref().unwrap_or_default()) }
                td.number { (self.cost_of(&task.id)) }
                td.wide.grows.faint { (one_line(says.map_or("", String::as_str), LINE_CHARS)) }
            }
        }
    }
}

fn with_state(address: &Address, state: Option<TaskState>) -> String {
    Address { state, page: 0, ..address.clone() }.href()
}

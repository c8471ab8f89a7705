//! The dashboard's "Overview" tab: the verdict, what has failed, what is running now, the evidence, and the tasks.

use super::{Address, RunPage, badge, colours::coloured, paged, with_rest};
use crate::pages::{
    LINE_CHARS, dollars,
    drawing::{self, Links, SpanState},
    one_line,
};
use greenrail_core::cause::FailureClass;
use greenrail_types::{text, time::Millis};
use greenrail_view::{Activity, ActivityKind, FailureView, TaskOrigin, TaskState, TaskView};
use maud::{Markup, html};

/// Further failures get one line each.
const FAILURES_IN_DETAIL: usize = 5;
const WARNINGS_SHOWN: usize = 5;
/// More tasks than this are drawn as a graph only if it has edges. Otherwise it says no more than the table.
const FEW_TASKS: usize = 12;

fn reason(failure: &FailureView) -> &str {
    failure.message.trim().lines().next().unwrap_or_default()
}

impl RunPage<'_> {
    pub(super) fn overview(&self) -> Markup {
        let run = self.run();
        let address = self.address;
        let chosen: Vec<_> =
            run.tasks.iter().filter(|task| address.state.is_none_or(|state| task.state == state)).collect();
        let (shown, pager) = paged(&chosen, address.page, |page| address.on_page(page));
        let has_edges = shown.iter().any(|task| !task.depends_on.is_empty() || !task.context_from.is_empty());
        let warnings = run.warnings.iter().map(|warning| html! { p.prose.warning { (warning) } });
        html! {
            (self.verdict())
            (self.failures())
            div id="warnings" { (with_rest("warnings", WARNINGS_SHOWN, warnings)) }
            (self.now())
            (self.run_evidence())
            section id="tasks" {
                div.heading { h2 { "Tasks" } (self.filters()) (pager) }
                @if shown.is_empty() {
                    p.faint { @if run.tasks.is_empty() { "There is no plan yet." } @else { "No task is in that state." } }
                } @else {
                    @if has_edges || (2..=FEW_TASKS).contains(&shown.len()) { (drawing::graph(shown, address, self.live.report.language)) }
                    div.scroll id="task-table" { table {
                        thead { tr { th { "Task" } th { "State" } th.wide { "Model" } th.number { "Cost" } th.wide { "Result" } } }
                        tbody { @for task in shown { (self.task_row(task)) } }
                    } }
                    (pager)
                }
            }
        }
    }

    fn failures(&self) -> Markup {
        let run = self.run();
        let in_state = |state| run.tasks.iter().filter(move |task| task.state == state && !task.skipped);
        let setbacks = run.tasks.iter().filter(|task| task.setback().is_some());
        let stopped = in_state(TaskState::Cancelled).filter(|task| task.invocations > 0);
        let tasks: Vec<_> = in_state(TaskState::Failed).chain(setbacks).chain(stopped).collect();
        let (first, rest) = tasks.split_at(tasks.len().min(FAILURES_IN_DETAIL));
        let line = |task: &&TaskView| {
            html! { div.entry {
                a href=[self.address.to_task(&task.id)] { (task.id) } " " (how_it_stands(task))
                @if let Some(why) = &task.failure { ": " span.faint { (one_line(reason(why), LINE_CHARS)) } }
            } }
        };
        html! {
            @if let Some(cause) = &run.failure {
                section.card.need.failed id="red-gate" { h2 { "The final gate is red" } (self.failure(None, cause)) }
            }
            @for task in first {
                section id={ "failed-" (task.id) } class={ "card need " @if task.failure.is_some() { "failed" } @else { "stopped" } } {
                    h2 { a href=[self.address.to_task(&task.id)] { (task.id) } " " (how_it_stands(task)) }
                    (self.failure_of(task))
                    @if task.setback().is_none() { (self.task_forms(task)) }
                }
            }
            @if !rest.is_empty() {
                section.card.need.failed id="more-failures" {
                    h2 { "And " (rest.len()) " more" }
                    (with_rest("failures", FAILURES_IN_DETAIL, rest.iter().map(line)))
                }
            }
        }
    }

    pub(super) fn failure_of(&self, task: &TaskView) -> Markup {
        // A fix that has not failed itself shows the failure of the final gate.
        let is_of_gate = task.origin == TaskOrigin::Fix && task.attempts == 0;
        let about = if is_of_gate { None } else { Some(&task.id) };
        task.failure.as_ref().map(|why| self.failure(about, why)).unwrap_or_default()
    }

    /// With a link to the log of the last job that failed, for a task or for the run as a whole.
    fn failure(&self, task: Option<&String>, why: &FailureView) -> Markup {
        let is_about = |tasks: &[String]| task.map_or(tasks.is_empty(), |task| tasks.contains(task));
        // An agent's call also counts as failed when its work fails a check. The cause is then in the check's log, so
        // link to that.
        let is_a_check = why.class == FailureClass::CheckFailed;
        let mut failed =
            self.spans().into_iter().filter(|span| span.state == SpanState::Failed && is_about(span.tasks));
        let last = failed.rfind(|span| span.is_check() || !is_a_check);
        html! {
            p { (coloured(reason(why))) }
            @if let Some((_, output)) = why.message.trim().split_once('\n') { pre.output tabindex="0" { span { (coloured(output)) } } }
            @if let Some(last) = last { p { a href=[self.address.to_job(last.job)] { "The whole output of " (last.name) } } }
        }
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
                td.wide.grows {
                    @if let Some(why) = &task.failure { span.bad { (one_line(reason(why), LINE_CHARS)) } }
                    @else if let Some(words) = says { span.faint { "The agent says: " (one_line(words, LINE_CHARS)) } }
                }
            }
        }
    }
}

fn how_it_stands(task: &TaskView) -> &'static str {
    match task.state {
        TaskState::Failed => "has failed",
        TaskState::Cancelled => "was stopped",
        _ if task.origin == TaskOrigin::Fix && task.attempts == 0 => "is fixing a red final gate",
        TaskState::Checking => "is being checked again, after this failure",
        _ => "is being corrected, after this failure",
    }
}

fn with_state(address: &Address, state: Option<TaskState>) -> String {
    Address { state, page: 0, ..address.clone() }.href()
}

//! Exports the report as JUnit XML. There is a test case for each task, for each check that the result passed, and for
//! the run itself.

use crate::{
    document::html::finish,
    pages::{Language::English, words::Words},
};
use greenrail_types::text;
use greenrail_view::{FailureView, Report, RunState, RunView, TaskState, TaskView};
use maud::{Markup, PreEscaped, html};
use std::collections::HashMap;

struct Case<'a> {
    name: &'a str,
    took_ms: u64,
    end: CaseResult,
}

enum CaseResult {
    Passed,
    Skipped(String),
    Failed { class: String, message: String },
}

impl CaseResult {
    fn failed(failure: Option<&FailureView>, otherwise: String) -> Self {
        match failure {
            Some(failure) => Self::Failed { class: failure.class.to_string(), message: failure.message.clone() },
            None => Self::Failed { class: "unverified".into(), message: otherwise },
        }
    }

    fn of_task(task: &TaskView) -> Self {
        match task.state {
            TaskState::Done => Self::Passed,
            TaskState::Failed => Self::failed(task.failure.as_ref(), "The task failed.".into()),
            state => Self::Skipped(state.to_string()),
        }
    }

    /// A run that waits or was stopped counts as failed, so that CI shows all green only for verified work.
    fn of_run(run: &RunView) -> Self {
        let message = format!("The run's state: {}", English.run_state(run).text);
        match run.state {
            state if !state.has_ended() || matches!(state, RunState::Failed | RunState::Aborted) => {
                Self::failed(run.failure.as_ref(), message)
            }
            _ if !run.checked || run.partial => Self::Skipped(message),
            _ => Self::Passed,
        }
    }
}

pub(crate) fn junit(report: &Report) -> String {
    let run = &report.run;
    let mut worked = HashMap::<&str, u64>::new();
    for call in &report.calls {
        *worked.entry(&call.task).or_default() += call.ended_ms.unwrap_or(0).saturating_sub(call.started_ms);
    }
    let tasks = run.tasks.iter().map(|task| Case {
        name: &task.id,
        took_ms: worked.get(task.id.as_str()).copied().unwrap_or(0),
        end: CaseResult::of_task(task),
    });
    let checks = report.verified_by.iter().map(|check| Case {
        name: &check.name,
        took_ms: check.took_ms,
        end: CaseResult::Passed,
    });
    let whole = Case { name: "verified", took_ms: 0, end: CaseResult::of_run(run) };
    finish(html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites name=(run.id) time=(seconds(run.worked_ms)) {
            (suite(run, "tasks", tasks.collect()))
            (suite(run, "checks", checks.collect()))
            (suite(run, "run", vec![whole]))
        }
    }) + "\n"
}

fn seconds(ms: u64) -> String {
    format!("{}.{:03}", ms / 1000, ms % 1000)
}

fn suite(run: &RunView, name: &str, cases: Vec<Case>) -> Markup {
    let name = format!("{}.{name}", run.id);
    let failures = cases.iter().filter(|case| matches!(case.end, CaseResult::Failed { .. })).count();
    let skipped = cases.iter().filter(|case| matches!(case.end, CaseResult::Skipped(_))).count();
    let time = seconds(cases.iter().map(|case| case.took_ms).sum());
    html! {
        "\n" testsuite name=(name) tests=(cases.len()) failures=(failures) errors="0" skipped=(skipped) time=(time) {
            @for case in &cases {
                "\n" testcase classname=(name) name=(case.name) time=(seconds(case.took_ms)) {
                    @match &case.end {
                        CaseResult::Passed => {}
                        CaseResult::Skipped(why) => { skipped message=(why) {} }
                        CaseResult::Failed { class, message } => {
                            failure type=(class) message=(text::headline(message, 200)) { (message) }
                        }
                    }
                }
            }
        }
    }
}

//! The MCP resources, which hold what is too long for a tool's reply: a run's report, plan, diff and logs, and each
//! task in full. They are read one page at a time.

use super::text_page::{PAGE_BYTES, TextPage};
use crate::{
    document::{Colour, terminal},
    pages::{self, transcript::Transcript},
};
use greenrail_engine::{Error, Kind, OutputFormat, Reach, ReadMode, Result, Service};
use greenrail_types::{
    ids::{RunId, TaskId},
    text,
};
use rmcp::{
    ErrorData,
    model::{ReadResourceResult, Resource, ResourceContents, ResourceTemplate},
};
use serde_json::json;
use std::{collections::BTreeMap, io::Write, num::NonZeroUsize};

const RUNS: &str = "greenrail://runs/";
/// How many runs of each repository are listed. Older runs can be read through the templates.
const RUNS_LISTED: usize = 20;

/// Each kind of resource: its name, its path under a run, and its description.
const KINDS: [(&str, &str, &str); 8] = [
    ("report", "report", "What was verified, what agents only claim, what was decided, what is open, and the cost"),
    ("diff", "diff", "The run's whole change, as a patch"),
    ("logs", "logs", "What its agents and checks said"),
    ("plan", "plan", "Every task's requirements, model and checks, as JSON"),
    ("tasks", "tasks", "Every task in full, one line of JSON each"),
    ("task", "tasks/{task}", "One task in full, with its whole answer or failure, as JSON"),
    ("task_diff", "tasks/{task}/diff", "One task's latest change, finished or not, as a patch"),
    ("task_logs", "tasks/{task}/logs", "What one task's agents and checks said"),
];

/// The addresses that a tool's reply points to.
pub(super) fn of_run(id: &str) -> BTreeMap<&'static str, String> {
    KINDS.iter().map(|(name, path, _)| (*name, format!("{RUNS}{id}/{path}"))).collect()
}

pub(super) fn templates() -> Vec<ResourceTemplate> {
    let template = |(name, path, what): (&str, &str, &str)| {
        ResourceTemplate::new(format!("{RUNS}{{run}}/{path}{{?page}}"), name)
            .with_description(format!("{what}. In pages of {} KiB, from 1.", PAGE_BYTES >> 10))
    };
    KINDS.map(template).into()
}

/// Lists the reports of the latest runs.
pub(super) fn list(service: &Service, reach: Reach) -> Result<Vec<Resource>> {
    let mut reports: Vec<Resource> = Vec::new();
    for repository in service.repositories(reach)? {
        for id in service.runs_of(&repository)?.into_iter().take(RUNS_LISTED) {
            let report = Resource::new(format!("{RUNS}{id}/report"), format!("Report of {id}"));
            // Two checkouts of one repository share their runs.
            if reports.iter().all(|listed| listed.uri != report.uri) {
                reports.push(
                    report.with_description(format!("A run in {}", repository.path)).with_mime_type("text/plain"),
                );
            }
        }
    }
    Ok(reports)
}

pub(super) fn read(service: &Service, reach: Reach, uri: &str) -> Result<ReadResourceResult> {
    let (address, number) = uri.split_once("?page=").unwrap_or((uri, "1"));
    let number = number.parse::<NonZeroUsize>().map_err(|_| unknown(uri))?.get();
    let (id, path) = address.strip_prefix(RUNS).and_then(|rest| rest.split_once('/')).ok_or_else(|| unknown(uri))?;
    let mut page = TextPage::numbered(number);
    write(service, &service.reachable_run(id, reach)?, path, &mut page)?;
    let (text, has_more) = page.finish();
    if text.is_empty() && number > 1 {
        return Err(Error::refused(
            Kind::InvalidArgument,
            format!("{address} ends before page {number}; read an earlier one"),
        ));
    }
    let mut contents = vec![ResourceContents::text(text, uri)];
    // The pointer to the next page is a separate item, so that the first items of all pages join to the exact text.
    if has_more {
        let next = format!("{address}?page={}", number + 1);
        contents.push(ResourceContents::text(format!("[This goes on at {next}]"), next));
    }
    Ok(ReadResourceResult::new(contents))
}

/// Writes the whole resource at `path` to the page, which keeps its own part of it.
fn write(service: &Service, id: &RunId, path: &str, page: &mut TextPage) -> Result<()> {
    let (task, part) = match path.split('/').collect::<Vec<_>>()[..] {
        [part] => (None, part),
        ["tasks", task] => (Some(TaskId::new(task)), "tasks"),
        ["tasks", task, part @ ("diff" | "logs")] => (Some(TaskId::new(task)), part),
        _ => return Err(unknown(path)),
    };
    // Writing to the page fails only when it is full, and the rest of the text is then not needed.
    let mut put = |text: String| drop(page.write_all(text.as_bytes()));
    match part {
        "report" => put(terminal::render(&pages::report::full(&service.report(id)?), Colour::Off)),
        "plan" => put(json!(service.plan(id)?.0).to_string()),
        "diff" => service.diff(id, task.as_ref(), page)?,
        "logs" => {
            let mut transcript = Transcript::default();
            service.logs(id, task.as_ref(), ReadMode::SoFar, OutputFormat::Events, &mut |line| {
                put(transcript.entry(&line))
            })?;
        }
        "tasks" => {
            let mut tasks = service.report(id)?.run.tasks;
            tasks.retain(|view| task.as_ref().is_none_or(|task| task.as_str() == view.id));
            if task.is_some() && tasks.is_empty() {
                return Err(Error::refused(
                    Kind::InvalidArgument,
                    format!("{id} has no such task; {RUNS}{id}/tasks lists those it has"),
                ));
            }
            for view in &tasks {
                put(format!("{}\n", json!(view)));
            }
        }
        _ => return Err(unknown(path)),
    }
    Ok(())
}

fn unknown(name: &str) -> Error {
    let name = text::head(name, 200);
    let paths = text::list(KINDS.map(|(_, path, _)| path));
    Error::refused(
        Kind::InvalidArgument,
        format!("there is no resource {name:?}; use {RUNS}RUN/ with one of {paths}, and ?page=N from 1"),
    )
}

pub(super) fn error(error: Error) -> ErrorData {
    error.log();
    let message = text::head(&error.to_string(), 2000);
    let data = Some(serde_json::json!({ "code": error.code() }));
    if error.is_refusal() {
        ErrorData::resource_not_found(message, data)
    } else {
        ErrorData::internal_error(message, data)
    }
}

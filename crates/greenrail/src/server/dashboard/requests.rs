//! Handles the dashboard's single requests: for a page of a log, for a page of a diff, and to act on a run.

use super::json_response;
use crate::{document::html::finish, pages::dashboard};
use axum::{
    Json,
    extract::{Path, Query, State},
    response::Response,
};
use greenrail_core::{approval::FrontEnd, decisions::Scope};
use greenrail_engine::{Error, Kind, LogQuery, OrRefuse, PagePosition, Reach, Remember, Service};
use greenrail_types::ids::{JobId, TaskId};
use greenrail_view::{Action, line_comment};
use serde::Deserialize;
use serde_json::json;
use std::sync::Arc;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct LogRequest {
    part: Option<String>,
    raw: bool,
    after: Option<u64>,
    before: Option<u64>,
}

pub(super) async fn log(
    State(service): State<Arc<Service>>,
    Path((run, job)): Path<(String, u32)>,
    Query(LogRequest { part, raw, after, before }): Query<LogRequest>,
) -> Response {
    json_response(move || {
        let place = after.map(PagePosition::After).or(before.map(PagePosition::Before)).unwrap_or(PagePosition::Tail);
        let id = service.reachable_run(&run, Reach::Registered)?;
        let page = service.log_page(&id, JobId(job), &LogQuery { part, raw, place })?;
        Ok(json!({
            "html": finish(dashboard::log_lines(&page.entries)),
            "parts": page.parts, "part": page.part,
            "from": page.from, "to": page.to, "more": page.more, "running": page.running,
            "prefers_raw": page.prefers_raw,
        }))
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct DiffRequest {
    task: Option<TaskId>,
    /// Identifies the diff that the browser already shows a part of. The request is refused if the diff has changed
    /// since.
    key: Option<String>,
    /// The index of the file whose lines are wanted. Without it, the response is the list of files.
    file: Option<usize>,
    skip: usize,
}

pub(super) async fn diff(
    State(service): State<Arc<Service>>,
    Path(run): Path<String>,
    Query(DiffRequest { task, key, file, skip }): Query<DiffRequest>,
) -> Response {
    json_response(move || {
        let diff = service.open_diff(&service.reachable_run(&run, Reach::Registered)?, task.as_ref())?;
        if key.is_some_and(|key| key != diff.key()) {
            return Err(Error::refused(Kind::Refused, "these changes have moved on; show the new ones first"));
        }
        let markup = match file {
            Some(file) => dashboard::diff_lines(&diff, file, &diff.page(file, skip)?),
            None => dashboard::diff_files(&diff, skip),
        };
        Ok(json!({ "html": finish(markup) }))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ActionRequest {
    action: Action,
    #[serde(default)]
    text: String,
    /// Whether an answer counts for the repository's later runs too.
    #[serde(default)]
    remember: bool,
    /// For a follow-up: the line of a diff that it is about.
    line: Option<Line>,
}

#[derive(Deserialize)]
struct Line {
    path: String,
    number: u64,
    removed: bool,
    code: String,
}

pub(super) async fn act(
    State(service): State<Arc<Service>>,
    Path(run): Path<String>,
    Json(ActionRequest { action, text, remember, line }): Json<ActionRequest>,
) -> Response {
    json_response(move || {
        let id = service.reachable_run(&run, Reach::Registered)?;
        let text = match line {
            Some(line) => line_comment(&line.path, line.number, line.removed, &line.code, &text).or_refuse(&id)?,
            None => text,
        };
        let remember = if remember { Some(Remember { scope: Scope::Repo, expires_in: None }) } else { None };
        service.perform(&id, action, &text, remember, FrontEnd::Dashboard).map(|()| json!({}))
    })
    .await
}

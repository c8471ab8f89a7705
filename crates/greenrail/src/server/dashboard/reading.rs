//! Handles the dashboard's requests for a part of a log or of a diff.

use super::{REACH, markup, respond};
use crate::{
    document::html::finish,
    pages::dashboard::{self, LogSearch},
};
use axum::{
    Json,
    extract::{Path, Query, State},
    response::Response,
};
use greenrail_core::brief::CommitRange;
use greenrail_engine::{DiffContext, DiffOf, LogQuery, PagePosition, Service};
use greenrail_types::ids::{JobId, Oid, TaskId};
use maud::Render;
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
    /// What a search looks for.
    words: String,
}

impl LogRequest {
    fn query(&self) -> LogQuery {
        let place = self.after.map(PagePosition::After).or(self.before.map(PagePosition::Before));
        LogQuery { part: self.part.clone(), raw: self.raw, place: place.unwrap_or_default() }
    }
}

pub(super) async fn log(
    State(service): State<Arc<Service>>,
    Path((run, job)): Path<(String, u32)>,
    Query(request): Query<LogRequest>,
) -> Response {
    respond(move || {
        let page = service.log_page(&service.reachable_run(&run, REACH)?, JobId(job), &request.query())?;
        Ok(Json(json!({
            "html": finish(dashboard::log_lines(&page.entries)),
            "parts": page.parts, "part": page.part,
            "from": page.from, "to": page.to, "more": page.more, "running": page.running,
        })))
    })
    .await
}

pub(super) async fn search_log(
    State(service): State<Arc<Service>>,
    Path((run, job)): Path<(String, u32)>,
    Query(request): Query<LogRequest>,
) -> Response {
    respond(move || {
        let mut search = LogSearch::of(&request.words);
        let id = service.reachable_run(&run, REACH)?;
        service.scan_log(&id, JobId(job), &request.query(), |from, entries| search.add_page(from, entries))?;
        Ok(markup(search.render()))
    })
    .await
}

pub(super) async fn log_file(
    State(service): State<Arc<Service>>,
    Path((run, job)): Path<(String, u32)>,
    Query(request): Query<LogRequest>,
) -> Response {
    respond(move || service.whole_log(&service.reachable_run(&run, REACH)?, JobId(job), &request.query())).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct DiffRequest {
    task: Option<TaskId>,
    since: Option<Oid>,
    /// The ends of the diff that the browser already shows a part of.
    from: Option<Oid>,
    to: Option<Oid>,
    /// The number of the file whose lines are wanted. Without it, the response is the list of files.
    file: Option<usize>,
    whole: bool,
    skip: usize,
}

pub(super) async fn diff(
    State(service): State<Arc<Service>>,
    Path(run): Path<String>,
    Query(DiffRequest { task, since, from, to, file, whole, skip }): Query<DiffRequest>,
) -> Response {
    respond(move || {
        let range = from.zip(to).map(|(from, to)| DiffOf::Range(CommitRange { from, to }));
        let which = range.or(since.map(DiffOf::Since)).unwrap_or_else(|| DiffOf::run_or(task.as_ref()));
        let diff = service.open_diff(&service.reachable_run(&run, REACH)?, &which)?;
        let Some(number) = file else {
            let [files, list] = dashboard::diff_files(&diff, &diff.sizes()?, skip).map(finish);
            return Ok(Json(json!({ "html": files, "list": list })));
        };
        let file = diff.file(number)?;
        let page = diff.page(file, skip, if whole { DiffContext::WholeFile } else { DiffContext::NearChanges })?;
        Ok(markup(dashboard::diff_lines(&page, &diff.tokens(file)?, &format!("whole={whole}&file={number}"))))
    })
    .await
}

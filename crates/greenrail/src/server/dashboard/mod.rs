//! The HTTP routes of the dashboard. Only a POST changes anything.

mod actions;
mod assets;
mod reading;
mod several;
mod start;
mod stream;

pub(super) use assets::{SECURITY_POLICY, empty_page, is_public};

use crate::{blocking, document::html::finish, exit::error_json};
use axum::{
    Json, Router,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use greenrail_engine::{self as engine, Reach, Service};
use maud::Markup;
use serde_json::{Value, json};
use std::sync::Arc;

const REACH: Reach = Reach::RegisteredAndHere;

pub(super) fn routes(service: Arc<Service>) -> Router {
    Router::new()
        .route("/", get(async || empty_page()))
        .route("/assets/{name}", get(assets::asset))
        .route("/api/runs", get(stream::runs))
        .route("/api/runs/{run}", get(stream::run))
        .route("/api/runs/{run}/diff", get(reading::diff))
        .route("/api/runs/{run}/jobs/{job}/log", get(reading::log))
        .route("/api/runs/{run}/jobs/{job}/log/search", get(reading::search_log))
        .route("/api/runs/{run}/jobs/{job}/log/file", get(reading::log_file))
        .route("/api/runs/{run}/actions", post(actions::act))
        .route("/api/runs/{run}/backlog", post(start::go_on))
        .route("/api/several", post(several::act))
        .route("/api/several/preview", post(several::preview))
        .route("/api/start", post(start::start))
        .route("/api/start/choices", post(start::choices))
        .with_state(service)
}

pub(super) fn error(status: StatusCode, error: &engine::Error) -> Response {
    (status, Json(error_json(error))).into_response()
}

/// Runs blocking work on a pool thread, and responds with its result or its error.
async fn respond<T: IntoResponse + Send + 'static>(
    work: impl FnOnce() -> engine::Result<T> + Send + 'static,
) -> Response {
    match blocking::spawn(work).await.unwrap_or_else(|cause| Err(engine::Error::internal(cause))) {
        Ok(value) => value.into_response(),
        Err(cause) => error(log_failure(&cause), &cause),
    }
}

/// Returns the status to respond with.
fn log_failure(cause: &engine::Error) -> StatusCode {
    cause.log();
    if cause.is_refusal() { StatusCode::CONFLICT } else { StatusCode::INTERNAL_SERVER_ERROR }
}

/// A part of a page, for a script to put in its place.
fn markup(part: Markup) -> Json<Value> {
    Json(json!({ "html": finish(part) }))
}

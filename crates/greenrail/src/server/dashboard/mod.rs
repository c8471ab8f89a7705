//! The HTTP routes of the dashboard. Only registered repositories can be reached, and only a POST changes anything.

mod assets;
mod requests;
mod stream;

pub(super) use assets::{SECURITY_POLICY, empty_page, is_public};

use crate::{blocking, exit::error_json};
use axum::{
    Json, Router,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use greenrail_engine::{self as engine, Service};
use std::sync::Arc;

pub(super) fn routes(service: Arc<Service>) -> Router {
    Router::new()
        .route("/", get(async || empty_page()))
        .route("/assets/{name}", get(assets::asset))
        .route("/api/runs", get(stream::runs))
        .route("/api/runs/{run}", get(stream::run))
        .route("/api/runs/{run}/diff", get(requests::diff))
        .route("/api/runs/{run}/jobs/{job}/log", get(requests::log))
        .route("/api/runs/{run}/actions", post(requests::act))
        .with_state(service)
}

pub(super) fn error(status: StatusCode, error: &engine::Error) -> Response {
    (status, Json(error_json(error))).into_response()
}

/// Runs blocking work on a pool thread, and responds with its JSON or its error.
async fn json_response(work: impl FnOnce() -> engine::Result<serde_json::Value> + Send + 'static) -> Response {
    match blocking::spawn(work).await.unwrap_or_else(|cause| Err(engine::Error::internal(cause))) {
        Ok(value) => Json(value).into_response(),
        Err(cause) => {
            cause.log();
            error(if cause.is_refusal() { StatusCode::CONFLICT } else { StatusCode::INTERNAL_SERVER_ERROR }, &cause)
        }
    }
}

//! Handles the dashboard's requests to act on one run.

use super::{REACH, log_failure, respond};
use crate::{exit::error_json, pages::dashboard::stamp};
use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
    response::Response,
};
use greenrail_core::approval::FrontEnd;
use greenrail_engine::{ActionInput, Service};
use greenrail_view::Action;
use serde::Deserialize;
use serde_json::json;
use std::sync::Arc;

#[derive(Deserialize)]
pub(super) struct ActionRequest {
    action: Action,
    #[serde(flatten)]
    input: ActionInput,
}

pub(super) async fn act(
    State(service): State<Arc<Service>>,
    Path(run): Path<String>,
    Json(ActionRequest { action, input }): Json<ActionRequest>,
) -> Response {
    respond(move || {
        let id = service.reachable_run(&run, REACH)?;
        let done = if let Action::Delete { .. } = action { json!({ "go": "#/runs" }) } else { json!({}) };
        let Err(cause) = service.perform(&id, action, input, FrontEnd::Dashboard) else {
            return Ok((StatusCode::OK, Json(done)));
        };
        // The page may not have caught up with the run yet. It shows the error for as long as the run is as it is now.
        let mut refusal = error_json(&cause);
        refusal["stamp"] = service.report(&id).ok().map(|report| stamp(&report.run)).into();
        Ok((log_failure(&cause), Json(refusal)))
    })
    .await
}

//! Handles the dashboard's requests to start a run or a backlog.

use super::{REACH, markup, respond};
use crate::pages::dashboard::start_choices;
use axum::{
    Json,
    extract::{Path, State},
    response::Response,
};
use greenrail_core::{approval::Approval, run::Options};
use greenrail_engine::{
    BacklogRequest, BacklogSource, Error, IntakeOutcome, Kind, Repository, Result, Service, StartRequest, Upload, Work,
};
use greenrail_types::{config::Overrides, dollars::parse_money, money::Money, text::given};
use serde::Deserialize;
use serde_json::json;
use std::sync::Arc;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum WhatToStart {
    #[default]
    Run,
    Backlog,
}

/// A blank text means the usual choice.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StartForm {
    /// The same for each try of one request, so that it starts only one run.
    key: Option<String>,
    kind: WhatToStart,
    goal: String,
    file: String,
    label: String,
    pictures: Vec<Upload>,
    repository: Option<String>,
    model: String,
    cap: String,
    check: String,
    skip_checks: Vec<String>,
    unchecked: bool,
    review_plan: bool,
}

pub(super) async fn choices(State(service): State<Arc<Service>>, Json(form): Json<StartForm>) -> Response {
    respond(move || {
        let repository = service.repository(form.repository.as_deref(), REACH)?;
        let flags = Overrides { checks: Vec::from_iter(given(&form.check)), ..Overrides::default() };
        Ok(markup(start_choices(&service.start_choices(&repository, flags)?, &form.check)))
    })
    .await
}

pub(super) async fn start(State(service): State<Arc<Service>>, Json(form): Json<StartForm>) -> Response {
    respond(move || {
        let repository = service.repository(form.repository.as_deref(), REACH)?;
        let page = match form.kind {
            WhatToStart::Run => {
                let key = form.key.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
                format!("#/runs/{}", service.start_once(&repository, form.request()?, &key)?)
            }
            WhatToStart::Backlog => start_backlog(&service, &repository, form)?,
        };
        Ok(Json(json!({ "go": page })))
    })
    .await
}

/// Goes on with the backlog of a run, under the form's cap.
pub(super) async fn go_on(
    State(service): State<Arc<Service>>,
    Path(run): Path<String>,
    Json(form): Json<StartForm>,
) -> Response {
    respond(move || {
        service.repeat_backlog(&service.reachable_run(&run, REACH)?, form.max_cost()?).map(|()| Json(json!({})))
    })
    .await
}

impl StartForm {
    fn max_cost(&self) -> Result<Option<Money>> {
        given(&self.cap)
            .map(|cap| parse_money(&cap))
            .transpose()
            .map_err(|why| Error::refused(Kind::InvalidArgument, why))
    }

    fn request(self) -> Result<StartRequest> {
        let flags = Overrides {
            max_cost: self.max_cost()?,
            model: given(&self.model),
            checks: Vec::from_iter(given(&self.check)),
            skip_checks: self.skip_checks,
            ..Overrides::default()
        };
        let approvals =
            if self.review_plan && self.kind == WhatToStart::Run { vec![Approval::Plan] } else { Vec::new() };
        let options = Options { unchecked: self.unchecked, approvals, flags, ..Options::default() };
        Ok(StartRequest { uploads: self.pictures, ..StartRequest::of(Work::Goal(self.goal), options) })
    }
}

/// Returns the address of its page. The same backlog again starts only what is new.
fn start_backlog(service: &Service, repository: &Repository, form: StartForm) -> Result<String> {
    let source = match (given(&form.goal), given(&form.file), given(&form.label)) {
        (Some(_), None, None) => BacklogSource::Text(form.goal.clone()),
        (None, Some(file), None) => BacklogSource::List(file.into()),
        (None, None, Some(label)) => BacklogSource::Label(label),
        _ => {
            return Err(Error::refused(Kind::InvalidArgument, "a backlog is a list, a file or a label; give just one"));
        }
    };
    let mut each = form.request()?;
    let mut request = BacklogRequest { source, max_cost: each.options.flags.max_cost.take(), unlabel: false, each };
    let service = service.for_backlog_of_client(repository, &mut request)?;
    let items = if service.is_backlog_taken(&request)? {
        service.preview_backlog(&request)?
    } else {
        service.backlog_in_background(&request)?
    };
    let first_new = items.iter().find(|item| item.outcome == IntakeOutcome::WouldRun);
    match first_new.or(items.iter().rfind(|item| item.run.is_some())) {
        Some(item) => service.keep_backlog(&item.id, &request).map(|()| format!("#/runs?backlog={}", item.id)),
        None => {
            let why = items.iter().find_map(|item| item.problem.clone());
            Err(Error::refused(
                Kind::Refused,
                why.unwrap_or("the backlog has no item that is open and new; add one".into()),
            ))
        }
    }
}

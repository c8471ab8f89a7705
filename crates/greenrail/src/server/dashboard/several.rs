//! Handles the dashboard's requests to land, publish or dismiss chosen runs: first the preview, and then the act.

use super::{REACH, markup, respond};
use crate::{
    document::Document,
    pages::{
        self,
        dashboard::{Planned, confirmation},
    },
};
use axum::{Json, extract::State, response::Response};
use greenrail_core::approval::FrontEnd;
use greenrail_engine::{ActionInput, Error, Kind, Result, Service};
use greenrail_types::ids::RunId;
use greenrail_view::{Action, Live};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Land,
    Publish,
    Dismiss,
}

impl Verb {
    fn is(self, action: &Action) -> bool {
        match self {
            Self::Land => matches!(action, Action::Land { partial: false, .. }),
            Self::Publish => matches!(action, Action::Publish { .. }),
            Self::Dismiss => matches!(action, Action::Dismiss { .. }),
        }
    }
}

/// What the preview has shown for one run.
#[derive(Serialize, Deserialize)]
struct Step {
    run: String,
    action: Action,
    /// The digest of a publication.
    plan: String,
}

#[derive(Deserialize)]
pub(super) struct PreviewRequest {
    verb: Verb,
    #[serde(default)]
    runs: Vec<String>,
    #[serde(flatten)]
    input: ActionInput,
}

pub(super) async fn preview(
    State(service): State<Arc<Service>>,
    Json(PreviewRequest { verb, runs, input }): Json<PreviewRequest>,
) -> Response {
    respond(move || {
        if runs.is_empty() {
            return Err(Error::refused(Kind::InvalidArgument, "no run is chosen; tick one or more"));
        }
        let read = |run: &String| Ok(service.watch(&service.reachable_run(run, REACH)?)?.live());
        let mut runs = runs.iter().map(read).collect::<Result<Vec<_>>>()?;
        runs.sort_by(|one, other| one.report.run.started.cmp(&other.report.run.started));
        let mut steps = Vec::new();
        let mut planned = Vec::new();
        for live in runs {
            let effect = plan(&service, verb, &live, &input).map(|(step, effect)| {
                steps.push(step);
                effect
            });
            planned.push(Planned { run: live.report.run, effect: effect.map_err(|why| why.to_string()) });
        }
        Ok(markup(confirmation(&format!("{verb:?}"), &planned, &json!(steps).to_string())))
    })
    .await
}

fn plan(service: &Service, verb: Verb, live: &Live, input: &ActionInput) -> Result<(Step, Document)> {
    let run = &live.report.run;
    let left_out = |why: &str| Error::refused(Kind::Refused, format!("This run is left out: {why}."));
    let Some(action) = live.actions.iter().find(|action| verb.is(action)) else {
        let state = if run.merged { "merged already".into() } else { run.state.to_string() };
        return Err(left_out(&format!("it is {state}, and does not offer that")));
    };
    let step = |plan| Step { run: run.id.clone(), action: action.clone(), plan };
    match verb {
        Verb::Land if run.target.is_none() => Err(left_out("it has no branch to land on, so name one on its own page")),
        Verb::Land | Verb::Dismiss => Ok((step(String::new()), Document::line(live.words_for(action).effect))),
        Verb::Publish => {
            let plan = service.preview_publication(&RunId::new(&run.id), input, FrontEnd::Dashboard)?;
            Ok((step(plan.digest()), pages::publish::plan(&plan)))
        }
    }
}

#[derive(Deserialize)]
pub(super) struct ActRequest {
    /// The list of [`Step`], as the text that the preview gave.
    steps: String,
    #[serde(flatten)]
    input: ActionInput,
}

/// One run that cannot be published or dismissed does not hold up the rest.
pub(super) async fn act(
    State(service): State<Arc<Service>>,
    Json(ActRequest { steps, input }): Json<ActRequest>,
) -> Response {
    respond(move || {
        let steps: Vec<Step> = serde_json::from_str(&steps).map_err(|cause| {
            Error::refused_because(Kind::InvalidArgument, "the request is incomplete; choose the runs again", cause)
        })?;
        let mut landings = Vec::new();
        let mut problems = Vec::new();
        for Step { run, action, plan } in steps {
            let id = service.reachable_run(&run, REACH)?;
            if let Action::Land { version, .. } = action {
                landings.push((id, version));
            } else if let Err(why) =
                service.perform(&id, action, ActionInput { plan, ..input.clone() }, FrontEnd::Dashboard)
            {
                problems.push(format!("{id}: {why}"));
            }
        }
        if !landings.is_empty() {
            service.land_as_seen(&landings, input.squash)?;
        }
        if problems.is_empty() { Ok(Json(json!({}))) } else { Err(Error::refused(Kind::Refused, problems.join("\n"))) }
    })
    .await
}

//! The MCP tools for the morning after: list a repository's runs, and land or delete several of them.

use super::{Effect, Tool, parse_wait};
use crate::mcp::tool_call::{ToolCall, ToolError};
use greenrail_core::run::{Command, LandRequest};
use greenrail_engine::{self as engine, Service};
use greenrail_types::{ids::RunId, text};
use greenrail_view::{RunLine, RunState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most runs that one call lists or names.
const MAX_RUNS: usize = 50;

fn lines_of(service: &Service, ids: &[RunId]) -> engine::Result<Vec<RunLine>> {
    ids.iter().map(|id| Ok(RunLine::of(&service.report(id)?.run))).collect()
}

async fn find_runs(call: &ToolCall, names: Vec<String>) -> Result<Vec<RunId>, ToolError> {
    if !(1..=MAX_RUNS).contains(&names.len()) {
        return Err(ToolError::Message(format!("`run_ids` takes 1 to {MAX_RUNS} runs; list_runs gives their ids")));
    }
    let mut ids = Vec::new();
    for name in names {
        let id = call.find_run(name).await?;
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

/// The command line that does the same to these runs.
fn by_hand(command: &str, ids: &[RunId]) -> String {
    format!("greenrail {command} {}", ids.iter().map(RunId::as_str).collect::<Vec<_>>().join(" "))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListRuns {
    /// A name from list_repositories. By default the one that the server was started in, or the only one.
    repository: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Runs {
    runs: Vec<RunLine>,
}

impl Tool for ListRuns {
    const NAME: &str = "list_runs";
    const TITLE: &str = "List a repository's runs";
    const DESCRIPTION: &str = "Lists the latest 50 runs of a repository, newest first: each with its goal, state, proof, size \
        and cost, how many warnings it has, and what it needs the person for. get_run has the details of one.";
    const EFFECT: Effect = Effect::ReadOnly;
    type Reply = Runs;

    async fn run(self, call: &ToolCall) -> Result<Runs, ToolError> {
        let listed = call.server.run_blocking(move |service, reach| {
            let runs = service.list_in(&[service.repository(self.repository.as_deref(), reach)?])?;
            let readable = runs.iter().filter(|run| run.state != RunState::Unreadable);
            Ok(Runs { runs: readable.take(MAX_RUNS).map(RunLine::of).collect() })
        });
        Ok(listed.await?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LandRuns {
    /// Verified runs, in the order in which they should land.
    run_ids: Vec<String>,
    /// One commit for each run, instead of one for each task.
    squash: Option<bool>,
    /// For a single run: land it as one commit with this message.
    commit_message: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Landings {
    /// False if the checks take longer than this call may. The landings then go on; follow them with list_runs.
    has_ended: bool,
    /// Only a run whose `state` is landed is on the person's branch.
    runs: Vec<RunLine>,
}

impl Tool for LandRuns {
    const NAME: &str = "land_runs";
    const TITLE: &str = "Land verified runs";
    const DESCRIPTION: &str = "Moves the person's branch to the verified work of one or more runs. Several are checked \
        together, and one that conflicts or is red waits without holding up the rest. Call it only when the person wants \
        the change; they are asked to confirm. Their uncommitted files are never overwritten, nothing is pushed, and \
        `greenrail undo` takes a landing back.";
    const EFFECT: Effect = Effect::Additive;
    type Reply = Landings;

    async fn run(self, call: &ToolCall) -> Result<Landings, ToolError> {
        let ids = find_runs(call, self.run_ids).await?;
        if self.commit_message.is_some() && ids.len() > 1 {
            return Err(ToolError::Message(
                "`commit_message` is for the commit of one run; land that run by itself".into(),
            ));
        }
        let request =
            LandRequest { squash: self.squash == Some(true), message: self.commit_message, ..LandRequest::default() };
        let mut question = vec!["Land this work?".to_owned()];
        for id in &ids {
            call.validate_command(id, Command::Land(request.clone())).await?;
            let run = call.with_service(id, Service::report).await?.run;
            let RunLine { goal, proof, size, .. } = RunLine::of(&run);
            let target = run.target.unwrap_or_default();
            question.push(format!(
                "On {target} of {}: {goal} (proof: {proof}, {})",
                run.repository,
                size.unwrap_or_default()
            ));
        }
        call.confirm(&question, &by_hand("land", &ids)).await?;
        let patience = parse_wait(None)?;
        let landed = call.server.run_blocking(move |service, _| {
            let has_ended = service.land_in_background(&ids, request, patience)?;
            Ok(Landings { has_ended, runs: lines_of(service, &ids)? })
        });
        Ok(landed.await?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeleteRuns {
    run_ids: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Deleted {
    deleted: Vec<String>,
}

impl Tool for DeleteRuns {
    const NAME: &str = "delete_runs";
    const TITLE: &str = "Delete runs";
    const DESCRIPTION: &str = "Removes runs with their journals, logs, branches and saved work, for good. The person is asked \
        to confirm. If this client cannot ask them, a run with work that has not landed is refused, and the error has a \
        command: pass it on for them to run, and never run it yourself.";
    const EFFECT: Effect = Effect::Irreversible;
    type Reply = Deleted;

    async fn run(self, call: &ToolCall) -> Result<Deleted, ToolError> {
        let ids = find_runs(call, self.run_ids).await?;
        let manual_command = by_hand("delete", &ids);
        let delete = |effect| {
            let ids = ids.clone();
            call.server.run_blocking(move |service, _| service.delete_all(&ids, effect))
        };
        let runs = delete(engine::Effect::Preview).await?.runs;
        let lost =
            runs.iter().flat_map(|run| run.unlanded.iter().map(|work| format!("Not landed, of {}: {work}", run.id)));
        let lost: Vec<_> = lost.collect();
        if !lost.is_empty() && !call.can_ask_its_user() {
            return Err(ToolError::Message(format!(
                "that would lose work that has not landed, so nothing was deleted; have the person run: {manual_command}"
            )));
        }
        let question = [vec![format!("Delete {} for good?", text::list(&ids))], lost].concat();
        call.confirm(&question, &manual_command).await?;
        Ok(Deleted { deleted: delete(engine::Effect::Apply).await?.runs.into_iter().map(|run| run.id).collect() })
    }
}

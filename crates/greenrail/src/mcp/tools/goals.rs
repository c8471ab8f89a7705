//! The MCP tools that start work from goals, with no approvals on the way: one run, or a backlog of them.

use super::{Effect, Tool, parse_cap, parse_wait};
use crate::mcp::{
    reply::RunReply,
    tool_call::{ToolCall, ToolError},
};
use greenrail_core::run::Options;
use greenrail_engine::{
    self as engine, BacklogItem, BacklogRequest, BacklogSource, IntakeOutcome, Service, StartRequest, Work,
};
use greenrail_types::config::Overrides;
use greenrail_view::RunLine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StartRun {
    /// A name from list_repositories. By default the one that the server was started in, or the only one.
    repository: Option<String>,
    /// What should be done, and how to tell that it is. Agents cannot see this conversation.
    goal: Option<String>,
    /// Instead of `goal`: a document in the checkout that is the goal, or a spec-kit or Kiro tasks.md.
    file: Option<PathBuf>,
    /// Pictures and documents in the checkout. The agents get them, and they are never committed.
    attach: Option<Vec<PathBuf>>,
    /// Use only this agent, such as codex or claude. Give it only if the person has named one.
    agent: Option<String>,
    /// Use only this model. Give it only if the person has named one.
    model: Option<String>,
}

impl Tool for StartRun {
    const NAME: &str = "start_run";
    const TITLE: &str = "Turn a goal into a verified change";
    const DESCRIPTION: &str = "Plans a goal, has agents do it, and proves the result, on a branch of its own. It asks for no \
        approval, and spends up to the person's own cap. Agents start from the last commit. Returns at once: follow with \
        wait_run, tell the person what changed and how it is proved, and then call land_runs. Each call starts another run.";
    const EFFECT: Effect = Effect::Additive;
    const IS_IDEMPOTENT: bool = false;
    type Reply = RunReply;

    async fn run(self, call: &ToolCall) -> Result<RunReply, ToolError> {
        let Self { repository, goal, file, attach, agent, model } = self;
        let work = match (goal, file) {
            (Some(goal), None) => Work::Goal(goal),
            (None, Some(file)) => Work::GoalFile(file),
            _ => return Err(ToolError::Message("give either `goal` or `file`, and call again".into())),
        };
        let flags = Overrides { agent, model, ..Overrides::default() };
        let request = StartRequest::of(work, Options { flags, ..Options::default() });
        call.start(repository, StartRequest { attach: attach.unwrap_or_default(), ..request }).await
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Backlog {
    /// Whether a process is still working through it. While that is so, call wait_backlog.
    is_running: bool,
    items: Vec<Item>,
}

#[derive(Serialize, JsonSchema)]
struct Item {
    /// The id that its run has, or will have.
    run_id: String,
    title: String,
    /// Whether it has yet to be started, or to be carried on with.
    is_pending: bool,
    /// Why it cannot be started.
    problem: Option<String>,
    run: Option<RunLine>,
}

impl Item {
    fn of(item: BacklogItem) -> Self {
        Self {
            run_id: item.id.to_string(),
            title: item.title,
            is_pending: matches!(item.outcome, IntakeOutcome::WouldRun | IntakeOutcome::Left),
            problem: item.problem,
            run: item.run.as_ref().map(RunLine::of),
        }
    }
}

/// Finds the backlog that a client names, and the service of its repository.
async fn find_backlog(
    call: &ToolCall,
    repository: Option<String>,
    file: Option<PathBuf>,
    label: Option<String>,
    mut flags: Overrides,
) -> Result<(Service, BacklogRequest), ToolError> {
    let source = match (file, label) {
        (Some(file), None) => BacklogSource::List(file),
        (None, Some(label)) => BacklogSource::Label(label),
        _ => return Err(ToolError::Message("give either `file` or `label`, and call again".into())),
    };
    let max_cost = flags.max_cost.take();
    let each = StartRequest::of(Work::Goal(String::new()), Options { flags, ..Options::default() });
    let mut request = BacklogRequest { source, max_cost, unlabel: false, each };
    let found = call.server.run_blocking(move |service, reach| {
        let repository = service.repository(repository.as_deref(), reach)?;
        Ok((service.for_backlog_of_client(&repository, &mut request)?, request))
    });
    Ok(found.await?)
}

fn backlog_now(service: &Service, request: &BacklogRequest) -> engine::Result<Backlog> {
    let is_running = service.is_backlog_taken(request)?;
    Ok(Backlog { is_running, items: service.preview_backlog(request)?.into_iter().map(Item::of).collect() })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StartBacklog {
    /// A name from list_repositories. By default the one that the server was started in, or the only one.
    repository: Option<String>,
    /// A Markdown list in the checkout. Each item that is not ticked is a goal.
    file: Option<PathBuf>,
    /// Instead of `file`: take the repository's open issues that have this label.
    label: Option<String>,
    /// For all the runs together, in dollars. By default the person's cap for one run; give another only if they have
    /// named it.
    max_cost_usd: Option<f64>,
    /// Agent calls at once, of all the runs together.
    parallel: Option<usize>,
    /// Use only this agent. Give it only if the person has named one.
    agent: Option<String>,
    /// Use only this model. Give it only if the person has named one.
    model: Option<String>,
}

impl Tool for StartBacklog {
    const NAME: &str = "start_backlog";
    const TITLE: &str = "Run each item of a list";
    const DESCRIPTION: &str = "Starts one run for each open item of a Markdown list, or each open issue with a label, under \
        one cap. The runs sleep through usage limits, and one that asks a question holds up no other. Nothing lands. The \
        same call again starts only what is new, and carries on with what was cut short. Follow with wait_backlog.";
    const EFFECT: Effect = Effect::Additive;
    type Reply = Backlog;

    async fn run(self, call: &ToolCall) -> Result<Backlog, ToolError> {
        let Self { repository, file, label, max_cost_usd, parallel, agent, model } = self;
        let max_cost = max_cost_usd.map(parse_cap).transpose()?;
        let flags = Overrides { agent, model, parallel, max_cost, ..Overrides::default() };
        let (service, request) = find_backlog(call, repository, file, label, flags).await?;
        let started = call.server.run_blocking(move |_, _| {
            let items = service.backlog_in_background(&request)?.into_iter().map(Item::of).collect();
            Ok(Backlog { is_running: service.is_backlog_taken(&request)?, items })
        });
        Ok(started.await?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WaitBacklog {
    /// As for start_backlog.
    repository: Option<String>,
    file: Option<PathBuf>,
    label: Option<String>,
    /// By default 50, which is also the most: a longer wait is cut to that.
    #[schemars(range(min = 0))]
    timeout_seconds: Option<f64>,
}

impl Tool for WaitBacklog {
    const NAME: &str = "wait_backlog";
    const TITLE: &str = "Wait for a backlog";
    const DESCRIPTION: &str = "Waits until a backlog is through, or until the timeout, and then shows each item with its \
        run's proof, size and cost, and what it needs the person for. It starts nothing, so it also previews a list.";
    const EFFECT: Effect = Effect::ReadOnly;
    type Reply = Backlog;

    async fn run(self, call: &ToolCall) -> Result<Backlog, ToolError> {
        let deadline = Instant::now() + parse_wait(self.timeout_seconds)?;
        let (service, request) =
            find_backlog(call, self.repository, self.file, self.label, Overrides::default()).await?;
        let cancelled = call.context.ct.clone();
        let waited = call.server.run_blocking(move |_, _| {
            while service.is_backlog_taken(&request)? && Instant::now() < deadline && !cancelled.is_cancelled() {
                std::thread::sleep(POLL_INTERVAL);
            }
            backlog_now(&service, &request)
        });
        Ok(waited.await?)
    }
}

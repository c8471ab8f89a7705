//! One call of an MCP tool, and the things that tools do with it: find a run, send it a command, follow it, and ask the
//! user to confirm.

use super::{Server, reply::RunReply};
use crate::Result;
use greenrail_core::{approval::FrontEnd, run::Command};
use greenrail_engine::{self as engine, Service, StartRequest};
use greenrail_input::printable;
use greenrail_types::{ids::RunId, text};
use rmcp::{
    ErrorData, RoleServer,
    model::{
        CallToolResponse, CallToolResult, ClientResult, ContentBlock, ElicitRequest, ElicitRequestParams, ElicitResult,
        ElicitationAction, ElicitationSchema, InputRequest, InputRequiredResult, InputResponses,
        ProgressNotificationParam, ProtocolVersion, ServerRequest,
    },
    service::RequestContext,
};
use std::time::{Duration, Instant};
use tracing::debug;

/// How often a wait checks whether the client has cancelled it.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// When many progress lines come at once, only this many of the last are sent.
const MAX_LINES_AT_ONCE: usize = 10;
/// The name of the confirmation request, and also of the only field in its form.
const CONFIRM: &str = "confirm";

pub(super) struct ToolCall {
    pub server: Server,
    pub context: RequestContext<RoleServer>,
    /// The user's answers. They are present when the client repeats a call after [`ToolError::NeedsConfirmation`].
    pub responses: Option<InputResponses>,
}

/// Why a tool call gave no result.
pub(super) enum ToolError {
    /// A tool error, which the model reads. It names the cause and the next step.
    Message(String),
    /// The client must ask the user this question, and then repeat the call with the answer.
    NeedsConfirmation(Box<ElicitRequest>),
    NoSuchTool(String),
}

impl From<engine::Error> for ToolError {
    fn from(error: engine::Error) -> Self {
        error.log();
        let engine::Error::Invalid(mut problems) = error else { return Self::Message(error.to_string()) };
        // A graph that came as tool arguments was never a file, so line numbers would mean nothing to the client.
        for problem in &mut problems.0 {
            if problem.file == engine::GRAPH_VALUE {
                problem.line = None;
            }
        }
        Self::Message(format!("Nothing was started. Fix this, and call again:\n{problems}"))
    }
}

impl ToolError {
    /// A short name for the log.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Message(_) => "error",
            Self::NeedsConfirmation(_) => "needs confirmation",
            Self::NoSuchTool(_) => "no such tool",
        }
    }

    pub(super) fn into_response(self) -> Result<CallToolResponse, ErrorData> {
        const MAX_ERROR_CHARS: usize = 8000;
        match self {
            Self::Message(message) => {
                Ok(CallToolResult::error(vec![ContentBlock::text(text::head(&message, MAX_ERROR_CHARS))]).into())
            }
            Self::NeedsConfirmation(request) => {
                let requests = [(CONFIRM.to_owned(), InputRequest::Elicitation(*request))];
                Ok(InputRequiredResult::from_input_requests(requests.into()).into())
            }
            Self::NoSuchTool(message) => Err(ErrorData::invalid_params(message, None)),
        }
    }
}

impl ToolCall {
    /// Finds a run by its id. Every tool must use this, so that no tool can reach a run outside the server's
    /// repositories.
    pub(super) async fn find_run(&self, id: String) -> Result<RunId, ToolError> {
        Ok(self.server.run_blocking(move |service, reach| service.reachable_run(&id, reach)).await?)
    }

    /// Calls the service about one run, on a pool thread.
    pub(super) async fn with_service<T: Send + 'static>(
        &self,
        id: &RunId,
        work: impl FnOnce(&Service, &RunId) -> engine::Result<T> + Send + 'static,
    ) -> Result<T, ToolError> {
        let id = id.clone();
        Ok(self.server.run_blocking(move |service, _| work(service, &id)).await?)
    }

    /// The reply that describes the run as it is now.
    pub(super) async fn reply_for(&self, id: &RunId) -> Result<RunReply, ToolError> {
        self.with_service(id, Service::digest).await.map(RunReply::of)
    }

    pub(super) async fn start(&self, repository: Option<String>, request: StartRequest) -> Result<RunReply, ToolError> {
        let started = self.server.run_blocking(move |service, reach| {
            service.start_in_background(&service.repository(repository.as_deref(), reach)?, request)
        });
        self.reply_for(&started.await?).await
    }

    /// Fails if the run would refuse the command. It changes nothing.
    pub(super) async fn validate_command(&self, id: &RunId, command: Command) -> Result<(), ToolError> {
        self.with_service(id, |service, id| service.validate_command(id, command)).await
    }

    /// Sends a command to a run, and describes the run as it is afterwards.
    pub(super) async fn send_command(&self, id: String, command: Command) -> Result<RunReply, ToolError> {
        let id = self.find_run(id).await?;
        self.with_service(&id, |service, id| service.act_in_background(id, command, None)).await?;
        self.reply_for(&id).await
    }

    /// Sends progress until the run ends or needs a person, the time is up, or the client gives up.
    pub(super) async fn follow(&self, id: &RunId, timeout: Duration) -> Result<(), ToolError> {
        let began = Instant::now();
        let mut sent = 0;
        let mut watch = self.with_service(id, Service::watch).await?;
        if !watch.has_stopped_for_a_person() {
            self.send_progress(&mut sent, format!("following {id}")).await;
        }
        while !watch.has_stopped_for_a_person() && !self.context.ct.is_cancelled() {
            let Some(left) = timeout.checked_sub(began.elapsed()) else { break };
            // The closure runs on another thread, so it takes `watch` and gives it back.
            let lines;
            (lines, watch) =
                self.with_service(id, move |_, _| Ok((watch.next_change(left.min(POLL_INTERVAL))?, watch))).await?;
            let lines = lines.unwrap_or_default();
            for line in lines.iter().skip(lines.len().saturating_sub(MAX_LINES_AT_ONCE)) {
                self.send_progress(&mut sent, format!("{} {}", line.label, line.text)).await;
            }
        }
        Ok(())
    }

    async fn send_progress(&self, sent: &mut u32, line: String) {
        let Some(token) = self.context.meta.get_progress_token() else { return };
        *sent += 1;
        let progress = ProgressNotificationParam::new(token, f64::from(*sent)).with_message(printable(&line));
        // The call goes on even if the client has gone.
        if let Err(error) = self.context.peer.notify_progress(progress).await {
            debug!(%error, "cannot send progress to the MCP client");
        }
    }

    /// The front end to record for a call that has passed [`Self::confirm`]. It says whether the user confirmed it, or
    /// only the client.
    pub(super) fn front_end_after_confirming(&self) -> FrontEnd {
        if self.can_ask_its_user() { FrontEnd::McpConfirmed } else { FrontEnd::McpClient }
    }

    pub(super) fn can_ask_its_user(&self) -> bool {
        let elicitation = self.context.client_capabilities().and_then(|client| client.elicitation);
        elicitation.is_some_and(|modes| modes.supports_form())
    }

    /// Asks the user to confirm. It succeeds if they say yes. It also succeeds if the client has no way to ask, and the
    /// call then counts as the client's decision. `manual_command` is the command with which the user can do the same
    /// in a shell.
    pub(super) async fn confirm(&self, lines: &[String], manual_command: &str) -> Result<(), ToolError> {
        if !self.can_ask_its_user() {
            return Ok(());
        }
        // Escape each line separately, so that a line break in quoted text cannot fake a line of greenrail's.
        let message = lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
        let form = ElicitationSchema::builder().required_bool_with(CONFIRM, |field| field.title("Yes, go ahead"));
        let requested_schema = form.build_unchecked();
        let request =
            ElicitRequest::new(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema });
        let answer =
            self.elicit(request, manual_command).await?.filter(|answer| answer.action == ElicitationAction::Accept);
        if answer.and_then(|answer| answer.content).is_some_and(|content| content[CONFIRM] == true) {
            return Ok(());
        }
        Err(ToolError::Message(format!(
            "the person did not confirm this, so nothing changed; ask them what they want instead, or have them run: {manual_command}"
        )))
    }

    /// Puts a question to the user through the client. Returns `None` if no usable answer came.
    async fn elicit(&self, request: ElicitRequest, manual_command: &str) -> Result<Option<ElicitResult>, ToolError> {
        // From this version of the protocol on, a server cannot send requests. It returns the question, and the client
        // calls again.
        if self.context.protocol_version().is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str()) {
            let answer = self.responses.as_ref().and_then(|responses| responses.get(CONFIRM));
            let answer = answer.ok_or_else(|| ToolError::NeedsConfirmation(Box::new(request)))?;
            let answer = serde_json::from_value(answer.clone());
            if answer.is_err() {
                debug!("cannot parse the user's answer from the MCP client, so it counts as no");
            }
            return Ok(answer.ok());
        }
        let asked = self.context.peer.send_request(ServerRequest::ElicitRequest(request));
        match self.context.ct.run_until_cancelled(asked).await {
            Some(Ok(ClientResult::ElicitResult(answer))) => Ok(Some(answer)),
            Some(Err(cause)) => Err(ToolError::Message(format!(
                "the client could not ask the person ({cause}), so nothing changed; have them run: {manual_command}"
            ))),
            _ => Ok(None),
        }
    }
}

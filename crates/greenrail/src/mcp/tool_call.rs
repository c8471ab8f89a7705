//! One call of a tool, and what it can do: reach a run, follow it, and ask the person.

use super::{Server, reply::RunReply};
use greenrail_core::run::{Command, FrontEnd};
use greenrail_engine::{self as engine, Service, StartRequest};
use greenrail_input::{Problem, printable};
use greenrail_types::ids::RunId;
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

/// How soon a wait notices that it was cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Of a burst of progress, only the last few lines are sent.
const MAX_LINES_AT_ONCE: usize = 10;
/// Names both the question and the one field of its form.
const CONFIRM: &str = "confirm";

pub(super) struct ToolCall {
    pub server: Server,
    pub context: RequestContext<RoleServer>,
    /// The person's answers, if the client repeats a call after [`ToolError::NeedsConfirmation`].
    pub responses: Option<InputResponses>,
}

/// Why a call has no result.
pub(super) enum ToolError {
    /// A tool error, which the model reads. It names the cause and the next step.
    Message(String),
    /// The client is to ask the person, and call again.
    NeedsConfirmation(Box<ElicitRequest>),
    NoSuchTool(String),
}

impl From<engine::Error> for ToolError {
    fn from(error: engine::Error) -> Self {
        let engine::Error::Invalid(mut problems) = error else { return Self::Message(error.to_string()) };
        // A graph that came as arguments has no lines.
        let is_in_arguments = |problem: &&mut Problem| problem.file == engine::GRAPH_VALUE;
        problems.0.iter_mut().filter(is_in_arguments).for_each(|problem| problem.line = None);
        Self::Message(format!("Nothing was started. Mend this, and call again:\n{problems}"))
    }
}

impl ToolError {
    pub(super) fn into_response(self) -> Result<CallToolResponse, ErrorData> {
        const MAX_ERROR_CHARS: usize = 8000;
        match self {
            Self::Message(message) => Ok(CallToolResult::error(vec![ContentBlock::text(greenrail_types::text::head(
                &message,
                MAX_ERROR_CHARS,
            ))])
            .into()),
            Self::NeedsConfirmation(request) => {
                let requests = [(CONFIRM.to_owned(), InputRequest::Elicitation(*request))];
                Ok(InputRequiredResult::from_input_requests(requests.into()).into())
            }
            Self::NoSuchTool(message) => Err(ErrorData::invalid_params(message, None)),
        }
    }
}

impl ToolCall {
    /// Every tool finds its run here, so that none reaches past the server's repositories.
    pub(super) async fn find_run(&self, id: String) -> Result<RunId, ToolError> {
        Ok(self.server.run_blocking(move |service, reach| service.reachable_run(&id, reach)).await?)
    }

    pub(super) async fn with_service<T: Send + 'static>(
        &self,
        id: &RunId,
        work: impl FnOnce(&Service, &RunId) -> engine::Result<T> + Send + 'static,
    ) -> Result<T, ToolError> {
        let id = id.clone();
        Ok(self.server.run_blocking(move |service, _| work(service, &id)).await?)
    }

    pub(super) async fn reply_for(&self, id: &RunId) -> Result<RunReply, ToolError> {
        self.with_service(id, Service::digest).await.map(RunReply::of)
    }

    pub(super) async fn start(&self, repository: Option<String>, request: StartRequest) -> Result<RunReply, ToolError> {
        let started = self.server.run_blocking(move |service, reach| {
            service.start_in_background(&service.repository(repository.as_deref(), reach)?, request)
        });
        self.reply_for(&started.await?).await
    }

    pub(super) async fn validate_command(&self, id: &RunId, command: Command) -> Result<(), ToolError> {
        self.with_service(id, |service, id| service.validate_command(id, command)).await
    }

    /// Gives a run a command, and shows the run as it then is.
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
        // A client that has gone is no reason to fail.
        let _ = self.context.peer.notify_progress(progress).await;
    }

    /// Whose word a call is once it has passed [`Self::confirm`].
    pub(super) fn front_end_after_confirming(&self) -> FrontEnd {
        if self.can_ask_its_user() { FrontEnd::McpConfirmed } else { FrontEnd::McpClient }
    }

    fn can_ask_its_user(&self) -> bool {
        let elicitation = self.context.client_capabilities().and_then(|client| client.elicitation);
        elicitation.is_some_and(|modes| modes.supports_form())
    }

    /// Passes if the person says yes, or if the client has no way to ask: the call is then its own word.
    /// `manual_command` is the command by which the person can do the same.
    pub(super) async fn confirm(&self, lines: &[String], manual_command: &str) -> Result<(), ToolError> {
        if !self.can_ask_its_user() {
            return Ok(());
        }
        // Escaped one by one, so that no quoted text can pass for a line of ours.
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

    async fn elicit(&self, request: ElicitRequest, manual_command: &str) -> Result<Option<ElicitResult>, ToolError> {
        // From this version on, a server sends no requests of its own.
        if self.context.protocol_version().is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str()) {
            let answer = self.responses.as_ref().and_then(|responses| responses.get(CONFIRM));
            let answer = answer.ok_or_else(|| ToolError::NeedsConfirmation(Box::new(request)))?;
            return Ok(serde_json::from_value(answer.clone()).ok());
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

//! The bridge: a process that starts an ACP agent, speaks the protocol with it for one call, and prints what happens as
//! [`AgentEvent`]s in JSON Lines.

use super::{
    super::{
        CallRequest,
        refusal::reason_in,
        stream::{Events, list_of, note, str_of},
    },
    ERRORS, gemini, opencode,
    permission::{self, Permission},
    updates::{InputState, UpdateReader},
};
use crate::event::AgentEvent;
use agent_client_protocol::{
    self as acp, Agent, ErrorCode, Lines, UntypedMessage,
    schema::ProtocolVersion,
    v1::{ConnectionTo, schema},
};
use futures::{SinkExt, StreamExt, channel::mpsc, executor::block_on};
use greenrail_core::cause::{Crash, RefusalReason};
use greenrail_os::threads;
use greenrail_types::{role::McpServer, text};
use serde_json::{Value, json};
use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, Command, ExitCode, Stdio},
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};
use tracing::{debug, warn};

/// A longer line from the agent is not taken for a message of the protocol.
const LINE_BYTES: u64 = 16 << 20;

/// Why the bridge could not bring a call to a conclusion.
#[derive(Debug, thiserror::Error)]
enum BridgeError {
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("bad request: {0}")]
    BadRequest(#[source] serde_json::Error),
    #[error("the agent has no command")]
    NoCommand,
    #[error("cannot start {program}: {source}")]
    CannotStart { program: String, source: io::Error },
    #[error("{program} ended before its answer ({status})")]
    EndedEarly { program: String, status: String },
}

/// The agent did not accept the model that the call asks for.
#[derive(Debug, thiserror::Error)]
#[error("{model}: {}", source.message)]
struct ModelRejected {
    model: String,
    source: acp::Error,
}

/// Runs the call that [`Adapter::launch`](super::super::Adapter::launch) described in `request_file`, and prints its
/// events as JSON Lines. If the agent fails without a word, so does this, and the cause is on stderr.
pub fn bridge_main(request_file: &Path) -> ExitCode {
    match run(request_file) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("{cause}");
            ExitCode::FAILURE
        }
    }
}

fn run(request_file: &Path) -> Result<(), BridgeError> {
    let read = |path: &Path| {
        fs::read_to_string(path).map_err(|source| BridgeError::Unreadable { path: path.to_owned(), source })
    };
    let request: CallRequest = serde_json::from_str(&read(request_file)?).map_err(BridgeError::BadRequest)?;
    let prompt = read(&request.prompt_file)?;
    let (program, args) = request.agent.command.0.split_first().ok_or(BridgeError::NoCommand)?;
    let mut command = Command::new(program);
    if gemini::is_agent(&request.agent) {
        command.env("GREENRAIL_HIDDEN", gemini::hidden_variables(&request));
    }
    let mut agent = command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|source| BridgeError::CannotStart { program: program.clone(), source })?;
    debug!(program, pid = agent.id(), "started the ACP agent");

    let bridge =
        Bridge { updates: Arc::new(Mutex::new(UpdateReader::new(&request))), request: Arc::new(request.clone()) };
    let conclusion = match block_on(bridge.connect(&mut agent, prompt)) {
        Ok(event) => Some(event),
        Err(error) if acp::is_incoming_transport_closed(&error) => None,
        Err(error) => Some(failure(&request, &error)),
    };
    print(conclusion.clone());
    let status = wait_or_kill(&mut agent);
    debug!(program, status, "the ACP agent ended");
    match conclusion {
        Some(_) => Ok(()),
        None => Err(BridgeError::EndedEarly { program: program.clone(), status }),
    }
}

/// Gives the agent a moment to exit, and then kills it. Its stdin is closed by now, which tells it to save its session
/// and exit. Returns how it ended, for a message.
fn wait_or_kill(agent: &mut Child) -> String {
    for _ in 0..100 {
        if let Ok(Some(status)) = agent.try_wait() {
            return status.to_string();
        }
        thread::sleep(Duration::from_millis(15));
    }
    debug!(pid = agent.id(), "the ACP agent did not exit; killing it");
    if let Err(error) = agent.kill().and_then(|()| agent.wait()) {
        warn!(%error, "cannot kill the ACP agent");
    }
    "it closed its output".to_owned()
}

fn print(events: impl IntoIterator<Item = AgentEvent>) {
    for event in events {
        if let Err(error) = writeln!(io::stdout(), "{}", json!(event)) {
            debug!(%error, "cannot print an event; the supervisor is probably gone");
        }
    }
}

fn failure(request: &CallRequest, error: &acp::Error) -> AgentEvent {
    let message = error.message.trim_start_matches("Internal error: ");
    let detail = error.data.as_ref().and_then(|data| data.as_str().or(data["details"].as_str()));
    let message = detail.map_or_else(|| message.to_owned(), |detail| format!("{message}: {detail}"));
    let needs_sign_in = error.code == ErrorCode::AUTH_REQUIRED;
    if gemini::is_agent(&request.agent) {
        gemini::failure(&message, needs_sign_in)
    } else if needs_sign_in {
        ERRORS.refusal(RefusalReason::SignIn, message.as_str(), None)
    } else {
        ERRORS.failure(&message)
    }
}

/// The conclusion for a `stopReason` other than the normal end of a turn.
fn stopped_early(stop_reason: &str) -> AgentEvent {
    match reason_in(stop_reason) {
        Some(reason) => ERRORS.refusal(reason, stop_reason, None),
        None => AgentEvent::Error { crash: Crash::StoppedEarly { reason: text::headline(stop_reason, 200) } },
    }
}

#[derive(Clone)]
struct Bridge {
    request: Arc<CallRequest>,
    updates: Arc<Mutex<UpdateReader>>,
}

impl Bridge {
    /// Runs `action` on the shared reader, and prints the events that it produces.
    fn with_reader<T>(&self, action: impl FnOnce(&mut UpdateReader, &mut Events) -> T) -> T {
        let mut events = Events::new();
        let result = action(&mut self.updates.lock().unwrap_or_else(PoisonError::into_inner), &mut events);
        print(events);
        result
    }

    async fn connect(&self, agent: &mut Child, prompt: String) -> acp::Result<AgentEvent> {
        let for_notifications = self.clone();
        let for_requests = self.clone();
        let (Some(stdin), Some(stdout)) = (agent.stdin.take(), agent.stdout.take()) else {
            return Err(acp::Error::internal_error());
        };
        // Each pipe gets a thread, so that no async runtime is needed.
        let (outgoing, to_write) = mpsc::unbounded::<String>();
        threads::spawn("acp-stdin", move || write_lines(stdin, to_write)).map_err(acp::Error::into_internal_error)?;
        let (lines, incoming) = mpsc::channel(1);
        threads::spawn("acp-stdout", move || read_lines(stdout, lines)).map_err(acp::Error::into_internal_error)?;

        acp::Client
            .v1()
            .on_receive_notification(
                async move |message: UntypedMessage, _| {
                    if message.method == "session/update" {
                        for_notifications.with_reader(|updates, out| updates.update(&message.params["update"], out));
                    }
                    Ok(())
                },
                acp::on_receive_notification!(),
            )
            .on_receive_request(
                async move |message: UntypedMessage, responder, agent| match message.method.as_str() {
                    "session/request_permission" => {
                        responder.respond(for_requests.answer_permission_request(&message.params, &agent)?)
                    }
                    _ => responder.respond_with_error(acp::Error::method_not_found()),
                },
                acp::on_receive_request!(),
            )
            .connect_with(Lines::new(outgoing.sink_map_err(io::Error::other), incoming), async |connection| {
                self.run_session(&connection, prompt).await
            })
            .await
    }

    fn answer_permission_request(&self, params: &Value, agent: &ConnectionTo<Agent>) -> acp::Result<Value> {
        let call = self.with_reader(|updates, out| updates.record_call(&params["toolCall"], InputState::Complete, out));
        let decision = permission::decide(&self.request, &call);
        // Never choose "always": the agent would then stop asking.
        let wanted = if decision == Permission::Allowed { "allow_once" } else { "reject_once" };
        let option = list_of(&params["options"]).iter().find(|option| option["kind"] == wanted);
        if let Permission::Denied(reason) = decision {
            self.with_reader(|updates, out| updates.refuse(&call, reason, out));
            // Gemini CLI would go on, and tell the model only that the user cancelled. The next prompt gives the reason.
            if gemini::is_agent(&self.request.agent) {
                let cancel = UntypedMessage::new("session/cancel", json!({"sessionId": params["sessionId"]}))?;
                agent.send_notification(cancel)?;
            }
        }
        let selected = |option: &Value| schema::SelectedPermissionOutcome::new(str_of(&option["optionId"]).to_owned());
        let outcome = option.map(selected).map(schema::RequestPermissionOutcome::Selected);
        let outcome = outcome.unwrap_or(schema::RequestPermissionOutcome::Cancelled);
        Ok(json!(schema::RequestPermissionResponse::new(outcome)))
    }

    /// Opens or resumes a session and sends the prompt. Returns the conclusion of the call.
    async fn run_session(&self, agent: &ConnectionTo<Agent>, mut prompt: String) -> acp::Result<AgentEvent> {
        let request = &*self.request;
        let initialized = agent.send_request(schema::InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
        let servers = request.role.mcp_servers.iter().map(|(name, server)| mcp_server(name, server)).collect();
        let (session, offer) = match &request.session {
            None => {
                let new = schema::NewSessionRequest::new(&request.workspace).mcp_servers(servers);
                let offer = send(agent, "session/new", new).await?;
                // The protocol has no system prompt, so the instructions go before the prompt. OpenCode gets them
                // through its settings.
                if !opencode::is_agent(&request.agent) {
                    let mut instructions = request.instructions_with_skills();
                    if gemini::is_agent(&request.agent) {
                        instructions += &gemini::repository_instructions(&request.workspace);
                    }
                    prompt = format!("{instructions}\n\n{prompt}");
                }
                (str_of(&offer["sessionId"]).to_owned(), offer)
            }
            Some(session) => {
                // An agent may go on working in the folder where the session began.
                let moved = session.state["workspace"].as_str() != request.workspace.to_str();
                if moved || !initialized.agent_capabilities.load_session {
                    return Ok(AgentEvent::SessionLost);
                }
                let load = schema::LoadSessionRequest::new(session.id.clone(), &request.workspace).mcp_servers(servers);
                match send(agent, "session/load", load).await {
                    Ok(offer) => (session.id.clone(), offer),
                    Err(error) if error.code == ErrorCode::AUTH_REQUIRED => return Err(error),
                    Err(error) => {
                        debug!(error = %error.message, "the agent cannot load its session; reporting it as lost");
                        return Ok(AgentEvent::SessionLost);
                    }
                }
            }
        };
        if let Err(cause) = self.set_model_and_effort(agent, &session, &offer).await {
            return Ok(ERRORS.refusal(RefusalReason::UnknownModel, cause.to_string().as_str(), None));
        }
        self.with_reader(|updates, out| updates.begin(&session, out));

        // An agent that takes no pictures in a message still has their paths.
        let mut pictures = Vec::new();
        if initialized.agent_capabilities.prompt_capabilities.image {
            for picture in request.encoded_pictures().map_err(acp::Error::into_internal_error)? {
                pictures
                    .push(schema::ContentBlock::Image(schema::ImageContent::new(picture.base64, picture.media_type)));
            }
        }
        loop {
            let mut content = vec![schema::ContentBlock::Text(schema::TextContent::new(prompt))];
            content.append(&mut pictures);
            let end = send(agent, "session/prompt", schema::PromptRequest::new(session.clone(), content)).await?;
            let (text, refused) =
                self.with_reader(|updates, out| (updates.prompt_ended(&end["usage"], out), updates.refused.take()));
            match (str_of(&end["stopReason"]), refused) {
                // The protocol cannot tell the model why a tool was denied, and some agents stop at that point. So the
                // reason is sent as a new prompt. The limit on turns bounds this loop.
                ("end_turn" | "cancelled", Some(reason)) => {
                    prompt = format!("{}\nGo on without it.", reason.trim_end())
                }
                ("end_turn", None) => return Ok(AgentEvent::Answer { text }),
                (reason, _) => return Ok(stopped_early(reason)),
            }
        }
    }

    /// Sets the model, and the effort if the agent offers that level.
    async fn set_model_and_effort(
        &self,
        agent: &ConnectionTo<Agent>,
        session: &str,
        offer: &Value,
    ) -> Result<(), ModelRejected> {
        let option = |offer: &Value, category: &str| {
            list_of(&offer["configOptions"]).iter().find(|option| option["category"] == category).cloned()
        };
        let set = async |option: &Value, value: &str| {
            let params = json!({"sessionId": session, "configId": option["id"], "value": value});
            send(agent, "session/set_config_option", params).await
        };
        let mut offer = offer.clone();
        if let Some(model) = &self.request.model {
            let chosen = match option(&offer, "model") {
                Some(option) => set(&option, model).await,
                // Agents from before `configOptions` have this method instead.
                None => send(agent, "session/set_model", json!({"sessionId": session, "modelId": model})).await,
            };
            offer = chosen.map_err(|source| ModelRejected { model: model.clone(), source })?;
        }
        let effort = self.request.effort.to_string();
        if let Some(option) = option(&offer, "thought_level")
            && list_of(&option["options"]).iter().any(|level| level["value"] == effort)
            && let Err(error) = set(&option, &effort).await
        {
            print([note(&format!("the effort was not set: {}", error.message))]);
        }
        Ok(())
    }
}

/// Sends a request. The answer stays untyped, so that a newer agent's unknown field or variant does not make it fail.
async fn send(agent: &ConnectionTo<Agent>, method: &str, params: impl serde::Serialize) -> acp::Result<Value> {
    agent.send_request(UntypedMessage::new(method, params)?).block_task().await
}

fn mcp_server(name: &str, server: &McpServer) -> schema::McpServer {
    match server {
        McpServer::Stdio { command, args, env } => {
            let env = env.iter().map(|(name, value)| schema::EnvVariable::new(name, value)).collect();
            schema::McpServer::Stdio(schema::McpServerStdio::new(name, command).args(args.clone()).env(env))
        }
        McpServer::Http { url } => schema::McpServer::Http(schema::McpServerHttp::new(name, url)),
    }
}

/// Writes the protocol's messages to the agent, until the connection ends or the agent closes its stdin.
fn write_lines(mut stdin: impl Write, mut lines: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = block_on(lines.next()) {
        if let Err(error) = writeln!(stdin, "{line}") {
            debug!(%error, "cannot write to the ACP agent");
            return;
        }
    }
}

/// Passes on the agent's lines of JSON. Agents also print banners and warnings on stdout, and those become notes.
fn read_lines(stdout: impl Read, mut lines: mpsc::Sender<io::Result<String>>) {
    let mut stdout = BufReader::new(stdout);
    let mut bytes = Vec::new();
    loop {
        match stdout.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes) {
            Ok(0) => return,
            Ok(_) => {}
            Err(error) => {
                debug!(%error, "cannot read from the ACP agent");
                return;
            }
        }
        let line = String::from_utf8_lossy(&bytes).trim().to_owned();
        if line.starts_with('{') && bytes.ends_with(b"\n") {
            if block_on(lines.send(Ok(line))).is_err() {
                return;
            }
        } else if !line.is_empty() {
            print([note(&line)]);
        }
        bytes.clear();
    }
}

//! The client's side of the protocol, for one call.

use super::{
    super::{
        CallRequest,
        refusal::Cause,
        stream::{Events, list_of, note, str_of},
    },
    VOICE, gemini, opencode, permission,
    updates::Updates,
};
use crate::event::AgentEvent;
use agent_client_protocol::{
    self as acp, Agent, ErrorCode, Lines, UntypedMessage,
    schema::ProtocolVersion,
    v1::{ConnectionTo, schema},
};
use futures::{SinkExt, StreamExt, channel::mpsc, executor::block_on};
use greenrail_types::role::McpServer;
use serde_json::{Value, json};
use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, Command, ExitCode, Stdio},
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

const LINE_BYTES: u64 = 16 << 20;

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

fn run(request_file: &Path) -> Result<(), String> {
    let read =
        |path: &Path| fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()));
    let request: CallRequest =
        serde_json::from_str(&read(request_file)?).map_err(|error| format!("bad request: {error}"))?;
    let prompt = read(&request.prompt_file)?;
    let (program, args) = request.agent.command.0.split_first().ok_or("the agent has no command")?;
    let mut command = Command::new(program);
    if gemini::is(&request.agent) {
        command.env("GREENRAIL_HIDDEN", gemini::hidden_variables(&request));
    }
    let mut agent = command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot start {program}: {error}"))?;

    let bridge = Bridge { updates: Arc::new(Mutex::new(Updates::new(&request))), request: Arc::new(request.clone()) };
    let conclusion = match block_on(bridge.connect(&mut agent, prompt)) {
        Ok(event) => Some(event),
        Err(error) if acp::is_incoming_transport_closed(&error) => None,
        Err(error) => Some(failure(&request, &error)),
    };
    print(conclusion.clone());
    let status = end(&mut agent);
    conclusion.map(drop).ok_or_else(|| format!("{program} ended before its answer ({status})"))
}

/// Its stdin is closed by now, which tells it to save its session and leave.
fn end(agent: &mut Child) -> String {
    for _ in 0..100 {
        if let Ok(Some(status)) = agent.try_wait() {
            return status.to_string();
        }
        thread::sleep(Duration::from_millis(15));
    }
    let _ = agent.kill().and_then(|()| agent.wait());
    "it closed its output".to_owned()
}

fn print(events: impl IntoIterator<Item = AgentEvent>) {
    for event in events {
        // With the supervisor gone there is nobody to tell.
        let _ = writeln!(io::stdout(), "{}", json!(event));
    }
}

fn failure(request: &CallRequest, error: &acp::Error) -> AgentEvent {
    let message = error.message.trim_start_matches("Internal error: ");
    let detail = error.data.as_ref().and_then(|data| data.as_str().or(data["details"].as_str()));
    let message = detail.map_or_else(|| message.to_owned(), |detail| format!("{message}: {detail}"));
    let needs_sign_in = error.code == ErrorCode::AUTH_REQUIRED;
    if gemini::is(&request.agent) {
        gemini::failure(&message, needs_sign_in)
    } else if needs_sign_in {
        VOICE.refusal(Cause::SignIn, &message, None)
    } else {
        VOICE.failure(&message)
    }
}

#[derive(Clone)]
struct Bridge {
    request: Arc<CallRequest>,
    updates: Arc<Mutex<Updates>>,
}

impl Bridge {
    fn with<T>(&self, action: impl FnOnce(&mut Updates, &mut Events) -> T) -> T {
        let mut events = Events::new();
        let result = action(&mut self.updates.lock().unwrap_or_else(PoisonError::into_inner), &mut events);
        print(events);
        result
    }

    async fn connect(&self, agent: &mut Child, prompt: String) -> acp::Result<AgentEvent> {
        let notified = self.clone();
        let asked = self.clone();
        let (Some(mut stdin), Some(stdout)) = (agent.stdin.take(), agent.stdout.take()) else {
            return Err(acp::Error::internal_error());
        };
        // A thread for each pipe, so that no runtime is needed.
        let (outgoing, mut to_write) = mpsc::unbounded::<String>();
        thread::spawn(move || while block_on(to_write.next()).is_some_and(|line| writeln!(stdin, "{line}").is_ok()) {});
        let (lines, incoming) = mpsc::channel(1);
        thread::spawn(move || read_lines(stdout, lines));

        acp::Client
            .v1()
            .on_receive_notification(
                async move |message: UntypedMessage, _| {
                    if message.method == "session/update" {
                        notified.with(|updates, out| updates.update(&message.params["update"], out));
                    }
                    Ok(())
                },
                acp::on_receive_notification!(),
            )
            .on_receive_request(
                async move |message: UntypedMessage, responder, agent| match message.method.as_str() {
                    "session/request_permission" => responder.respond(asked.permit(&message.params, &agent)?),
                    _ => responder.respond_with_error(acp::Error::method_not_found()),
                },
                acp::on_receive_request!(),
            )
            .connect_with(Lines::new(outgoing.sink_map_err(io::Error::other), incoming), async |connection| {
                self.converse(&connection, prompt).await
            })
            .await
    }

    fn permit(&self, params: &Value, agent: &ConnectionTo<Agent>) -> acp::Result<Value> {
        let call = self.with(|updates, out| updates.call(&params["toolCall"], true, out));
        let decision = permission::decide(&self.request, &call);
        // Never "always": the agent would stop asking.
        let wanted = if decision.is_ok() { "allow_once" } else { "reject_once" };
        let option = list_of(&params["options"]).iter().find(|option| option["kind"] == wanted);
        if let Err(reason) = decision {
            self.with(|updates, out| updates.refuse(&call, reason, out));
            // Gemini CLI would go on, and tell the model only that the user cancelled. The next prompt gives the reason.
            if gemini::is(&self.request.agent) {
                let cancel = UntypedMessage::new("session/cancel", json!({"sessionId": params["sessionId"]}))?;
                agent.send_notification(cancel)?;
            }
        }
        let selected = |option: &Value| schema::SelectedPermissionOutcome::new(str_of(&option["optionId"]).to_owned());
        let outcome = option.map(selected).map(schema::RequestPermissionOutcome::Selected);
        let outcome = outcome.unwrap_or(schema::RequestPermissionOutcome::Cancelled);
        Ok(json!(schema::RequestPermissionResponse::new(outcome)))
    }

    async fn converse(&self, agent: &ConnectionTo<Agent>, mut prompt: String) -> acp::Result<AgentEvent> {
        let request = &*self.request;
        let hello = agent.send_request(schema::InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
        let servers = request.role.mcp_servers.iter().map(|(name, server)| mcp_server(name, server)).collect();
        let (session, offer) = match &request.session {
            None => {
                let new = schema::NewSessionRequest::new(&request.workspace).mcp_servers(servers);
                let offer = send(agent, "session/new", new).await?;
                // The protocol has no system prompt.
                if !opencode::is(&request.agent) {
                    let mut instructions = request.instructions_with_skills();
                    if gemini::is(&request.agent) {
                        instructions += &gemini::guidance(&request.workspace);
                    }
                    prompt = format!("{instructions}\n\n{prompt}");
                }
                (str_of(&offer["sessionId"]).to_owned(), offer)
            }
            Some(session) => {
                // An agent may go on working in the folder where the session began.
                let moved = session.state["workspace"].as_str() != request.workspace.to_str();
                if moved || !hello.agent_capabilities.load_session {
                    return Ok(AgentEvent::SessionLost);
                }
                let load = schema::LoadSessionRequest::new(session.id.clone(), &request.workspace).mcp_servers(servers);
                match send(agent, "session/load", load).await {
                    Ok(offer) => (session.id.clone(), offer),
                    Err(error) if error.code == ErrorCode::AUTH_REQUIRED => return Err(error),
                    Err(_) => return Ok(AgentEvent::SessionLost),
                }
            }
        };
        if let Err(cause) = self.choose(agent, &session, &offer).await {
            return Ok(VOICE.refusal(Cause::UnknownModel, &cause, None));
        }
        self.with(|updates, out| updates.begin(&session, out));

        loop {
            let content = vec![schema::ContentBlock::Text(schema::TextContent::new(prompt))];
            let end = send(agent, "session/prompt", schema::PromptRequest::new(session.clone(), content)).await?;
            let (text, refused) =
                self.with(|updates, out| (updates.prompt_ended(&end["usage"], out), updates.refused.take()));
            match (str_of(&end["stopReason"]), refused) {
                // A refusal cannot carry its reason, and some agents stop at one. The limit on turns bounds this loop.
                ("end_turn" | "cancelled", Some(reason)) => {
                    prompt = format!("{}\nGo on without it.", reason.trim_end())
                }
                ("end_turn", None) => return Ok(AgentEvent::Answer { text }),
                (reason, _) => return Ok(VOICE.failure(&format!("it stopped early, with the reason `{reason}`"))),
            }
        }
    }

    /// Sets the model, and the effort if the agent offers that level.
    async fn choose(&self, agent: &ConnectionTo<Agent>, session: &str, offer: &Value) -> Result<(), String> {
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
                // What agents offered before there were options.
                None => send(agent, "session/set_model", json!({"sessionId": session, "modelId": model})).await,
            };
            offer = chosen.map_err(|error| format!("{model}: {}", error.message))?;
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

/// The answer stays untyped, so that a field or a variant of a newer agent's does not spoil it.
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

/// Agents print banners and warnings on stdout too, and those are no part of the protocol.
fn read_lines(stdout: impl Read, mut lines: mpsc::Sender<io::Result<String>>) {
    let mut stdout = BufReader::new(stdout);
    let mut bytes = Vec::new();
    while stdout.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes).is_ok_and(|length| length > 0) {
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

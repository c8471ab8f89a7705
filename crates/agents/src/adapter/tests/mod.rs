//! Tests of the adapters' parsers, and the helpers that they share.
//!
//! `recorded/KIND/CASE.*` is what the pinned programs wrote against the scripted model: `stdout`, `stderr`, and the
//! lines of the `file` that a parser follows. Only their paths were changed.

mod command;
mod credentials;
pub(super) mod fuzz;
mod refusals;
mod streams;
mod usage;
mod waiting;

use super::{AgentExit, CallRequest, for_kind, stream::session_id};
use crate::{event::AgentEvent, roles};
use greenrail_core::job::Session;
use greenrail_types::{
    check::Argv,
    config::{Agent, AgentKind, Credential, Effort},
    ids::RoleName,
    money::Tokens,
    role::Role,
};
use serde_json::Value;
use std::{fs, path::Path, sync::LazyLock};

const STREAMING: [AgentKind; 4] = [AgentKind::Codex, AgentKind::Claude, AgentKind::Pi, AgentKind::Acp];

pub(super) fn request(kind: AgentKind, dir: &Path) -> CallRequest {
    static ROLE: LazyLock<Role> = LazyLock::new(|| roles::built_in()[&RoleName::new("implementer")].clone());
    let usual = kind.usual_command().iter().map(|word| word.to_string());
    let agent = Agent {
        kind,
        command: Argv(usual.collect()),
        env: Default::default(),
        timeout: Agent::DEFAULT_TIMEOUT,
        idle_timeout: None,
        credential: Credential::ApiKey { source: "a dummy".into() },
    };
    CallRequest {
        agent,
        model: None,
        attached: Vec::new(),
        interactive: false,
        effort: Effort::High,
        role: ROLE.clone(),
        access: ROLE.access,
        prompt_file: dir.join("prompt"),
        workspace: dir.join("work"),
        workspace_on_disk: dir.join("work"),
        call_dir: dir.join("call"),
        task_dir: dir.join("task"),
        session: None,
        sandboxed: true,
        also_writable: Vec::new(),
        gate: vec!["true".into()],
        acp_bridge: vec!["bridge".into()],
    }
}

pub(super) fn recorded(kind: AgentKind, file: &str) -> Option<String> {
    fs::read_to_string(format!("{}/src/adapter/tests/recorded/{kind}/{file}", env!("CARGO_MANIFEST_DIR"))).ok()
}

/// All that a parser gets of one call.
#[derive(Clone, Debug)]
struct Call {
    kind: AgentKind,
    stdout: String,
    stderr: String,
    file: String,
    session: Option<Session>,
}

impl Call {
    fn recorded(kind: AgentKind, case: &str) -> Self {
        let parts = ["stdout", "stderr", "file"].map(|part| recorded(kind, &format!("{case}.{part}")));
        assert!(parts.iter().any(Option::is_some), "no recording of {kind}/{case}");
        let [stdout, stderr, file] = parts.map(Option::unwrap_or_default);
        Self { kind, stdout, stderr, file, session: None }
    }

    fn printing(kind: AgentKind, stdout: &str, stderr: &str) -> Self {
        Self { kind, stdout: stdout.into(), stderr: stderr.into(), file: String::new(), session: None }
    }

    fn events(&self, exit: AgentExit) -> Vec<AgentEvent> {
        let dir = tempfile::tempdir().unwrap();
        let request = CallRequest { session: self.session.clone(), ..request(self.kind, dir.path()) };
        let first: Value = serde_json::from_str(self.stdout.lines().next().unwrap_or_default()).unwrap_or_default();
        let thread = session_id(&first["thread_id"]).unwrap_or_default();
        let rollout = format!("task/codex-implementer/sessions/2026/12/25/rollout-{thread}.jsonl");
        let file = dir.path().join(if self.kind == AgentKind::Codex { &rollout } else { "call/outbox/meter.jsonl" });
        if !self.file.is_empty() {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, &self.file).unwrap();
        }
        let mut parser = for_kind(self.kind).parser(&request);
        let mut events: Vec<_> = self.stdout.lines().flat_map(|line| parser.line(line)).collect();
        events.extend(parser.end(exit, &self.stderr));
        events
    }

    fn conclusion(&self, exit: AgentExit) -> AgentEvent {
        match conclusions(&self.events(exit))[..] {
            [only] => only.clone(),
            ref others => panic!("{} concluded with {others:?}", self.kind),
        }
    }
}

fn conclusions(events: &[AgentEvent]) -> Vec<&AgentEvent> {
    use AgentEvent::{Answer, Error, Refusal, SessionLost};
    events.iter().filter(|event| matches!(event, Answer { .. } | Refusal(_) | Error { .. } | SessionLost)).collect()
}

pub(super) fn tokens(events: &[AgentEvent]) -> Tokens {
    events
        .iter()
        .filter_map(|event| if let AgentEvent::Usage { tokens, .. } = event { Some(*tokens) } else { None })
        .sum()
}

pub(super) fn session(events: &[AgentEvent]) -> Option<Session> {
    events.iter().rev().find_map(|event| if let AgentEvent::Session(it) = event { Some(it.clone()) } else { None })
}

/// What the agent did, without notes and what depends on the folder.
pub(super) fn actions(mut events: Vec<AgentEvent>) -> Vec<AgentEvent> {
    events.retain(|event| !matches!(event, AgentEvent::Note { .. } | AgentEvent::Session(_)));
    events
}

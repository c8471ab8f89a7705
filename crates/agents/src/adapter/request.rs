//! The input of an adapter, [`CallRequest`], and its output, [`LaunchSpec`].

use super::{
    environment::EnvVars,
    error::{FileContext, LaunchError},
};
use crate::prompt;
use base64::prelude::{BASE64_STANDARD, Engine};
use greenrail_core::{cause::AgentProblem, job::Session};
use greenrail_types::{
    config::{Agent, Effort},
    role::{Access, Filesystem, Role},
    time::Millis,
};
use serde::{Deserialize, Serialize};
use std::{
    ffi::OsString,
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

/// Everything about one call. Paths are absolute. It leaves out the user's environment, so that it can be stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallRequest {
    pub agent: Agent,
    /// The provider's name for it. `None` leaves the choice to the agent.
    pub model: Option<String>,
    pub effort: Effort,
    /// The adapter hands over [`prompt::instructions`] for it, also to an agent that takes no system prompt.
    pub role: Role,
    /// The access for this call, which replaces the role's own.
    pub access: Access,
    /// The task message, without the role's instructions.
    pub prompt_file: PathBuf,
    /// The workspace's path for the agent.
    pub workspace: PathBuf,
    /// Its path outside the sandbox.
    #[serde(default)]
    pub workspace_on_disk: PathBuf,
    /// For the adapter's files. The agent must not be able to write to it, beyond [`LaunchSpec::writable`].
    pub call_dir: PathBuf,
    /// Lasts across the task's calls, and holds the agent's sessions. Likewise not writable as a whole.
    pub task_dir: PathBuf,
    pub session: Option<Session>,
    /// Whether greenrail's sandbox is on. The agent's own is then off.
    pub sandboxed: bool,
    /// What the agent's own sandbox should allow beside the workspace, such as download caches.
    pub also_writable: Vec<PathBuf>,
    /// The shell gate: reads a `PreToolUse` event on stdin, and exits with 0 to allow the command.
    pub gate: Vec<String>,
    /// Calls [`bridge_main`](super::acp::bridge_main) with the one argument that is added to it.
    pub acp_bridge: Vec<String>,
    #[serde(default)]
    pub attached: Vec<AttachedFile>,
    /// A person drives the agent's own interactive program, and there is no task message.
    #[serde(default)]
    pub interactive: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttachedFile {
    pub path: PathBuf,
    /// `None` unless it is a picture.
    pub media_type: Option<String>,
}

/// A picture, as a message to a model carries it.
pub(super) struct EncodedPicture<'a> {
    pub media_type: &'a str,
    pub base64: String,
}

/// The process to start for a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchSpec {
    pub argv: Vec<String>,
    /// Variables that override the call's environment. They include the agent's configured `env`.
    pub env: EnvVars,
    pub stdin: PathBuf,
    /// The agent's own state, for the sandbox to allow.
    pub writable: Vec<PathBuf>,
    /// What the role asks for and this agent cannot do.
    pub warnings: Vec<String>,
}

pub(super) fn create_private_dir(dir: &Path) -> Result<(), LaunchError> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).file_context("create", dir)
}

impl CallRequest {
    /// Where a `command` agent may leave its result. It has a folder to itself, so that it can be written by renaming.
    pub fn result_file(&self) -> PathBuf {
        self.outbox().join("result.json")
    }

    /// Holds the call's copy of the user's sign-in.
    pub fn sign_in_dir(&self) -> PathBuf {
        self.call_dir.join("sign-in")
    }

    /// Where the agent may leave files for greenrail to read.
    pub(super) fn outbox(&self) -> PathBuf {
        self.call_dir.join("outbox")
    }

    /// How long a command may run if the model sets no limit. Agents' own two minutes are too few for a build, and
    /// after a command that hangs there should be time left to do something about it.
    pub(super) fn command_timeout(&self) -> Millis {
        // JavaScript's timers overflow after 24 days.
        Millis(self.agent.timeout.0 / 2).min(Millis::minutes(10 * 24 * 60))
    }

    pub(super) fn may_write(&self) -> bool {
        self.access.filesystem == Filesystem::Write
    }

    pub(super) fn prompt(&self) -> Result<String, LaunchError> {
        fs::read_to_string(&self.prompt_file).file_context("read", &self.prompt_file)
    }

    /// The pictures for this call's message. A session that is resumed has seen them.
    pub(super) fn pictures(&self) -> impl Iterator<Item = &AttachedFile> {
        let is_new = self.session.is_none() && !self.interactive;
        self.attached.iter().filter(move |file| is_new && file.media_type.is_some())
    }

    pub(super) fn encoded_pictures(&self) -> Result<Vec<EncodedPicture<'_>>, LaunchError> {
        let mut pictures = Vec::new();
        for AttachedFile { path, media_type } in self.pictures() {
            let base64 = BASE64_STANDARD.encode(fs::read(path).file_context("read", path)?);
            pictures.push(EncodedPicture { media_type: media_type.as_deref().unwrap_or_default(), base64 });
        }
        Ok(pictures)
    }

    /// Writes a file of the call, and returns its path as an argument.
    pub(super) fn write(&self, name: &str, content: &str) -> Result<String, LaunchError> {
        create_private_dir(&self.call_dir)?;
        let path = self.call_dir.join(name);
        fs::write(&path, content).file_context("write", &path)?;
        Ok(path.display().to_string())
    }

    /// The role's instructions, for agents that cannot be handed a skill.
    pub(super) fn instructions_with_skills(&self) -> String {
        let skills: String = self.role.skills.iter().map(|skill| format!("\n- {skill}")).collect();
        let heading = if skills.is_empty() { "" } else { "\n\nRead these skills, and follow them where they apply:" };
        format!("{}{heading}{skills}", prompt::instructions(&self.role).trim_end())
    }

    /// The gate as a hook of Codex or Claude Code. They let a command run if its hook crashes or times out, so a crash
    /// becomes a refusal, and the call's own time runs out before the hook's.
    pub(super) fn gate_hook(&self) -> Result<serde_json::Value, LaunchError> {
        let gate = shlex::try_join(self.gate.iter().map(String::as_str)).ok().filter(|gate| !gate.is_empty());
        let refuse = "echo 'The shell gate did not allow this command.' >&2; exit 2";
        let command = format!("{} || {{ {refuse}; }}", gate.ok_or(LaunchError::Agent(AgentProblem::NoGate))?);
        // JavaScript's timers overflow after 24 days.
        let timeout = (self.agent.timeout.0 / 1000 + 60).min(2_000_000);
        Ok(
            serde_json::json!({"matcher": "Bash", "hooks": [{"type": "command", "command": command, "timeout": timeout}]}),
        )
    }
}

impl LaunchSpec {
    /// The configured command, with the task message on stdin.
    pub(super) fn of(request: &CallRequest) -> Self {
        Self {
            argv: request.agent.command.0.clone(),
            env: request.agent.env.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            stdin: request.prompt_file.clone(),
            writable: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// What a person gets in place of an agent that has no interactive program.
    pub(super) fn shell(request: &CallRequest, env: &EnvVars) -> Self {
        let shell = env.get(std::ffi::OsStr::new("SHELL")).and_then(|shell| shell.to_str()).unwrap_or("sh");
        Self { argv: vec![shell.to_owned()], ..Self::of(request) }
    }

    pub(super) fn args<'a>(&mut self, args: impl IntoIterator<Item = &'a str>) {
        self.argv.extend(args.into_iter().map(str::to_owned));
    }

    pub(super) fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.into(), value.into());
    }

    /// Creates a folder for the agent's own state, and lets the agent write to it.
    pub(super) fn add_writable_dir(&mut self, dir: PathBuf) -> Result<(), LaunchError> {
        create_private_dir(&dir)?;
        self.writable.push(dir);
        Ok(())
    }

    /// Warns that the role asks for `what`, which this agent cannot be given.
    pub(super) fn warn_unsupported(&mut self, request: &CallRequest, what: &str) {
        let role = &request.role.name;
        let kind = request.agent.kind;
        self.warnings.push(format!("the role {role} names {what}, which a {kind} agent cannot be given"));
    }
}

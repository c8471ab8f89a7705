//! What an agent is started with: its prompt, command line, variables and sandbox.

use super::{
    error::Result,
    folder::{AGENT, PROMPT},
    monitor::MonitorSettings,
    runner::WorkspaceRunner,
    sign_in::{self, SignInCopy},
};
use crate::{
    attachments,
    environment::Environment,
    files::{cannot, create_private, path_text, read_regular, short_digest, write_atomically},
    self_command, withheld,
};
use greenrail_agents::{
    adapter::{self, AttachedFile, CallRequest},
    agent_result::MAX_RESULT_BYTES,
    prompt::{self, PromptContext},
};
use greenrail_core::{
    brief::{Brief, CommitRange},
    cause::{ConfigEntry, Problem},
    job::{Call, Session},
};
use greenrail_exec::{Masker, Spec, gate::GatePolicy, sandbox};
use greenrail_types::{
    attachment::{Attachment, AttachmentKind},
    config::{Agent, AgentKind, GateMode, Model},
    ids::AgentName,
    money::Amount,
    role::Role,
    time::Millis,
};
use serde::{Deserialize, Serialize};
use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};
use tracing::debug;

/// The most of a patch that goes into a prompt.
const PATCH_BYTES: usize = 200 << 10;

const LONGEST_TAKEOVER: Millis = Millis::minutes(24 * 60);

const PLACES: &str = "places";

/// Where the agent keeps its session and writes its result. This is saved, because the configuration may be reloaded
/// before another coordinator adopts the call.
#[derive(Serialize, Deserialize)]
struct Places {
    task_dir: PathBuf,
    result_file: PathBuf,
}

/// The state of the workspace in which the agent starts, and its grant.
pub(super) struct WorkspaceState {
    pub(super) conflicts: Vec<String>,
    pub(super) setup_failure: Option<String>,
    pub(super) grant: Amount,
}

/// A call, with its model, agent and role looked up in the run's configuration.
pub(super) struct AgentLaunch<'a> {
    runner: &'a WorkspaceRunner<'a>,
    call: &'a Call,
    model: &'a Model,
    agent: &'a Agent,
    role: &'a Role,
}

impl<'a> AgentLaunch<'a> {
    pub(super) fn new(runner: &'a WorkspaceRunner<'a>, call: &'a Call) -> Result<Self> {
        let config = &runner.job.run_config.config;
        let roles = &runner.job.run_config.roles;
        let gone = |entry| Problem::NotConfigured { entry };
        let model = config.models.get(&call.model).ok_or_else(|| gone(ConfigEntry::Model(call.model.clone())))?;
        let agent = config.agents.get(&model.agent).ok_or_else(|| gone(ConfigEntry::Agent(model.agent.clone())))?;
        let role = roles.get(&call.role).ok_or_else(|| gone(ConfigEntry::Role(call.role.clone())))?;
        Ok(Self { runner, call, model, agent, role })
    }

    /// Writes the call's files, and says what its supervisor should run.
    pub(super) fn launch(&self, brief: &Brief, state: WorkspaceState) -> Result<(Spec, Environment, SignInCopy)> {
        let grant = state.grant;
        let environment = self.environment()?;
        let masker = environment.masker();
        let spec = self.runner.spec(Vec::new(), self.agent.timeout)?;
        let request = self.request(&spec, &masker, &brief.attachments)?;
        write_atomically(&request.prompt_file, masker.mask(&self.prompt(brief, state, &request, &masker)?).as_bytes())?;
        let places = Places { task_dir: request.task_dir.clone(), result_file: request.result_file() };
        self.runner.job.folder.record(PLACES, &places)?;

        let (mut spec, environment, mut sign_in_copy) = self.start_up(spec, environment, &request, AGENT)?;
        spec.idle = self.agent.idle_timeout.map(Into::into);
        let limits = self.call.limits;
        let price = self.model.price;
        let assumed_price = self.model.assumed_price;
        let patience = self.runner.job.run_config.config.health.patience;
        let notes = std::mem::take(&mut sign_in_copy.warnings);
        spec.monitor =
            serde_json::to_value(MonitorSettings { request, limits, price, assumed_price, grant, patience, notes })?;
        Ok((spec, environment, sign_in_copy))
    }

    /// The same for the agent's own interactive program, which nothing meters. It runs as the job's `part`.
    pub(super) fn launch_for_person(
        &self,
        attachments: &[Attachment],
        part: &str,
    ) -> Result<(Spec, Environment, SignInCopy)> {
        let environment = self.environment()?;
        let spec = self.runner.spec(Vec::new(), LONGEST_TAKEOVER)?;
        let request = CallRequest { interactive: true, ..self.request(&spec, &environment.masker(), attachments)? };
        self.start_up(spec, environment, &request, part)
    }

    /// Completes the spec and the variables with what the agent's adapter asks for. The copy gets all warnings.
    fn start_up(
        &self,
        mut spec: Spec,
        mut environment: Environment,
        request: &CallRequest,
        part: &str,
    ) -> Result<(Spec, Environment, SignInCopy)> {
        create_private(&request.task_dir)?;
        let mut sign_in_copy = self.copy_sign_in(request, part)?;
        let launch = adapter::for_kind(self.agent.kind).launch(request, &environment.variables)?;
        sign_in_copy.warnings.splice(..0, launch.warnings);
        environment.variables.extend(launch.env);
        if let Some(policy) = &mut spec.sandbox {
            // A private home may have files of greenrail's beside the folder that the agent writes to.
            policy.readable.extend([request.task_dir.clone()]);
            policy.readable.extend(request.attached.first().and_then(|file| file.path.parent()).map(Path::to_owned));
            policy.writable.extend(launch.writable);
            self.runner.hide_from_agent(policy, &mut environment, request, self.agent, &self.provider_keys())?;
        }
        spec.network = self.runner.network_limit(Some((self.agent, self.model)))?;
        spec.argv = launch.argv;
        spec.stdin = Some(launch.stdin);
        Ok((spec, environment, sign_in_copy))
    }

    /// Gives the call a copy of the user's sign-in. Renewing it runs the agent's program outside the sandbox, so that
    /// gets no variable that a repository or an agent can change.
    fn copy_sign_in(&self, request: &CallRequest, part: &str) -> Result<SignInCopy> {
        let job = self.runner.job;
        let mut users = self.runner.user_environment(&self.provider_keys())?;
        users.variables.remove(OsStr::new("TMPDIR"));
        users.extend(&self.agent.env, Some(&job.shared.user));
        sign_in::start_refresher(job.control, request, &users.variables, job.folder.call(part).dir())
    }

    fn provider_keys(&self) -> Vec<String> {
        let keys = Environment::provider_keys(self.agent, &self.runner.job.shared.user);
        withheld::agents::with_cloud_variables(keys, self.model.model.as_deref())
    }

    fn environment(&self) -> Result<Environment> {
        let shared = self.runner.job.shared;
        let mut environment = self.runner.environment(&self.provider_keys())?;
        // An agent's `env` comes from the user or a trusted file, so it may refer to variables that were removed.
        environment.extend(&self.agent.env, Some(&shared.user));
        environment.set("GREENRAIL_RUN", shared.run.as_str());
        environment.set("GREENRAIL_TASK", self.call.subject.as_str());
        environment.set("GREENRAIL_ROLE", self.call.role.as_str());
        environment.set("GREENRAIL_MODEL", self.model.model.as_deref().unwrap_or(self.call.model.as_str()));
        environment.set("GREENRAIL_ATTEMPT", self.call.number.to_string());
        Ok(environment)
    }

    fn request(&self, spec: &Spec, masker: &Masker, attachments: &[Attachment]) -> Result<CallRequest> {
        let folder = self.runner.job.folder;
        let settings = &self.runner.job.run_config.config.sandbox;
        let access = if self.call.save_as.is_some() { self.role.access } else { self.role.access.read_only() };
        let strict = settings.gate == GateMode::Strict;
        let throwaway = if spec.sandbox.is_some() {
            vec![self.runner.workspace_as_seen()?, folder.temp_dir()?]
        } else {
            Vec::new()
        };
        let gate = GatePolicy { shell: access.shell, network: access.network, git: access.git, strict, throwaway };
        let mut also_writable = Vec::new();
        if spec.sandbox.is_none() && self.agent.kind != AgentKind::Command {
            let environment = self.runner.user_environment(&[])?;
            also_writable = sandbox::UserCaches::of(&environment.variables).made_writable();
            also_writable.extend(environment.configured_paths(self.runner.job.shared.repo.root(), &settings.writable));
            also_writable.retain(|path| path.is_dir() && !path.starts_with("/dev"));
        }
        let mut command = self.agent.command.clone();
        // Resolve the program in the user's checkout and on the user's `PATH`. If it were found in the workspace, a
        // task could rewrite the program that later judges it.
        if let Some(program) = command.0.first_mut() {
            let shared = self.runner.job.shared;
            let mut users = self.runner.user_environment(&[])?;
            users.extend(&self.agent.env, Some(&shared.user));
            let found = if program.contains('/') {
                Some(shared.repo.root().join(&program))
            } else {
                users.find_program(program, shared.repo.root())
            };
            *program = found.map_or_else(|| program.clone(), path_text);
        }
        for word in command.0.iter_mut().filter(|word| Path::new(word).is_file()) {
            *word = self.runner.users_own(word);
        }
        let all_own = |words: &[String]| words.iter().map(|word| self.runner.users_own(word)).collect::<Vec<_>>();
        let role = Role {
            instructions: masker.mask(&self.role.instructions),
            skills: all_own(&self.role.skills),
            extensions: all_own(&self.role.extensions),
            ..self.role.clone()
        };
        Ok(CallRequest {
            // Leave the agent's variables out, because the request is written to disk. They are in the environment
            // already.
            agent: Agent { command, env: Default::default(), ..self.agent.clone() },
            model: self.model.model.clone(),
            effort: self.call.effort,
            role,
            access,
            prompt_file: folder.path(PROMPT),
            workspace: self.runner.workspace_as_seen()?,
            workspace_on_disk: spec.cwd.clone(),
            call_dir: folder.path("files"),
            task_dir: task_dir(self.runner, self.call, &self.model.agent),
            session: self.call.session.clone(),
            sandboxed: spec.sandbox.is_some(),
            also_writable,
            gate: all_own(&self_command::gate(&gate)?),
            acp_bridge: all_own(&self_command::acp_bridge()?),
            attached: attachments.iter().filter_map(|attachment| self.attached_file(attachment)).collect(),
            interactive: false,
        })
    }

    /// `None` for an untracked file, which the agent finds in its workspace.
    fn attached_file(&self, attachment: &Attachment) -> Option<AttachedFile> {
        let media_type = match &attachment.kind {
            AttachmentKind::Picture { media_type } => Some(media_type.clone()),
            AttachmentKind::Document => None,
            AttachmentKind::Untracked { .. } => return None,
        };
        let shared = self.runner.job.shared;
        Some(AttachedFile { path: attachments::copy_of(&shared.home, &shared.run, attachment), media_type })
    }

    fn prompt(&self, brief: &Brief, state: WorkspaceState, request: &CallRequest, masker: &Masker) -> Result<String> {
        let mut extras = PromptContext {
            conflicted: state.conflicts,
            setup_failure: state.setup_failure,
            work_in_place: self.call.carry.is_some() && self.call.save_as.is_some(),
            command_agent: self.agent.kind == AgentKind::Command,
            attached: request.attached.iter().map(|file| path_text(&file.path)).collect(),
            ..PromptContext::default()
        };
        if let Some(range) = brief.assignment.patch() {
            self.add_patch(&mut extras, range, masker)?;
        }
        Ok(if self.call.session.is_some() {
            prompt::for_resumed_session(brief, &extras)
        } else {
            prompt::for_new_session(brief, &extras)
        })
    }

    fn add_patch(&self, extras: &mut PromptContext, range: &CommitRange, masker: &Masker) -> Result<()> {
        let repo = &self.runner.job.shared.repo;
        let CommitRange { from, to } = range;
        let patch = repo.patch(from, to, PATCH_BYTES)?;
        if patch.truncated {
            let path = self.runner.job.folder.path("whole.patch");
            let file = File::create(&path).map_err(cannot("create", &path))?;
            let mut masked = MaskedFile { stream: masker.stream(), file };
            repo.write_patch(from, to, &mut masked)?;
            masked.flush().map_err(cannot("write", &path))?;
            extras.whole_patch = Some(path_text(path));
        }
        extras.patch_cut = patch.truncated;
        extras.patch = Some(patch.text);
        Ok(())
    }
}

fn sessions(runner: &WorkspaceRunner<'_>) -> PathBuf {
    runner.job.shared.home.run(&runner.job.shared.run).join("sessions")
}

fn session_link(runner: &WorkspaceRunner<'_>, session: &Session) -> PathBuf {
    sessions(runner).join(format!("_{}", short_digest(&session.id)))
}

/// Where the agent keeps its sessions. One task may carry on a session that began in another.
fn task_dir(runner: &WorkspaceRunner<'_>, call: &Call, agent: &AgentName) -> PathBuf {
    let begun_in = call.session.as_ref().and_then(|session| fs::read_link(session_link(runner, session)).ok());
    begun_in.unwrap_or_else(|| sessions(runner).join(call.task.as_str()).join(short_digest(agent.as_str())))
}

/// Records where a call that has ended kept its session, and gives the result that it wrote to its file, masked.
pub(super) fn collect(runner: &WorkspaceRunner<'_>, session: Option<&Session>) -> Result<Option<Vec<u8>>> {
    let Some(Places { task_dir, result_file }) = runner.job.folder.read_step(PLACES) else { return Ok(None) };
    if let Some(session) = session {
        // Without the link a later task starts a new session, which is no reason to fail.
        match symlink(task_dir, session_link(runner, session)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                debug!(%error, "cannot link the session to its folder")
            }
            _ => {}
        }
    }
    let Some(bytes) = read_regular(&result_file, MAX_RESULT_BYTES as u64 + 1) else { return Ok(None) };
    let mut stream = runner.environment(&[])?.masker().stream();
    let mut masked = Vec::new();
    stream.push(&bytes, &mut masked);
    stream.finish(&mut masked);
    if masked != bytes {
        write_atomically(&result_file, &masked)?;
    }
    Ok(Some(masked))
}

struct MaskedFile {
    stream: greenrail_exec::MaskStream,
    file: File,
}

impl Write for MaskedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut masked = Vec::new();
        self.stream.push(bytes, &mut masked);
        self.file.write_all(&masked).map(|()| bytes.len())
    }

    /// Call this only at the end. It writes the bytes that were held back because they might start a secret.
    fn flush(&mut self) -> io::Result<()> {
        let mut rest = Vec::new();
        self.stream.finish(&mut rest);
        self.file.write_all(&rest)
    }
}

//! Gives a call a copy of the user's sign-in, and keeps that copy good for as long as the call runs.
//!
//! The work is done by a keeper: a process of its own for each such call. It is outside the sandbox, no child of the
//! call's supervisor, and in a session of its own, so neither a stopped call nor a killed coordinator ends a renewal.

pub(crate) mod refresher;
mod renewal;

use super::{
    control::JobControl,
    error::{JobError, Result},
};
use crate::{files::create_private, self_command, threads};
use greenrail_agents::adapter::{self, CallRequest};
use greenrail_exec::env::Variables;
use serde::{Deserialize, Serialize};
use std::{
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{ChildStdin, Stdio},
};

/// The first line on a keeper's stdin.
#[derive(Serialize, Deserialize)]
struct RefresherRequest {
    request: CallRequest,
    /// The folder of the call's supervisor.
    call: PathBuf,
}

/// The one line on its stdout, once the agent may start: warnings for the call's log, or why it has no copy.
type Ready = std::result::Result<Vec<String>, String>;

/// The keeper stays until this is dropped and the call is not running.
#[derive(Default)]
pub(super) struct SignInCopy {
    _stdin: Option<ChildStdin>,
    pub(super) warnings: Vec<String>,
}

/// Returns once the copy is there. `variables` must hold none that a repository can set.
pub(super) fn lend(
    control: &JobControl,
    request: &CallRequest,
    variables: &Variables,
    call: &Path,
) -> Result<SignInCopy> {
    if adapter::for_kind(request.agent.kind).sign_in(request, variables).is_none() {
        return Ok(SignInCopy::default());
    }
    create_private(&request.call_dir)?;
    let mut command = self_command::sign_in_refresher(&request.agent.kind.to_string())?;
    command.env_clear().envs(variables).current_dir("/");
    let mut refresher = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let pipes = refresher.stdin.take().zip(refresher.stdout.take());
    threads::reap("sign-in", refresher);
    let ended = || JobError::Failed("the process that keeps the agent's sign-in ended too soon; resume".into());
    let (mut stdin, stdout) = pipes.ok_or_else(ended)?;
    let order = RefresherRequest { request: request.clone(), call: call.to_owned() };
    writeln!(stdin, "{}", serde_json::to_string(&order)?)?;
    let line = control.wait_for(move || BufReader::new(stdout).lines().next())?.ok_or_else(ended)??;
    let warnings = serde_json::from_str::<Ready>(&line)?.map_err(JobError::Failed)?;
    Ok(SignInCopy { _stdin: Some(stdin), warnings })
}

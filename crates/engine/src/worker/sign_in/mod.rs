//! Gives a call a copy of the user's sign-in, and keeps that copy valid for as long as the call runs.
//!
//! The work is done by a refresher, which is a separate process for each such call. It is outside the sandbox, is no
//! child of the call's supervisor, and has a session of its own. So neither a stopped call nor a killed coordinator can
//! interrupt a renewal.

pub(crate) mod refresher;
mod renewal;

use super::{control::JobControl, error::Result};
use crate::{files::create_private, self_command, threads};
use greenrail_agents::adapter::{self, CallRequest};
use greenrail_core::cause::Problem;
use greenrail_exec::env::Variables;
use serde::{Deserialize, Serialize};
use std::{
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{ChildStdin, Stdio},
};

/// The first line on a refresher's stdin.
#[derive(Serialize, Deserialize)]
struct RefresherRequest {
    request: CallRequest,
    /// The folder of the call's supervisor.
    call: PathBuf,
}

/// The only line on a refresher's stdout, printed when the agent may start. It holds warnings for the call's
/// transcript, or the reason why there is no copy.
type Ready = std::result::Result<Vec<String>, Box<Problem>>;

/// Keeps the refresher alive. It exits when this has been dropped and the call is no longer running.
#[derive(Default)]
pub(super) struct SignInCopy {
    _stdin: Option<ChildStdin>,
    pub(super) warnings: Vec<String>,
}

/// Starts a refresher, and returns when it has written the copy. `variables` must not include any that a repository can
/// set.
pub(super) fn start_refresher(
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
    let ended = || Problem::RefresherEnded;
    let (mut stdin, stdout) = pipes.ok_or_else(ended)?;
    let order = RefresherRequest { request: request.clone(), call: call.to_owned() };
    writeln!(stdin, "{}", serde_json::to_string(&order)?)?;
    let line = control.wait_for(move || BufReader::new(stdout).lines().next())?.ok_or_else(ended)??;
    let warnings = serde_json::from_str::<Ready>(&line)?.map_err(|problem| *problem)?;
    Ok(SignInCopy { _stdin: Some(stdin), warnings })
}

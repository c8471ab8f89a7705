//! Gives a call a copy of the user's sign-in, and keeps that copy good for as long as the call runs.
//!
//! The work is done by a keeper: a process of its own for each such call. It is outside the sandbox, no child of the
//! call's supervisor, and in a session of its own, so neither a stopped call nor a killed coordinator ends a renewal.

pub(crate) mod keeper;
mod renewal;

use greenrail_agents::adapter::{self, CallRequest};
use greenrail_exec::env::Variables;
use serde::{Deserialize, Serialize};
use std::{
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{ChildStdin, Stdio},
    thread,
};

use super::{
    control::Control,
    error::{Halt, Result},
};
use crate::{internal, pool::create_private};

/// The first line on a keeper's stdin.
#[derive(Serialize, Deserialize)]
struct Order {
    request: CallRequest,
    /// The folder of the call's supervisor.
    call: PathBuf,
}

/// The one line on its stdout, once the agent may start: warnings for the call's log, or why it has no copy.
type Ready = std::result::Result<Vec<String>, String>;

/// The keeper stays until this is dropped and the call is not running.
#[derive(Default)]
pub(super) struct Lease {
    _stdin: Option<ChildStdin>,
    pub(super) warnings: Vec<String>,
}

/// Returns once the copy is there. `variables` must hold none that a repository can set.
pub(super) fn lend(control: &Control, request: &CallRequest, variables: &Variables, call: &Path) -> Result<Lease> {
    if adapter::for_kind(request.agent.kind).sign_in(request, variables).is_none() {
        return Ok(Lease::default());
    }
    create_private(&request.call_dir)?;
    let mut command = internal::sign_in_keeper(&request.agent.kind.to_string())?;
    command.env_clear().envs(variables).current_dir("/");
    let mut keeper = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let pipes = keeper.stdin.take().zip(keeper.stdout.take());
    thread::Builder::new().spawn(move || keeper.wait())?;
    let ended = || Halt::Failed("the process that keeps the agent's sign-in ended too soon; resume".into());
    let (mut stdin, stdout) = pipes.ok_or_else(ended)?;
    let order = Order { request: request.clone(), call: call.to_owned() };
    writeln!(stdin, "{}", serde_json::to_string(&order)?)?;
    let line = control.wait_for(move || BufReader::new(stdout).lines().next())?.ok_or_else(ended)??;
    let warnings = serde_json::from_str::<Ready>(&line)?.map_err(Halt::Failed)?;
    Ok(Lease { _stdin: Some(stdin), warnings })
}

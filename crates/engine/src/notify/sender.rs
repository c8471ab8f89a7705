//! The process that sends one notice, through all configured channels at once. It prints a line on stderr for each
//! channel that fails.

use super::as_input;
use crate::{
    failure_log,
    log::{self, OrLog, RunLog},
    subprocess::{other_failure, run_with_timeout},
};
use greenrail_core::cause::{NoticeFailure, ToolFailure};
use greenrail_hosted::http;
use greenrail_os::threads;
use greenrail_types::{check::Argv, time::Millis};
use greenrail_view::Notice;
use serde::{Deserialize, Serialize};
use std::{
    ffi::OsString,
    io,
    process::{Command, Stdio},
    thread,
    time::Instant,
};
use tracing::debug;

#[derive(Serialize, Deserialize)]
pub(super) struct NotifyRequest {
    pub notice: Notice,
    /// This is no `PathBuf`, which serde refuses unless it is UTF-8.
    pub run_dir: OsString,
    pub desktop: bool,
    pub webhook: Option<String>,
    pub command: Option<Argv>,
    pub timeout: Millis,
}

/// Reads a [`NotifyRequest`] from stdin, and sends it.
pub(crate) fn main() -> io::Result<()> {
    let NotifyRequest { notice, run_dir, desktop, webhook, command, timeout } =
        serde_json::from_reader(io::stdin().lock())?;
    log::add_secrets(webhook.as_slice());
    RunLog::open_for_helper(run_dir.as_ref());
    let report = |delivered: Result<(), NoticeFailure>| {
        if let Err(failure) = delivered {
            failure_log::append(io::stderr(), &failure).or_log("record the failure of a notice");
        }
    };
    thread::scope(|scope| {
        if desktop {
            threads::spawn_scoped(scope, "desktop", || {
                report(
                    run(&mut desktop_program(&notice), timeout).map_err(|failure| NoticeFailure::Desktop { failure }),
                )
            })?;
        }
        if let Some(url) = &webhook {
            threads::spawn_scoped(scope, "webhook", || report(post(url, &notice, timeout)))?;
        }
        if let Some(argv) = &command {
            threads::spawn_scoped(scope, "command", || {
                report(run_users_command(argv, &notice, timeout).map_err(|failure| NoticeFailure::Command { failure }))
            })?;
        }
        Ok(())
    })
}

fn post(url: &str, notice: &Notice, timeout: Millis) -> Result<(), NoticeFailure> {
    let failed = |detail| NoticeFailure::WebhookFailed { detail };
    let body = serde_json::to_vec(notice).map_err(|cause| failed(cause.to_string()))?;
    let started = Instant::now();
    let response = http::client(url, timeout.into()).post(url).content_type("application/json").send(&body);
    let status = response.map(|response| response.status()).map_err(|error| http::cause(&error));
    // No part of the address is logged. With some services, even the host is the secret.
    debug!(method = "POST", ?status, elapsed = ?started.elapsed(), "HTTP request to the webhook");
    match status.map_err(failed)? {
        status if status.is_success() => Ok(()),
        status => Err(NoticeFailure::WebhookRefused { status: status.to_string() }),
    }
}

fn desktop_program(notice: &Notice) -> Command {
    greenrail_os::desktop_notice_command(&notice.text, &notice.detail)
}

fn run_users_command(argv: &Argv, notice: &Notice, timeout: Millis) -> Result<(), ToolFailure> {
    let Some((program, args)) = argv.0.split_first() else { return Ok(()) };
    let mut command = Command::new(program);
    command.args(args).current_dir(&notice.repository).stdin(as_input(notice).map_err(other_failure)?);
    // The variable is not called GREENRAIL_RUN, because greenrail would then refuse to let the command answer the run.
    command.env("GREENRAIL_NOTICE_RUN", &notice.id).env("GREENRAIL_NOTICE_STATE", notice.state.to_string());
    run(command.env("GREENRAIL_NOTICE_TEXT", &notice.text), timeout)
}

/// What the program prints is dropped, since it may repeat a secret among its arguments.
fn run(command: &mut Command, timeout: Millis) -> Result<(), ToolFailure> {
    run_with_timeout(command.stdout(Stdio::null()).stderr(Stdio::null()), timeout)
}

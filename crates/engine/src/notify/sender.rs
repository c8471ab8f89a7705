//! The process that sends one notice, through all configured channels at once. It prints a line on stderr for each
//! channel that fails.

use super::as_input;
use crate::{
    failure_log,
    log::OrLog,
    subprocess::{other_failure, run_with_timeout},
};
use greenrail_core::cause::{NoticeFailure, ToolFailure};
use greenrail_hosted::http;
use greenrail_types::{check::Argv, time::Millis};
use greenrail_view::Notice;
use serde::{Deserialize, Serialize};
use std::{
    io,
    process::{Command, Stdio},
    thread,
};

#[derive(Serialize, Deserialize)]
pub(super) struct NotifyRequest {
    pub notice: Notice,
    pub desktop: bool,
    pub webhook: Option<String>,
    pub command: Option<Argv>,
    pub timeout: Millis,
}

/// Reads a [`NotifyRequest`] from stdin, and sends it.
pub(crate) fn main() -> io::Result<()> {
    let NotifyRequest { notice, desktop, webhook, command, timeout } = serde_json::from_reader(io::stdin().lock())?;
    let report = |delivered: Result<(), NoticeFailure>| {
        if let Err(failure) = delivered {
            failure_log::append(io::stderr(), &failure).or_log("record the failure of a notice");
        }
    };
    thread::scope(|scope| {
        let named = |name: &str| thread::Builder::new().name(name.to_owned());
        if desktop {
            named("desktop").spawn_scoped(scope, || {
                report(
                    run(&mut desktop_program(&notice), timeout).map_err(|failure| NoticeFailure::Desktop { failure }),
                )
            })?;
        }
        if let Some(url) = &webhook {
            named("webhook").spawn_scoped(scope, || report(post(url, &notice, timeout)))?;
        }
        if let Some(argv) = &command {
            named("command").spawn_scoped(scope, || {
                report(run_users_command(argv, &notice, timeout).map_err(|failure| NoticeFailure::Command { failure }))
            })?;
        }
        Ok(())
    })
}

fn post(url: &str, notice: &Notice, timeout: Millis) -> Result<(), NoticeFailure> {
    let failed = |detail| NoticeFailure::WebhookFailed { detail };
    let body = serde_json::to_vec(notice).map_err(|cause| failed(cause.to_string()))?;
    let response = http::client(url, timeout.into()).post(url).content_type("application/json").send(&body);
    match response.map_err(|error| failed(http::cause(&error)))?.status() {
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

//! The process that sends one notice, through all configured channels at once. It prints a line on stderr for each
//! channel that fails.

use super::as_input;
use crate::subprocess::run_with_timeout;
use greenrail_hosted::http;
use greenrail_types::{check::Argv, time::Millis};
use greenrail_view::Notice;
use serde::{Deserialize, Serialize};
use std::{
    io::{self, Write},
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

/// The error says why a notice was not delivered. It holds no address and no argument, because those may be secret.
type Delivered = Result<(), String>;

/// Reads a [`NotifyRequest`] from stdin, and sends it.
pub(crate) fn main() -> io::Result<()> {
    let NotifyRequest { notice, desktop, webhook, command, timeout } = serde_json::from_reader(io::stdin().lock())?;
    let report_failure = |channel: &str, delivered: Delivered| {
        if let Err(cause) = delivered {
            let _ = io::stderr().write_all(format!("{cause}; check `{channel}` in [notify]\n").as_bytes());
        }
    };
    thread::scope(|scope| {
        let named = |name: &str| thread::Builder::new().name(name.to_owned());
        if desktop {
            named("desktop")
                .spawn_scoped(scope, || report_failure("desktop", run(&mut desktop_program(&notice), timeout)))?;
        }
        if let Some(url) = &webhook {
            named("webhook").spawn_scoped(scope, || report_failure("webhook", post(url, &notice, timeout)))?;
        }
        if let Some(argv) = &command {
            named("command")
                .spawn_scoped(scope, || report_failure("command", run_users_command(argv, &notice, timeout)))?;
        }
        Ok(())
    })
}

fn post(url: &str, notice: &Notice, timeout: Millis) -> Delivered {
    let body = serde_json::to_vec(notice).map_err(|cause| cause.to_string())?;
    let response = http::client(url, timeout.into()).post(url).content_type("application/json").send(&body);
    match response.map_err(|error| format!("the webhook failed: {}", http::cause(&error)))?.status() {
        status if status.is_success() => Ok(()),
        status => Err(format!("the webhook answered {status}")),
    }
}

fn desktop_program(notice: &Notice) -> Command {
    greenrail_os::desktop_notice_command(&notice.text, &notice.detail)
}

fn run_users_command(argv: &Argv, notice: &Notice, timeout: Millis) -> Delivered {
    let Some((program, args)) = argv.0.split_first() else { return Ok(()) };
    let mut command = Command::new(program);
    command.args(args).current_dir(&notice.repository).stdin(as_input(notice).map_err(|cause| cause.to_string())?);
    // The variable is not called GREENRAIL_RUN, because greenrail would then refuse to let the command answer the run.
    command.env("GREENRAIL_NOTICE_RUN", &notice.id).env("GREENRAIL_NOTICE_STATE", notice.state.to_string());
    run(command.env("GREENRAIL_NOTICE_TEXT", &notice.text), timeout)
}

/// What the program prints is dropped, since it may repeat a secret among its arguments.
fn run(command: &mut Command, timeout: Millis) -> Delivered {
    run_with_timeout(command.stdout(Stdio::null()).stderr(Stdio::null()), timeout)
}

//! Delivers one notice, by every way at once, and prints a line on stderr for each way that fails.

use super::as_input;
use crate::subprocess::finish_within;
use greenrail_core::view::Notice;
use greenrail_hosted::http;
use greenrail_types::{check::Argv, time::Millis};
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

/// Why not, in words that hold no address and no argument.
type Delivered = Result<(), String>;

/// The errand is on stdin.
pub(crate) fn main() -> io::Result<()> {
    let NotifyRequest { notice, desktop, webhook, command, timeout } = serde_json::from_reader(io::stdin().lock())?;
    let tell = |way: &str, delivered: Delivered| {
        if let Err(cause) = delivered {
            let _ = io::stderr().write_all(format!("{cause}; check `{way}` in [notify]\n").as_bytes());
        }
    };
    thread::scope(|scope| {
        let named = |name: &str| thread::Builder::new().name(name.to_owned());
        if desktop {
            named("desktop").spawn_scoped(scope, || tell("desktop", run(&mut desktop_program(&notice), timeout)))?;
        }
        if let Some(url) = &webhook {
            named("webhook").spawn_scoped(scope, || tell("webhook", post(url, &notice, timeout)))?;
        }
        if let Some(argv) = &command {
            named("command").spawn_scoped(scope, || tell("command", run_users_command(argv, &notice, timeout)))?;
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
    // Not GREENRAIL_RUN, which would bar the command from answering the run.
    command.env("GREENRAIL_NOTICE_RUN", &notice.id).env("GREENRAIL_NOTICE_STATE", notice.state.to_string());
    run(command.env("GREENRAIL_NOTICE_TEXT", &notice.text), timeout)
}

/// What the program prints is dropped, since it may repeat a secret among its arguments.
fn run(command: &mut Command, timeout: Millis) -> Delivered {
    finish_within(command.stdout(Stdio::null()).stderr(Stdio::null()), timeout)
}

//! Reports the commands that the shell gate denied, for an agent whose output leaves them out. The gate appends them to
//! a file, and the parser follows that file.

use super::{
    CallRequest, LaunchError, LaunchSpec,
    request::create_private_dir,
    stream::{Events, str_of},
    tail, tools,
};
use crate::event::{AgentEvent, CommandEnd};
use serde_json::{Value, json};
use std::{
    env,
    fs::File,
    io::{self, Write},
    path::PathBuf,
};

const FILE_VARIABLE: &str = "GREENRAIL_VETO_FILE";

fn file(request: &CallRequest) -> PathBuf {
    request.outbox().join("vetoes.jsonl")
}

/// Tells the gate of this call where to record the commands that it denies.
pub(super) fn prepare(request: &CallRequest, launch: &mut LaunchSpec) -> Result<(), LaunchError> {
    create_private_dir(&request.outbox())?;
    launch.set_env(FILE_VARIABLE, file(request));
    launch.writable.push(request.outbox());
    Ok(())
}

/// For the gate's hook: writes down the command of a `PreToolUse` event, if the call's adapter has asked for that.
pub fn record_denied_command(event: &str, reason: &str) -> io::Result<()> {
    let Some(file) = env::var_os(FILE_VARIABLE) else { return Ok(()) };
    let event: Value = serde_json::from_str(event)?;
    let record =
        json!({"command": whole_words(str_of(&event["tool_input"]["command"])), "reason": whole_words(reason)});
    // One write, since hooks may run at the same time.
    File::options().create(true).append(true).open(file)?.write_all(format!("{record}\n").as_bytes())
}

/// The start of `text`, short enough for [`tail`]. It is not masked yet, so the cut avoids the middle of a word.
fn whole_words(text: &str) -> &str {
    const BYTES: usize = 3000;
    if text.len() <= BYTES {
        return text;
    }
    text[..text.floor_char_boundary(BYTES)].trim_end_matches(|char: char| !char.is_whitespace())
}

pub(super) struct DeniedCommands {
    file: PathBuf,
    offset: u64,
}

impl DeniedCommands {
    pub(super) fn new(request: &CallRequest) -> Self {
        Self { file: file(request), offset: 0 }
    }

    pub(super) fn poll(&mut self, out: &mut Events) {
        tail::read(&self.file, &mut self.offset, |record| {
            let command = str_of(&record["command"]);
            out.push(tools::shell(command));
            out.push(AgentEvent::CommandEnd(CommandEnd::refused(command, str_of(&record["reason"]))));
        });
    }
}

//! What runs in an agent's pane: its live transcript, as `logs` shows it.

use crate::{
    commands::Transcript,
    exit::{Exit, Result},
    output,
};
use greenrail_engine::{LogLine, panes};
use std::path::Path;

pub(crate) fn main(sheet: &Path) -> Result<Exit> {
    let mut transcript = Transcript::for_stdout(false);
    panes::follow(sheet, move |entry| {
        // A terminal that has gone away ends the process by SIGHUP.
        let _ = output::bytes(transcript.entry(&LogLine { job: 0, task: None, tasks: Vec::new(), entry }));
    })?;
    Ok(Exit::Done)
}

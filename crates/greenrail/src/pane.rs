//! The program that runs in an agent's pane of tmux or Herdr. It prints the agent's transcript live, as `logs` would.

use crate::{
    exit::{Exit, Result},
    output,
    pages::transcript::{Prompts, Transcript},
};
use greenrail_engine::{LogLine, panes};
use std::path::Path;

pub(crate) fn main(manifest: &Path) -> Result<Exit> {
    let mut transcript = Transcript::new(Prompts::Hidden, output::stdout_colour());
    panes::follow(manifest, move |entry| {
        // There is no need to stop after an error: when the terminal goes away, SIGHUP ends this process.
        let line = LogLine { job: 0, task: None, tasks: Vec::new(), entry };
        if let Err(error) = output::bytes(transcript.entry(&line)) {
            tracing::debug!(?error, "cannot write to the pane");
        }
    })?;
    Ok(Exit::Done)
}

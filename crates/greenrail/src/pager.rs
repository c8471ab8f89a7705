//! Shows long output through the user's pager, such as `less`.

use crate::{exit::Result, output, signals::Signals};
use std::{
    env,
    io::Write,
    process::{Command, Stdio},
};
use tracing::debug;

/// The variables that git sets for a pager unless the user has: show colours, and exit at once if the text fits on one
/// screen.
const DEFAULTS: [(&str, &str); 2] = [("LESS", "FRX"), ("LV", "-c")];

/// `pager` is a shell command. If it cannot be started, the text is printed directly.
pub(crate) fn show(pager: &str, text: &str, signals: &Signals) -> Result<()> {
    let mut command = Command::new("/bin/sh");
    greenrail_exec::open_files::restore_in(&mut command);
    command.args(["-c", pager]).envs(DEFAULTS.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
    // Ctrl-C belongs to the pager. If greenrail exited on it, the shell would get the terminal back while the pager
    // still runs.
    let ended = signals.deferred(|| {
        debug!(pager, "starting the pager");
        let mut child = command.stdin(Stdio::piped()).spawn()?;
        // The user may close the pager before it has read everything.
        if let Some(mut input) = child.stdin.take()
            && let Err(error) = input.write_all(text.as_bytes())
        {
            debug!(%error, "the pager did not read all of the text");
        }
        child.wait()
    });
    debug!(?ended, "the pager has ended");
    // The shell exits with 126 or 127 when it cannot run the command.
    if ended.is_ok_and(|status| !matches!(status.code(), Some(126 | 127))) {
        return Ok(());
    }
    output::bytes(text)?;
    output::to_stderr(&format!("Cannot start the pager {pager:?}. Set core.pager or $PAGER, or give --no-pager.\n"));
    Ok(())
}

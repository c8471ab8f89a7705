//! Shows long output through the user's pager, such as `less`.

use crate::{exit::Result, output, signals::Signals};
use std::{
    env,
    io::Write,
    process::{Command, Stdio},
};

/// What git sets unless the user has: pass colour through, and leave at once if all of it fits.
const DEFAULTS: [(&str, &str); 2] = [("LESS", "FRX"), ("LV", "-c")];

/// `pager` is a piece of shell. If it cannot be started, the text is printed all the same.
pub(crate) fn show(pager: &str, text: &str, signals: &Signals) -> Result<()> {
    let mut command = Command::new("/bin/sh");
    greenrail_exec::open_files::restore_in(&mut command);
    command.args(["-c", pager]).envs(DEFAULTS.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
    // Ctrl-C is the pager's, and the shell must not get the terminal back before it has left.
    let ended = signals.deferred(|| {
        let mut child = command.stdin(Stdio::piped()).spawn()?;
        // It may be closed before it has read everything.
        let _ = child.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
        child.wait()
    });
    if ended.is_ok_and(|status| !matches!(status.code(), Some(126 | 127))) {
        return Ok(());
    }
    output::bytes(text)?;
    output::to_stderr(&format!("Cannot start the pager {pager:?}. Set core.pager or $PAGER, or give --no-pager.\n"));
    Ok(())
}

//! Opens panes through the command lines of tmux and Herdr. A pane closes when its program ends.

use crate::{
    log::OrLog,
    self_command,
    subprocess::{other_failure, output_of},
};
use greenrail_core::cause::ToolFailure;
use greenrail_messages::Describe;
use greenrail_types::{config::PaneHost, ids::RunId};
use serde_json::Value;
use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

pub(super) struct Opening {
    pub label: String,
    pub manifest: PathBuf,
}

/// Whether the run needs a tmux session of its own. Inside tmux, its panes join the user's session instead.
pub(super) fn needs_a_session(host: PaneHost) -> bool {
    host == PaneHost::Tmux && env::var_os("TMUX").is_none_or(|server| server.is_empty())
}

pub(super) fn open(host: PaneHost, run: &RunId, opening: &Opening) -> Result<(), ToolFailure> {
    let program = greenrail_os::installed_program().map_err(other_failure)?;
    // tmux reads `#` as a format and a last `;` as the end of a command, and a status line reads `#[` again.
    let label = opening.label.replace(|c: char| !c.is_alphanumeric() && !"/-_.".contains(c), "_");
    match host {
        PaneHost::None => Ok(()),
        PaneHost::Tmux => in_tmux(run, &label, &program, &opening.manifest),
        PaneHost::Herdr => in_herdr(&label, &program, &opening.manifest),
    }
}

/// Opens a window for each pane, because split panes would soon run out of room.
fn in_tmux(run: &RunId, label: &str, program: &Path, manifest: &Path) -> Result<(), ToolFailure> {
    // A command of several words runs without a shell.
    let create = |place: &[&str]| {
        let options = ["-d", "-P", "-F", "#{pane_id}", "-n", label, "--"];
        output_of(Command::new("tmux").args(place).args(options).arg(program).arg(self_command::PANE).arg(manifest))
    };
    let pane = if needs_a_session(PaneHost::Tmux) {
        let session = format!("greenrail-{run}");
        create(&["new-window", "-t", &format!("={session}:")]).or_else(|_| create(&["new-session", "-s", &session]))
    } else {
        create(&["new-window"])
    }?;
    let pane = pane.trim();
    let mut adjust = Command::new("tmux");
    adjust.args(["select-pane", "-t", pane, "-T", label, ";"]);
    // The user's settings may keep a pane open after its program has ended. Turn that off, and close the pane if its
    // program has ended already.
    adjust.args(["set-option", "-w", "-t", pane, "remain-on-exit", "off", ";"]);
    adjust.args(["if-shell", "-F", "-t", pane, "#{pane_dead}", &format!("kill-pane -t {pane}")]);
    // This fails if the pane has closed.
    output_of(&mut adjust).map_err(|failure| failure.in_english()).or_log("adjust a new tmux pane");
    Ok(())
}

fn in_herdr(label: &str, program: &Path, manifest: &Path) -> Result<(), ToolFailure> {
    let mut create = Command::new("herdr");
    create.args(["tab", "create", "--no-focus", "--label", label]);
    create.args(env::var("HERDR_WORKSPACE_ID").iter().flat_map(|workspace| ["--workspace", workspace]));
    // Herdr types the command into the user's shell, so the paths go by the environment, where they need no quoting.
    for (name, path) in [("GREENRAIL_PANE_PROGRAM=", program), ("GREENRAIL_PANE_SHEET=", manifest)] {
        create.arg("--env").arg(OsString::from_iter([name.as_ref(), path.as_os_str()]));
    }
    let reply: Value =
        serde_json::from_str(&output_of(&mut create)?).or_log("read the reply of herdr").unwrap_or_default();
    let pane = reply["result"]["root_pane"]["pane_id"].as_str().ok_or(ToolFailure::PaneNotNamed)?;
    let line = format!("exec \"$GREENRAIL_PANE_PROGRAM\" {} \"$GREENRAIL_PANE_SHEET\"", self_command::PANE);
    let ran = output_of(Command::new("herdr").args(["pane", "run", pane, &line]));
    if ran.is_err() {
        output_of(Command::new("herdr").args(["pane", "close", pane]))
            .map_err(|failure| failure.in_english())
            .or_log("close an unused Herdr pane");
    }
    ran.map(drop)
}

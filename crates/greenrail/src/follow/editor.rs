//! Lets the user edit a plan in their own editor.

use crate::exit::{Error, Result};
use greenrail_engine::Kind;
use greenrail_input::{Format, graph};
use greenrail_types::graph::Graph;
use std::{env, path::Path, process::Command};
use tempfile::TempPath;
use tracing::debug;

/// A temporary file that holds a plan. It keeps the user's edits until the run has accepted them.
pub(super) struct PlanFile(TempPath);

impl PlanFile {
    pub(super) fn of(plan: &Graph) -> Result<Self> {
        let file = tempfile::Builder::new().prefix("greenrail-plan-").suffix(".toml").tempfile();
        let written = file.and_then(|file| std::fs::write(&file, graph::write(plan, Format::Toml)).map(|()| file));
        let failed = |cause| {
            Error::failed_because(
                Kind::File,
                format!("cannot write the plan to a temporary file: {cause}; check $TMPDIR"),
                cause,
            )
        };
        Ok(Self(written.map_err(failed)?.into_temp_path()))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// Keeps the file instead of deleting it. Returns a message that tells the user where it is.
    pub(super) fn keep(self) -> Option<String> {
        match self.0.keep() {
            Ok(path) => Some(format!("Your edits were not applied. They are in {}", path.display())),
            Err(error) => {
                debug!(%error, "cannot keep the edited plan");
                None
            }
        }
    }

    /// Opens the file in the editor, and waits until the editor exits.
    pub(super) fn edit(&self) -> Result<()> {
        let named =
            ["VISUAL", "EDITOR"].into_iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
        let editor = named.unwrap_or_else(|| "vi".into());
        // As in git, the variable is a shell command, so it may hold arguments.
        let mut shell = Command::new("sh");
        greenrail_exec::open_files::restore_in(&mut shell);
        debug!(editor, file = %self.path().display(), "starting the editor");
        let ended = shell.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(self.path()).status();
        debug!(?ended, "the editor has ended");
        match ended {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(Error::failed(
                Kind::Failed,
                format!("the editor `{editor}` ended with {status}, so the plan is as it was; check $EDITOR"),
            )),
            Err(cause) => Err(Error::failed_because(
                Kind::Failed,
                format!("cannot start the editor `{editor}`: {cause}; check $EDITOR"),
                cause,
            )),
        }
    }
}

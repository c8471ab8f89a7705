//! Lets the user edit a text, such as a plan or a commit message, in their own editor.

use crate::exit::{Error, Result};
use greenrail_engine::Kind;
use std::{env, fs, io, path::Path, process::Command};
use tempfile::TempPath;
use tracing::debug;

/// A temporary file. It keeps the user's edits until they have been accepted.
pub(crate) struct Draft(TempPath);

/// The user's editor, as a piece of shell.
pub(crate) fn of_user() -> String {
    let named = ["VISUAL", "EDITOR"].into_iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
    named.unwrap_or_else(|| "vi".into())
}

fn unusable(cause: io::Error) -> Error {
    Error::failed_because(Kind::File, format!("cannot use a temporary file: {cause}; check $TMPDIR"), cause)
}

impl Draft {
    /// Editors choose their mode by the end of a file's name, so the name ends in `name`.
    pub(crate) fn of(text: &str, name: &str) -> Result<Self> {
        let file = tempfile::Builder::new().prefix("greenrail-").suffix(&format!("-{name}")).tempfile();
        let written = file.and_then(|file| fs::write(&file, text).map(|()| file));
        Ok(Self(written.map_err(unusable)?.into_temp_path()))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn text(&self) -> Result<String> {
        fs::read_to_string(self.path()).map_err(unusable)
    }

    /// Keeps the file instead of deleting it. Returns a message that tells the user where it is.
    pub(crate) fn keep(self) -> Option<String> {
        match self.0.keep() {
            Ok(path) => Some(format!("Your edits were not applied. They are in {}", path.display())),
            Err(error) => {
                debug!(%error, "cannot keep the edited file");
                None
            }
        }
    }

    /// Opens the file, and waits until the editor exits. As in git, `editor` is a piece of shell.
    pub(crate) fn edit(&self, editor: &str) -> Result<()> {
        let mut shell = Command::new("sh");
        greenrail_exec::open_files::restore_in(&mut shell);
        debug!(editor, file = %self.path().display(), "starting the editor");
        let ended = shell.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(self.path()).status();
        debug!(?ended, "the editor has ended");
        match ended {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(Error::failed(
                Kind::Failed,
                format!("the editor `{editor}` ended with {status}, so nothing has changed; check $EDITOR"),
            )),
            Err(cause) => Err(Error::failed_because(
                Kind::Failed,
                format!("cannot start the editor `{editor}`: {cause}; check $EDITOR"),
                cause,
            )),
        }
    }
}

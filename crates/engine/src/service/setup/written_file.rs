//! The files that `init` writes, and what it does about a file that exists already.

use crate::{
    error::{Error, Kind, Result},
    files::write_with_backup,
};
use greenrail_types::text;
use serde::Serialize;
use std::{
    fs,
    path::{Path, PathBuf},
};

/// What to do about a file that is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Replace,
    /// Nothing is written, whether or not there is one.
    Preview,
}

#[derive(Clone, Debug, Serialize)]
pub struct WrittenFile {
    pub path: PathBuf,
    pub outcome: InitOutcome,
    /// Where the file that was replaced is now.
    pub backup: Option<PathBuf>,
    pub content: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InitOutcome {
    Written,
    Unchanged,
    Previewed,
}

impl WrittenFile {
    pub(crate) fn new(path: PathBuf, content: String) -> Self {
        Self { path, outcome: InitOutcome::Previewed, backup: None, content }
    }
}

/// Writes all the files, or none if any of them is refused.
pub(super) fn write_all(mut files: Vec<&mut WrittenFile>, existing: Existing, root: &Path) -> Result<()> {
    let is_unchanged = |file: &&mut WrittenFile| fs::read(&file.path).is_ok_and(|old| old == file.content.as_bytes());
    for file in files.extract_if(.., |file| is_unchanged(file)) {
        file.outcome = InitOutcome::Unchanged;
    }
    let folders = files.iter().flat_map(|file| file.path.ancestors().skip(1).take_while(|folder| *folder != root));
    // Refuse to write through a link. A clone could bring one that leads to the user's own roles, which need no trust.
    if let Some(link) = folders.into_iter().find(|folder| folder.symlink_metadata().is_ok_and(|it| !it.is_dir())) {
        return Err(Error::refused(
            Kind::File,
            format!("{} is a link or a file; put a folder in its place", link.display()),
        ));
    }
    let there: Vec<_> = files.iter().map(|file| &file.path).filter(|path| path.symlink_metadata().is_ok()).collect();
    if existing == Existing::Refuse && !there.is_empty() {
        return Err(Error::refused(
            Kind::AlreadyExists,
            format!(
                "{} {} there already; --dry-run shows what would be written, and --force writes it and keeps a copy",
                text::list(there.iter().map(|path| path.display())),
                if there.len() == 1 { "is" } else { "are" }
            ),
        ));
    }
    for file in files {
        file.backup = write_with_backup(&file.path, &file.content).map_err(|cause| Error::file(&file.path, cause))?;
        file.outcome = InitOutcome::Written;
    }
    Ok(())
}

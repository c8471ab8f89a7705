//! Where one run of a check happens.

use crate::{collected::Unreadable, files};
use std::path::{Path, PathBuf};

/// One run of a check.
pub struct Recording<'a> {
    /// From [`install_hooks`](crate::install_hooks).
    pub hooks: &'a Path,
    /// An empty folder for this one run. The check can write to it, and sees it at the same path.
    pub records: &'a Path,
    /// The tree's root as greenrail sees it.
    pub workspace: &'a Path,
    /// The tree's root as the check sees it. Names are relative to it.
    pub root: &'a Path,
    /// The check's command, as text.
    pub command: &'a str,
    /// The check's folder within the tree.
    pub cwd: Option<&'a str>,
    /// Glob patterns of JUnit or TAP files, relative to the check's folder.
    pub results: &'a [String],
}

impl Recording<'_> {
    /// The root without links, as `pwd -P` shows it to the hooks.
    pub(crate) fn real_root(&self) -> PathBuf {
        self.root.canonicalize().unwrap_or_else(|_| self.root.to_owned())
    }

    /// A folder that a hook saw, as a path within the tree.
    pub(crate) fn within_tree(&self, seen: &str) -> Option<PathBuf> {
        Path::new(seen).strip_prefix(self.real_root()).ok().map(Path::to_owned)
    }

    /// The check's folder within the tree.
    pub(crate) fn folder(&self) -> &Path {
        Path::new(self.cwd.unwrap_or_default())
    }

    /// The name and text of each record that `is_wanted` accepts, the oldest first.
    pub(crate) fn records(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>, Unreadable> {
        let mut paths = files::children(self.records, Path::new(""));
        paths.retain(|path| path.to_str().is_some_and(&is_wanted));
        paths.sort_by_cached_key(|path| self.records.join(path).symlink_metadata().and_then(|it| it.modified()).ok());
        let texts = files::read_all(self.records, &paths)?;
        Ok(paths.iter().map(|path| path.to_string_lossy().into_owned()).zip(texts).collect())
    }
}

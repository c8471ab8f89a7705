//! Names that differ only in case. A Mac's file system takes them for one name, and git on it does too.

use std::collections::HashSet;
use std::path::PathBuf;

/// Tracked files that are not there under their exact paths, though git would find a file at each.
#[derive(Default)]
pub(super) struct CaseChanges {
    /// The file, or a directory above it, now has a name in another case. Git would miss the renaming.
    pub(super) renamed: Vec<PathBuf>,
    /// Another tracked file has the same name in another case, and the disk can hold only that one. Git would take its
    /// content for an edit of this one.
    pub(super) hidden: HashSet<PathBuf>,
}

pub(super) fn fold(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_lowercase()
}

//! Describes files whose names differ only in upper and lower case. A Mac's file system treats such names as one, and
//! so does git there, so a snapshot has to correct for it.

use std::{collections::HashSet, path::PathBuf};

/// Tracked files that are not on disk under their exact paths, although git would find a file at each path.
#[derive(Default)]
pub(super) struct CaseChanges {
    /// The file, or a directory above it, now has a name in another case. Git would miss the renaming.
    pub(super) renamed: Vec<PathBuf>,
    /// Another tracked file has the same name in another case, and the disk can hold only that one. Git would take its
    /// content for an edit of this one.
    pub(super) hidden: HashSet<PathBuf>,
}

/// The form of a name in which case makes no difference.
pub(super) fn fold(name: &[u8]) -> String {
    String::from_utf8_lossy(name).to_lowercase()
}

//! How large a change is: in all, and file by file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    pub files: usize,
    /// Lines. A binary file has none.
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSize {
    pub path: String,
    pub renamed_from: Option<String>,
    pub added: u64,
    pub removed: u64,
    pub binary: bool,
    /// The packages that this manifest names, and did not name before.
    pub new_dependencies: Vec<String>,
}

impl Size {
    pub fn of(files: &[FileSize]) -> Self {
        Self {
            files: files.len(),
            added: files.iter().map(|file| file.added).sum(),
            removed: files.iter().map(|file| file.removed).sum(),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "+{} -{}", self.added, self.removed)
    }
}

impl FileSize {
    /// Whether a reviewer should know of this file even if they read no other.
    pub fn is_marked(&self) -> bool {
        self.binary || !self.new_dependencies.is_empty()
    }
}

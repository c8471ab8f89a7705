//! Plain types that describe git's objects: file modes, the entries of a tree, and blobs.

use std::path::PathBuf;

use greenrail_types::ids::Oid;

use crate::git_text::bytes_of;

/// What a tree or an index holds at one path.
pub(crate) type ModeAndOid = (Mode, Oid);

/// The kinds of object that this crate writes, or resolves an id to.
#[derive(Clone, Copy)]
pub(crate) enum ObjectKind {
    Blob,
    Tree,
    Commit,
}

impl ObjectKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            ObjectKind::Blob => "blob",
            ObjectKind::Tree => "tree",
            ObjectKind::Commit => "commit",
        }
    }
}

/// The kind of a file in a tree, as git records it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    /// A submodule: the entry names a commit of another repository.
    Gitlink,
}

impl Mode {
    pub(crate) const ALL: [Mode; 4] = [Mode::File, Mode::Executable, Mode::Symlink, Mode::Gitlink];

    pub(crate) fn parse(octal: &[u8]) -> Option<Mode> {
        Mode::ALL.into_iter().find(|mode| mode.octal().as_bytes() == octal)
    }

    /// The mode as the number that the index stores.
    pub(crate) fn bits(self) -> u32 {
        self.octal().bytes().fold(0, |bits, digit| bits << 3 | u32::from(digit - b'0'))
    }

    pub(crate) fn octal(self) -> &'static str {
        match self {
            Mode::File => "100644",
            Mode::Executable => "100755",
            Mode::Symlink => "120000",
            Mode::Gitlink => "160000",
        }
    }
}

/// One file, link or submodule of a tree, with its path from the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub path: PathBuf,
    pub mode: Mode,
    pub oid: Oid,
}

impl TreeEntry {
    /// Whether this file is called `name`, such as `.gitignore` or `.gitattributes`, and git would read rules from it.
    /// Git does not follow a link of that name.
    pub(crate) fn is_rule_file(&self, name: &str) -> bool {
        let before = bytes_of(&self.path).strip_suffix(name.as_bytes());
        matches!(self.mode, Mode::File | Mode::Executable) && matches!(before, Some([] | [.., b'/']))
    }
}

/// The content of a file in git, or the start of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    /// The start of the blob, up to the limit that was asked for.
    pub content: Vec<u8>,
    /// The size of the whole blob, in bytes.
    pub size: u64,
}

impl Blob {
    /// Whether `content` is the whole blob, and was not cut at the limit.
    pub fn is_whole(&self) -> bool {
        self.content.len() as u64 == self.size
    }
}

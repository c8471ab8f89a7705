//! What a workspace remembers from its last reset. Without a record it is not ready, and no snapshot is taken.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::{
    Mode, Result, TreeEntry, files,
    process::{bytes_of, path_from, records, split_once},
};
use greenrail_types::ids::Oid;

pub(super) struct Record {
    /// The commit or tree that the files came from.
    pub(super) files: Oid,
    /// A digest of what decides how blobs become files.
    pub(super) conversion: String,
    pub(super) gitlinks: Vec<TreeEntry>,
    /// Untracked files that were copied in, or made by set-up.
    pub(super) left_out: BTreeSet<PathBuf>,
    /// Ignored files and directories that were there after set-up.
    pub(super) ignored: BTreeSet<PathBuf>,
    /// Tracked files that set-up changed, each with a digest of how it left them.
    pub(super) rewritten: BTreeMap<PathBuf, String>,
    /// Files that an earlier version of the work added, and that count even if they are ignored. Never stored.
    pub(super) earlier_additions: Vec<PathBuf>,
}

const FILE: &str = "record";

impl Record {
    pub(super) fn new(files: Oid, conversion: String, gitlinks: Vec<TreeEntry>) -> Record {
        Record {
            files,
            conversion,
            gitlinks,
            left_out: BTreeSet::new(),
            ignored: BTreeSet::new(),
            rewritten: BTreeMap::new(),
            earlier_additions: Vec::new(),
        }
    }

    pub(super) fn load(state_dir: &Path) -> Result<Option<Record>> {
        Ok(files::read_if_there(&state_dir.join(FILE))?.and_then(|bytes| Record::parse(&bytes)))
    }

    pub(super) fn forget(state_dir: &Path) -> Result<()> {
        files::remove(&state_dir.join(FILE))
    }

    /// Entries are `kind value path`, ended by NUL, since a path can hold any other byte.
    pub(super) fn save(&self, state_dir: &Path) -> Result<()> {
        let mut bytes = format!("{} {}\0", self.files, self.conversion).into_bytes();
        let mut put = |kind: &str, value: &str, path: &Path| {
            bytes.extend([kind.as_bytes(), b" ", value.as_bytes(), b" ", bytes_of(path), b"\0"].concat());
        };
        self.gitlinks.iter().for_each(|gitlink| put("gitlink", gitlink.oid.as_str(), &gitlink.path));
        self.left_out.iter().for_each(|path| put("left-out", "", path));
        self.ignored.iter().for_each(|path| put("ignored", "", path));
        self.rewritten.iter().for_each(|(path, digest)| put("rewritten", digest, path));
        files::write_whole(&state_dir.join(FILE), bytes)
    }

    fn parse(bytes: &[u8]) -> Option<Record> {
        let mut entries = records(bytes);
        let (files, conversion) = str::from_utf8(entries.next()?).ok()?.split_once(' ')?;
        let mut record = Record::new(files.parse().ok()?, conversion.to_owned(), Vec::new());
        for entry in entries {
            let (kind, rest) = split_once(entry, b' ')?;
            let (value, path) = split_once(rest, b' ')?;
            let value = str::from_utf8(value).ok()?;
            let path = path_from(path);
            match kind {
                b"gitlink" => record.gitlinks.push(TreeEntry { path, mode: Mode::Gitlink, oid: value.parse().ok()? }),
                b"left-out" => record.left_out.extend([path]),
                b"ignored" => record.ignored.extend([path]),
                b"rewritten" => record.rewritten.extend([(path, value.to_owned())]),
                _ => return None,
            }
        }
        Some(record)
    }
}

//! The file in which a workspace remembers its last reset and the set-up after it. A reset deletes the file first and
//! writes it last. So a workspace without it is not ready, and no snapshot is taken of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use crate::{
    Mode, Result, TreeEntry, files,
    git_text::{bytes_of, nul_records, path_from, split_once},
};
use greenrail_types::ids::Oid;
use tracing::warn;

pub(super) struct LastReset {
    /// The commit or tree that the files came from.
    pub(super) files: Oid,
    /// A hash of the settings and attributes that decide how git converts blobs to files, such as line endings and
    /// filters.
    pub(super) conversion: String,
    pub(super) gitlinks: Vec<TreeEntry>,
    /// Untracked files that are not the agent's work, and that snapshots leave out: those that were copied in, or made
    /// by set-up.
    pub(super) left_out: BTreeSet<PathBuf>,
    /// Ignored files and directories that were there after set-up.
    pub(super) ignored: BTreeSet<PathBuf>,
    /// Tracked files that set-up changed, each with a digest of how it left them.
    pub(super) rewritten: BTreeMap<PathBuf, String>,
    /// Files that an earlier version of the work added. A snapshot includes them even if they are ignored. This field
    /// is never saved.
    pub(super) earlier_additions: Vec<PathBuf>,
}

const FILE: &str = "record";

impl LastReset {
    pub(super) fn new(files: Oid, conversion: String, gitlinks: Vec<TreeEntry>) -> LastReset {
        LastReset {
            files,
            conversion,
            gitlinks,
            left_out: BTreeSet::new(),
            ignored: BTreeSet::new(),
            rewritten: BTreeMap::new(),
            earlier_additions: Vec::new(),
        }
    }

    /// `None` if the file is missing or damaged.
    pub(super) fn load(state_dir: &Path) -> Result<Option<LastReset>> {
        let Some(bytes) = files::read_if_there(&state_dir.join(FILE))? else { return Ok(None) };
        let record = LastReset::parse(&bytes);
        if record.is_none() {
            warn!(?state_dir, "the record of the last reset is damaged; the workspace needs a new reset");
        }
        Ok(record)
    }

    pub(super) fn delete(state_dir: &Path) -> Result<()> {
        files::remove(&state_dir.join(FILE))
    }

    /// Writes the file. Each entry is `kind value path` and ends with a NUL, because a path can hold any other byte.
    pub(super) fn save(&self, state_dir: &Path) -> Result<()> {
        let mut bytes = format!("{} {}\0", self.files, self.conversion).into_bytes();
        let mut put = |kind: &str, value: &str, path: &Path| {
            bytes.extend([kind.as_bytes(), b" ", value.as_bytes(), b" ", bytes_of(path), b"\0"].concat());
        };
        for gitlink in &self.gitlinks {
            put("gitlink", gitlink.oid.as_str(), &gitlink.path);
        }
        for path in &self.left_out {
            put("left-out", "", path);
        }
        for path in &self.ignored {
            put("ignored", "", path);
        }
        for (path, digest) in &self.rewritten {
            put("rewritten", digest, path);
        }
        files::write_atomically(&state_dir.join(FILE), bytes)
    }

    fn parse(bytes: &[u8]) -> Option<LastReset> {
        let mut entries = nul_records(bytes);
        let (files, conversion) = str::from_utf8(entries.next()?).ok()?.split_once(' ')?;
        let mut record = LastReset::new(files.parse().ok()?, conversion.to_owned(), Vec::new());
        for entry in entries {
            let (kind, rest) = split_once(entry, b' ')?;
            let (value, path) = split_once(rest, b' ')?;
            let value = str::from_utf8(value).ok()?;
            let path = path_from(path);
            match kind {
                b"gitlink" => record.gitlinks.push(TreeEntry { path, mode: Mode::Gitlink, oid: value.parse().ok()? }),
                b"left-out" => {
                    record.left_out.insert(path);
                }
                b"ignored" => {
                    record.ignored.insert(path);
                }
                b"rewritten" => {
                    record.rewritten.insert(path, value.to_owned());
                }
                _ => return None,
            }
        }
        Some(record)
    }
}

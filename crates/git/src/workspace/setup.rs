//! Records what the set-up command (such as `npm install`) changed in a workspace, so that a later snapshot does not
//! take it for the agent's work.

use crate::{
    Result,
    error::IoContext,
    files::{self, FileLock},
    git_text::{bytes_of, nul_records, path_from},
};
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use super::Workspace;

/// What set-up left in a workspace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SetupTraces {
    /// Files that are neither tracked nor ignored.
    pub untracked: Vec<PathBuf>,
    /// Tracked files that set-up changed or removed.
    pub rewritten: Vec<PathBuf>,
    /// Ignored files and directories, apart from `copy` files.
    pub ignored: Vec<PathBuf>,
}

impl Workspace {
    /// Call this after set-up and before the agent starts. Until the next reset, snapshots leave out the files that
    /// set-up made. They also leave out its changes to a tracked file, unless the agent changes that file again.
    pub fn record_setup(&self) -> Result<SetupTraces> {
        let lock = self.lock()?;
        let mut record = self.require_ready()?;
        let mut edits = self.edits(&lock, &record, None)?;
        edits.modified.append(&mut edits.renamed);
        let ignored = self.ignored_paths(&lock)?;

        let copied = &record.left_out;
        let untracked: Vec<PathBuf> = edits.untracked.into_iter().filter(|path| !copied.contains(path)).collect();
        let mut traces = SetupTraces {
            untracked,
            rewritten: edits.modified,
            ignored: ignored.iter().filter(|path| !copied.contains(*path)).cloned().collect(),
        };

        record.left_out.extend(traces.untracked.iter().cloned());
        record.ignored.extend(ignored);
        for path in &traces.rewritten {
            record.rewritten.insert(path.clone(), self.digest(path)?);
        }
        record.save(&self.state_dir)?;

        for submodule in self.repo.submodules(&record.files, &record.gitlinks)? {
            if let Some(repo) = submodule.repo {
                let inner = self.nested(&submodule.path, repo).record_setup()?;
                let inside = |paths: Vec<PathBuf>| paths.into_iter().map(|path| submodule.path.join(path));
                traces.untracked.extend(inside(inner.untracked));
                traces.rewritten.extend(inside(inner.rewritten));
                traces.ignored.extend(inside(inner.ignored));
            }
        }
        Ok(traces)
    }

    /// The ignored files and directories. Those inside an ignored directory are not listed.
    fn ignored_paths(&self, lock: &FileLock) -> Result<Vec<PathBuf>> {
        let list = self.git(lock, &self.index());
        let ignored =
            list.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).run()?;
        Ok(nul_records(&ignored).map(|path| path_from(path).components().collect()).collect())
    }

    /// Whether a `keep` pattern names this path.
    pub fn keeps(&self, path: &Path) -> bool {
        self.patterns.keeps(path)
    }

    /// The paths that a reset would keep now, outside submodules.
    pub fn kept_paths(&self) -> Result<Vec<PathBuf>> {
        let mut pending = self.ignored_paths(&self.lock()?)?;
        let mut kept = BTreeSet::new();
        while let Some(path) = pending.pop() {
            let Some(found) = files::inspect_within(&self.dir, &path)?.filter(|found| !found.is_symlink()) else {
                continue;
            };
            if self.patterns.keeps(&path) {
                kept.insert(path);
            } else if found.is_dir() && self.patterns.keeps_something_under(&path) {
                pending.extend(files::entries(&self.dir.join(&path))?.iter().map(|entry| path.join(entry.file_name())));
            }
        }
        Ok(kept.into_iter().collect())
    }

    /// A hash of the file at `path`, which changes whenever git would see a change there.
    pub(super) fn digest(&self, path: &Path) -> Result<String> {
        let file = self.dir.join(path);
        let mut hash = Sha256::new();
        match files::inspect_within(&self.dir, path)? {
            Some(found) if found.is_file() => {
                hash.update(if files::is_executable(&found) { "exec" } else { "file" });
                File::open(&file).and_then(|mut file| io::copy(&mut file, &mut hash)).cannot("read", &file)?;
            }
            Some(found) if found.is_symlink() => {
                hash.update([b"link", bytes_of(&fs::read_link(&file).cannot("read", &file)?)].concat());
            }
            _ => {}
        }
        Ok(format!("{:x}", hash.finalize()))
    }
}

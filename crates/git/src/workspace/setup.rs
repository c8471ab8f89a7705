//! Records what the set-up command (such as `npm install`) changed in a workspace, so that a later snapshot does not
//! take it for the agent's work.

use crate::{
    Result,
    error::IoContext,
    files,
    git_text::{bytes_of, nul_records, path_from},
};
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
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
    /// Whether all that set-up left lies in `keep` paths. If not, the next reset undoes part of set-up, which must then
    /// run again.
    pub survives_reset: bool,
}

impl Workspace {
    /// Call this after set-up and before the agent starts. Until the next reset, snapshots leave out the files that
    /// set-up made. They also leave out its changes to a tracked file, unless the agent changes that file again.
    pub fn record_setup(&self) -> Result<SetupTraces> {
        let lock = self.lock()?;
        let mut record = self.require_ready()?;
        let mut edits = self.edits(&lock, &record, None)?;
        edits.modified.append(&mut edits.renamed);
        let list = self.git(&lock, &self.index());
        let ignored =
            list.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).run()?;
        let ignored: Vec<PathBuf> = nul_records(&ignored).map(|path| path_from(path).components().collect()).collect();

        let copied = &record.left_out;
        let untracked: Vec<PathBuf> = edits.untracked.into_iter().filter(|path| !copied.contains(path)).collect();
        let mut traces = SetupTraces {
            survives_reset: untracked.is_empty()
                && edits.modified.is_empty()
                && ignored.iter().all(|path| self.survives_reset(path, copied)),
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
                traces.survives_reset &= inner.survives_reset;
            }
        }
        Ok(traces)
    }

    /// Whether everything at this ignored path is kept by a reset, or copied in again.
    fn survives_reset(&self, path: &Path, copied: &BTreeSet<PathBuf>) -> bool {
        let on_disk = self.dir.join(path);
        if copied.contains(path) || (self.patterns.keeps(path) && !on_disk.is_symlink()) {
            return true;
        }
        let holds_copy = copied.range(path.to_owned()..).next().is_some_and(|copy| copy.starts_with(path));
        let all_survive = |entries: Vec<fs::DirEntry>| {
            entries.iter().all(|it| self.survives_reset(&path.join(it.file_name()), copied))
        };
        (holds_copy || self.patterns.keeps_something_under(path))
            && !on_disk.is_symlink()
            && files::entries(&on_disk).is_ok_and(all_survive)
    }

    /// A hash of the file at `path`, which changes whenever git would see a change there.
    pub(super) fn digest(&self, path: &Path) -> Result<String> {
        let file = self.dir.join(path);
        let mut hash = Sha256::new();
        match files::inspect_within(&self.dir, path)? {
            Some(found) if found.is_file() => {
                hash.update(if found.permissions().mode() & 0o100 == 0 { "file" } else { "exec" });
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

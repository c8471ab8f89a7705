//! A seed is a copy of caches as they were after work on the user's own commit. A workspace gets its caches from
//! there when its own hold something of another run's work.

use super::mirror::{Extras, make_way, mirror};
use crate::files::{bytes_under, lock_file, read_json, remove, write_atomically};
use serde::{Deserialize, Serialize};
use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

pub(crate) struct Seed(PathBuf);

/// Written last, so a seed without it is not whole.
#[derive(Serialize, Deserialize)]
pub(crate) struct SeedContents {
    /// The number of the slot that it was copied from.
    pub slot: u32,
    pub paths: Vec<PathBuf>,
}

impl Seed {
    pub(super) fn at(dir: PathBuf) -> Self {
        Self(dir)
    }

    pub(crate) fn exists(&self) -> bool {
        self.record().exists()
    }

    /// Copies `contents.paths` from under `root`. Only files that differ are written.
    pub(crate) fn save(&self, root: &Path, contents: &SeedContents, extras: Extras) -> io::Result<()> {
        let _lock = lock_file(&self.lock_path(), File::lock)?;
        let wanted: u64 = contents.paths.iter().map(|path| bytes_under(&root.join(path))).sum();
        let disk = rustix::fs::statvfs(&self.0)?;
        // The copy only saves time, so it must not take the room that agents and builds need.
        if wanted.saturating_sub(bytes_under(&self.files())) > disk.f_bavail * disk.f_frsize / 2 {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let earlier = read_json::<SeedContents>(&self.record()).map(|earlier| earlier.paths);
        remove(&self.record())?;
        match earlier {
            Some(paths) => {
                let gone = paths.iter().filter(|path| !contents.paths.contains(path));
                gone.into_iter().try_for_each(|path| remove(&self.files().join(path)))?;
            }
            None => remove(&self.files())?,
        }
        for path in &contents.paths {
            make_way(&self.files(), path)?;
            mirror(&root.join(path), &self.files().join(path), extras, i128::MAX)?;
        }
        write_atomically(&self.record(), &serde_json::to_vec(contents)?)
    }

    /// Makes the seed's paths under `root` equal to the seed. A file there that has changed since `distrusted_since`
    /// is replaced even if its size and date look right. Returns `None` if there is no seed.
    pub(crate) fn restore(&self, root: &Path, distrusted_since: i128) -> io::Result<Option<SeedContents>> {
        if !self.exists() {
            return Ok(None);
        }
        let _lock = lock_file(&self.lock_path(), File::lock_shared)?;
        let Some(contents) = read_json::<SeedContents>(&self.record()) else { return Ok(None) };
        for path in &contents.paths {
            make_way(root, path)?;
            mirror(&self.files().join(path), &root.join(path), Extras::Removed, distrusted_since)?;
        }
        Ok(Some(contents))
    }

    fn files(&self) -> PathBuf {
        self.0.join("files")
    }

    fn record(&self) -> PathBuf {
        self.0.join("contents.json")
    }

    fn lock_path(&self) -> PathBuf {
        self.0.join("lock")
    }
}

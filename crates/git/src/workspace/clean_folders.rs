//! Remembers the folders of a workspace that held exactly their tracked names. A scan need not list such a folder again
//! until its `ctime` changes, which happens whenever a name in it is added, removed or changed. No program can set a
//! `ctime` back.

use std::{collections::BTreeSet, path::PathBuf};

use rustix::fs::Stat;
use sha2::{Digest, Sha256};

use super::Workspace;
use crate::{Result, files};

/// A hash of a folder's inode, its `ctime` and its names. It says something that stays true, so a stale, cut or lost
/// file of these only makes a scan slower.
pub(super) type Fingerprint = [u8; 32];

pub(super) fn fingerprint<'a>(folder: &Stat, names: impl Iterator<Item = &'a [u8]>) -> Fingerprint {
    let Stat { st_dev, st_ino, st_ctime, st_ctime_nsec, .. } = folder;
    let mut bytes = format!("{st_dev} {st_ino} {st_ctime} {st_ctime_nsec}").into_bytes();
    for name in names {
        bytes.push(0);
        bytes.extend(name);
    }
    Sha256::digest(bytes).into()
}

pub(super) struct CleanFolders {
    file: PathBuf,
    known: BTreeSet<Fingerprint>,
}

impl CleanFolders {
    /// `None` if the workspace's file system is not known to keep the `ctime` of folders.
    pub(super) fn load(workspace: &Workspace) -> Result<Option<Self>> {
        if !greenrail_os::dates_folder_changes(&workspace.dir) {
            return Ok(None);
        }
        let file = workspace.state_dir.join("clean-folders");
        let bytes = files::read_if_there(&file)?.unwrap_or_default();
        Ok(Some(Self { file, known: bytes.as_chunks().0.iter().copied().collect() }))
    }

    pub(super) fn contains(&self, folder: &Fingerprint) -> bool {
        self.known.contains(folder)
    }

    /// Remembers `found` in place of the known folders, unless it has none that is new.
    pub(super) fn replace(self, found: &[Fingerprint]) -> Result<()> {
        if found.iter().all(|folder| self.contains(folder)) {
            return Ok(());
        }
        // ext4 flushes a file to the disk if it is truncated and written again.
        files::remove(&self.file)?;
        files::write(&self.file, found.as_flattened())
    }
}

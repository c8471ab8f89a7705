//! A seed is a copy of caches as they were after work on the user's own commit. A workspace gets its caches from
//! there when its own hold something of another run's work.

use crate::files::{bytes_under, cannot, changed_at, entries, lock_file, read_json, remove, write_atomically};
use serde::{Deserialize, Serialize};
use std::{
    fs::{self, File, Metadata, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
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

/// What becomes of the files that only the copy has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extras {
    Removed,
    Kept,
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

/// Makes `root` and each folder between it and `path` a real folder. An agent may have left a link there.
fn make_way(root: &Path, path: &Path) -> io::Result<()> {
    let mut dir = root.to_owned();
    for name in path {
        make_folder(&dir)?;
        dir.push(name);
    }
    Ok(())
}

fn make_folder(dir: &Path) -> io::Result<()> {
    match dir.symlink_metadata() {
        Ok(found) if found.is_dir() && found.mode() & 0o700 == 0o700 => Ok(()),
        Ok(found) if found.is_dir() => {
            fs::set_permissions(dir, Permissions::from_mode(found.mode() | 0o700)).map_err(cannot("change", dir))
        }
        _ => remove(dir).and_then(|()| fs::create_dir_all(dir).map_err(cannot("create", dir))),
    }
}

/// Copies a tree with its files' dates, by which build tools decide what is up to date. No link is followed.
fn mirror(from: &Path, to: &Path, extras: Extras, distrusted_since: i128) -> io::Result<()> {
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    while let Some((from, to)) = pending.pop() {
        let Ok(original) = from.symlink_metadata() else {
            remove(&to)?;
            continue;
        };
        if original.is_dir() {
            make_folder(&to)?;
            for entry in entries(&to) {
                let counterpart = from.join(entry.file_name().unwrap_or_default());
                if extras == Extras::Removed && counterpart.symlink_metadata().is_err() {
                    remove(&entry)?;
                }
            }
            pending.extend(entries(&from).map(|entry| (entry.clone(), to.join(entry.file_name().unwrap_or_default()))));
        } else if !to
            .symlink_metadata()
            .is_ok_and(|copy| looks_same(&original, &copy) && changed_at(&copy) < distrusted_since)
        {
            remove(&to)?;
            copy(&from, &original, &to).map_err(cannot("copy", &from))?;
        }
    }
    Ok(())
}

fn looks_same(one: &Metadata, other: &Metadata) -> bool {
    let look = |file: &Metadata| (file.mode(), file.len(), file.mtime(), file.mtime_nsec());
    look(one) == look(other)
}

/// Sockets and pipes are left out.
fn copy(from: &Path, original: &Metadata, to: &Path) -> io::Result<()> {
    if original.is_symlink() {
        symlink(fs::read_link(from)?, to)?;
    } else if original.is_file() {
        fs::copy(from, to)?;
        File::open(to)?.set_modified(original.modified()?)?;
    }
    Ok(())
}

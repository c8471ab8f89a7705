//! Copies trees of files into and out of a workspace, in which an agent may have left a link anywhere.

use crate::files::{cannot, changed_at, entries, remove};
use std::{
    fs::{self, File, Metadata, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::Path,
};

/// What becomes of the files that only the copy has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extras {
    Removed,
    Kept,
}

/// Makes `root` and each folder between it and `path` a real folder. An agent may have left a link there.
pub(super) fn make_way(root: &Path, path: &Path) -> io::Result<()> {
    let mut dir = root.to_owned();
    for name in path {
        make_folder(&dir)?;
        dir.push(name);
    }
    Ok(())
}

pub(super) fn make_folder(dir: &Path) -> io::Result<()> {
    match dir.symlink_metadata() {
        Ok(found) if found.is_dir() && found.mode() & 0o700 == 0o700 => Ok(()),
        Ok(found) if found.is_dir() => {
            fs::set_permissions(dir, Permissions::from_mode(found.mode() | 0o700)).map_err(cannot("change", dir))
        }
        _ => remove(dir).and_then(|()| fs::create_dir_all(dir).map_err(cannot("create", dir))),
    }
}

/// Copies a tree with its files' dates, by which build tools decide what is up to date. No link is followed.
pub(super) fn mirror(from: &Path, to: &Path, extras: Extras, distrusted_since: i128) -> io::Result<()> {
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

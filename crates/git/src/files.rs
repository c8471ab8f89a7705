//! File operations that never follow a link.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use crate::Result;
use crate::error::IoContext;

/// An exclusive lock that the system frees when its last holder dies.
pub(crate) struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    pub(crate) fn wait_for(dir: &Path, name: &str) -> Result<Lock> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(dir).cannot("create", dir)?;
        let path = dir.join(name);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file = file.cannot("open", &path)?;
        file.lock().cannot("lock", &path)?;
        Ok(Lock { file, path })
    }

    pub(crate) fn share(&self) -> Result<File> {
        self.file.try_clone().cannot("open", &self.path)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

pub(crate) fn scratch_dir() -> Result<tempfile::TempDir> {
    tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())
}

/// What is at `path` itself, if anything.
pub(crate) fn inspect(path: &Path) -> Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        found => found.map(Some).cannot("inspect", path),
    }
}

/// The first parent of `path`, under `root`, that is a link or a file.
pub(crate) fn blocking_parent<'a>(root: &Path, path: &'a Path) -> Result<Option<&'a Path>> {
    let mut parents: Vec<&Path> = path.ancestors().skip(1).filter(|parent| *parent != Path::new("")).collect();
    while let Some(parent) = parents.pop() {
        match inspect(&root.join(parent))? {
            Some(found) if found.is_dir() => {}
            Some(_) => return Ok(Some(parent)),
            None => break,
        }
    }
    Ok(None)
}

/// What is at `path` under `root`, as git sees it: nothing lies beyond a link.
pub(crate) fn inspect_within(root: &Path, path: &Path) -> Result<Option<Metadata>> {
    if blocking_parent(root, path)?.is_some() { Ok(None) } else { inspect(&root.join(path)) }
}

pub(crate) fn is_file_or_link(found: &Metadata) -> bool {
    found.is_file() || found.is_symlink()
}

/// Gives the owner the access that we need to a file or a directory.
pub(crate) fn open_up(path: &Path, found: &Metadata) -> Result<()> {
    let needed = if found.is_dir() { 0o700 } else { 0o400 };
    let mode = found.permissions().mode();
    if found.is_symlink() || mode & needed == needed {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode | needed)).cannot("change the permissions of", path)
}

pub(crate) fn entries(dir: &Path) -> Result<Vec<fs::DirEntry>> {
    fs::read_dir(dir).and_then(Iterator::collect).cannot("list", dir)
}

/// Visits `root` and all under it, each directory before it is listed.
pub(crate) fn walk(root: &Path, mut visit: impl FnMut(&Path, &Metadata) -> Result<()>) -> Result<()> {
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let Some(found) = inspect(&path)? else { continue };
        visit(&path, &found)?;
        if found.is_dir() {
            pending.extend(entries(&path)?.iter().map(fs::DirEntry::path));
        }
    }
    Ok(())
}

/// Removes whatever is at `path`, read-only directories too. Links are removed, never followed.
pub fn remove(path: &Path) -> Result<()> {
    match inspect(path)? {
        None => Ok(()),
        Some(found) if !found.is_dir() => fs::remove_file(path).cannot("remove", path),
        Some(_) if fs::remove_dir_all(path).is_ok() => Ok(()),
        Some(_) => {
            walk(path, |path, found| if found.is_dir() { open_up(path, found) } else { Ok(()) })?;
            fs::remove_dir_all(path).cannot("remove", path)
        }
    }
}

/// Removes `path` under `root`, and the directories that this leaves empty.
pub(crate) fn remove_with_empty_parents(root: &Path, path: &Path) -> Result<()> {
    remove(&root.join(path))?;
    let mut parents = path.ancestors().skip(1).filter(|parent| *parent != Path::new(""));
    let _ = parents.try_for_each(|parent| fs::remove_dir(root.join(parent)));
    Ok(())
}

pub(crate) fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).cannot("create", parent))
}

pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    fs::write(path, content).cannot("write", path)
}

/// After a kill the file is whole or as it was. The caller holds a lock.
pub(crate) fn write_whole(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = path.with_extension("new");
    write(&draft, content)?;
    fs::rename(&draft, path).cannot("write", path)
}

pub(crate) fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).cannot("read", path),
    }
}

/// Copies an index with its time, by which git knows which entries it must not trust.
pub(crate) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    let mut copy = File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

/// Whether a link at `path` to `target` can reach outside the tree, or into its `.git`. A `..` that follows a name
/// counts, because that name may be a link too.
pub(crate) fn link_leaves_tree(path: &Path, target: &Path) -> bool {
    let mut levels_left = path.components().count().saturating_sub(1);
    for component in target.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if levels_left > 0 => levels_left -= 1,
            Component::Normal(name) if !name.eq_ignore_ascii_case(".git") => levels_left = 0,
            _ => return true,
        }
    }
    false
}

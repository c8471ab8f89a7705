//! File operations for folders that an agent has written to. Those that inspect, walk or remove never follow a symbolic
//! link, because a link could lead to the user's own files.

use crate::{Result, error::IoContext};
use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Component, Path, PathBuf},
    time::Instant,
};

use tracing::debug;

/// An exclusive lock that the system frees when its last holder dies.
pub(crate) struct FileLock {
    file: File,
    path: PathBuf,
}

impl FileLock {
    /// Takes the lock on the file `name` in `dir`, and waits as long as someone else has it. Creates both if needed.
    pub(crate) fn wait_for(dir: &Path, name: &str) -> Result<FileLock> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(dir).cannot("create", dir)?;
        let path = dir.join(name);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file = file.cannot("open", &path)?;
        let started = Instant::now();
        file.lock().cannot("lock", &path)?;
        debug!(?path, waited = ?started.elapsed(), "took a file lock");
        Ok(FileLock { file, path })
    }

    /// Another handle to the locked file. The lock is held until every handle is closed.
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

/// The metadata of `path` itself, not of a link's target. `None` if nothing is there.
pub(crate) fn inspect(path: &Path) -> Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        found => found.map(Some).cannot("inspect", path),
    }
}

/// The outermost parent of `path`, under `root`, that is a link or a file instead of a directory.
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

/// The metadata of `path` under `root`, as git sees it: a path that leads through a link does not exist.
pub(crate) fn inspect_within(root: &Path, path: &Path) -> Result<Option<Metadata>> {
    if blocking_parent(root, path)?.is_some() { Ok(None) } else { inspect(&root.join(path)) }
}

pub(crate) fn is_file_or_link(found: &Metadata) -> bool {
    found.is_file() || found.is_symlink()
}

/// Git goes by the owner's permission alone.
pub(crate) fn is_executable(found: &Metadata) -> bool {
    found.permissions().mode() & 0o100 != 0
}

/// Gives the owner permission to read a file, or full access to a directory. An agent may have taken these away.
pub(crate) fn grant_owner_access(path: &Path, found: &Metadata) -> Result<()> {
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

/// Calls `visit` for `root` and for all under it. A directory is visited before it is listed, so `visit` can fix its
/// permissions.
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
        Some(_) => {
            // Another process may be removing it too.
            let Some(error) = fs::remove_dir_all(path).err().filter(|it| it.kind() != ErrorKind::NotFound) else {
                return Ok(());
            };
            debug!(?path, %error, "could not remove a directory; making it writable and trying again");
            walk(path, |path, found| if found.is_dir() { grant_owner_access(path, found) } else { Ok(()) })?;
            fs::remove_dir_all(path).cannot("remove", path)
        }
    }
}

/// Removes `path` under `root`, and the directories that this leaves empty.
pub(crate) fn remove_with_empty_parents(root: &Path, path: &Path) -> Result<()> {
    remove(&root.join(path))?;
    for parent in path.ancestors().skip(1).filter(|parent| *parent != Path::new("")) {
        // Removing fails, as intended, at the first parent that is not empty.
        if fs::remove_dir(root.join(parent)).is_err() {
            break;
        }
    }
    Ok(())
}

pub(crate) fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).cannot("create", parent))
}

pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    fs::write(path, content).cannot("write", path)
}

/// Writes a file atomically: after a kill it has either the old content or the new. The caller must hold a lock,
/// because the temporary name is always the same.
pub(crate) fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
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

/// Copies an index file and keeps its modification time. Git compares that time with each entry's, to know which
/// entries it must not trust.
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

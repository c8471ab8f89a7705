//! Small helpers for files and folders. Their errors name the path and the next step.

use greenrail_types::io_advice::next_step;
use rustix::fs::{Mode, OFlags};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use std::{
    fs::{self, DirBuilder, File},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};
use tracing::debug;

/// The paths in a directory. A directory that does not exist has none.
pub(crate) fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    greenrail_os::entries_if_readable(dir).map(|entry| entry.path())
}

pub(crate) fn create_private(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(cannot("create", dir))
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    greenrail_git::remove_all(path).map_err(io::Error::other)
}

/// Creates a lock file and its folder, and locks it with `take`, such as [`File::lock`]. Dropping the file frees the lock.
pub(crate) fn lock_file(path: &Path, take: impl FnOnce(&File) -> io::Result<()>) -> io::Result<File> {
    create_private(path.parent().unwrap_or(path))?;
    File::create(path).and_then(|file| take(&file).map(|()| file)).map_err(cannot("lock", path))
}

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {path:?}: {cause}; {}", next_step(cause))]
pub(crate) struct FileError {
    action: &'static str,
    pub path: PathBuf,
    pub cause: io::Error,
}

/// Adds to an error what was being done, to which file, and what to look at.
pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |cause| io::Error::new(cause.kind(), FileError { action, path: path.to_owned(), cause })
}

/// A short hash of a path or a name, for use as a file name.
pub(crate) fn short_digest(name: impl AsRef<Path>) -> String {
    format!("{:.12x}", Sha256::digest(name.as_ref().as_os_str().as_encoded_bytes()))
}

/// Returns `None` if the file is missing, or if a power cut has left it incomplete. The caller then does that step
/// again.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = unless_missing(fs::read(path), path)?;
    serde_json::from_slice(&bytes).inspect_err(|error| debug!(%error, ?path, "cannot parse a file")).ok()
}

/// Replaces a file by renaming. After a kill, the file has either all of the new content or the old content.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    create_private(dir)?;
    let write = || {
        let mut temporary = tempfile::NamedTempFile::new_in(dir)?;
        temporary.write_all(bytes)?;
        temporary.persist(path).map(drop).map_err(io::Error::from)
    };
    write().map_err(cannot("write", path))
}

/// Reads the start of a file that another program wrote, if it is a regular file. A link could lead to a secret, and a
/// pipe would never end.
pub(crate) fn read_regular(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(unless_missing(rustix::fs::open(path, flags, Mode::empty()).map_err(io::Error::from), path)?);
    let mut bytes = Vec::new();
    file.metadata().ok().filter(fs::Metadata::is_file)?;
    unless_missing(file.take(limit).read_to_end(&mut bytes), path)?;
    Some(bytes)
}

/// The path with links followed, as far as it exists.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let real = |ancestor: &Path| {
        Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?).components().collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}

/// When a file's content or attributes last changed, in nanoseconds. No program can set this time.
pub(crate) fn changed_at(file: &fs::Metadata) -> i128 {
    i128::from(file.ctime()) * 1_000_000_000 + i128::from(file.ctime_nsec())
}

pub(crate) fn path_text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}

/// Writes a file, after renaming any existing one to a backup, whose path it returns. It never replaces an earlier
/// backup, and never writes through a link.
pub(crate) fn write_with_backup(path: &Path, content: &str) -> io::Result<Option<PathBuf>> {
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    let name = |number: u64| path.with_added_extension(if number == 1 { "bak".into() } else { format!("bak{number}") });
    let backup = if is_there(path) { (1..).map(name).find(|name| !is_there(name)) } else { None };
    if let Some(backup) = &backup {
        fs::rename(path, backup)?;
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::File::create_new(path)?.write_all(content.as_bytes())?;
    Ok(backup)
}

/// For a read that the caller can do without. A missing file is an expected answer, and any other error is logged.
pub(crate) fn unless_missing<T>(result: io::Result<T>, path: &Path) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => {
            debug!(%error, ?path, "cannot read a file or folder");
            None
        }
    }
}

pub(crate) fn is_dangling(link: &Path) -> bool {
    link.is_symlink() && link.metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// The disk space that a folder takes. Links are not followed.
pub(crate) fn bytes_under(root: &Path) -> u64 {
    sum_under(root, |found| found.blocks() * 512)
}

/// Adds up a measure of `root` and of all that is in it. Links are not followed.
pub(crate) fn sum_under(root: &Path, measure: impl Fn(&fs::Metadata) -> u64) -> u64 {
    let mut sum = 0;
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        sum += measure(&found);
        if found.is_dir() {
            pending.extend(entries(&path));
        }
    }
    sum
}

/// Creates a symbolic link. Returns false if it existed already.
pub(crate) fn link_once(target: &Path, link: &Path) -> io::Result<bool> {
    match std::os::unix::fs::symlink(target, link) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        made => made.map(|()| true).map_err(cannot("create", link)),
    }
}

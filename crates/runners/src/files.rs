//! Reads files that untrusted code wrote. A link could lead to a secret, and a pipe would never end.

use crate::collected::Unreadable;
use std::{
    fs::{self, Metadata, OpenOptions},
    io::Read,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Component, Path, PathBuf},
};

/// The most that is read of one kind of record or report, in all.
const MAX_BYTES: u64 = 256 << 20;
const MAX_PROJECT_DEPTH: usize = 6;
const FOLDERS_WITHOUT_PROJECTS: [&str; 6] = ["node_modules", "target", "build", "src", "venv", "__pycache__"];

/// What is at `path` under `base`, unless the way there has a link or leaves `base`.
pub(crate) fn metadata(base: &Path, path: &Path) -> Option<Metadata> {
    let mut walked = base.to_owned();
    let mut found = base.metadata().ok()?;
    for part in path.components() {
        match part {
            Component::Normal(name) => walked.push(name),
            Component::CurDir => continue,
            Component::ParentDir | Component::RootDir | Component::Prefix(_) => return None,
        }
        found = walked.symlink_metadata().ok().filter(|it| !it.is_symlink())?;
    }
    Some(found)
}

/// The text of a regular file under `base`.
pub(crate) fn read(base: &Path, path: impl AsRef<Path>) -> Option<String> {
    metadata(base, path.as_ref()).filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = OpenOptions::new().read(true).custom_flags(flags).open(base.join(path)).ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub(crate) fn read_all(base: &Path, paths: &[PathBuf]) -> Result<Vec<String>, Unreadable> {
    let sizes = paths.iter().filter_map(|path| metadata(base, path)).map(|it| it.len());
    if sizes.fold(0, u64::saturating_add) > MAX_BYTES {
        return Err(Unreadable);
    }
    paths.iter().map(|path| read(base, path).ok_or(Unreadable)).collect()
}

/// What a folder under `base` holds, in order, as paths from `base`.
pub(crate) fn children(base: &Path, folder: &Path) -> Vec<PathBuf> {
    children_where(base, folder, |_| true)
}

pub(crate) fn subfolders(base: &Path, folder: &Path) -> Vec<PathBuf> {
    children_where(base, folder, |kind| kind.is_dir())
}

fn children_where(base: &Path, folder: &Path, is_wanted: impl Fn(fs::FileType) -> bool) -> Vec<PathBuf> {
    if metadata(base, folder).is_none() {
        return Vec::new();
    }
    let entries = fs::read_dir(base.join(folder)).into_iter().flatten().flatten();
    let wanted = entries.filter(|entry| entry.file_type().is_ok_and(&is_wanted));
    let mut paths: Vec<_> = wanted.map(|entry| folder.join(entry.file_name())).collect();
    paths.sort();
    paths
}

/// The subfolders that may have subfolders of their own. Most file systems count those in a folder's links, which spares
/// reading the folders that hold most of a tree's files.
fn subfolders_but_leaves(base: &Path, folder: &Path) -> Vec<PathBuf> {
    let counts =
        |folder: &Path, count: usize| base.join(folder).metadata().is_ok_and(|it| it.nlink() == 2 + count as u64);
    let mut found = subfolders(base, folder);
    if counts(folder, found.len()) {
        found.retain(|inner| !counts(inner, 0));
    }
    found
}

/// The folders of a tree in which a project or a module may have its settings or its results, which are in subfolders.
/// The first is the root, whose path is empty.
pub(crate) fn project_folders(workspace: &Path) -> Vec<PathBuf> {
    let may_hold_projects = |folder: &PathBuf| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        // A `src` beside a manifest holds sources. Any other may hold projects.
        let is_plain_src = name == "src"
            && !["pom.xml", "package.json", "build.gradle", "build.gradle.kts"]
                .iter()
                .any(|manifest| workspace.join(folder).with_file_name(manifest).exists());
        is_plain_src || !(name.starts_with('.') || FOLDERS_WITHOUT_PROJECTS.contains(&&*name))
    };
    let mut all = vec![PathBuf::new()];
    let mut level_start = 0;
    for _ in 0..MAX_PROJECT_DEPTH {
        let below = all[level_start..].iter().flat_map(|folder| subfolders_but_leaves(workspace, folder));
        let below: Vec<_> = below.filter(may_hold_projects).collect();
        level_start = all.len();
        all.extend(below);
    }
    all
}

/// A path without `.` and `..`, as far as it stays below its start.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}

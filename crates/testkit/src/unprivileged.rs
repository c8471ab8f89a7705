//! Running programs as an ordinary user when the tests run as root, who passes every check of a file's permissions.

use std::{
    env, fs,
    os::unix::fs::{MetadataExt, lchown},
    path::{Path, PathBuf},
};

/// `nobody` on Linux. It needs no account.
const NOBODY: u32 = 65534;

/// The user and group to switch to. `None` if the tests' own user is not root.
pub fn id() -> Option<u32> {
    rustix::process::geteuid().is_root().then_some(NOBODY)
}

/// Whether the unprivileged user can run this program or enter this folder, both by its name and where its links lead.
pub fn can_reach(path: &Path) -> bool {
    let is_open = |path: &Path| path.ancestors().all(|part| fs::metadata(part).is_ok_and(|it| it.mode() & 0o001 != 0));
    id().is_none() || (is_open(path) && path.canonicalize().is_ok_and(|real| is_open(&real)))
}

/// A folder for temporary files that the user can enter.
pub fn temp_dir() -> PathBuf {
    let usual = env::temp_dir();
    if can_reach(&usual) { usual } else { "/tmp".into() }
}

/// Makes `user` the owner of root's files under `path`. Follows no link, and ignores files that are deleted meanwhile.
pub fn hand_over(path: &Path, user: u32) {
    let Ok(metadata) = path.symlink_metadata() else { return };
    if metadata.uid() == 0
        && let Err(error) = lchown(path, Some(user), Some(user))
    {
        assert_eq!(error.kind(), std::io::ErrorKind::NotFound, "cannot give away {}: {error}", path.display());
    }
    if metadata.is_dir() {
        fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| hand_over(&entry.path(), user));
    }
}

//! Makes sure that the build caches which survive a reset look older than the files that the reset writes. Otherwise a
//! build tool would take its stale output for up to date.

use crate::{Result, error::IoContext, files};
use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
use tracing::debug;

/// File times come from a clock that runs up to one scheduler tick behind the system's clock.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(15);

/// 2000-01-01: older than any source, and still a date that archive formats can hold.
const LONG_AGO: Timespec = Timespec { tv_sec: 946_684_800, tv_nsec: 0 };

/// After this returns, any new file gets a time in a later second than every file in `caches`. It works in whole
/// seconds, because Python's bytecode and older `make` compare no finer.
///
/// A file dated in the future is given an old date. This waits only if a cache was written within the current second.
pub(super) fn make_older_than_new_files(root: &Path, caches: &[PathBuf]) -> Result<()> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let mut newest = 0;
    for cache in caches {
        files::walk(&root.join(cache), |path, found| {
            if found.is_dir() {
                files::grant_owner_access(path, found)?;
            }
            let written = u64::try_from(found.mtime()).unwrap_or(0);
            if written <= now {
                newest = newest.max(written);
                return Ok(());
            }
            let times = Timestamps { last_access: LONG_AGO, last_modification: LONG_AGO };
            utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW).map_err(Into::into).cannot("set the time of", path)
        })?;
    }
    if let Ok(wait) = (UNIX_EPOCH + Duration::from_secs(newest + 1) + FILE_CLOCK_LAG).duration_since(SystemTime::now())
    {
        debug!(?wait, "waiting for the next second, so that kept caches are older than the new files");
        std::thread::sleep(wait);
    }
    Ok(())
}

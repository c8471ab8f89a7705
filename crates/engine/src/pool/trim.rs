//! How much room the pools take, and giving some of it back.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{Holder, Kind, NUMBERS, REPOSITORY, Slot, cannot, create_private, entries, pools, remove, slots_in};
use crate::home::Home;

/// A number is taken an instant before its directory is made. One that names nothing for this long is abandoned.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub workspaces: usize,
    /// How many of them a run holds.
    pub held: usize,
    pub bytes: u64,
}

/// A workspace that was removed, or would be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Trimmed {
    pub dir: PathBuf,
    pub bytes: u64,
    pub repository_gone: bool,
}

struct Measured {
    slot: Slot,
    bytes: u64,
    held: bool,
    repository_gone: bool,
    used: SystemTime,
}

pub(crate) fn usage(home: &Home) -> Usage {
    let all = measure(home);
    Usage {
        workspaces: all.len(),
        held: all.iter().filter(|found| found.held).count(),
        bytes: all.iter().map(|found| found.bytes).sum(),
    }
}

/// Removes the workspaces of repositories that are gone, and then free ones, least recently used first, until the
/// pools fit in `max_bytes`. One that may hold unsaved work always stays.
pub(crate) fn trim(home: &Home, max_bytes: u64, dry_run: bool) -> io::Result<Vec<Trimmed>> {
    let numbers = home.pools().join(NUMBERS);
    let _only_trimmer = if dry_run { None } else { Some(lock(&numbers)?) };
    let mut all = measure(home);
    let mut total: u64 = all.iter().map(|found| found.bytes).sum();
    all.retain(|found| !found.held || (found.repository_gone && found.slot.job().is_none()));
    all.sort_by_key(|found| (!found.repository_gone, found.used));

    let mut trimmed = Vec::new();
    for Measured { slot, bytes, held, repository_gone, .. } in all {
        if total <= max_bytes && !repository_gone {
            break;
        }
        if !dry_run {
            // A run may have taken it since it was measured.
            if !(held || slot.holder() == Some(trimmer()) || slot.claim(&trimmer())?) {
                continue;
            }
            // Out of the pool in one step, so that nobody claims a slot whose holder is removed before its files.
            let bin = numbers.join("bin");
            remove(&bin)?;
            fs::rename(slot.dir(), &bin).map_err(cannot("remove", slot.dir()))?;
            remove(&numbers.join(slot.number().to_string()))?;
        }
        total -= bytes;
        trimmed.push(Trimmed { dir: slot.files(), bytes, repository_gone });
    }
    if !dry_run {
        sweep(home, &numbers)?;
    }
    Ok(trimmed)
}

fn sweep(home: &Home, numbers: &Path) -> io::Result<()> {
    remove(&numbers.join("bin"))?;
    for pool in pools(home) {
        if repository_gone(&pool) && Kind::ALL.into_iter().all(|kind| slots_in(&pool, kind).is_empty()) {
            remove(&pool)?;
        }
    }
    let age = |link: &Path| link.symlink_metadata().ok()?.modified().ok()?.elapsed().ok();
    let abandoned = |link: &PathBuf| dangles(link) && age(link).is_some_and(|age| age > ABANDONED_AFTER);
    entries(numbers).filter(abandoned).try_for_each(|link| remove(&link))
}

fn lock(numbers: &Path) -> io::Result<File> {
    create_private(numbers)?;
    let path = numbers.join("trim.lock");
    File::create(&path).and_then(|file| file.lock().map(|()| file)).map_err(cannot("lock", &path))
}

/// No run can have this id.
fn trimmer() -> Holder {
    Holder { run: "_gc".into(), name: "trim".to_owned() }
}

fn measure(home: &Home) -> Vec<Measured> {
    let mut all = Vec::new();
    for pool in pools(home) {
        let repository_gone = repository_gone(&pool);
        for slot in Kind::ALL.into_iter().flat_map(|kind| slots_in(&pool, kind)) {
            all.push(Measured {
                bytes: bytes_under(slot.dir()),
                held: slot.holder().is_some_and(|holder| holder != trimmer()),
                used: slot.last_use().metadata().and_then(|found| found.modified()).unwrap_or(SystemTime::UNIX_EPOCH),
                repository_gone,
                slot,
            });
        }
    }
    all
}

fn repository_gone(pool: &Path) -> bool {
    dangles(&pool.join(REPOSITORY))
}

fn dangles(link: &Path) -> bool {
    link.is_symlink() && link.metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

/// Room on the disk. Links are not followed.
fn bytes_under(root: &Path) -> u64 {
    let (mut bytes, mut pending) = (0, vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        bytes += found.blocks() * 512;
        if found.is_dir() {
            pending.extend(entries(&path));
        }
    }
    bytes
}

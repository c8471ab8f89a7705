//! Measures the pools, and removes free workspaces when the pools are too large.

use super::{Holder, Installs, Kind, NUMBERS, REPOSITORY, SHARED, Slot, pools, slots_in};
use crate::{
    files::{bytes_under, cannot, entries, is_dangling, lock_file, remove},
    home::Home,
    log::OrLog,
    options::Effect,
};
use greenrail_types::ids::RunId;
use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};
use tracing::debug;

/// A slot's number is reserved just before its directory is made. A number that has had no directory for this long is
/// abandoned.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);
/// Measuring visits every file. So at the end of a run, a measurement that is younger than this is used again.
const MEASURED_LATELY: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Trimming {
    /// The size of all pools before.
    pub bytes: u64,
    pub trimmed: Vec<Trimmed>,
}

/// A workspace that was removed, or would be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Trimmed {
    pub dir: PathBuf,
    pub bytes: u64,
}

struct Measured {
    slot: Slot,
    bytes: u64,
    held: bool,
    repository_gone: bool,
    used: SystemTime,
}

/// Removes the workspaces of repositories that are gone, and then free ones, least recently used first, until the
/// pools fit in `max_bytes`. One that may hold unsaved work always stays, as does one whose run `is_spared`.
pub(crate) fn trim(
    home: &Home,
    max_bytes: u64,
    effect: Effect,
    is_spared: &dyn Fn(&RunId) -> bool,
) -> io::Result<Trimming> {
    let _only_trimmer = match effect {
        Effect::Apply => Some(lock_file(&lock_path(home), File::lock)?),
        Effect::Preview => None,
    };
    trim_measured(home, measure(home, |slot, _| bytes_of(slot)), max_bytes, effect, is_spared)
}

/// Like [`trim`], but with remembered sizes, so that it is cheap enough for the end of every run. It fails instead of
/// waiting for another process that is trimming. It reads no journal, so it keeps every workspace that a run holds.
pub(crate) fn trim_cheaply(home: &Home, max_bytes: u64) -> io::Result<Trimming> {
    let _only_trimmer = lock_file(&lock_path(home), |file| Ok(file.try_lock()?))?;
    trim_measured(home, measure(home, remembered_size), max_bytes, Effect::Apply, &|_| true)
}

/// Measures only a free slot, and only if it has been used since a measurement that is no longer recent.
fn remembered_size(slot: &Slot, held: bool) -> u64 {
    let record = slot.size_record();
    let known = fs::read_to_string(&record).ok().and_then(|bytes| bytes.parse().ok());
    let measured = modified(&record);
    let is_good = measured > modified(&slot.last_use()) || measured.elapsed().is_ok_and(|age| age < MEASURED_LATELY);
    match known {
        Some(bytes) if is_good || held => bytes,
        None if held => 0,
        _ => {
            let bytes = bytes_of(slot);
            fs::write(record, bytes.to_string()).or_log("record the size of a workspace");
            bytes
        }
    }
}

/// When a file was last modified. A missing file counts as very old.
fn modified(path: &Path) -> SystemTime {
    path.metadata().and_then(|found| found.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
}

fn trim_measured(
    home: &Home,
    mut all: Vec<Measured>,
    max_bytes: u64,
    effect: Effect,
    is_spared: &dyn Fn(&RunId) -> bool,
) -> io::Result<Trimming> {
    let numbers = home.pools().join(NUMBERS);
    let before: u64 = all.iter().map(|found| found.bytes).sum();
    let mut total = before;
    let is_abandoned =
        |slot: &Slot| slot.job().is_none() && !slot.holder().is_some_and(|holder| is_spared(&holder.run));
    all.retain(|found| !found.held || (found.repository_gone && is_abandoned(&found.slot)));
    all.sort_by_key(|found| (!found.repository_gone, found.used));

    let mut trimmed = Vec::new();
    for Measured { slot, bytes, held, repository_gone, .. } in all {
        if total <= max_bytes && !repository_gone {
            break;
        }
        let dir = slot.files();
        if effect == Effect::Apply {
            // A run may have taken it since it was measured.
            if !(held || slot.holder() == Some(trimming_holder()) || slot.claim(&trimming_holder())?) {
                continue;
            }
            debug!(?dir, bytes, "removing a workspace");
            slot.place().map_or(Ok(()), |place| remove(&place))?;
            // Move the slot out of the pool in one step. Otherwise its `holder` link could be removed before its files,
            // and a run could claim it.
            let bin = numbers.join("bin");
            remove(&bin)?;
            fs::rename(slot.dir(), &bin).map_err(cannot("remove", slot.dir()))?;
            remove(&numbers.join(slot.number().to_string()))?;
        }
        total -= bytes;
        trimmed.push(Trimmed { dir, bytes });
    }
    if effect == Effect::Apply {
        if before > max_bytes {
            for pool in pools(home) {
                Installs { pool }.remove_unused(|_| false, remove)?;
            }
        }
        sweep(home, &numbers)?;
    }
    Ok(Trimming { bytes: before, trimmed })
}

fn sweep(home: &Home, numbers: &Path) -> io::Result<()> {
    remove(&numbers.join("bin"))?;
    for pool in pools(home) {
        if Kind::ALL.into_iter().all(|kind| slots_in(&pool, kind).is_empty()) {
            remove(&if repository_gone(&pool) { pool } else { pool.join(SHARED) })?;
        }
    }
    let age = |link: &Path| link.symlink_metadata().ok()?.modified().ok()?.elapsed().ok();
    let abandoned = |link: &PathBuf| is_dangling(link) && age(link).is_some_and(|age| age > ABANDONED_AFTER);
    for link in entries(numbers).filter(abandoned) {
        remove(&link)?;
    }
    Ok(())
}

fn lock_path(home: &Home) -> PathBuf {
    home.pools().join(NUMBERS).join("trim.lock")
}

/// The holder of a slot that is being removed. No run can have this id.
fn trimming_holder() -> Holder {
    Holder { run: "_gc".into(), name: "trim".to_owned() }
}

/// `size` is also told whether a run holds the slot.
fn measure(home: &Home, size: impl Fn(&Slot, bool) -> u64) -> Vec<Measured> {
    let mut all = Vec::new();
    for pool in pools(home) {
        let repository_gone = repository_gone(&pool);
        for slot in Kind::ALL.into_iter().flat_map(|kind| slots_in(&pool, kind)) {
            let held = slot.holder().is_some_and(|holder| holder != trimming_holder());
            all.push(Measured {
                bytes: size(&slot, held),
                held,
                used: modified(&slot.last_use()),
                repository_gone,
                slot,
            });
        }
    }
    all
}

fn repository_gone(pool: &Path) -> bool {
    is_dangling(&pool.join(REPOSITORY))
}

/// The disk space of a workspace. What a pool's workspaces share counts for the first, and goes with the last.
fn bytes_of(slot: &Slot) -> u64 {
    let pool = slot.dir().ancestors().nth(2).unwrap_or(slot.dir());
    let first = [Kind::Checks, Kind::Agents].into_iter().flat_map(|kind| slots_in(pool, kind)).next();
    let shared = (first.as_ref() == Some(slot)).then(|| pool.join(SHARED));
    let moved = slot.place().filter(|place| !place.starts_with(slot.dir()));
    [slot.dir().to_owned()].into_iter().chain(moved).chain(shared).map(|dir| bytes_under(&dir)).sum()
}

//! What the corpus and the benchmark of proof share: both have a scripted agent replay real upstream changes.

mod git;
mod package;
pub(crate) mod report;
mod user;

pub(crate) use git::git;
pub(crate) use package::Package;
pub(crate) use user::{Programs, Reviewer, User};

use anyhow::Result;
use greenrail_testkit::unprivileged;
use std::{
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};
use tempfile::TempDir;

/// A temporary folder that a [`User`] can enter.
pub(crate) fn temp_dir(prefix: &str) -> Result<TempDir> {
    Ok(tempfile::Builder::new()
        .prefix(prefix)
        .permissions(Permissions::from_mode(0o755))
        .tempdir_in(unprivileged::temp_dir())?)
}

/// Returns the results in the order of `items`.
pub(crate) fn in_parallel<T: Sync, R: Send + Sync>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let taken = AtomicUsize::new(0);
    let work_through = || {
        loop {
            let index = taken.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            results[index].get_or_init(|| work(item));
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(work_through);
        }
        work_through();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

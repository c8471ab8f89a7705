//! Reads what the other runs of a backlog take of its limits. Each run stores its share as its summary, or in it.

use crate::{
    error::{Error, Result},
    files::lock_file,
    pool::Pool,
};
use greenrail_core::run::{Run, Share};
use greenrail_store::Store;
use serde::{Deserialize, Serialize};
use std::fs::File;

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredShare {
    #[serde(default)]
    pub share: Share,
}

/// The sum of the others' shares, and a lock that keeps them from taking more. Write the run's own decisions before
/// dropping it. `None` for a run of no backlog.
pub(crate) fn lock_others(store: &dyn Store, pool: &Pool, run: &Run) -> Result<Option<(Share, File)>> {
    let options = &run.spec().options;
    if options.shared.is_none() {
        return Ok(None);
    }
    let lock = pool.locks().and_then(|locks| lock_file(&locks.join("backlog"), File::lock)).map_err(Error::Files)?;
    let mut sum = Share::default();
    for other in &options.backlog {
        let stored = store.run(other)?.and_then(|row| serde_json::from_str::<StoredShare>(&row.summary).ok());
        let Some(StoredShare { share }) = stored else { continue };
        sum.held = sum.held + share.held;
        // A run whose process was killed gives nothing back, so nobody must wait for it.
        if (share.calls > 0 || share.unspent.0 > 0) && store.is_held(other)? {
            sum.calls += share.calls;
            sum.unspent = sum.unspent + share.unspent;
        }
    }
    Ok(Some((sum, lock)))
}

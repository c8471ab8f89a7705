//! Taking in what another store holds, without overwriting anything newer.

use super::{PgStore, fault::Done, link::Link, runs, shared};
use crate::{Append, HealthMark, NewRun, Result, StoredAnswer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportResult {
    /// The run, or the records that it lacked.
    Added,
    /// It has all of those records, and perhaps later ones.
    Present,
    /// A run of that id has other records, or lacks some and is held. It is left as it is.
    Conflict,
}

impl PgStore {
    /// `pending` are the commands in the run's inbox.
    pub fn import_run(&self, run: &NewRun, pending: &[String]) -> Result<ImportResult> {
        let guard = self.holds.hold(&run.id)?;
        self.holds.write(&run.id, |link| adopt(link, run, pending, guard.is_some()))
    }

    /// Gives how many of the answers were new, or newer than those here.
    pub fn import_shared(&self, health: &[HealthMark], memories: &[StoredAnswer]) -> Result<usize> {
        self.database.write(|link| {
            health.iter().try_for_each(|mark| shared::mark(link, mark))?;
            memories.iter().map(|memory| shared::remember_if_newer(link, memory).map(usize::from)).sum()
        })
    }
}

fn adopt(link: &mut Link, run: &NewRun, pending: &[String], may_write: bool) -> Done<ImportResult> {
    let exists = runs::run(link, &run.id)?.is_some();
    let stored = if exists { runs::records(link, &run.id, 0)? } else { Vec::new() };
    let differs = stored.iter().zip(&run.records).any(|(ours, theirs)| ours.json != theirs.json);
    let missing = run.records.get(stored.len()..).unwrap_or_default();
    match () {
        () if differs => return Ok(ImportResult::Conflict),
        () if exists && missing.is_empty() => return Ok(ImportResult::Present),
        () if !may_write => return Ok(ImportResult::Conflict),
        () if exists => {
            let rest = Append { records: missing.to_vec(), summary: Some(run.summary.clone()), ..Append::default() };
            runs::append(link, &run.id, stored.len() as u64, &rest)?;
            // Those of an earlier copy may have been handled in the records that came now.
            link.execute("DELETE FROM inbox WHERE run = $1 AND reply IS NULL", &[&run.id.as_str()])?
        }
        () => runs::create(link, run)?,
    };
    pending.iter().try_for_each(|command| runs::send(link, &run.id, command).map(drop))?;
    Ok(ImportResult::Added)
}

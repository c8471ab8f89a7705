//! A run's records, to and from the store.

use crate::error::{Error, Result};
use greenrail_core::{
    ids::{Oid, RunId},
    run::{Event, FORMAT, Record, Run},
    time::Timestamp,
    view::RunView,
};
use greenrail_store::{Append, EntryId, Health, Memory, NewRecord, NewRun, Store};
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::SystemTime};

pub(crate) fn now() -> Timestamp {
    Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into()
}

/// What a listing needs of a run at rest, so that it reads no journal. One that cannot be read is worked out again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub view: RunView,
    pub expected_target: Oid,
}

impl Summary {
    pub(crate) fn of(run: &Run, held: bool) -> Self {
        Self { view: run.view(held), expected_target: run.expected_target().clone() }
    }

    fn stored(run: &Run) -> Result<String> {
        json(&run.is_at_rest().then(|| Self::of(run, false)))
    }
}

/// The records from the `from`th on.
pub(crate) fn records(store: &dyn Store, id: &RunId, from: u64) -> Result<Vec<Record>> {
    let decode = |stored: greenrail_store::Record| {
        if stored.version > FORMAT {
            return Err(Error::Failed(format!(
                "{id} was written by a newer greenrail (format {}, and this one knows {FORMAT}); upgrade greenrail",
                stored.version
            )));
        }
        serde_json::from_str(&stored.json).map_err(|cause| {
            Error::Failed(format!(
                "record {} of {id} cannot be read ({cause}); restore the store from a backup",
                stored.seq
            ))
        })
    };
    store.records(id, from)?.into_iter().map(decode).collect()
}

/// A run, and how many records it has.
pub(crate) fn load(store: &dyn Store, id: &RunId) -> Result<(Run, u64)> {
    let records = records(store, id, 0)?;
    let run = records.first().and_then(Run::open);
    let mut run = run.ok_or_else(|| Error::from(greenrail_store::Error::NoSuchRun(id.clone())))?;
    records.iter().skip(1).for_each(|record| run.apply(record));
    Ok((run, records.len() as u64))
}

/// The writing end of one run's journal.
pub(crate) struct Journal {
    store: Arc<dyn Store>,
    next_seq: u64,
}

/// What goes into a transaction beside the records.
#[derive(Default)]
pub(crate) struct Extras {
    pub handled: Option<(EntryId, String)>,
    pub memories: Vec<Memory>,
}

impl Journal {
    pub(crate) fn create(store: Arc<dyn Store>, repo: String, run: &Run, records: &[Record]) -> Result<Self> {
        let new = NewRun {
            id: run.spec().id.clone(),
            repo,
            created: now(),
            records: encode(records)?,
            summary: Summary::stored(run)?,
        };
        let next_seq = durably(|| store.create(&new))?;
        Ok(Self { store, next_seq })
    }

    pub(crate) fn at(store: Arc<dyn Store>, next_seq: u64) -> Self {
        Self { store, next_seq }
    }

    /// `run` already has `records` applied.
    pub(crate) fn append(&mut self, run: &Run, records: &[Record], extras: Extras) -> Result<()> {
        if records.is_empty() && extras.handled.is_none() {
            return Ok(());
        }
        let shared = records.iter().filter_map(|record| match &record.event {
            Event::ModelSkipped { skip } if skip.is_shared() => Some(Health {
                key: skip.key.clone(),
                class: skip.class,
                message: skip.message.clone(),
                until: skip.until?,
            }),
            _ => None,
        });
        let append = Append {
            records: encode(records)?,
            summary: Some(Summary::stored(run)?),
            handled: extras.handled,
            health: shared.collect(),
            memories: extras.memories,
        };
        self.next_seq = durably(|| self.store.append(&run.spec().id, self.next_seq, &append))?;
        Ok(())
    }
}

pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::failed)
}

fn encode(records: &[Record]) -> Result<Vec<NewRecord>> {
    records.iter().map(|record| Ok(NewRecord { version: FORMAT, json: json(record)? })).collect()
}

/// One write to the journal. In a debug build, the crash test can have the process killed on either side of it, with
/// `GREENRAIL_CRASH_AT=before:N` or `after:N`, where N counts this process's writes from 1.
fn durably<T>(write: impl FnOnce() -> T) -> T {
    use std::sync::atomic::{AtomicU64, Ordering};
    static WRITES: AtomicU64 = AtomicU64::new(0);
    let number = WRITES.fetch_add(1, Ordering::Relaxed) + 1;
    let crash_if = |side: &str| {
        if cfg!(debug_assertions)
            && std::env::var("GREENRAIL_CRASH_AT").is_ok_and(|at| at == format!("{side}:{number}"))
        {
            let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
        }
    };
    crash_if("before");
    let written = write();
    crash_if("after");
    written
}

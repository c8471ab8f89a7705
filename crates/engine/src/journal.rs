//! Reads a run's journal from the store, and appends to it.

use crate::{
    error::{Error, Result},
    log::{OrLog, variant_names},
    shared_cooldowns,
    sharing::StoredShare,
};
use greenrail_core::experience::Experience;
use greenrail_core::run::{Event, FORMAT, Record, Run, Share, rules};
use greenrail_store::{Append, EntryId, NewRecord, NewRun, RunRow, Store, StoredAnswer, StoredRecord};
use greenrail_types::{
    ids::{Oid, RunId},
    text,
    time::Timestamp,
};
use greenrail_view::{Holder, RunView};
use rustix::process::{Signal, getpid, kill_process};
use serde::{Deserialize, Serialize};
use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::SystemTime,
};
use tracing::debug;

pub(crate) fn now() -> Timestamp {
    Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into()
}

/// What `list` needs to show an idle run. It is stored beside the journal, so that `list` need not read every journal.
/// A summary that cannot be parsed is made again from the journal.
#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub view: RunView,
    pub expected_target: Option<Oid>,
    /// The journal format of the greenrail that last wrote to the run.
    #[serde(default)]
    pub format: u32,
    #[serde(default)]
    pub share: Share,
    #[serde(default, skip_serializing_if = "Experience::is_empty")]
    pub lessons: Experience,
}

impl Summary {
    pub(crate) fn of(run: &Run, held: bool) -> Self {
        Self {
            view: RunView::of(run, Holder::of(held)),
            expected_target: Some(run.delivery().expected_target_tip().clone()),
            format: FORMAT,
            share: rules::share_of(run),
            lessons: rules::lessons(run),
        }
    }

    pub(crate) fn of_unreadable(row: &RunRow, reason: String) -> Self {
        let view = RunView::unreadable(&row.id, row.repo.trim_end_matches("/.git"), row.created, reason);
        Self { view, expected_target: None, format: FORMAT, share: Share::default(), lessons: Experience::default() }
    }

    fn stored(run: &Run) -> Result<String> {
        if run.spec().options.shared.is_some() && !run.lifecycle().is_at_rest() {
            return json(&StoredShare { share: rules::share_of(run) });
        }
        json(&run.lifecycle().is_at_rest().then(|| Self::of(run, false)))
    }
}

/// The run's records as they are stored, starting at the sequence number `from`.
fn stored_records(store: &dyn Store, id: &RunId, from: u64) -> Result<Vec<StoredRecord>> {
    let stored = match store.records(id, from) {
        Err(greenrail_store::Error::Corrupt { cause, .. }) => return Err(damaged(id, cause)),
        stored => stored?,
    };
    // Check the format before decoding, because a newer greenrail may have written records of any shape.
    if let Some(format) = stored.iter().map(|record| record.version).max().filter(|format| *format > FORMAT) {
        return Err(newer(id, format!("format {format}, and this one knows {FORMAT}")));
    }
    if let Some((seq, _)) = (from..).zip(&stored).find(|(seq, record)| record.seq != *seq) {
        return Err(damaged(id, format!("record {seq} is missing")));
    }
    Ok(stored)
}

fn undecodable(id: &RunId, seq: u64, cause: &serde_json::Error) -> Error {
    // Shorten serde's message: it lists every known variant, and may quote any amount of the record.
    let message = cause.to_string();
    let detail = format!("record {seq}: {}", text::headline(message.split(", expected").next().unwrap_or(""), 200));
    // Valid JSON with an unknown variant is much more likely from a newer greenrail than from damage.
    // serde has other words for that in an enum of causes, because their `Recorded` variant is untagged.
    let is_unknown = message.starts_with("unknown variant") || message.starts_with("data did not match any variant");
    if is_unknown { newer(id, detail) } else { damaged(id, detail) }
}

fn newer(id: &RunId, detail: String) -> Error {
    Error::Newer { run: id.clone(), detail }
}

fn damaged(id: &RunId, detail: String) -> Error {
    Error::Damaged { run: id.clone(), detail }
}

/// A run rebuilt from its journal, which can follow the journal as it grows.
pub(crate) struct Replay {
    pub run: Run,
    /// The number of stored records that have been applied.
    pub next_seq: u64,
}

impl Replay {
    /// Reads the whole journal, and passes each record to `visit` with its sequence number. Several records share a
    /// number if they stand for one record of an earlier format.
    pub(crate) fn load(store: &dyn Store, id: &RunId, mut visit: impl FnMut(u64, Record)) -> Result<Self> {
        // Read the row before the records. The journal may grow in between, and that must not look like missing
        // records.
        let row = store.run(id)?.ok_or_else(|| greenrail_store::Error::NoSuchRun(id.clone()))?;
        let stored = stored_records(store, id, 0)?;
        if (stored.len() as u64) < row.next_seq {
            return Err(damaged(id, format!("record {} is missing", stored.len())));
        }
        let opened = stored.first().map(|first| Run::open_stored(&first.json)).transpose();
        let opened = opened.map_err(|cause| undecodable(id, 0, &cause))?.flatten();
        let (run, first) = opened.ok_or_else(|| damaged(id, "it does not begin with the start of a run".into()))?;
        visit(0, first);
        let mut replay = Self { run, next_seq: 1 };
        replay.apply(&stored[1..], visit)?;
        Ok(replay)
    }

    /// Applies the records that were written since the last call, and returns them.
    pub(crate) fn catch_up(&mut self, store: &dyn Store) -> Result<Vec<Record>> {
        let stored = stored_records(store, self.run.id(), self.next_seq)?;
        let mut records = Vec::new();
        self.apply(&stored, |_, record| records.push(record))?;
        Ok(records)
    }

    fn apply(&mut self, stored: &[StoredRecord], mut visit: impl FnMut(u64, Record)) -> Result<()> {
        for StoredRecord { seq, version, json } in stored {
            let records = self.run.apply_stored(*version, json);
            for record in records.map_err(|cause| undecodable(self.run.id(), *seq, &cause))? {
                visit(*seq, record);
            }
            self.next_seq = seq + 1;
        }
        Ok(())
    }
}

/// Rebuilds a run from its journal. Also returns the number of stored records.
pub(crate) fn load(store: &dyn Store, id: &RunId) -> Result<(Run, u64)> {
    Replay::load(store, id, |_, _| {}).map(|replay| (replay.run, replay.next_seq))
}

/// All of a run's records, each with its sequence number.
pub(crate) fn history(store: &dyn Store, id: &RunId) -> Result<Vec<(u64, Record)>> {
    let mut records = Vec::new();
    Replay::load(store, id, |seq, record| records.push((seq, record)))?;
    Ok(records)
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
    pub memories: Vec<StoredAnswer>,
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
        let next_seq = with_crash_hook(|| store.create(&new))?;
        debug!(events = %kinds(records), "created the journal");
        Ok(Self { store, next_seq })
    }

    pub(crate) fn at(store: Arc<dyn Store>, next_seq: u64) -> Self {
        Self { store, next_seq }
    }

    /// Writes `records` and `extras` in one transaction. `records` must have been applied to `run` already.
    pub(crate) fn append(&mut self, run: &Run, records: &[Record], extras: Extras) -> Result<()> {
        if records.is_empty() && extras.handled.is_none() {
            return Ok(());
        }
        let shared = records.iter().filter_map(|record| match &record.event {
            Event::CooldownStarted { cooldown } if cooldown.is_shared() => shared_cooldowns::to_mark(cooldown),
            _ => None,
        });
        let append = Append {
            records: encode(records)?,
            summary: Some(Summary::stored(run)?),
            handled: extras.handled,
            health: shared.collect(),
            memories: extras.memories,
        };
        let seq = self.next_seq;
        self.next_seq = with_crash_hook(|| self.store.append(&run.spec().id, seq, &append))?;
        debug!(seq, events = %kinds(records), "wrote to the journal");
        Ok(())
    }
}

pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::internal)
}

fn kinds(records: &[Record]) -> String {
    variant_names(records.iter().map(|record| &record.event))
}

fn encode(records: &[Record]) -> Result<Vec<NewRecord>> {
    records.iter().map(|record| Ok(NewRecord { version: FORMAT, json: json(record)? })).collect()
}

/// Does one write to the journal. In a debug build only, the crash test can have the process killed just before or
/// after it, with `GREENRAIL_CRASH_AT=before:N` or `after:N`, where N counts this process's writes from 1.
fn with_crash_hook<T>(write: impl FnOnce() -> T) -> T {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    if !cfg!(debug_assertions) {
        return write();
    }
    let number = WRITES.fetch_add(1, Ordering::Relaxed) + 1;
    let crash_if = |side: &str| {
        if std::env::var("GREENRAIL_CRASH_AT").is_ok_and(|at| at == format!("{side}:{number}")) {
            kill_process(getpid(), Signal::KILL).or_log("kill this process for the crash test");
        }
    };
    crash_if("before");
    let written = write();
    crash_if("after");
    written
}

//! A coordinator's pushes and fetches, on a thread of their own, so that a slow exchange delays no grant.

use crate::{error::Result, log::OrLog, threads};
use greenrail_git::{Exchange, Repo};
use greenrail_types::ids::{Oid, RunId};
use std::{
    collections::HashMap,
    sync::mpsc::{self, Receiver, Sender},
    time::{Duration, Instant},
};
use tracing::warn;

/// Before a transfer that failed is tried again.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Transfer {
    Out(Oid),
    /// From a ref of the exchange to one of the repository.
    In {
        from: String,
        to: String,
    },
}

/// From the best case to the worst.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TransferState {
    Done,
    Underway,
    /// It stays so while it is tried again.
    Failed(String),
}

struct Known {
    transfer: TransferState,
    retry_at: Option<Instant>,
}

pub(super) struct CommitSync {
    known: HashMap<Transfer, Known>,
    asked: Sender<Vec<Transfer>>,
    answered: Receiver<(Transfer, TransferState)>,
}

impl CommitSync {
    /// `wake` is called whenever a transfer has ended.
    pub(super) fn start(exchange: Exchange, repo: Repo, run: RunId, wake: impl Fn() + Send + 'static) -> Self {
        let (asked, requests) = mpsc::channel::<Vec<Transfer>>();
        let (answers, answered) = mpsc::channel();
        threads::spawn("commit-sync", move || {
            while let Ok(mut batch) = requests.recv() {
                batch.extend(requests.try_iter().flatten());
                let carry = |parcels: &[Transfer]| match carry(&exchange, &repo, &run, parcels) {
                    Ok(()) => TransferState::Done,
                    Err(error) => {
                        warn!(%error, transfers = parcels.len(), "a transfer with the exchange failed, and will be tried again");
                        TransferState::Failed(error.to_string())
                    }
                };
                let together = carry(&batch);
                for parcel in &batch {
                    // One bad parcel must not hold up the others.
                    let is_settled = together == TransferState::Done || batch.len() == 1;
                    let transfer = if is_settled { together.clone() } else { carry(std::slice::from_ref(parcel)) };
                    answers.send((parcel.clone(), transfer)).or_log("report the end of a transfer");
                }
                wake();
            }
        });
        Self { known: HashMap::new(), asked, answered }
    }

    /// How far the slowest of them has come. Asking starts those that are new, or are due another try.
    pub(super) fn want(&mut self, parcels: impl IntoIterator<Item = Transfer>) -> TransferState {
        for (parcel, transfer) in self.answered.try_iter() {
            let retry_at = (transfer != TransferState::Done).then(|| Instant::now() + PAUSE);
            self.known.insert(parcel, Known { transfer, retry_at });
        }
        let mut due = Vec::new();
        let mut slowest = TransferState::Done;
        for parcel in parcels {
            let new = || Known { transfer: TransferState::Underway, retry_at: Some(Instant::now()) };
            let known = self.known.entry(parcel.clone()).or_insert_with(new);
            due.extend(known.retry_at.take_if(|at| *at <= Instant::now()).map(|_| parcel));
            slowest = slowest.max(known.transfer.clone());
        }
        if !due.is_empty() {
            self.asked.send(due).or_log("ask for a transfer");
        }
        slowest
    }

    /// A worker has pushed it.
    pub(super) fn note_shared(&mut self, commit: Oid) {
        self.known.insert(Transfer::Out(commit), Known { transfer: TransferState::Done, retry_at: None });
    }
}

fn carry(exchange: &Exchange, repo: &Repo, run: &RunId, parcels: &[Transfer]) -> Result<()> {
    let mut out = Vec::new();
    let mut incoming = Vec::new();
    for parcel in parcels {
        match parcel {
            Transfer::Out(commit) => out.push((run.shared_ref(commit), Some(commit.clone()))),
            Transfer::In { from, to } => incoming.push((from.clone(), to.clone())),
        }
    }
    exchange.fetch(repo, &incoming)?;
    Ok(exchange.push(repo, &out)?)
}

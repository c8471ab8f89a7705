//! Pushes commits to the exchange and fetches them from it, for a coordinator. This has a thread of its own, so that a
//! slow exchange does not delay grants.

use crate::{log::OrLog, problems::ToProblem, threads};
use greenrail_core::cause::Problem;
use greenrail_git::{Exchange, Repo, Result};
use greenrail_types::ids::{Oid, RunId};
use std::{
    collections::HashMap,
    sync::mpsc::{self, Receiver, Sender},
    time::{Duration, Instant},
};
use tracing::warn;

/// The pause before a failed transfer is tried again.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Transfer {
    Push(Oid),
    /// From a ref of the exchange to one of the repository.
    Fetch {
        from: String,
        to: String,
    },
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum TransferState {
    Done,
    Underway,
    /// The transfer stays in this state while it is being tried again.
    Failed(Box<Problem>),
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
        threads::spawn_or_panic("commit-sync", move || {
            while let Ok(mut batch) = requests.recv() {
                batch.extend(requests.try_iter().flatten());
                let run_transfers = |items: &[Transfer]| match run_transfers(&exchange, &repo, &run, items) {
                    Ok(()) => TransferState::Done,
                    Err(error) => {
                        warn!(%error, transfers = items.len(), "a transfer with the exchange failed, and will be tried again");
                        TransferState::Failed(Box::new(error.to_problem()))
                    }
                };
                let together = run_transfers(&batch);
                for item in &batch {
                    // One bad transfer must not hold up the others.
                    let is_settled = together == TransferState::Done || batch.len() == 1;
                    let transfer =
                        if is_settled { together.clone() } else { run_transfers(std::slice::from_ref(item)) };
                    answers.send((item.clone(), transfer)).or_log("report the end of a transfer");
                }
                wake();
            }
        });
        Self { known: HashMap::new(), asked, answered }
    }

    /// Returns the worst state among these transfers. It starts those that are new, or are due for another try.
    pub(super) fn request(&mut self, items: impl IntoIterator<Item = Transfer>) -> TransferState {
        for (item, transfer) in self.answered.try_iter() {
            let retry_at = (transfer != TransferState::Done).then(|| Instant::now() + PAUSE);
            self.known.insert(item, Known { transfer, retry_at });
        }
        let mut due = Vec::new();
        let mut slowest = TransferState::Done;
        for item in items {
            let new = || Known { transfer: TransferState::Underway, retry_at: Some(Instant::now()) };
            let known = self.known.entry(item.clone()).or_insert_with(new);
            if known.retry_at.take_if(|at| *at <= Instant::now()).is_some() {
                due.push(item);
            }
            if known.transfer != TransferState::Done && !matches!(slowest, TransferState::Failed(_)) {
                slowest = known.transfer.clone();
            }
        }
        if !due.is_empty() {
            self.asked.send(due).or_log("ask for a transfer");
        }
        slowest
    }

    /// Records that a worker has pushed this commit, so that it is not pushed again.
    pub(super) fn mark_as_pushed(&mut self, commit: Oid) {
        self.known.insert(Transfer::Push(commit), Known { transfer: TransferState::Done, retry_at: None });
    }
}

fn run_transfers(exchange: &Exchange, repo: &Repo, run: &RunId, items: &[Transfer]) -> Result<()> {
    let mut out = Vec::new();
    let mut incoming = Vec::new();
    for item in items {
        match item {
            Transfer::Push(commit) => out.push((run.shared_ref(commit), Some(commit.clone()))),
            Transfer::Fetch { from, to } => incoming.push((from.clone(), to.clone())),
        }
    }
    exchange.fetch(repo, &incoming)?;
    exchange.push(repo, &out)
}

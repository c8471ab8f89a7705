//! Many machines on one store. A coordinator's [`Dispatcher`] queues calls, checks and hooks; a `greenrail worker`
//! ([`worker_daemon`]) claims them, and runs them with the same [`Worker`](crate::worker::Worker) as a single machine
//! does.
//!
//! A job is tried once. If its lease runs out it ends as lost, and the rules order another, which the cap covers.
//! Commits go to the exchange before anything in the store names them.

mod attempts;
mod cache;
mod commit_sync;
mod dispatcher;
pub(crate) mod log_mirror;
pub(crate) mod worker_daemon;

pub(crate) use cache::{Cache, restore};
pub(crate) use dispatcher::Dispatcher;

use crate::error::{Error, Kind, Result};
use greenrail_core::{
    cause::{HoldUp, Problem, Warning},
    job::{Order, Reading},
};
use greenrail_git::{Exchange, PRIVATE_REFS};
use greenrail_store::{Store, queue::Queue};
use greenrail_types::{checkout::UserRefs, config::StoreSettings, ids::Oid, snapshot::Snapshot, time::Millis};
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};

/// Shorter leases would lapse on a busy machine, and their renewals would crowd the store.
const SHORTEST_LEASE: Millis = Millis::seconds(1);

/// This machine's connections to the others: the shared store, and the git remote (the exchange) through which commits
/// pass.
#[derive(Clone)]
pub(crate) struct Cluster {
    pub store: Arc<dyn Store>,
    pub exchange: Exchange,
    pub lease: Millis,
}

impl Cluster {
    /// `None` for a store that only this machine uses.
    pub(crate) fn of(store: Arc<dyn Store>, settings: &StoreSettings) -> Result<Option<Self>> {
        if store.queue().is_none() {
            return Ok(None);
        }
        let exchange = settings.exchange.as_deref().map(Exchange::at).ok_or_else(|| {
            Error::refused(
                Kind::InvalidConfiguration,
                "a shared store needs a git remote through which machines pass commits; set `exchange` in [store]",
            )
        })?;
        if settings.lease < SHORTEST_LEASE {
            return Err(Error::refused(
                Kind::InvalidConfiguration,
                format!("`lease` in [store] is too short; give at least {SHORTEST_LEASE}"),
            ));
        }
        Ok(Some(Self { store, exchange, lease: settings.lease }))
    }

    pub(crate) fn queue(&self) -> Result<&dyn Queue> {
        self.store
            .queue()
            .ok_or_else(|| Error::failed(Kind::InvalidConfiguration, "this store has no queue; set `url` in [store]"))
    }

    pub(crate) fn test_exchange_connection(&self) -> greenrail_git::Result<()> {
        self.exchange.list(&format!("{PRIVATE_REFS}_none")).map(drop)
    }

    /// How often a lease is renewed.
    pub(crate) fn heartbeat_interval(&self) -> Duration {
        Duration::from(self.lease) / 3
    }
}

/// A job, as the queue holds it.
#[derive(Serialize, Deserialize)]
struct QueuedJob {
    order: Order,
    /// The user's commit hooks, packed into a commit.
    hooks: Option<Oid>,
    /// They point into the history of the run's base.
    #[serde(default)]
    user_refs: UserRefs,
    /// The content of each attachment of a call's brief.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<String>,
}

impl QueuedJob {
    fn commits(&self) -> Vec<Oid> {
        self.order.commits().into_iter().chain(&self.hooks).cloned().collect()
    }
}

/// All that a worker has said of a job under way. Each report replaces the last.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct JobProgress {
    reading: Option<Reading>,
    /// The latest checkpoint of the agent's files. It has been pushed to the exchange.
    #[serde(rename = "draft")]
    checkpoint: Option<Snapshot>,
    /// Why the worker cannot submit the result, if it cannot.
    trouble: Option<Problem>,
    /// What the agent is waiting for, such as a provider's rate limit.
    held_up: Option<HoldUp>,
    warnings: Vec<Warning>,
}

//! The figures that a server exposes as metrics.

use super::workers::{WorkerStatus, worker_status};
use crate::{
    error::Result,
    journal::Summary,
    service::{Service, reports::listing::summaries},
};
use greenrail_types::config::Overrides;
use greenrail_view::RunState;
use std::time::Duration;

/// Totals over all runs in the store.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    pub runs: Vec<RunState>,
    pub cost_usd: f64,
    pub assumed_usd: f64,
    /// `None` unless the store is shared.
    pub queue: Option<QueueMetrics>,
}

#[derive(Clone, Debug)]
pub struct QueueMetrics {
    pub waiting: u64,
    pub leased: u64,
    pub ended: u64,
    pub lost: u64,
    pub longest_wait: Duration,
    /// Each worker's status and its number of slots.
    pub workers: Vec<(WorkerStatus, u32)>,
}

impl Service {
    pub fn metrics(&self) -> Result<Metrics> {
        let mut metrics = Metrics::default();
        let Some(store) = self.existing_store()? else { return Ok(metrics) };
        for Summary { view, .. } in summaries(&*store, &store.list(None)?)? {
            metrics.runs.push(view.state);
            metrics.cost_usd += view.cost_usd;
            metrics.assumed_usd += view.assumed_usd;
        }
        if let Some(queue) = store.queue() {
            let counts = queue.counts()?;
            metrics.queue = Some(QueueMetrics {
                waiting: counts.waiting,
                leased: counts.leased,
                ended: counts.ended,
                lost: counts.late_attempts,
                longest_wait: counts.longest_wait.into(),
                workers: queue.workers()?.iter().map(|row| (worker_status(row), row.info.slots)).collect(),
            });
        }
        Ok(metrics)
    }

    /// How long a machine may be silent before the others go on without it.
    pub fn lease(&self) -> Result<Duration> {
        Ok(self.settings(None, Overrides::default())?.host.store.lease.into())
    }
}

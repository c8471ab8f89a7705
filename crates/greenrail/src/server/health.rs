//! The routes for monitoring a server or a worker: `/healthz`, and `/metrics` in Prometheus's text format.

use super::orphans::OrphanReaper;
use crate::blocking;
use axum::{
    Router,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use greenrail_engine::{Metrics, Service, WorkerHandle, WorkerStatus};
use greenrail_view::RunState;
use std::{fmt::Display, sync::Arc};
use tracing::debug;

pub(super) const HEALTH_PATH: &str = "/healthz";

const RUN_STATES: [RunState; 11] = {
    use RunState::*;
    [Planning, Running, Waiting, Interrupted, Verified, Landed, Published, Undone, Failed, Aborted, Unreadable]
};

pub(super) fn of_server(service: Arc<Service>, reaper: OrphanReaper) -> Router {
    let for_health = reaper.clone();
    let metrics = async move || {
        let read = blocking::spawn(move || read_metrics(&service, &reaper)).await;
        server_metrics(read.unwrap_or_else(|error| {
            debug!(%error, "the thread that reads the metrics failed");
            None
        }))
    };
    Router::new()
        .route(HEALTH_PATH, get(async move || health(for_health.store_is_up())))
        .route("/metrics", get(metrics))
}

/// Returns `None` if the store is down. It is then not asked at all, because the query would wait until it is back.
fn read_metrics(service: &Service, reaper: &OrphanReaper) -> Option<Metrics> {
    if !reaper.store_is_up() {
        return None;
    }
    service.metrics().inspect_err(|error| debug!(%error, "cannot read the metrics from the store")).ok()
}

pub(crate) fn of_worker(worker: WorkerHandle) -> Router {
    let for_health = worker.clone();
    let metrics = async move || {
        let state = worker.state();
        let mut page = MetricsText::default();
        page.store_up(state.connected);
        page.gauge("worker_slots", "Jobs that may run here at once.", [("", state.slots)]);
        page.gauge("worker_busy_slots", "Jobs that run here.", [("", state.busy)]);
        page.gauge("worker_draining", "1 while no new job is taken.", [("", u8::from(state.draining))]);
        let results = [(label("result", "in_time"), state.finished), (label("result", "late"), state.late)];
        page.family("counter", "worker_jobs_total", "Results handed in since the start.", results);
        page
    };
    Router::new()
        .route(HEALTH_PATH, get(async move || health(for_health.state().connected)))
        .route("/metrics", get(metrics))
}

fn health(is_healthy: bool) -> (StatusCode, &'static str) {
    if is_healthy { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "the store does not answer\n") }
}

fn server_metrics(metrics: Option<Metrics>) -> MetricsText {
    let mut page = MetricsText::default();
    page.store_up(metrics.is_some());
    let Some(Metrics { runs, cost_usd, assumed_usd, queue }) = metrics else { return page };
    let by_state = RUN_STATES.map(|state| (label("state", state), runs.iter().filter(|it| **it == state).count()));
    page.gauge("runs", "Runs in the store.", by_state);
    page.gauge("cost_usd", "What the runs in the store have cost.", [("", cost_usd)]);
    page.gauge("assumed_usd", "The part of that cost that no agent reported.", [("", assumed_usd)]);
    let Some(queue) = queue else { return page };
    let jobs = [("waiting", queue.waiting), ("running", queue.leased), ("ended", queue.ended)];
    page.gauge("jobs", "Jobs for workers.", jobs.map(|(state, count)| (label("state", state), count)));
    page.gauge("lost_jobs", "Jobs whose lease ran out.", [("", queue.lost)]);
    page.gauge("longest_wait_seconds", "The age of the oldest waiting job.", [("", queue.longest_wait.as_secs_f64())]);
    let states = [WorkerStatus::Ready, WorkerStatus::Draining, WorkerStatus::Silent];
    let slots = |state| queue.workers.iter().filter(move |(it, _)| *it == state).map(|(_, slots)| u64::from(*slots));
    page.gauge("workers", "Workers.", states.map(|state| (label("state", state), slots(state).count())));
    page.gauge("slots", "The slots of the workers that take jobs.", [("", slots(WorkerStatus::Ready).sum::<u64>())]);
    page
}

/// Formats a label. The value is not escaped, so it must be one of greenrail's own words, never a user's text.
fn label(name: &str, value: impl Display) -> String {
    format!("{{{name}=\"{value}\"}}")
}

/// The body of a response to `/metrics`.
#[derive(Default)]
struct MetricsText(String);

impl MetricsText {
    fn store_up(&mut self, is_up: bool) {
        self.gauge("store_up", "1 if the store has answered within a lease.", [("", u8::from(is_up))]);
    }

    fn gauge(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (impl Display, impl Display)>) {
        self.family("gauge", name, help, samples);
    }

    fn family(
        &mut self,
        kind: &str,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        self.0 += &format!("# HELP greenrail_{name} {help}\n# TYPE greenrail_{name} {kind}\n");
        self.0.extend(samples.into_iter().map(|(labels, value)| format!("greenrail_{name}{labels} {value}\n")));
    }
}

impl IntoResponse for MetricsText {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], self.0).into_response()
    }
}

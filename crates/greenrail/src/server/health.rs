//! `/healthz`, and `/metrics` in Prometheus's text format.

use crate::{document::Document, output};
use axum::{
    Router,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use greenrail_core::view::RunState;
use greenrail_engine::{Metrics, Service, WorkerHandle, WorkerStanding};
use std::{
    collections::HashSet,
    fmt::Display,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

pub(super) const HEALTH: &str = "/healthz";

const RUN_STATES: [RunState; 11] = {
    use RunState::*;
    [Planning, Running, Waiting, Interrupted, Verified, Landed, Published, Undone, Failed, Aborted, Unreadable]
};

/// When the store last answered. A request must not ask it, since a call waits out a restart.
#[derive(Clone)]
pub(crate) struct Rounds {
    last: Arc<Mutex<Instant>>,
    lease: Duration,
}

impl Rounds {
    /// Looks three times in each lease for runs that have lost their coordinator, and takes them over.
    pub(crate) fn start(service: Arc<Service>) -> greenrail_engine::Result<Self> {
        let rounds =
            Self { last: Arc::new(Mutex::new(Instant::now())), lease: service.lease()?.max(Duration::from_secs(1)) };
        let Self { last, lease } = rounds.clone();
        let mut suspects = Vec::new();
        let mut told = HashSet::new();
        let mut tell_once = move |line: String| {
            if told.insert(line.clone()) {
                output::tell_document(&Document::line(line));
            }
        };
        thread::spawn(move || {
            loop {
                match service.adopt_orphans(&mut suspects) {
                    Ok(adopted) => {
                        *last.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
                        for (run, result) in adopted {
                            tell_once(match result {
                                Ok(()) => format!("Took over {run}, which had lost its coordinator."),
                                Err(error) => format!("warning: cannot take over {run}: {error}"),
                            });
                        }
                    }
                    Err(error) => tell_once(format!("warning: {error}")),
                }
                thread::sleep(lease / 3);
            }
        });
        Ok(rounds)
    }

    fn are_kept(&self) -> bool {
        self.last.lock().unwrap_or_else(PoisonError::into_inner).elapsed() < self.lease
    }
}

pub(super) fn of_server(service: Arc<Service>, rounds: Rounds) -> Router {
    let for_health = rounds.clone();
    let metrics = async move || {
        let read = tokio::task::spawn_blocking(move || rounds.are_kept().then(|| service.metrics().ok()).flatten());
        server_page(read.await.ok().flatten())
    };
    Router::new().route(HEALTH, get(async move || health(for_health.are_kept()))).route("/metrics", get(metrics))
}

pub(crate) fn of_worker(worker: WorkerHandle) -> Router {
    let for_health = worker.clone();
    let metrics = async move || {
        let state = worker.state();
        let mut page = Page::default();
        page.store_up(state.connected);
        page.gauge("worker_slots", "Jobs that may run here at once.", [("", state.slots)]);
        page.gauge("worker_busy_slots", "Jobs that run here.", [("", state.busy)]);
        page.gauge("worker_draining", "1 while no new job is taken.", [("", u8::from(state.draining))]);
        let results = [(label("result", "in_time"), state.finished), (label("result", "late"), state.late)];
        page.family("counter", "worker_jobs_total", "Results handed in since the start.", results);
        page
    };
    Router::new().route(HEALTH, get(async move || health(for_health.state().connected))).route("/metrics", get(metrics))
}

fn health(is_well: bool) -> (StatusCode, &'static str) {
    if is_well { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "the store does not answer\n") }
}

fn server_page(metrics: Option<Metrics>) -> Page {
    let mut page = Page::default();
    page.store_up(metrics.is_some());
    let Some(Metrics { runs, cost_usd, queue }) = metrics else { return page };
    let by_state = RUN_STATES.map(|state| (label("state", state), runs.iter().filter(|it| **it == state).count()));
    page.gauge("runs", "Runs in the store.", by_state);
    page.gauge("cost_usd", "What the runs in the store have cost.", [("", cost_usd)]);
    let Some(queue) = queue else { return page };
    let jobs = [("waiting", queue.waiting), ("running", queue.leased), ("ended", queue.ended)];
    page.gauge("jobs", "Jobs for workers.", jobs.map(|(state, count)| (label("state", state), count)));
    page.gauge("lost_jobs", "Jobs whose lease ran out.", [("", queue.lost)]);
    page.gauge("longest_wait_seconds", "The age of the oldest waiting job.", [("", queue.longest_wait.as_secs_f64())]);
    let standings = [WorkerStanding::Ready, WorkerStanding::Draining, WorkerStanding::Silent];
    let slots = |state| queue.workers.iter().filter(move |(it, _)| *it == state).map(|(_, slots)| u64::from(*slots));
    page.gauge("workers", "Workers.", standings.map(|state| (label("state", state), slots(state).count())));
    page.gauge("slots", "The slots of the workers that take jobs.", [("", slots(WorkerStanding::Ready).sum::<u64>())]);
    page
}

/// Values are words of ours, never a user's.
fn label(name: &str, value: impl Display) -> String {
    format!("{{{name}=\"{value}\"}}")
}

#[derive(Default)]
struct Page(String);

impl Page {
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

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], self.0).into_response()
    }
}

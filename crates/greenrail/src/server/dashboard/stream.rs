//! Sends the dashboard's pages to the browser as server-sent events, again whenever they change. Each stream has its
//! own thread that only reads the store, so a slow browser holds up nothing else.

use super::REACH;
use crate::{
    document::html::finish,
    pages::dashboard::{self, Address, Members, RunPage, Tab},
};
use axum::{
    extract::{Path, Query, State},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use greenrail_engine::{Result, Service};
use greenrail_os::threads;
use greenrail_types::ids::RunId;
use maud::{Markup, Render};
use serde_json::json;
use std::{
    convert::Infallible,
    sync::Arc,
    thread,
    time::{Duration, Instant, SystemTime},
};
use tokio::sync::mpsc;
use tracing::debug;

/// How often a page is rendered again while the run has not changed, to keep its clocks moving.
const TICK: Duration = Duration::from_secs(1);
/// How often a run at rest is read again. The user may have merged it, or switched branches, which its journal does not
/// show.
const REREAD: Duration = Duration::from_secs(3);
const MIN_PAUSE: Duration = Duration::from_millis(100);

/// The sending end of the stream to one browser.
struct PageSender {
    sender: mpsc::Sender<String>,
    last: String,
}

impl PageSender {
    /// Sends the page, unless it is the same as the last. Then sleeps for twice as long as rendering it took, counted
    /// from `began`, so that watching a large run does not take the CPU away from that run.
    fn show(&mut self, page: Markup, began: Instant) {
        let page = finish(page);
        let rest = (began.elapsed() * 2).max(MIN_PAUSE);
        if page != self.last {
            if self.sender.blocking_send(json!(page).to_string()).is_err() {
                debug!("the browser has closed the dashboard's stream");
            }
            self.last = page;
        }
        thread::sleep(rest);
    }

    fn is_connected(&self) -> bool {
        !self.sender.is_closed()
    }
}

/// Runs `follow` on a new thread, and responds with the pages that it sends.
fn stream(follow: impl FnOnce(&mut PageSender) -> Result<()> + Send + 'static) -> Response {
    let (sender, mut pages) = mpsc::channel(1);
    let started = threads::spawn("dashboard-stream", move || {
        let mut browser = PageSender { sender, last: String::new() };
        if let Err(error) = follow(&mut browser) {
            browser.show(dashboard::problem(&error.to_string()), Instant::now());
        }
    });
    // Without the thread the stream ends at once, and the browser tries again.
    if let Err(error) = started {
        debug!(%error, "cannot start a thread for the dashboard's stream");
    }
    let event = |page: String| Ok::<_, Infallible>(Event::default().data(page));
    let events = futures::stream::poll_fn(move |context| pages.poll_recv(context).map(|page| page.map(event)));
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

/// Streams the list of all runs, or of those of one backlog.
pub(super) async fn runs(State(service): State<Arc<Service>>, Query(address): Query<Address>) -> Response {
    stream(move |browser| {
        let mut members = Members::new();
        while browser.is_connected() {
            let began = Instant::now();
            let known = service.repositories(REACH)?;
            let runs = service.list_in(&known)?;
            for run in &runs {
                if let Some(backlog) = run.backlog.as_ref().filter(|backlog| !members.contains_key(*backlog)) {
                    // A run that cannot be read is marked so in its own row.
                    members.insert(backlog.clone(), service.backlog_of(&RunId::new(&run.id)).unwrap_or_default());
                }
            }
            let page = match &address.backlog {
                None => dashboard::runs(&runs, &members, &known, address.page),
                Some(member) => {
                    let backlog = runs.iter().find(|run| run.id == *member).and_then(|run| run.backlog.as_ref());
                    let members = backlog.and_then(|backlog| members.get(backlog)).map_or(&[][..], Vec::as_slice);
                    let own = runs.iter().filter(|run| members.iter().any(|id| id.as_str() == run.id));
                    dashboard::backlog(&own.collect::<Vec<_>>(), members, service.has_kept_backlog(members))
                }
            };
            browser.show(page, began);
            thread::sleep(TICK);
        }
        Ok(())
    })
}

/// Streams a page about one run.
pub(super) async fn run(
    State(service): State<Arc<Service>>,
    Path(run): Path<String>,
    Query(address): Query<Address>,
) -> Response {
    stream(move |browser| {
        let id = service.reachable_run(&run, REACH)?;
        let mut began = Instant::now();
        let mut address = Address { run, ..address };
        let mut watch = service.watch(&id)?;
        let mut live = watch.live();
        let mut plan = watch.plan();
        while browser.is_connected() {
            let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
            if address.tab == Tab::Logs && address.job.is_none() {
                // Choose the job only once, so that the log does not switch to another job while the user reads it.
                address.job = RunPage { live: &live, plan: &plan, address: &address, now_ms }.likely_job();
            }
            browser.show(RunPage { live: &live, plan: &plan, address: &address, now_ms }.render(), began);
            let shown = Instant::now();
            let has_changed = loop {
                let has_changed =
                    watch.next_change(TICK)?.is_some() || (live.active.is_empty() && shown.elapsed() > REREAD);
                // The run may have been deleted, or its repository taken off the list.
                service.reachable_run(&address.run, REACH)?;
                if has_changed || !live.active.is_empty() || !browser.is_connected() {
                    break has_changed;
                }
            };
            began = Instant::now();
            if has_changed {
                live = watch.live();
                plan = watch.plan();
            } else {
                watch.refresh(&mut live);
            }
        }
        Ok(())
    })
}

//! The threads that wait: for keys, signals, changes to runs, and actions. The screen only hears their news.

use super::dialog::Dialog;
use crate::exit::{Error, Result};
use crossterm::event::{self, Event};
use greenrail_core::{
    decisions::Scope,
    run::FrontEnd,
    view::{Live, RunState, RunView},
};
use greenrail_engine::{self as engine, Remember, Service};
use greenrail_types::ids::RunId;
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};
use std::{
    io,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    thread,
    time::{Duration, Instant},
};

const RUN_PAUSE: Duration = Duration::from_millis(100);
const LIST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is at least this many times as long as the look before it took, which leaves the machine to the runs.
const REST: u32 = 3;
/// When the terminal stalls, the threads then stall too, and nothing piles up.
const UNHEARD: usize = 16;

pub(super) enum News {
    Input(Event),
    /// A signal, or the end of the terminal.
    Stop,
    Runs(engine::Result<Vec<RunView>>),
    Run(RunId, engine::Result<Box<Live>>),
    Acted(Box<Dialog>, engine::Result<()>),
}

pub(super) struct Feed {
    service: Service,
    news: SyncSender<News>,
    wanted: Sender<RunId>,
    /// Actions whose outcome has yet to be heard.
    pub unsettled: usize,
}

impl Feed {
    pub(super) fn start(service: Service, everywhere: bool) -> io::Result<(Self, Receiver<News>)> {
        let (news, heard) = mpsc::sync_channel(UNHEARD);
        let (wanted, wishes) = mpsc::channel();
        let feed = Self { service, news, wanted, unsettled: 0 };
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?;
        feed.spawn(move |_, news| signals.forever().for_each(|_| drop(news.send(News::Stop))));
        feed.spawn(move |service, news| list(&service, everywhere, &news));
        feed.spawn(move |service, news| {
            let mut next = wishes.recv().ok();
            while let Some(id) = next {
                next = follow(&service, &id, &wishes, &news).unwrap_or_else(|error| {
                    news.send(News::Run(id, Err(error))).ok()?;
                    wishes.recv().ok()
                });
                next = wishes.try_iter().last().or(next);
            }
        });
        Ok((feed, heard))
    }

    fn spawn(&self, work: impl FnOnce(Service, SyncSender<News>) + Send + 'static) {
        let service = self.service.clone();
        let news = self.news.clone();
        thread::spawn(move || work(service, news));
    }

    pub(super) fn listen_to_keys(&self) {
        self.spawn(|_, news| {
            while event::read().is_ok_and(|event| news.send(News::Input(event)).is_ok()) {}
            drop(news.send(News::Stop));
        });
    }

    pub(super) fn follow(&self, id: RunId) {
        let _ = self.wanted.send(id);
    }

    pub(super) fn perform(&mut self, dialog: Dialog, text: String) {
        self.unsettled += 1;
        self.spawn(move |service, news| {
            let remember = Some(Remember { scope: Scope::Repo, expires_in: None });
            let outcome = service.perform(&dialog.run, dialog.action.clone(), &text, remember, FrontEnd::Terminal);
            drop(news.send(News::Acted(Box::new(dialog), outcome)));
        });
    }

    /// Waits for the actions under way: leaving in the middle of one could leave its run with no process.
    pub(super) fn finish(&self, news: &Receiver<News>) -> Result<()> {
        let outcomes = news.iter().filter_map(|heard| if let News::Acted(_, end) = heard { Some(end) } else { None });
        let outcomes: Vec<_> = outcomes.take(self.unsettled).collect();
        outcomes.into_iter().try_for_each(|outcome| outcome.map_err(Error::from))
    }
}

fn list(service: &Service, everywhere: bool, news: &SyncSender<News>) {
    let mut took = Duration::ZERO;
    loop {
        thread::sleep(LIST_PAUSE.max(took * REST));
        let began = Instant::now();
        let runs = service.list(everywhere);
        took = began.elapsed();
        if news.send(News::Runs(runs)).is_err() {
            return;
        }
    }
}

/// Tells of one run until another is wanted, and gives that one.
fn follow(
    service: &Service,
    id: &RunId,
    wishes: &Receiver<RunId>,
    news: &SyncSender<News>,
) -> engine::Result<Option<RunId>> {
    let mut watch = service.watch(id)?;
    let mut live = watch.live();
    let mut is_untold = true;
    let mut took = Duration::ZERO;
    // A run that is passing to a process of its own reads as interrupted for a moment.
    let mut may_be_passing = false;
    loop {
        if is_untold && !may_be_passing {
            is_untold = false;
            if news.send(News::Run(id.clone(), Ok(Box::new(live.clone())))).is_err() {
                return Ok(None);
            }
        }
        match wishes.recv_timeout(RUN_PAUSE.max(took * REST)) {
            Err(RecvTimeoutError::Timeout) => {}
            wish => return Ok(wish.ok()),
        }
        let began = Instant::now();
        if watch.next_change(Duration::ZERO)?.is_some() {
            live = watch.live();
            is_untold = true;
        } else {
            is_untold |= watch.refresh(&mut live);
        }
        may_be_passing = live.report.run.state == RunState::Interrupted && !watch.has_stopped_for_a_person();
        took = began.elapsed();
    }
}

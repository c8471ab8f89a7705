//! `watch`: runs, their tasks and one pane about the chosen one, full screen. It never holds a run.

mod app;
mod dialog;
mod draw;
mod feed;
mod keys;
mod pane;
mod screen;

use crate::{
    context::Context,
    exit::{Error, Exit, Result},
};
use app::{App, Flow};
use feed::{Feed, News};
use greenrail_types::ids::RunId;
use screen::Screen;
use std::{io, sync::mpsc::Receiver, time::Duration};

/// How often clocks and logs are drawn when nothing else happens.
const TICK: Duration = Duration::from_millis(250);
/// Taken in between two frames, so that a key that is held down does not queue frames up.
const MOST_NEWS: usize = 64;

pub(crate) fn watch(context: &Context, run: Option<RunId>) -> Result<Exit> {
    let service = &context.service;
    let mut runs = service.list(false)?;
    let everywhere = run.as_ref().is_some_and(|id| runs.iter().all(|known| known.id != id.as_str()));
    if everywhere {
        runs = service.list(true)?;
    }
    let failed = |cause| Error::failed(format!("cannot use the terminal: {cause}; greenrail status needs none"));
    let (feed, news) = Feed::start(service.clone(), everywhere).map_err(failed)?;
    let mut app = App::new(service.clone(), feed, runs, run);
    let exit = context.signals.deferred(|| show(&mut app, &news));
    let finished = app.feed.finish(&news);
    let exit = exit.map_err(failed)?;
    finished.map(|()| exit)
}

fn show(app: &mut App, news: &Receiver<News>) -> io::Result<Exit> {
    let mut screen = Screen::enter()?;
    app.feed.listen_to_keys();
    loop {
        screen.terminal.draw(|frame| draw::all(frame, app))?;
        for heard in news.recv_timeout(TICK).into_iter().chain(news.try_iter().take(MOST_NEWS)) {
            match app.hear(heard) {
                Flow::Stay => {}
                Flow::Suspend => screen.suspend()?,
                Flow::Leave(exit) => return Ok(exit),
            }
        }
    }
}

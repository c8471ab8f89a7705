//! `watch`: runs, their tasks and one pane about the chosen one, full screen. It never holds a run.

mod app;
mod background;
mod dialog;
mod draw;
mod keys;
mod pane;
mod screen;
mod tab;

use crate::{
    context::Context,
    exit::{Error, Exit, Result},
};
use app::{App, Flow};
use background::{Background, Message};
use greenrail_types::ids::RunId;
use screen::Screen;
use std::{io, sync::mpsc::Receiver, time::Duration};

/// How often clocks and logs are drawn when nothing else happens.
const TICK: Duration = Duration::from_millis(250);
/// Taken in between two frames, so that a key that is held down does not queue frames up.
const MAX_MESSAGES_PER_FRAME: usize = 64;

pub(crate) fn watch(context: &Context, run: Option<RunId>) -> Result<Exit> {
    let service = &context.service;
    let mut runs = service.list(false)?;
    let everywhere = run.as_ref().is_some_and(|id| runs.iter().all(|known| known.id != id.as_str()));
    if everywhere {
        runs = service.list(true)?;
    }
    let failed = |cause| Error::failed(format!("cannot use the terminal: {cause}; greenrail status needs none"));
    let (background, messages) = Background::start(service.clone(), everywhere).map_err(failed)?;
    let mut app = App::new(service.clone(), background, runs, run);
    let exit = context.signals.deferred(|| show(&mut app, &messages));
    let finished = app.background.finish(&messages);
    let exit = exit.map_err(failed)?;
    finished.map(|()| exit)
}

fn show(app: &mut App, messages: &Receiver<Message>) -> io::Result<Exit> {
    let mut screen = Screen::enter()?;
    app.background.listen_to_keys();
    loop {
        screen.terminal.draw(|frame| draw::all(frame, app))?;
        for received in messages.recv_timeout(TICK).into_iter().chain(messages.try_iter().take(MAX_MESSAGES_PER_FRAME))
        {
            match app.handle(received) {
                Flow::Stay => {}
                Flow::Suspend => screen.suspend()?,
                Flow::Leave(exit) => return Ok(exit),
            }
        }
    }
}

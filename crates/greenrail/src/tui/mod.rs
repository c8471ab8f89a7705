//! The full-screen view of `greenrail watch`: a list of runs, a list of tasks, and a pane about the selected one. It
//! only reads runs and sends them commands. Other processes run them.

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
    output,
};
use app::{App, Flow};
use background::{Background, Message};
use greenrail_engine::{Kind, RunScope};
use greenrail_types::ids::RunId;
use screen::Screen;
use std::{io, sync::mpsc::Receiver, time::Duration};

/// How often clocks and logs are drawn when nothing else happens.
const TICK: Duration = Duration::from_millis(250);
/// The most messages that are handled between two frames. Handling several at once keeps a held-down key from queueing
/// up frames.
const MAX_MESSAGES_PER_FRAME: usize = 64;

pub(crate) fn watch(context: &Context, run: Option<RunId>) -> Result<Exit> {
    let service = &context.service;
    let mut runs = service.list(RunScope::ThisRepository)?;
    // If the run that was asked for belongs to another repository, list the runs of all repositories.
    let all_repositories = run.as_ref().is_some_and(|id| runs.iter().all(|known| known.id != id.as_str()));
    if all_repositories {
        runs = service.list(RunScope::AllRepositories)?;
    }
    let failed = |cause| {
        Error::failed_because(
            Kind::Failed,
            format!("cannot use the terminal: {cause}; greenrail status needs none"),
            cause,
        )
    };
    let (background, messages) = Background::start(service.clone(), all_repositories).map_err(failed)?;
    let mut app = App::new(service.clone(), background, runs, run);
    let exit = context.signals.deferred(|| greenrail_engine::log::hold_back_while(|| event_loop(&mut app, &messages)));
    let finished = app.background.finish(&messages);
    let exit = exit.map_err(failed)?;
    finished.map(|()| exit)
}

fn event_loop(app: &mut App, messages: &Receiver<Message>) -> io::Result<Exit> {
    let colour = output::stdout_colour();
    let mut screen = Screen::enter()?;
    app.background.listen_to_keys();
    loop {
        screen.terminal.draw(|frame| draw::all(frame, app, colour))?;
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

//! Following a run that this process holds, until it is at rest.

mod console;
mod editor;
mod keyboard;
mod live_view;
mod observer;
mod prompt_loop;

use crate::{
    context::Context,
    document::Document,
    exit::{Exit, Result},
    output,
    pages::report,
    tty,
};
use greenrail_core::{
    run::WaitKind,
    view::{Progress, Report, RunState, RunView, TaskState},
};
use greenrail_engine::{Acted, Ended, Observer, Session};
use greenrail_types::ids::RunId;
use observer::TerminalObserver;
use std::io::IsTerminal;

/// What the user asked for, which decides what counts as done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Verify,
    /// `land` and `undo`.
    MoveBranch,
    Publish,
    Stop,
}

/// What is done for the person who follows a run, besides showing its progress.
#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// Asks questions in place.
    Prompt,
    /// Says how to answer them.
    Announce,
    /// The same, with no live rows, which would wipe out git's prompt for a password.
    AnnounceWithoutLiveRows,
    /// Also explains some of the lines.
    Explain(&'a dyn Fn(&Progress) -> Option<Document>),
}

/// Follows the run, prints how it ended, and gives the exit code for that.
pub(crate) fn to_the_end(context: &Context, session: Session, purpose: Purpose) -> Result<Exit> {
    let may_ask = purpose == Purpose::Verify && !context.json && tty::can_prompt();
    let mode = match purpose {
        Purpose::Publish => Mode::AnnounceWithoutLiveRows,
        _ if may_ask => Mode::Prompt,
        _ => Mode::Announce,
    };
    let ended = with_mode(context, session, mode)?;
    let Ended { report, interrupted } = &ended;
    let page = last_page(&report.run, purpose);
    if std::io::stdout().is_terminal() {
        output::to_stderr("\n");
    }
    // Someone who was asked has just seen the plan.
    if may_ask { context.show(&report.run, || page(report)) } else { context.show_run(report, page) }?;
    Ok(if *interrupted { Exit::Interrupted } else { exit_for(&report.run, purpose) })
}

/// As [`to_the_end`], whichever process took the command. Scripts go on from the exit code, so it has to tell what came
/// of the command, and not only that it was taken.
pub(crate) fn wait_for_outcome(context: &Context, id: &RunId, acted: Acted, purpose: Purpose) -> Result<Exit> {
    if let Acted::Holding(session) = acted {
        return to_the_end(context, *session, purpose);
    }
    let watch = context.service.watch(id)?;
    output::to_stderr(&format!("The process that is running {id} has taken that. Waiting for it.\n"));
    let console = console::Console::default();
    let report = watch.until_rest(|line| console.progress(line))?;
    context.show_run(&report, last_page(&report.run, purpose))?;
    Ok(exit_for(&report.run, purpose))
}

fn last_page(run: &RunView, purpose: Purpose) -> fn(&Report) -> Document {
    match purpose {
        Purpose::Verify => report::ending,
        Purpose::Publish if run.state == RunState::Failed => report::status,
        Purpose::MoveBranch if run.landing_withdrawn || run.state == RunState::Failed => report::status,
        Purpose::MoveBranch | Purpose::Publish => report::outcome,
        Purpose::Stop => report::status,
    }
}

/// Carries on with the work, here or in a process of its own.
pub(crate) fn here_or_detached(context: &Context, session: Session, detach: bool) -> Result<Exit> {
    if !detach {
        return to_the_end(context, session, Purpose::Verify);
    }
    struct FirstLines;
    impl Observer for FirstLines {
        fn progress(&mut self, line: &Progress) {
            console::Console::default().progress(line);
        }
    }
    let report = session.detach(&mut FirstLines)?;
    context.show_run(&report, report::outcome)
}

pub(crate) fn without_prompts(context: &Context, session: Session) -> Result<Ended> {
    with_mode(context, session, Mode::Announce)
}

pub(crate) fn silently(context: &Context, session: Session) -> Result<Ended> {
    struct Nobody;
    impl Observer for Nobody {
        fn progress(&mut self, _: &Progress) {}
    }
    follow_until_idle(context, session, &mut Nobody)
}

pub(crate) fn with_mode(context: &Context, session: Session, mode: Mode) -> Result<Ended> {
    let mut observer = TerminalObserver::start(context.service.clone(), session.id().clone(), session.handle(), mode);
    let ended = follow_until_idle(context, session, &mut observer);
    observer.finish();
    ended
}

fn follow_until_idle(context: &Context, session: Session, observer: &mut dyn Observer) -> Result<Ended> {
    session.interrupt_on_signals()?;
    Ok(context.signals.deferred(|| session.follow(observer))?)
}

fn exit_for(run: &RunView, purpose: Purpose) -> Exit {
    let is_held_up = run.waiting.iter().any(|wait| matches!(wait.kind, WaitKind::Landing | WaitKind::Environment));
    // Part of a run can land while the rest of it has failed, and a gate can be run again after a landing.
    let is_unfinished = run.partial && run.tasks.iter().any(|task| task.state != TaskState::Done && !task.skipped);
    match (purpose, run.state) {
        (Purpose::Stop, _) => Exit::Done,
        (Purpose::Publish, _) | (Purpose::Verify, RunState::Verified | RunState::Published)
            if run.publish_failure.is_some() =>
        {
            Exit::Failed
        }
        (Purpose::MoveBranch, RunState::Failed | RunState::Aborted) => Exit::Failed,
        (Purpose::MoveBranch, _) if run.landing_withdrawn => Exit::NeedsPerson,
        (Purpose::MoveBranch, RunState::Waiting) if !is_held_up => Exit::Done,
        (_, RunState::Waiting) => Exit::NeedsPerson,
        (Purpose::Verify, RunState::Landed | RunState::Undone) if is_unfinished || run.failure.is_some() => {
            Exit::Failed
        }
        (_, RunState::Verified | RunState::Landed | RunState::Published | RunState::Undone) => Exit::Done,
        (_, RunState::Planning | RunState::Running | RunState::Interrupted) => Exit::Interrupted,
        (_, RunState::Failed | RunState::Aborted | RunState::Unreadable) => Exit::Failed,
    }
}

//! Following a run that this process holds, until it is at rest.

mod attendant;
mod board;
mod console;
mod editor;

pub(crate) use console::{can_move_cursor, is_attended};

use crate::{
    context::Context,
    document::Document,
    exit::{Exit, Result},
    output,
    pages::report,
};
use attendant::Attendant;
use greenrail_core::{
    run::WaitKind,
    view::{Progress, Report, RunState, RunView, TaskState},
};
use greenrail_engine::{Acted, Ended, Observer, Session};
use greenrail_types::ids::RunId;
use std::io::IsTerminal;

/// What the user asked for, which decides what counts as done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aim {
    Verify,
    /// `land` and `undo`.
    MoveBranch,
    Publish,
    Stop,
}

/// What is done for the person who follows a run, besides showing its progress.
#[derive(Clone, Copy)]
pub(crate) enum Manner<'a> {
    /// Asks questions in place.
    Asking,
    /// Says how to answer them.
    Telling,
    /// The same, with no live rows, which would wipe out git's prompt for a password.
    Yielding,
    /// Also explains some of the lines.
    Guiding(&'a dyn Fn(&Progress) -> Option<Document>),
}

/// Follows the run, prints how it ended, and gives the exit code for that.
pub(crate) fn to_the_end(context: &Context, session: Session, aim: Aim) -> Result<Exit> {
    let may_ask = aim == Aim::Verify && !context.json && console::is_attended();
    let manner = match aim {
        Aim::Publish => Manner::Yielding,
        _ if may_ask => Manner::Asking,
        _ => Manner::Telling,
    };
    let ended = drive(context, session, manner)?;
    let Ended { report, interrupted } = &ended;
    let page = last_page(&report.run, aim);
    if std::io::stdout().is_terminal() {
        output::tell("\n");
    }
    // Someone who was asked has just seen the plan.
    if may_ask { context.show(&report.run, || page(report)) } else { context.show_run(report, page) }?;
    Ok(if *interrupted { Exit::Interrupted } else { exit_for(&report.run, aim) })
}

/// As [`to_the_end`], whichever process took the command. Scripts go on from the exit code, so it has to tell what came
/// of the command, and not only that it was taken.
pub(crate) fn wherever_held(context: &Context, id: &RunId, acted: Acted, aim: Aim) -> Result<Exit> {
    if let Acted::Holding(session) = acted {
        return to_the_end(context, *session, aim);
    }
    let watch = context.service.watch(id)?;
    output::tell(&format!("The process that is running {id} has taken that. Waiting for it.\n"));
    let console = console::Console::default();
    let report = watch.until_rest(|line| console.progress(line))?;
    context.show_run(&report, last_page(&report.run, aim))?;
    Ok(exit_for(&report.run, aim))
}

fn last_page(run: &RunView, aim: Aim) -> fn(&Report) -> Document {
    match aim {
        Aim::Verify => report::ending,
        Aim::Publish if run.state == RunState::Failed => report::status,
        Aim::MoveBranch if run.landing_withdrawn || run.state == RunState::Failed => report::status,
        Aim::MoveBranch | Aim::Publish => report::outcome,
        Aim::Stop => report::status,
    }
}

/// Carries on with the work, here or in a process of its own.
pub(crate) fn or_detach(context: &Context, session: Session, detach: bool) -> Result<Exit> {
    if !detach {
        return to_the_end(context, session, Aim::Verify);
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

pub(crate) fn unattended(context: &Context, session: Session) -> Result<Ended> {
    drive(context, session, Manner::Telling)
}

pub(crate) fn silently(context: &Context, session: Session) -> Result<Ended> {
    struct Nobody;
    impl Observer for Nobody {
        fn progress(&mut self, _: &Progress) {}
    }
    observed(context, session, &mut Nobody)
}

pub(crate) fn drive(context: &Context, session: Session, manner: Manner) -> Result<Ended> {
    let mut attendant = Attendant::start(context.service.clone(), session.id().clone(), session.handle(), manner);
    let ended = observed(context, session, &mut attendant);
    attendant.finish();
    ended
}

fn observed(context: &Context, session: Session, observer: &mut dyn Observer) -> Result<Ended> {
    session.interrupt_on_signals()?;
    Ok(context.signals.deferred(|| session.follow(observer))?)
}

fn exit_for(run: &RunView, aim: Aim) -> Exit {
    let is_held_up = run.waiting.iter().any(|wait| matches!(wait.kind, WaitKind::Landing | WaitKind::Environment));
    // Part of a run can land while the rest of it has failed, and a gate can be run again after a landing.
    let is_unfinished = run.partial && run.tasks.iter().any(|task| task.state != TaskState::Done && !task.skipped);
    match (aim, run.state) {
        (Aim::Stop, _) => Exit::Done,
        (Aim::Publish, _) | (Aim::Verify, RunState::Verified | RunState::Published)
            if run.publish_failure.is_some() =>
        {
            Exit::Failed
        }
        (Aim::MoveBranch, RunState::Failed | RunState::Aborted) => Exit::Failed,
        (Aim::MoveBranch, _) if run.landing_withdrawn => Exit::NeedsPerson,
        (Aim::MoveBranch, RunState::Waiting) if !is_held_up => Exit::Done,
        (_, RunState::Waiting) => Exit::NeedsPerson,
        (Aim::Verify, RunState::Landed | RunState::Undone) if is_unfinished || run.failure.is_some() => Exit::Failed,
        (_, RunState::Verified | RunState::Landed | RunState::Published | RunState::Undone) => Exit::Done,
        (_, RunState::Planning | RunState::Running | RunState::Interrupted) => Exit::Interrupted,
        (_, RunState::Failed | RunState::Aborted | RunState::Unreadable) => Exit::Failed,
    }
}

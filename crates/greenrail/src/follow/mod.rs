//! Following a run that this process holds, until it is at rest.

mod attendant;
mod console;
mod editor;

pub(crate) use console::{is_attended, progress_line};

use crate::{
    context::Context,
    document::{Document, Style},
    exit::{Exit, Result},
    output,
    pages::report,
};
use attendant::Attendant;
use greenrail_engine::{
    Ended, Observer, Session,
    core::{
        ids::{RunId, WaitId},
        run::{Wait, WaitKind},
        view::{Progress, RunState, RunView, TaskState},
    },
};
use std::{collections::HashSet, io::IsTerminal};

/// What the user asked for, which decides what counts as done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aim {
    Verify,
    /// `land` and `undo`.
    MoveBranch,
    Publish,
    Stop,
}

/// Prints progress, and asks nothing.
struct Bystander {
    run: RunId,
    announced: HashSet<WaitId>,
}

impl Bystander {
    fn of(session: &Session) -> Self {
        Self { run: session.id().clone(), announced: HashSet::new() }
    }
}

impl Observer for Bystander {
    fn progress(&mut self, line: &Progress) {
        output::tell(&format!("{}\n", console::progress_line(line)));
    }

    /// Other tasks may go on for a long while, and the question can be answered before they end.
    fn attend(&mut self, waits: &[Wait], _: u64) -> bool {
        for wait in
            waits.iter().filter(|wait| wait.kind == WaitKind::Decision && self.announced.insert(wait.id.clone()))
        {
            let (run, id) = (&self.run, &wait.id);
            output::tell_document(&Document::line(
                Style::Warning.on(format!("{id} needs you: greenrail answer {run} {id} \"TEXT\"")),
            ));
        }
        false
    }
}

/// Follows the run, prints how it ended, and gives the exit code for that.
pub(crate) fn to_the_end(context: &Context, session: Session, aim: Aim) -> Result<Exit> {
    let may_ask = aim == Aim::Verify && !context.json && console::is_attended();
    let ended = if may_ask { attended(context, session)? } else { unattended(context, session)? };
    let Ended { report, interrupted } = &ended;
    let page = match aim {
        Aim::Verify => report::ending,
        Aim::Publish if report.run.state == RunState::Failed => report::status,
        Aim::MoveBranch | Aim::Publish => report::outcome,
        Aim::Stop => report::status,
    };
    if std::io::stdout().is_terminal() {
        output::tell("\n");
    }
    // Someone who was asked has just seen the plan.
    if may_ask { context.show(&report.run, || page(report)) } else { context.show_run(report, page) }?;
    Ok(if *interrupted { Exit::Interrupted } else { exit_for(&report.run, aim) })
}

/// Carries on with the work, here or in a process of its own.
pub(crate) fn or_detach(context: &Context, session: Session, detach: bool) -> Result<Exit> {
    if !detach {
        return to_the_end(context, session, Aim::Verify);
    }
    let mut bystander = Bystander::of(&session);
    let report = session.detach(&mut bystander)?;
    context.show_run(&report, report::outcome)
}

pub(crate) fn unattended(context: &Context, session: Session) -> Result<Ended> {
    let mut bystander = Bystander::of(&session);
    drive(context, session, &mut bystander)
}

pub(crate) fn silently(context: &Context, session: Session) -> Result<Ended> {
    struct Nobody;
    impl Observer for Nobody {
        fn progress(&mut self, _: &Progress) {}
    }
    drive(context, session, &mut Nobody)
}

fn attended(context: &Context, session: Session) -> Result<Ended> {
    let mut attendant = Attendant::start(context.service.clone(), session.id().clone(), session.handle());
    let ended = drive(context, session, &mut attendant);
    attendant.finish();
    ended
}

pub(crate) fn drive(context: &Context, session: Session, observer: &mut dyn Observer) -> Result<Ended> {
    session.interrupt_on_signals()?;
    Ok(context.signals.deferred(|| session.follow(observer))?)
}

fn exit_for(run: &RunView, aim: Aim) -> Exit {
    let is_held_up = run.waiting.iter().any(|wait| matches!(wait.kind, WaitKind::Landing | WaitKind::Environment));
    // Part of a run can land while the rest of it has failed.
    let has_failure =
        run.failure.is_some() || run.tasks.iter().any(|task| task.state != TaskState::Done && !task.skipped);
    match (aim, run.state) {
        (Aim::Stop, _) => Exit::Done,
        (Aim::Publish, _) | (Aim::Verify, RunState::Verified | RunState::Published)
            if run.publish_failure.is_some() =>
        {
            Exit::Failed
        }
        (Aim::MoveBranch, RunState::Waiting) if !is_held_up => Exit::Done,
        (_, RunState::Waiting) => Exit::NeedsPerson,
        (Aim::Verify, RunState::Landed | RunState::Undone) if run.partial && has_failure => Exit::Failed,
        (_, RunState::Verified | RunState::Landed | RunState::Published | RunState::Undone) => Exit::Done,
        (_, RunState::Planning | RunState::Running | RunState::Interrupted) => Exit::Interrupted,
        (_, RunState::Failed | RunState::Aborted) => Exit::Failed,
    }
}

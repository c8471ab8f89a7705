//! Follows a run in the terminal: shows its progress until it ends or has to wait, prints the result, and picks the
//! exit code.

mod console;
mod keyboard;
mod live_view;
mod observer;
mod prompt_loop;

use crate::{
    context::Context,
    document::{Document, Row, Style},
    exit::{Exit, Result},
    output,
    pages::{self, report},
    tty,
};
use greenrail_core::cause::WaitKind;
use greenrail_engine::{Acted, Ended, Observer, RunOutcome, Session};
use greenrail_types::ids::RunId;
use greenrail_view::{Progress, Report, RunState, RunView, TaskState};
use observer::TerminalObserver;
use std::io::IsTerminal;

/// Why the user started the command. It decides which endings of the run count as success.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// `run`, `resume`, and the other commands that make a run do its work.
    Verify,
    /// `land` and `undo`.
    MoveBranch,
    Publish,
    Stop,
}

/// What happens in the terminal besides the progress lines.
#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// Asks the run's questions at a prompt.
    Prompt,
    /// Prints the command that answers each question.
    Announce,
    /// Like `Announce`, but without live rows, which would erase git's prompt for a password.
    AnnounceWithoutLiveRows,
    /// Like `Announce`, and prints what the function returns for a progress line. The demo uses this.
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
    // `show_run` prints a plan that waits for approval. A user who was prompted has just seen that plan.
    if may_ask {
        context.show(&report.run, || page(report))?;
    } else {
        context.show_run(report, page)?;
    }
    Ok(if *interrupted { Exit::Interrupted } else { exit_for(&report.run, purpose) })
}

/// Like [`to_the_end`], but it also waits when another process took the command. Scripts act on the exit code, so the
/// code must tell the result of the command, and not only that it was accepted.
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

/// Chooses the page to print when the command ends.
fn last_page(run: &RunView, purpose: Purpose) -> fn(&Report) -> Document {
    match purpose {
        Purpose::Verify => report::ending,
        Purpose::Publish if run.state == RunState::Failed => report::status,
        Purpose::MoveBranch if run.landing_withdrawn || run.state == RunState::Failed => report::status,
        Purpose::MoveBranch | Purpose::Publish => report::outcome,
        Purpose::Stop => report::status,
    }
}

/// Continues the run: in this process, or with `--detach` in a background process.
pub(crate) fn here_or_detached(context: &Context, session: Session, detach: bool) -> Result<Exit> {
    if !detach {
        return to_the_end(context, session, Purpose::Verify);
    }
    struct PrintProgress;
    impl Observer for PrintProgress {
        fn progress(&mut self, line: &Progress) {
            console::Console::default().progress(line);
        }
    }
    let report = session.detach(&mut PrintProgress)?;
    context.show_run(&report, report::outcome)
}

/// Follows the run and shows its progress, but asks no questions.
pub(crate) fn without_prompts(context: &Context, session: Session) -> Result<Ended> {
    with_mode(context, session, Mode::Announce)
}

/// Prints a line of progress of one of several runs.
pub(crate) fn print_progress_of(id: &RunId, line: &Progress) {
    let row = Row::of(Style::Faint.on(format!("{id} "))).then(pages::live::progress(line));
    output::to_stderr(&format!("{}\n", row.painted(output::stderr_colour())));
}

/// Follows one of several runs. It asks no questions, and its lines name it.
pub(crate) fn among_others(context: &Context, session: Session) -> Result<Ended> {
    struct NameTheRun(RunId);
    impl Observer for NameTheRun {
        fn progress(&mut self, line: &Progress) {
            print_progress_of(&self.0, line);
        }
    }
    let mut observer = NameTheRun(session.id().clone());
    follow_until_idle(context, session, &mut observer)
}

/// Prints what a command has done with several runs, and gives the exit code for that.
pub(crate) fn show_outcomes(context: &Context, outcomes: &[RunOutcome], purpose: Purpose) -> Result<Exit> {
    context.show(&outcomes, || pages::several::outcomes(outcomes))?;
    let exit = |RunOutcome { run, problem }: &RunOutcome| match problem {
        Some(_) => Exit::Failed,
        None => exit_for(run, purpose),
    };
    Ok(Exit::of_all(outcomes.iter().map(exit)))
}

/// Follows the run and prints nothing.
pub(crate) fn silently(context: &Context, session: Session) -> Result<Ended> {
    struct IgnoreProgress;
    impl Observer for IgnoreProgress {
        fn progress(&mut self, _: &Progress) {}
    }
    follow_until_idle(context, session, &mut IgnoreProgress)
}

/// Follows the run until it ends or has to wait. The caller prints the result.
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

/// The exit code for a run that has stopped in this state.
pub(crate) fn exit_for(run: &RunView, purpose: Purpose) -> Exit {
    let is_blocked = run.waiting.iter().any(|wait| matches!(wait.kind, WaitKind::Landing | WaitKind::Environment));
    // A run that has landed can still have failed: it may have landed only in part, or its final checks may have run
    // again after the landing.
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
        (Purpose::MoveBranch, RunState::Waiting) if !is_blocked => Exit::Done,
        (_, RunState::Waiting) => Exit::NeedsPerson,
        (Purpose::Verify, RunState::Landed | RunState::Undone) if is_unfinished || run.failure.is_some() => {
            Exit::Failed
        }
        (_, RunState::Verified | RunState::Landed | RunState::Published | RunState::Undone) => Exit::Done,
        (_, RunState::Planning | RunState::Running | RunState::Interrupted) => Exit::Interrupted,
        (_, RunState::Failed | RunState::Aborted | RunState::Unreadable) => Exit::Failed,
    }
}

//! Decides when a run's network is limited, and asks a person where a worker cannot enforce that.
//!
//! Such a worker starts no program, and reports a problem that blocks the run. That problem is shown as the question.

use super::{
    guards, repair,
    secrets::{YES, is_yes},
    step::Step,
};
use crate::{
    approval::FrontEnd,
    cause::{AbortReason, NetworkObstacle, Note, Problem, Refused, Wait, WaitCause},
    decisions::Scope,
    run::{event::Event, state::Run},
};
use greenrail_types::{
    config::{Config, NetworkMode},
    ids::{RunId, WaitId},
};

/// The id of the question. Agents' questions and those about secrets have numbers.
pub const NETWORK_QUESTION: &str = "network";

pub fn is_network_limited(run: &Run) -> bool {
    match run.config().sandbox.network {
        NetworkMode::Auto => run.network().has_outside_text(),
        NetworkMode::Limited => true,
        NetworkMode::Open => false,
    }
}

/// Writes into the configuration of the run's jobs what the run has decided.
pub(super) fn tell_jobs(run: &Run, config: &mut Config) {
    if is_network_limited(run) {
        config.sandbox.network = NetworkMode::Limited;
    }
    config.run.may_lack_network_limit = run.network().may_stay_open();
}

/// The key of the remembered answer that lets this run of a backlog go on with an open network.
pub fn open_network_key(id: &RunId) -> String {
    format!("open-network/{id}")
}

/// Takes over an answer that was given for the run's backlog, at the start of a run.
pub(super) fn recall(step: &mut Step) {
    let key = open_network_key(step.run().id());
    let now = step.world.now;
    let mut valid = step.world.memory.iter().filter(|it| it.expires.is_none_or(|end| now < end));
    if valid.any(|it| it.key == key && it.scope == Scope::Repo && it.answer == YES) {
        allow(step, None);
    } else {
        announce(step);
    }
}

/// Says once that the network is limited, if it is.
pub(super) fn announce(step: &mut Step) {
    let run = step.run();
    if is_network_limited(run) && !run.network().may_stay_open() && !run.notes().contains(&Note::NetworkLimited) {
        step.note(Note::NetworkLimited);
    }
}

pub(super) fn obstacle_behind(problem: &Problem) -> Option<NetworkObstacle> {
    match problem {
        Problem::NetworkCannotBeLimited { obstacle } => Some(*obstacle),
        Problem::OnWorker { problem, .. } => obstacle_behind(problem),
        _ => None,
    }
}

pub(super) fn wait(run: &Run) -> Option<Wait> {
    let obstacle = obstacle_behind(run.lifecycle().blocked_on_environment()?)?;
    let backlog = run.spec().options.backlog.len();
    Some(Wait::new(WaitCause::OpenNetwork { id: WaitId::new(NETWORK_QUESTION), obstacle, backlog }))
}

pub(super) fn answer(step: &mut Step, question: WaitId, text: &str, via: FrontEnd) -> Result<(), Refused> {
    let run = step.run();
    // A part of an aborted run can still be landed, and that runs checks.
    if wait(run).is_none() || (run.lifecycle().is_aborted() && run.delivery().landing().is_none()) {
        return Err(Refused::UnknownQuestion { question });
    }
    if !via.is_person() {
        return Err(Refused::NetworkNeedsPerson);
    }
    if is_yes(text).ok_or(Refused::NotYesOrNo { question })? {
        allow(step, Some(via));
        repair::resume(step);
    } else {
        guards::continue_run(step);
        step.emit(Event::RunStopping { abort: Some(AbortReason::OpenNetworkRefused) });
    }
    Ok(())
}

fn allow(step: &mut Step, via: Option<FrontEnd>) {
    step.emit(Event::OpenNetworkAllowed { via });
    step.note(Note::OpenNetworkAllowed);
}

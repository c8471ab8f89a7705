//! Lands several runs with as few runs of the checks as it can. One that cannot land does not hold up the others.
//!
//! The first run's landing carries all that it can. Those that are left, for a conflict or a red check, land next in
//! the same way. So each run that is at fault comes to lead a landing, and waits there with the reason.

use super::{
    session::{Ended, NoObserver, Session},
    steer::Acted,
};
use crate::{
    error::{Error, Result},
    log::OrLog,
    options::RunScope,
    service::Service,
};
use greenrail_core::{
    job::Companion,
    run::{Command, LandRequest, Run, rules},
};
use greenrail_types::ids::RunId;
use greenrail_view::{RunState, RunView};
use serde::Serialize;
use std::collections::HashMap;

/// What became of one of several runs that a command was about.
#[derive(Clone, Debug, Serialize)]
pub struct RunOutcome {
    #[serde(flatten)]
    pub run: RunView,
    /// Why the command was refused for this run, or failed.
    pub problem: Option<String>,
}

impl Service {
    /// This repository's verified runs that have something to land, oldest first.
    pub fn verified_runs(&self) -> Result<Vec<RunId>> {
        // Outside a repository, the list would have the runs of all.
        self.repo()?;
        let mut ids = Vec::new();
        for run in self.list(RunScope::ThisRepository)?.into_iter().rev() {
            let id = RunId::new(&run.id);
            if run.is_ready_to_land() {
                ids.push(id);
            } else if run.state == RunState::Interrupted && self.load(&id)?.delivery().has_whole_landing() {
                // Its landing may have carried others, which learn of that only when it ends.
                ids.insert(0, id);
            }
        }
        Ok(ids)
    }

    /// The message that a squashed landing would have, and the user's editor as a piece of shell.
    pub fn landing_message(&self, id: &RunId) -> Result<(String, String)> {
        let run = self.load_with_branch_changes(id)?;
        Ok((rules::landing_message(&run), self.repo_of(&run)?.editor()?))
    }

    /// `follow` must drive a session until it is at rest. An interrupted one ends it all.
    pub fn land_together<E: From<Error>>(
        &self,
        ids: &[RunId],
        request: &LandRequest,
        mut follow: impl FnMut(Session) -> Result<Ended, E>,
    ) -> Result<Vec<RunOutcome>, E> {
        let mut problems = HashMap::new();
        for (index, id) in ids.iter().enumerate() {
            let landing = self
                .companions(id, &ids[index + 1..], request)
                .map(|companions| LandRequest { companions, ..request.clone() });
            match landing.and_then(|landing| self.act(id, Command::Land(landing), None)) {
                Ok(Acted::Holding(session)) => {
                    if follow(session.without_notices())?.interrupted {
                        break;
                    }
                }
                Ok(Acted::HandedOver | Acted::AbortWaits(_)) => drop(self.watch(id)?.until_rest(|_line| {})?),
                Err(error) => drop(problems.insert(id, error.to_string())),
            }
        }
        ids.iter().map(|id| Ok(RunOutcome { run: self.report(id)?.run, problem: problems.remove(id) })).collect()
    }

    /// Those of `others` that the landing of `id` can carry.
    fn companions(&self, id: &RunId, others: &[RunId], request: &LandRequest) -> Result<Vec<Companion>> {
        let leader = self.load_with_branch_changes(id)?;
        if rules::as_companion(&leader, request).is_none() {
            return Ok(Vec::new());
        }
        let has_same_target = |other: &Run| {
            other.spec().repository == leader.spec().repository
                && self.tasks_in_takeover(other.id()).next().is_none()
                && (request.onto.is_some() || other.delivery().target() == leader.delivery().target())
                && self.validate_landing_target(other.id(), request.onto.as_deref()).is_ok()
        };
        // A run that cannot be read has its own turn, which reports that.
        let others =
            others.iter().filter_map(|other| self.load_with_branch_changes(other).or_log("read a run to land"));
        let fitting = others.filter(|other| has_same_target(other) && rules::can_carry(&leader, other));
        Ok(fitting.filter_map(|other| rules::as_companion(&other, request)).collect())
    }

    /// Tells the runs that this one's landing has carried, unless they know. Whoever drives the run next makes up for a
    /// process that died before it could.
    pub(super) fn record_carried(&self, run: &Run) -> Result<()> {
        let Some(landing) = run.delivery().landings().last() else { return Ok(()) };
        for carried in &landing.carried {
            if !self.has_run(&carried.run)? || self.load(&carried.run)?.delivery().has_known_move(&carried.moves) {
                continue;
            }
            let command =
                Command::LandedWith { by: run.id().clone(), branch: landing.branch.clone(), carried: carried.clone() };
            match self.act(&carried.run, command, None) {
                Ok(Acted::Holding(session)) => drop(session.without_notices().follow(&mut NoObserver)?),
                Err(error) if !error.is_refusal() => return Err(error),
                // The run has been set going meanwhile. Its own landing will find its commits on the branch.
                Ok(_) | Err(_) => {}
            }
        }
        Ok(())
    }
}

//! Turns the tasks of one section of the project board into runs, one at a time and each once.

use super::ticket;
use crate::{
    error::{Error, Result},
    service::{
        Service,
        runs::{
            prepare::StartRequest,
            session::{Ended, Session},
            steer::ResumeRequest,
        },
    },
};
use greenrail_core::view::{RunState, RunView};
use greenrail_hosted::board::{self, Card, IntakeBudget, ProjectBoard};
use greenrail_types::{config::Overrides, ids::RunId, money::Money, text};
use serde::Serialize;

#[derive(Clone, Debug)]
pub struct IntakeRequest {
    pub section: String,
    pub max_runs: usize,
    /// For all of its runs together. By default, the cap of one run.
    pub max_cost: Option<Money>,
    pub dry_run: bool,
    /// How each run starts. Its work and id are the task's.
    pub each: StartRequest,
}

/// What became of one task.
#[derive(Clone, Debug, Serialize)]
pub struct IntakeItem {
    pub url: String,
    pub title: String,
    pub outcome: IntakeOutcome,
    /// Why it was refused.
    pub problem: Option<String>,
    pub run: Option<RunView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum IntakeOutcome {
    Ran,
    /// In a dry run.
    WouldRun,
    TakenBefore,
    /// It does not fit the caps, and is left for the next intake.
    Left,
    Refused,
}

enum IntakeStep {
    Go { session: Box<Session>, spent: Money },
    Pass(IntakeOutcome),
}

fn money(usd: f64) -> Money {
    Money::from_usd(usd).unwrap_or_default()
}

impl Service {
    /// `follow` drives each run until it is at rest. One that is interrupted ends the intake, and the next resumes it.
    pub fn intake<E: From<Error>>(
        &self,
        request: &IntakeRequest,
        mut follow: impl FnMut(Session) -> Result<Ended, E>,
    ) -> Result<Vec<IntakeItem>, E> {
        let repo = self.repo()?;
        let settings = self.settings(Some(&repo), Overrides::default())?;
        let board = board::connect_to_project(&settings.host.asana).map_err(Error::refused)?;
        let own_cap = settings.config.run.max_cost;
        let mut allowance = IntakeBudget { runs: request.max_runs, money: request.max_cost.unwrap_or(own_cap) };
        let mut taken = Vec::new();
        for card in open_cards(&*board, &request.section)? {
            let id = self.id_of_task(&repo, &card.id)?;
            let step = match self.has_run(&id)? {
                true => self.carry_on_with(&id, request, &mut allowance),
                false => self.take_in(&*board, &card, &id, request, own_cap, &mut allowance),
            };
            let (outcome, problem, is_interrupted) = match step {
                Ok(IntakeStep::Pass(outcome)) => (outcome, None, false),
                Ok(IntakeStep::Go { session, spent }) => {
                    let ended = follow(*session)?;
                    allowance.spend(Money(money(ended.report.run.cost_usd).0.saturating_sub(spent.0)));
                    (IntakeOutcome::Ran, None, ended.interrupted)
                }
                Err(Error::Refused(why)) => (IntakeOutcome::Refused, Some(why), false),
                // What is wrong with the configuration is wrong for every task.
                Err(error) => return Err(error.into()),
            };
            let run = self.has_run(&id)?.then(|| self.report(&id)).transpose()?.map(|report| report.run);
            taken.push(IntakeItem { url: card.url, title: card.title, outcome, problem, run });
            if is_interrupted {
                break;
            }
        }
        Ok(taken)
    }

    fn carry_on_with(&self, id: &RunId, request: &IntakeRequest, allowance: &mut IntakeBudget) -> Result<IntakeStep> {
        let run = self.report(id)?.run;
        let own = money(run.max_cost_usd);
        let spent = money(run.cost_usd);
        Ok(match allowance.cap(own, spent, Money::ZERO) {
            _ if run.state != RunState::Interrupted => IntakeStep::Pass(IntakeOutcome::TakenBefore),
            None => IntakeStep::Pass(IntakeOutcome::Left),
            Some(_) if request.dry_run => {
                allowance.spend(Money::ZERO);
                IntakeStep::Pass(IntakeOutcome::WouldRun)
            }
            Some(cap) => {
                let resume = ResumeRequest { max_cost: (cap < own).then_some(cap), ..ResumeRequest::default() };
                IntakeStep::Go { session: Box::new(self.resume(id, resume)?), spent }
            }
        })
    }

    fn take_in(
        &self,
        board: &dyn ProjectBoard,
        card: &Card,
        id: &RunId,
        request: &IntakeRequest,
        own_cap: Money,
        allowance: &mut IntakeBudget,
    ) -> Result<IntakeStep> {
        let Some(cap) = allowance.cap(own_cap, Money::ZERO, Money::ZERO) else {
            return Ok(IntakeStep::Pass(IntakeOutcome::Left));
        };
        let seen = board.card_details(&card.id)?;
        if seen.is_taken() {
            return Ok(IntakeStep::Pass(IntakeOutcome::TakenBefore));
        }
        let mut start = ticket::starting_from(&seen.item(), id, request.each.clone())?;
        let projected = money(self.prepare(&start)?.dry_run().projected_cost_usd);
        if allowance.cap(own_cap, Money::ZERO, projected).is_none() {
            return Ok(IntakeStep::Pass(IntakeOutcome::Left));
        }
        if request.dry_run {
            allowance.spend(projected);
            return Ok(IntakeStep::Pass(IntakeOutcome::WouldRun));
        }
        // As a flag, so that what a subscription pays for counts against it too.
        start.options.flags.max_cost = Some(cap);
        Ok(IntakeStep::Go { session: Box::new(self.start(self.prepare(&start)?)?), spent: Money::ZERO })
    }
}

fn open_cards(board: &dyn ProjectBoard, name: &str) -> Result<Vec<Card>> {
    let sections = board.sections()?;
    let section = sections.iter().find(|section| section.is_called(name)).ok_or_else(|| {
        let known = text::list(sections.iter().map(|section| &section.name));
        Error::Refused(format!("the project has no section {name:?}; name one of these: {known}"))
    })?;
    let is_there = |card: &Card| card.section.as_ref().is_some_and(|its| its.id == section.id);
    Ok(board.cards()?.into_iter().filter(|card| is_there(card) && !card.is_done).collect())
}

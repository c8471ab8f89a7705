//! Turns the tasks of one section of the project board into runs, one at a time and each once.

use super::ticket;
use crate::{
    error::{Error, Kind, Result},
    service::{
        Service,
        runs::{
            prepare::StartRequest,
            session::{Ended, Session},
            steer::ResumeRequest,
        },
    },
};
use greenrail_core::run::rules::NETWORK_QUESTION;
use greenrail_hosted::board::{self, Card, IntakeBudget, ProjectBoard};
use greenrail_types::{config::Overrides, ids::RunId, money::Money, text};
use greenrail_view::{RunState, RunView};
use serde::Serialize;

#[derive(Clone, Debug)]
pub struct IntakeRequest {
    pub section: String,
    pub max_runs: usize,
    /// The cap for all runs of the intake together. By default it is the cap of one run.
    pub max_cost: Option<Money>,
    pub dry_run: bool,
    /// The request with which each run starts. Its work and id are replaced by those of the task.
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

impl IntakeItem {
    pub fn asks_about_network(&self) -> bool {
        self.run.iter().flat_map(|run| &run.waiting).any(|wait| wait.id.as_str() == NETWORK_QUESTION)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum IntakeOutcome {
    Ran,
    /// A dry run found that it would run.
    WouldRun,
    TakenBefore,
    /// It does not fit the caps, and is left for the next intake.
    Left,
    Refused,
}

enum IntakeStep {
    Run { session: Box<Session>, spent: Money },
    Skip(IntakeOutcome),
}

impl Service {
    /// Starts a run for each open task. `follow` must drive a run until it is idle. An interrupted run ends the intake,
    /// and the next intake resumes that run. So does a run that asks about the network end it.
    pub fn intake<E: From<Error>>(
        &self,
        request: &IntakeRequest,
        mut follow: impl FnMut(Session) -> Result<Ended, E>,
    ) -> Result<Vec<IntakeItem>, E> {
        let repo = self.repo()?;
        let settings = self.settings(Some(&repo), Overrides::default())?;
        let board = board::connect_to_project(&settings.host.asana).map_err(Error::before_any_change)?;
        let own_cap = settings.config.run.max_cost;
        let mut budget = IntakeBudget { runs: request.max_runs, money: request.max_cost.unwrap_or(own_cap) };
        let mut taken = Vec::new();
        let cards = open_cards(&*board, &request.section)?;
        let ids = cards.iter().map(|card| self.id_of_task(&repo, &card.id)).collect::<Result<Vec<_>>>()?;
        let mut request = request.clone();
        for id in &ids {
            if !self.has_run(id)? {
                request.each.options.backlog.push(id.clone());
            }
        }
        let request = &request;
        for (card, id) in cards.into_iter().zip(ids) {
            let step = if self.has_run(&id)? {
                self.resume_if_interrupted(&id, request, &mut budget)
            } else {
                self.start_for_card(&*board, &card, &id, request, own_cap, &mut budget)
            };
            let (outcome, problem, is_interrupted) = match step {
                Ok(IntakeStep::Skip(outcome)) => (outcome, None, false),
                Ok(IntakeStep::Run { session, spent }) => {
                    let ended = follow(*session)?;
                    budget.spend(Money(Money::of_own_usd(ended.report.run.cost_usd).0.saturating_sub(spent.0)));
                    (IntakeOutcome::Ran, None, ended.interrupted)
                }
                Err(error) if error.is_refusal() && !matches!(error, Error::Invalid(_)) => {
                    (IntakeOutcome::Refused, Some(error.to_string()), false)
                }
                // Any other error, such as a bad configuration, would be the same for every task.
                Err(error) => return Err(error.into()),
            };
            let run = if self.has_run(&id)? { Some(self.report(&id)?.run) } else { None };
            let item = IntakeItem { url: card.url, title: card.title, outcome, problem, run };
            // The answer holds for the other tasks too, so they wait for it.
            let must_stop = is_interrupted || (item.asks_about_network() && !request.dry_run);
            taken.push(item);
            if must_stop {
                break;
            }
        }
        Ok(taken)
    }

    fn resume_if_interrupted(
        &self,
        id: &RunId,
        request: &IntakeRequest,
        budget: &mut IntakeBudget,
    ) -> Result<IntakeStep> {
        let run = self.report(id)?.run;
        if run.state != RunState::Interrupted {
            return Ok(IntakeStep::Skip(IntakeOutcome::TakenBefore));
        }
        let own = Money::of_own_usd(run.max_cost_usd);
        let spent = Money::of_own_usd(run.cost_usd);
        Ok(match budget.cap(own, spent, Money::ZERO) {
            None => IntakeStep::Skip(IntakeOutcome::Left),
            Some(_) if request.dry_run => {
                budget.spend(Money::ZERO);
                IntakeStep::Skip(IntakeOutcome::WouldRun)
            }
            Some(cap) => {
                let resume = ResumeRequest { max_cost: (cap < own).then_some(cap), ..ResumeRequest::default() };
                IntakeStep::Run { session: Box::new(self.resume(id, resume)?), spent }
            }
        })
    }

    fn start_for_card(
        &self,
        board: &dyn ProjectBoard,
        card: &Card,
        id: &RunId,
        request: &IntakeRequest,
        own_cap: Money,
        budget: &mut IntakeBudget,
    ) -> Result<IntakeStep> {
        let Some(cap) = budget.cap(own_cap, Money::ZERO, Money::ZERO) else {
            return Ok(IntakeStep::Skip(IntakeOutcome::Left));
        };
        let seen = board.card_details(&card.id)?;
        if seen.is_taken() {
            return Ok(IntakeStep::Skip(IntakeOutcome::TakenBefore));
        }
        let mut start = ticket::starting_from(&seen.item(), id, request.each.clone())?;
        start.options.flags.is_unattended = true;
        let projected = Money::of_own_usd(self.prepare(&start)?.dry_run().projected_cost_usd);
        if budget.cap(own_cap, Money::ZERO, projected).is_none() {
            return Ok(IntakeStep::Skip(IntakeOutcome::Left));
        }
        if request.dry_run {
            budget.spend(projected);
            return Ok(IntakeStep::Skip(IntakeOutcome::WouldRun));
        }
        // Pass the cap as a flag, so that it also limits what a subscription pays for.
        start.options.flags.max_cost = Some(cap);
        Ok(IntakeStep::Run { session: Box::new(self.start(self.prepare(&start)?)?), spent: Money::ZERO })
    }
}

fn open_cards(board: &dyn ProjectBoard, name: &str) -> Result<Vec<Card>> {
    let sections = board.sections()?;
    let section = sections.iter().find(|section| section.is_called(name)).ok_or_else(|| {
        let known = text::list(sections.iter().map(|section| &section.name));
        Error::refused(
            Kind::InvalidArgument,
            format!("the project has no section {name:?}; name one of these: {known}"),
        )
    })?;
    let is_there = |card: &Card| card.section.as_ref().is_some_and(|its| its.id == section.id);
    Ok(board.cards()?.into_iter().filter(|card| is_there(card) && !card.is_done).collect())
}

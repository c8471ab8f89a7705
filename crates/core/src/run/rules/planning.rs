//! From a goal to tasks: the planner's call, its fallbacks, and admission.

use super::{
    Step,
    budget::{self, projected_cost},
};
use crate::{
    planner::{self, Request},
    run::{Duty, Event, state::Run, task::Phase},
};
use greenrail_input::graph::{
    generated::{self, GenerationLimits},
    require_allowed_kinds,
};
use greenrail_types::{
    config::Planner,
    graph::{Risk, TaskKind, TaskSpec},
    ids::{RoleName, TaskId},
};

const PLAN: &str = "plan";

impl Run {
    fn request(&self) -> Request<'_> {
        Request {
            goal: &self.spec.graph.goal,
            risk: self.spec.options.risk,
            read_only: self.spec.options.read_only,
            roles: &self.spec.roles,
            limits: &self.config().limits,
        }
    }

    /// The aide that has to be asked for a plan, if one has.
    fn planning_duty(&self) -> Option<Duty> {
        match self.config().run.planner {
            Planner::Model => Some(Duty::Plan),
            // The adaptive planner shares out changes, and a read-only run has none.
            Planner::Adaptive if !self.spec.options.read_only => Some(Duty::Shape),
            Planner::Adaptive | Planner::Rules | Planner::Single => None,
        }
    }
}

impl Step<'_> {
    pub(super) fn plan_without_a_model(&mut self) {
        if self.run.planned {
            self.warn_of_projection();
        } else if self.run.planning_duty().is_none() {
            let plan = if self.run.config().run.planner == Planner::Single { planner::single } else { planner::rules };
            self.admit(plan(&self.run.request()), usize::MAX);
        }
    }

    pub(super) fn plan(&mut self) {
        if self.run.planned || self.run.aborted.is_some() {
            return;
        }
        let Some(aide) = self.run.tasks.get(&TaskId::new(PLAN)) else {
            let Some(duty) = self.run.planning_duty() else { return self.plan_without_a_model() };
            let role = if duty == Duty::Plan { RoleName::planner() } else { RoleName::scout() };
            let tier = self.run.role_tier(&role);
            let task = TaskSpec::new(TaskId::new(PLAN), TaskKind::Text, role, tier, &self.run.spec.graph.goal);
            return self.emit(Event::AideAdded { duty, task: Box::new(task) });
        };
        if !aide.phase.is_settled() {
            return;
        }
        let answer = aide.output.as_deref().filter(|_| aide.phase == Phase::Done);
        if aide.duty == Some(Duty::Shape) {
            let plan = planner::adaptive(answer, &self.run.request());
            plan.notes.into_iter().for_each(|text| self.emit(Event::Noted { text }));
            return self.admit(plan.tasks, self.run.config().limits.planned_agents);
        }
        let why = aide
            .failure
            .as_ref()
            .map(|failure| greenrail_types::text::headline(&failure.message, 200))
            .unwrap_or_default();
        let tasks = answer.and_then(|answer| self.read_plan(answer).ok()).unwrap_or_else(|| {
            self.warn(format!("the planner gave no valid plan, so the rules planner took over ({why})"));
            planner::rules(&self.run.request())
        });
        self.admit(tasks, usize::MAX);
    }

    pub(super) fn read_plan(&self, answer: &str) -> Result<Vec<TaskSpec>, Vec<String>> {
        let request = self.run.request();
        let allowed = GenerationLimits {
            roles: request.roles,
            exists: &|id| self.run.tasks.contains_key(id),
            room: request.limits.made_tasks,
        };
        let mut tasks = generated::from_planner(answer, &allowed)?;
        require_allowed_kinds(&tasks, request.read_only).map_err(|why| vec![why])?;
        tasks.iter_mut().for_each(|task| task.risk = request.risk);
        if request.risk >= Risk::High {
            planner::require_review(&mut tasks, &request);
        }
        Ok(tasks)
    }

    fn admit(&mut self, tasks: Vec<TaskSpec>, max_agents: usize) {
        let config = self.run.config();
        let spent = self.run.spent();
        let before = tasks.len();
        let fits = |tasks: &[TaskSpec]| (spent + projected_cost(config, tasks)).fits(budget::cap(config, false));
        let mut admission = planner::admit(tasks, max_agents, &fits);
        self.run.spec.options.ticket.iter().for_each(|ticket| planner::assign_criteria(ticket, &mut admission.tasks));
        if admission.tasks.len() < before {
            let how = if admission.collapsed { "its implementers became one" } else { "optional tasks were left out" };
            self.emit(Event::Noted { text: format!("The plan did not fit the caps or the agent ceiling, so {how}.") });
        }
        self.emit(Event::Planned { tasks: admission.tasks });
        self.warn_of_projection();
    }

    fn warn_of_projection(&mut self) {
        let cap = budget::cap(self.run.config(), false);
        let projected = self.run.spent() + self.run.projection();
        if projected.cost > cap.cost {
            let cost = projected.cost;
            let cap = cap.cost;
            self.warn(format!("the projected cost, {cost}, is over the cap of {cap}; --max-cost raises that"));
        }
        if projected.tokens > cap.tokens {
            let tokens = projected.tokens;
            let cap = cap.tokens;
            self.warn(format!("the projected {tokens} tokens are over the cap of {cap}; --max-tokens raises that"));
        }
    }
}

impl Run {
    /// What the graph's tasks would take with one call each.
    pub(crate) fn projection(&self) -> greenrail_types::money::Amount {
        projected_cost(self.config(), self.graph_tasks().map(|task| &task.spec))
    }
}

//! Which tasks are called next, and with what.

use super::{
    Step,
    budget::{self, Room},
    routing::Pick,
};
use crate::{
    brief::Range,
    failure::{Failure, FailureClass},
    job::{Call, Job},
    run::{
        Approval, Duty, Event, Skip, Wait, WaitKind,
        roster::Turn,
        state::Run,
        task::{Phase, Task},
    },
    turns,
};
use greenrail_types::{
    ids::{ModelName, Oid, TaskId},
    money::Amount,
    text,
};

/// Each candidate keeps its agent's workspace, so new tasks pause while the train is this far behind.
const MOST_CANDIDATES: usize = 32;

impl Run {
    /// The next task after `last` that could be called now.
    fn next_ready(&self, last: Option<Turn>) -> Option<Turn> {
        let most = MOST_CANDIDATES.max(4 * self.config().run.parallel);
        let backed_up = !self.cars.is_empty() && self.roster.candidates.len() >= most;
        let after = |last| self.roster.next_turn(last, !backed_up);
        std::iter::successors(after(last), |turn| after(Some(*turn)))
            .take_while(|turn| !(turn.is_graph_task && self.awaits(Approval::Plan)))
            .find(|turn| self.can_start(&self.tasks[turn.index]))
    }

    fn can_start(&self, task: &Task) -> bool {
        if task.is_review {
            return self.awaited(task).into_iter().all(Phase::is_over);
        }
        self.inputs_are_done(task) && !self.waits_to_resolve(task)
    }

    /// The commit that the workspace holds, and the change to merge onto it.
    fn starting_point(&self, task: &Task) -> (Oid, Option<Range>) {
        match (&task.duty, &task.work, task.merges()) {
            (Some(Duty::Judge { patch, .. }), ..) => (patch.to.clone(), None),
            (_, Some(work), merges) if !work.changes.is_empty() || merges.is_some() => {
                let base = if task.rebase { &self.head } else { &work.base };
                (base.clone(), Some(Range { from: work.base.clone(), to: work.commit.clone() }))
            }
            _ => (self.head.clone(), self.merged_in(task)),
        }
    }

    fn call(&self, task: &Task, model: ModelName, reason: String, reserve: Amount, grant: Amount) -> Call {
        let tier = self.route(task).tier;
        let (base, carry) = self.starting_point(task);
        let calls_so_far = self.call_numbers.get(&(task.subject().name(), task.spec.role.clone()));
        // A session is carried on only to tell it something.
        let session = task.session.as_ref().filter(|(owner, _)| *owner == model && !task.unheard().is_empty());
        Call {
            task: task.id().clone(),
            subject: task.subject().name(),
            role: task.spec.role.clone(),
            effort: self.effort(task, &model),
            limits: turns::limits(&self.config().turns, &task.spec, &tier),
            number: calls_so_far.map_or(1, |calls| calls + 1),
            save_as: task.spec.is_changeset().then(|| self.spec.id.saved_ref(task.id(), task.saves + 1)),
            session: session.map(|(_, session)| session.clone()),
            model,
            tier,
            reason,
            base,
            carry,
            reserve,
            grant,
        }
    }
}

impl Step<'_> {
    pub(super) fn start_calls(&mut self) {
        let parallel = self.run.config().run.parallel;
        let mut last = None;
        loop {
            let running = self.run.open_calls().count();
            let Some(turn) = (running < parallel).then(|| self.run.next_ready(last)).flatten() else { return };
            last = Some(turn);
            let task = &self.run.tasks[turn.index];
            let id = task.id().clone();
            let prompts = self.run.config().limits.prompts.max(task.prompt_allowance);
            let pick = self.pick(task).filter(|_| task.prompts < prompts);
            let (model, reason) = match pick {
                Some(Pick::Model { model, reason }) => (model, reason),
                Some(Pick::Wait(skips)) => {
                    self.hold_for_providers(id, &skips);
                    continue;
                }
                None => {
                    let spent = Failure::new(FailureClass::Unmet, format!("the task has had its {prompts} prompts"));
                    let failure = task.failure.clone().filter(|_| task.prompts < prompts).unwrap_or(spent);
                    self.emit(Event::TaskFailed { task: id, failure });
                    continue;
                }
            };
            let config = self.run.config();
            let reserve = budget::reserve(config, &model, &self.run.route(task).tier);
            let subscription = budget::is_subscribed(config, &model);
            match self.run.room(&id, subscription, reserve) {
                Room::Now { grant } => {
                    let call = self.run.call(task, model, reason, reserve, grant);
                    self.start_job(Job::Call(Box::new(call)));
                }
                room => {
                    self.hold_for_budget(id, subscription, reserve);
                    if matches!(room, Room::AfterTakingBack) {
                        self.take_back();
                    }
                    // Reserves are granted in order. Only when nothing runs may a cheaper task go ahead.
                    if running > 0 {
                        return;
                    }
                }
            }
        }
    }

    fn hold(&mut self, task: TaskId, wait: Wait) {
        match self.held.iter_mut().find(|held| held.kind == wait.kind) {
            Some(held) => {
                held.tasks.push(task);
                held.until = held.until.into_iter().chain(wait.until).min();
                held.short |= wait.short;
            }
            None => self.held.push(Wait { tasks: vec![task], ..wait }),
        }
    }

    fn hold_for_providers(&mut self, task: TaskId, skips: &[Skip]) {
        let reasons = skips.iter().map(|skip| {
            let until = skip.until.map(|until| format!(" until {until}")).unwrap_or_default();
            format!("{} is skipped{until} ({}): {}", skip.key, skip.class, text::headline(&skip.message, 300))
        });
        let short = skips.iter().any(|skip| self.is_short(skip));
        let heading = if short {
            format!("{task} will be tried again shortly")
        } else {
            format!("No model is available for {task}")
        };
        let question = format!("{heading}. {}", reasons.collect::<Vec<_>>().join("; "));
        let until = skips.iter().filter_map(|skip| skip.until).min();
        self.hold(task, Wait { until, short, ..Wait::new(WaitKind::Quota, question) });
    }

    fn hold_for_budget(&mut self, task: TaskId, subscription: bool, reserve: Amount) {
        let cap = budget::cap(self.run.config(), subscription);
        let spent = self.run.spent();
        let review = self.run.review_hold(Some(&task));
        let out_of_money = !self.run.is_short_of_tokens(&task);
        let show =
            |amount: Amount| if out_of_money { amount.cost.to_string() } else { format!("{} tokens", amount.tokens) };
        let review =
            if review == Amount::ZERO { String::new() } else { format!(", and its required review {}", show(review)) };
        let lost = Some(self.run.held_for_lost()).filter(|held| *held != Amount::ZERO);
        let lost = lost.map(|held| format!(", and holds {} for lost workers", show(held))).unwrap_or_default();
        let question = format!(
            "The run has spent {} of its cap of {}{lost}. The next call of {task} needs {}{review}. Raise the cap with {}.",
            show(spent),
            show(cap),
            show(reserve),
            if out_of_money { "--max-cost" } else { "--max-tokens" },
        );
        self.hold(task, Wait::new(WaitKind::Budget, question));
    }
}

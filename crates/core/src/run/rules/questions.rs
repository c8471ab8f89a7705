//! Puts a blocked agent's questions through the decision gate, and brings it the answers.

use super::Step;
use crate::{
    decisions::{self, Known, Ruling, Step as By},
    result::{Choice, Question},
    run::{
        Event, FrontEnd, Origin, Refused, Wait, WaitKind,
        state::{Asked, Run},
        task::Phase,
    },
};
use greenrail_types::{
    graph::{TaskKind, TaskSpec},
    ids::{TaskId, WaitId},
    text,
};

impl Asked {
    fn is_open(&self) -> bool {
        self.answer.is_none() && !self.dropped
    }

    fn is_unanswered_hard_gate(&self) -> bool {
        self.answer.is_none() && !self.gates.is_empty()
    }
}

impl Run {
    /// The questions that only the user can answer now.
    pub(super) fn open_questions(&self) -> impl Iterator<Item = Wait> {
        let is_experimenting = |asked: &Asked| {
            asked.experiment.iter().filter_map(|task| self.phase(task)).any(|phase| !phase.is_settled())
        };
        let open = self.questions.iter().filter(move |(_, asked)| asked.is_open() && !is_experimenting(asked));
        open.map(|(id, asked)| {
            let options = &asked.question.options;
            Wait {
                id: id.clone(),
                options: options.iter().map(Choice::label).collect(),
                recommended: options.iter().find(|option| option.recommended).map(Choice::label),
                tasks: vec![asked.task.clone()],
                ..Wait::new(WaitKind::Decision, &asked.question.question)
            }
        })
    }

    /// The key under which the user's answer to a question may be remembered, and the question. A hard gate has none,
    /// since no remembered answer passes it.
    pub fn memorable(&self, id: &WaitId) -> Option<(String, &Question)> {
        let asked = self.questions.get(id).filter(|asked| asked.gates.is_empty())?;
        Some((decisions::key(&asked.question), &asked.question))
    }

    /// Refuses to take an agent's saved work while one of its hard gates has no answer: that work may be what it asked
    /// permission for.
    pub(super) fn require_hard_gates_answered(&self, task: &TaskId) -> Result<(), Refused> {
        #[cfg(test)]
        if super::planted::Bug::RepairDropsGate.is_planted() {
            return Ok(());
        }
        let unanswered =
            self.questions.iter().find(|(_, asked)| asked.task == *task && asked.is_unanswered_hard_gate());
        let Some((id, asked)) = unanswered else { return Ok(()) };
        let run = &self.spec.id;
        let next = if asked.dropped {
            format!("to have it asked again: greenrail resume {run} --retry {task}")
        } else {
            self.ask_the_user(id)
        };
        Err(Refused(format!("{task} asked {id}, which is behind a hard gate and has no answer; {next}")))
    }

    /// The next step for a front end that cannot speak for the user.
    fn ask_the_user(&self, id: &WaitId) -> String {
        format!("the user answers it by running: greenrail answer {} {id} \"TEXT\"", self.spec.id)
    }

    fn asked_before(&self, question: &Question) -> impl DoubleEndedIterator<Item = &Asked> {
        let key = decisions::key(question);
        self.questions.values().filter(move |asked| decisions::key(&asked.question) == key)
    }

    /// An experiment's finding is evidence for one task, not a decision for all.
    fn answer_in_run(&self, question: &Question) -> Option<String> {
        self.asked_before(question).rev().find_map(|asked| match &asked.answer {
            Some((step, answer)) if *step != By::Experiment => Some(asked.question.spelled_out(answer)),
            _ => None,
        })
    }
}

impl Step<'_> {
    pub(super) fn ask(&mut self, task: &TaskId, questions: &[Question]) {
        for question in questions {
            let in_run = self.run.answer_in_run(question);
            let known = Known {
                in_run: in_run.as_deref(),
                memory: self.world.memory,
                now: self.world.now,
                experimented: self.run.aborted.is_some()
                    || self.run.tasks.get(task).is_some_and(|task| task.origin == Origin::Experiment)
                    || self.run.asked_before(question).any(|asked| asked.experiment.is_some()),
            };
            let ruling = decisions::gate(question, &self.run.config().decisions, &known);
            #[cfg(test)]
            let ruling = match known.in_run.filter(|_| super::planted::Bug::EarlierAnswerPassesGate.is_planted()) {
                Some(answer) => Ruling::Decided { step: By::ThisRun, answer: answer.into() },
                None => ruling,
            };
            let id = WaitId::new(format!("d{}", self.run.questions.len() + 1));
            let gates = if let Ruling::Ask { gates } = &ruling { gates.clone() } else { Vec::new() };
            self.emit(Event::QuestionRaised {
                id: id.clone(),
                task: task.clone(),
                question: Box::new(question.clone()),
                gates,
            });
            match ruling {
                Ruling::Decided { step, answer } => self.emit(Event::QuestionAnswered { id, step, answer, via: None }),
                Ruling::Experiment => self.experiment(id, task, question),
                Ruling::Ask { .. } => {}
            }
        }
    }

    fn experiment(&mut self, id: WaitId, asker: &TaskId, question: &Question) {
        let Some(asker) = self.run.tasks.get(asker).map(|task| &task.spec) else { return };
        let requirements = format!(
            "Find out, with a small experiment, which option is best, and answer with that option and the evidence. \
             Whatever you write is dropped.\n\n{}",
            question.in_full()
        );
        let task = self.run.fresh_id("experiment");
        let spec = TaskSpec::new(task.clone(), TaskKind::Text, asker.role.clone(), asker.tier.clone(), requirements);
        self.emit(Event::TasksAdded { origin: Origin::Experiment, tasks: vec![spec] });
        self.emit(Event::ExperimentStarted { id, task });
    }

    /// Stopping a task and starting it again is no way past a hard gate: its question opens again before any call.
    fn reopen_hard_gates(&mut self) {
        #[cfg(test)]
        if super::planted::Bug::RestartDropsGate.is_planted() {
            return;
        }
        let mut reopened = Vec::new();
        for (id, asked) in &self.run.questions {
            if asked.dropped && asked.is_unanswered_hard_gate() && self.run.phase(&asked.task) == Some(Phase::Pending) {
                reopened.push(Event::QuestionRaised {
                    id: id.clone(),
                    task: asked.task.clone(),
                    question: Box::new(asked.question.clone()),
                    gates: asked.gates.clone(),
                });
            }
        }
        for event in reopened {
            self.emit(event);
        }
    }

    /// Settles questions that an experiment or another answer has decided, and frees tasks that have all their answers.
    pub(super) fn follow_questions(&mut self) {
        self.reopen_hard_gates();
        let run = &*self.run;
        let decided = run.questions.iter().filter(|(_, asked)| asked.is_open() && asked.gates.is_empty()).filter_map(
            |(id, asked)| {
                let finding = asked.experiment.as_ref().and_then(|task| run.tasks.get(task)?.output.as_deref());
                let finding =
                    finding.map(|finding| (By::Experiment, text::head(finding, run.config().limits.output_chars)));
                let in_run = run.answer_in_run(&asked.question);
                let known = Known { in_run: in_run.as_deref(), memory: &[], now: self.world.now, experimented: true };
                let shared =
                    match known.in_run.map(|_| decisions::gate(&asked.question, &run.config().decisions, &known)) {
                        Some(Ruling::Decided { step: By::ThisRun, answer }) => Some((By::ThisRun, answer)),
                        _ => None,
                    };
                finding.or(shared).map(|(step, answer)| Event::QuestionAnswered {
                    id: id.clone(),
                    step,
                    answer,
                    via: None,
                })
            },
        );
        decided.collect::<Vec<_>>().into_iter().for_each(|event| self.emit(event));

        let run = &*self.run;
        let asking = run.listed(&run.roster.asking);
        let answered =
            asking.filter(|task| !run.questions.values().any(|asked| asked.task == *task.id() && asked.is_open()));
        let recalled: Vec<_> = answered.map(|task| Event::TaskRecalled { task: task.id().clone() }).collect();
        recalled.into_iter().for_each(|event| self.emit(event));
    }

    pub(super) fn answer(&mut self, id: WaitId, text: String, via: FrontEnd) -> Result<(), Refused> {
        let is_person = via.is_person();
        #[cfg(test)]
        let is_person = is_person || super::planted::Bug::ClientPassesGate.is_planted();
        let run = &self.run.spec.id;
        match self.run.questions.get(&id) {
            None => return Err(Refused(format!("{run} has no question `{id}`; see greenrail decisions {run}"))),
            Some(Asked { answer: Some((_, given)), .. }) => {
                let given = text::headline(given, 200);
                return Err(Refused(format!(
                    "{id} has already been answered: {given}; to change course: greenrail followup {run} \"TEXT\""
                )));
            }
            Some(asked) if !asked.is_open() => {
                return Err(Refused(format!(
                    "{id} is closed: task {} no longer waits for it; see greenrail status {run}",
                    asked.task
                )));
            }
            Some(asked) if !asked.gates.is_empty() && !is_person => {
                return Err(Refused(format!(
                    "{id} is behind a hard gate ({}), and this client cannot ask its user; {}",
                    text::list(&asked.gates),
                    self.run.ask_the_user(&id)
                )));
            }
            Some(_) if text.trim().is_empty() => {
                return Err(Refused("the answer is empty; give an option, or your own words".into()));
            }
            Some(_) => {}
        }
        self.emit(Event::QuestionAnswered { id, step: By::User, answer: text, via: Some(via) });
        self.carry_on(false);
        Ok(())
    }
}

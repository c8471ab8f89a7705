//! Takes a blocked agent's questions through the decision steps, and brings it the answers.

use super::{guards, step::Step};
use crate::{
    approval::FrontEnd,
    cause::{Refused, Wait, WaitCause},
    decisions::{self, DecisionStep, Known, Ruling},
    result::{Choice, Question},
    run::{
        event::Event,
        state::{AskedQuestion, Phase, Run},
        task_kind::Origin,
    },
    task_text,
};
use greenrail_types::{
    graph::{TaskKind, TaskSpec},
    ids::{TaskId, WaitId},
    text,
    time::Timestamp,
};

/// The questions that only the user can answer now.
pub(super) fn waits(run: &Run) -> impl Iterator<Item = Wait> {
    let is_being_tried = |asked: &AskedQuestion| {
        asked.experiment.as_ref().and_then(|task| run.tasks().phase(task)).is_some_and(|phase| !phase.is_settled())
    };
    let open = run.questions().all().filter(move |(_, asked)| asked.is_open() && !is_being_tried(asked));
    open.map(|(id, asked)| {
        let options = &asked.question.options;
        let cause = WaitCause::Question {
            id: id.clone(),
            question: asked.question.question.clone(),
            options: options.iter().map(Choice::label).collect(),
            recommended: options.iter().find(|option| option.recommended).map(Choice::label),
        };
        Wait { tasks: vec![asked.task.clone()], ..Wait::new(cause) }
    })
}

/// The key under which the user's answer to a question may be remembered, and the question. A question behind a hard
/// gate has none, since no remembered answer passes that.
pub fn memorable_question<'a>(run: &'a Run, id: &WaitId) -> Option<(String, &'a Question)> {
    let asked = run.questions().get(id).filter(|asked| asked.gates.is_empty())?;
    Some((decisions::key(&asked.question), &asked.question))
}

/// Refuses to take an agent's saved work while one of its hard gates has no answer: that work may be what it asked
/// permission for.
pub(super) fn require_hard_gates_answered(run: &Run, task: &TaskId) -> Result<(), Refused> {
    match run.questions().all().find(|(_, asked)| asked.task == *task && asked.is_unanswered_hard_gate()) {
        Some((id, asked)) => {
            Err(Refused::HardGateUnanswered { question: id.clone(), task: task.clone(), is_closed: asked.is_dropped })
        }
        None => Ok(()),
    }
}

/// The questions of this run that are the same as this one, oldest first.
fn same_questions<'a>(
    run: &'a Run,
    question: &Question,
) -> impl DoubleEndedIterator<Item = &'a AskedQuestion> + use<'a> {
    let key = decisions::key(question);
    run.questions().all().map(|(_, asked)| asked).filter(move |asked| decisions::key(&asked.question) == key)
}

/// The latest answer to the same question. An experiment's finding is evidence for one task, and is not reused.
fn earlier_answer(run: &Run, question: &Question) -> Option<String> {
    same_questions(run, question).rev().find_map(|asked| {
        let answer = asked.answer.as_ref().filter(|answer| answer.step != DecisionStep::Experiment)?;
        Some(asked.question.spelled_out(&answer.text))
    })
}

pub(super) fn ask(step: &mut Step, task: &TaskId, questions: &[Question]) {
    for question in questions {
        let run = step.run();
        let in_run = earlier_answer(run, question);
        let known = Known {
            in_run: in_run.as_deref(),
            memory: step.world.memory,
            now: step.world.now,
            // Neither an aborted run nor an experiment may start an experiment.
            experimented: run.lifecycle().is_aborted()
                || run.tasks().get(task).is_some_and(|task| task.origin == Origin::Experiment)
                || same_questions(run, question).any(|asked| asked.experiment.is_some()),
        };
        let ruling = decisions::decide(question, &run.config().decisions, &known);
        let id = run.questions().next_id();
        let gates = if let Ruling::Ask { gates } = &ruling { gates.clone() } else { Vec::new() };
        step.emit(Event::QuestionRaised {
            id: id.clone(),
            task: task.clone(),
            question: Box::new(question.clone()),
            gates,
        });
        match ruling {
            Ruling::Decided { step: by, answer } => {
                step.emit(Event::QuestionAnswered { id, step: by, answer, via: None })
            }
            Ruling::Experiment => start_experiment(step, id, task, question),
            Ruling::Ask { .. } => {}
        }
    }
}

fn start_experiment(step: &mut Step, id: WaitId, asker: &TaskId, question: &Question) {
    let tasks = step.run().tasks();
    let Some(asker) = tasks.get(asker).map(|task| &task.spec) else { return };
    let task = tasks.fresh_id("experiment");
    let requirements = task_text::experiment(&question.in_full());
    let spec = TaskSpec::new(task.clone(), TaskKind::Text, asker.role.clone(), asker.tier.clone(), requirements);
    step.add_tasks(Origin::Experiment, vec![spec]);
    step.emit(Event::ExperimentStarted { id, task });
}

pub(super) fn follow_up_on_questions(step: &mut Step) {
    raise_again(step);
    settle_decided_questions(step);
    recall_answered_tasks(step);
}

/// Has a task that is about to be called wait again for its open questions, as after a takeover or a rewind. Stopping it
/// and starting it again is no way past a hard gate either.
fn raise_again(step: &mut Step) {
    let run = step.run();
    let mut events = Vec::new();
    for (id, asked) in run.questions().all() {
        if (asked.is_open() || asked.is_unanswered_hard_gate())
            && run.tasks().phase(&asked.task) == Some(Phase::Pending)
        {
            let question = Box::new(asked.question.clone());
            events.push(Event::QuestionRaised {
                id: id.clone(),
                task: asked.task.clone(),
                question,
                gates: asked.gates.clone(),
            });
        }
    }
    step.emit_all(events);
}

/// Answers the open questions that an experiment, or the answer to the same question elsewhere, has since decided.
fn settle_decided_questions(step: &mut Step) {
    let run = step.run();
    let mut events = Vec::new();
    for (id, asked) in run.questions().all().filter(|(_, asked)| asked.is_open() && asked.gates.is_empty()) {
        if let Some((by, answer)) = later_decision(run, asked, step.world.now) {
            events.push(Event::QuestionAnswered { id: id.clone(), step: by, answer, via: None });
        }
    }
    step.emit_all(events);
}

fn later_decision(run: &Run, asked: &AskedQuestion, now: Timestamp) -> Option<(DecisionStep, String)> {
    if let Some(finding) = asked.experiment.as_ref().and_then(|task| run.tasks().get(task)?.output.as_deref()) {
        return Some((DecisionStep::Experiment, text::head(finding, run.config().limits.output_chars)));
    }
    let in_run = earlier_answer(run, &asked.question)?;
    let known = Known { in_run: Some(&in_run), memory: &[], now, experimented: true };
    match decisions::decide(&asked.question, &run.config().decisions, &known) {
        Ruling::Decided { step: DecisionStep::ThisRun, answer } => Some((DecisionStep::ThisRun, answer)),
        Ruling::Decided { .. } | Ruling::Experiment | Ruling::Ask { .. } => None,
    }
}

fn recall_answered_tasks(step: &mut Step) {
    let run = step.run();
    let has_open_question =
        |task: &TaskId| run.questions().all().any(|(_, asked)| asked.task == *task && asked.is_open());
    let answered = run.tasks().asking().filter(|task| !task.is_taken_over && !has_open_question(task.id()));
    step.emit_all(answered.map(|task| Event::TaskRecalled { task: task.id().clone() }).collect());
}

/// The user's answer.
pub(super) fn answer(step: &mut Step, question: WaitId, text: String, via: FrontEnd) -> Result<(), Refused> {
    let Some(asked) = step.run().questions().get(&question) else { return Err(Refused::UnknownQuestion { question }) };
    if let Some(given) = &asked.answer {
        return Err(Refused::AlreadyAnswered { question, answer: given.text.clone() });
    }
    if asked.is_dropped {
        return Err(Refused::QuestionIsClosed { question, task: asked.task.clone() });
    }
    if !asked.gates.is_empty() && !via.is_person() {
        return Err(Refused::HardGateNeedsPerson { question, gates: asked.gates.clone() });
    }
    if text.trim().is_empty() {
        return Err(Refused::EmptyAnswer);
    }
    step.emit(Event::QuestionAnswered { id: question, step: DecisionStep::User, answer: text, via: Some(via) });
    guards::continue_run(step);
    Ok(())
}

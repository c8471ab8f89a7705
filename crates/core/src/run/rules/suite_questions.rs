//! Asking about old failures and empty suites, and remembering the answers for the repository.

use super::{
    guards,
    secrets::{NO, YES, is_yes},
    step::Step,
};
use crate::{
    approval::FrontEnd,
    cause::{Refused, SuiteQuestion, Wait, WaitCause},
    decisions::Scope,
    run::{event::Event, state::Run},
};
use greenrail_types::{ids::WaitId, test_results::TestName};

/// The start of the key under which the answer about one failing test is remembered. Its name follows.
const OLD_FAILURE: &str = "old-failure/";
const NO_TESTS: &str = "no-tests";

pub(super) fn wait(run: &Run) -> Option<Wait> {
    let asked = run.suite_questions().open()?;
    Some(Wait::new(WaitCause::Suite { id: asked.id.clone(), question: asked.question.clone() }))
}

/// One question is open at a time. Whoever has another asks again after the answer.
pub(super) fn ask(step: &mut Step, question: SuiteQuestion) {
    let questions = step.run().suite_questions();
    if questions.open().is_none() {
        step.emit(Event::SuiteAsked { id: questions.next_id(), question });
    }
}

/// The keys under which to remember the answer to a question, each with the part of the question that it stands for.
pub fn answers_to_remember(run: &Run, id: &WaitId) -> Vec<(String, SuiteQuestion)> {
    match run.suite_questions().get(id).map(|asked| &asked.question) {
        Some(SuiteQuestion::OldFailures { tests }) => {
            let one = |test: &TestName| {
                (format!("{OLD_FAILURE}{test}"), SuiteQuestion::OldFailures { tests: vec![test.clone()] })
            };
            tests.iter().map(one).collect()
        }
        Some(question @ SuiteQuestion::NoTests { .. }) => vec![(NO_TESTS.to_owned(), question.clone())],
        None => Vec::new(),
    }
}

/// Takes over the answers of earlier runs, at the start of a run. That a test belonged to an earlier goal, or that an
/// earlier agent had to write the first tests, says nothing about this run.
pub(super) fn recall(step: &mut Step) {
    let now = step.world.now;
    let valid = step.world.memory.iter().filter(|it| it.scope == Scope::Repo && it.expires.is_none_or(|end| now < end));
    let not_in_goal = valid.clone().filter(|it| it.answer == NO).filter_map(|it| it.key.strip_prefix(OLD_FAILURE));
    let tests: Vec<_> = not_in_goal.map(TestName::new).collect();
    if !tests.is_empty() {
        step.emit(Event::SuiteDecided { question: SuiteQuestion::OldFailures { tests }, is_yes: false, via: None });
    }
    if valid.clone().any(|it| it.key == NO_TESTS && it.answer == YES) {
        let question = SuiteQuestion::NoTests { checks: Vec::new() };
        step.emit(Event::SuiteDecided { question, is_yes: true, via: None });
    }
}

pub(super) fn answer(step: &mut Step, id: WaitId, text: &str, via: FrontEnd) -> Result<(), Refused> {
    let Some(asked) = step.run().suite_questions().get(&id) else {
        return Err(Refused::UnknownQuestion { question: id });
    };
    if let Some((was_yes, _)) = asked.answer {
        return Err(Refused::AlreadyAnswered { question: id, answer: if was_yes { YES } else { NO }.to_owned() });
    }
    let is_yes = is_yes(text).ok_or(Refused::NotYesOrNo { question: id })?;
    step.emit(Event::SuiteDecided { question: asked.question.clone(), is_yes, via: Some(via) });
    guards::continue_run(step);
    Ok(())
}

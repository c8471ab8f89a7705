//! Asks a person whether the suite may have a secret that greenrail withholds.
//!
//! These questions never take the steps that settle an agent's question. The only answers are a person's, in this run or
//! in an earlier one of the same repository.

use super::{guards, step::Step};
use crate::{
    approval::FrontEnd,
    cause::{MachineFault, Need, Note, Output, Problem, Refused, SignOfNeed, Wait, WaitCause, Warning},
    decisions::{Remembered, Scope},
    run::{
        event::{Event, Status},
        state::Run,
    },
};
use greenrail_types::{ids::WaitId, time::Timestamp, withheld::Withheld};

pub const YES: &str = "yes";
pub const NO: &str = "no";

/// `None` for any answer but a plain yes or no.
pub fn is_yes(answer: &str) -> Option<bool> {
    match answer.trim().to_lowercase().as_str() {
        YES | "y" | "はい" => Some(true),
        NO | "n" | "いいえ" => Some(false),
        _ => None,
    }
}

pub(super) fn wait(run: &Run) -> Option<Wait> {
    let question = run.secrets().open_question()?;
    Some(Wait::new(WaitCause::Secrets { id: question.id.clone(), needs: question.needs.clone() }))
}

/// The secrets among a repository's remembered answers, and whether each is let through.
pub fn remembered_secrets(memory: &[Remembered], now: Timestamp) -> Vec<(Withheld, bool)> {
    let valid = memory.iter().filter(|it| it.scope == Scope::Repo && it.expires.is_none_or(|end| now < end));
    valid.filter_map(|it| Some((Withheld::from_key(&it.key)?, is_yes(&it.answer)?))).collect()
}

/// Takes over the answers of earlier runs, at the start of a run.
pub(super) fn recall(step: &mut Step) {
    let answers = remembered_secrets(step.world.memory, step.world.now);
    for allowed in [true, false] {
        let secrets: Vec<_> = answers.iter().filter(|it| it.1 == allowed).map(|(secret, _)| secret.clone()).collect();
        if !secrets.is_empty() {
            decide(step, secrets, allowed, None);
        }
    }
}

fn decide(step: &mut Step, secrets: Vec<Withheld>, allowed: bool, via: Option<FrontEnd>) {
    step.emit(Event::SecretsDecided { secrets: secrets.clone(), allowed, via });
    if allowed {
        step.note(Note::SecretsAllowed { secrets });
    } else if via.is_some() {
        warn_of_refused(step, secrets.iter());
    }
}

fn warn_of_refused<'a>(step: &mut Step, secrets: impl Iterator<Item = &'a Withheld>) {
    let run = step.run();
    let is_told = |secret: &Withheld| {
        run.warnings().iter().any(|it| matches!(it, Warning::RunsWithout { secrets } if secrets.contains(secret)))
    };
    let refused = secrets.filter(|secret| run.secrets().is_allowed(secret) == Some(false) && !is_told(secret));
    let secrets: Vec<_> = refused.cloned().collect();
    if !secrets.is_empty() {
        step.warn(Warning::RunsWithout { secrets });
    }
}

/// Asks about those of `needs` that nobody has decided on. Says whether a question is open, this one or an earlier one.
pub(super) fn ask(step: &mut Step, mut needs: Vec<Need>) -> bool {
    if step.run().secrets().open_question().is_some() {
        return true;
    }
    warn_of_refused(step, needs.iter().flat_map(|need| &need.secrets));
    for need in &mut needs {
        need.secrets.retain(|secret| step.run().secrets().is_allowed(secret).is_none());
    }
    needs.retain(|need| !need.secrets.is_empty());
    if needs.is_empty() {
        return false;
    }
    step.emit(Event::SecretsAsked { id: step.run().secrets().next_id(), needs });
    true
}

/// A test that lacks a secret may skip without a word. So no check or hook starts until it is settled what they get.
pub(super) fn must_ask_first(step: &mut Step) -> bool {
    ask(step, step.run().spec().options.needs.clone())
}

fn need_behind(problem: &Problem) -> Option<Need> {
    let output = problem.output()?;
    let sign = match (problem, output) {
        (_, Output::Setup { .. }) => SignOfNeed::FailedSetup,
        (Problem::CheckCannotRunOnBase { check, .. } | Problem::CheckFailsOnMachine { check }, _) => {
            SignOfNeed::FailedCheck { name: check.name.clone() }
        }
        _ => SignOfNeed::FailedHook,
    };
    match output.fault()? {
        MachineFault::Withheld { secrets } => Some(Need { secrets: secrets.clone(), sign }),
        _ => None,
    }
}

/// Asks about the secrets for want of which something has failed. Says whether a question is open.
pub(super) fn ask_about(step: &mut Step, problem: &Problem) -> bool {
    ask(step, Vec::from_iter(need_behind(problem)))
}

/// Set-up that fails blocks the run. If it lacks a secret, the answer to a question is the way on.
pub(super) fn ask_if_blocked(step: &mut Step) {
    if let Some(problem) = step.run().lifecycle().blocked_on_environment().cloned() {
        ask_about(step, &problem);
    }
}

/// Whether the open question is all that a person has to deal with of this problem.
pub(super) fn is_asking_about(run: &Run, problem: &Problem) -> bool {
    run.secrets().open_question().is_some() && need_behind(problem).is_some()
}

pub(super) fn answer(step: &mut Step, question: WaitId, text: &str, via: FrontEnd) -> Result<(), Refused> {
    let Some(asked) = step.run().secrets().question(&question) else {
        return Err(Refused::UnknownQuestion { question });
    };
    if let Some(given) = asked.answer {
        return Err(Refused::AlreadyAnswered { question, answer: if given { YES } else { NO }.to_owned() });
    }
    if !via.is_person() {
        return Err(Refused::SecretsNeedPerson { question });
    }
    let Some(allowed) = is_yes(text) else { return Err(Refused::NotYesOrNo { question }) };
    decide(step, asked.secrets(), allowed, Some(via));
    if matches!(step.run().status(), Status::Running | Status::Waiting) {
        guards::continue_run(step);
    }
    Ok(())
}

//! The questions that agents have asked, and their answers.

use crate::{approval::FrontEnd, decisions::DecisionStep, result::Question};
use greenrail_types::{
    config::HardGate,
    ids::{TaskId, WaitId},
};
use indexmap::IndexMap;

/// In the order in which they were first asked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Questions(IndexMap<WaitId, AskedQuestion>);

#[derive(Clone, Debug, PartialEq)]
pub struct AskedQuestion {
    pub task: TaskId,
    pub question: Question,
    /// The reasons why only a person may answer. Empty for an ordinary question.
    pub gates: Vec<HardGate>,
    /// The task that tries out its options.
    pub experiment: Option<TaskId>,
    pub answer: Option<Answer>,
    /// Its task was stopped, skipped or repaired by hand. One behind a hard gate opens again if its task goes on.
    pub is_dropped: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub text: String,
    pub step: DecisionStep,
    /// `None` for an automatic answer, and in a journal of format 1.
    pub via: Option<FrontEnd>,
}

impl AskedQuestion {
    pub fn is_open(&self) -> bool {
        self.answer.is_none() && !self.is_dropped
    }

    pub fn is_unanswered_hard_gate(&self) -> bool {
        self.answer.is_none() && !self.gates.is_empty()
    }
}

impl Questions {
    pub fn get(&self, id: &WaitId) -> Option<&AskedQuestion> {
        self.0.get(id)
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = (&WaitId, &AskedQuestion)> {
        self.0.iter()
    }

    /// `d1` for the first question.
    pub(crate) fn next_id(&self) -> WaitId {
        WaitId::new(format!("d{}", self.0.len() + 1))
    }

    pub(super) fn raise(&mut self, id: &WaitId, task: &TaskId, question: &Question, gates: &[HardGate]) {
        let asked = AskedQuestion {
            task: task.clone(),
            question: question.clone(),
            gates: gates.to_vec(),
            experiment: None,
            answer: None,
            is_dropped: false,
        };
        self.0.insert(id.clone(), asked);
    }

    pub(super) fn start_experiment(&mut self, id: &WaitId, experiment: &TaskId) {
        if let Some(asked) = self.0.get_mut(id) {
            asked.experiment = Some(experiment.clone());
        }
    }

    pub(super) fn answer(&mut self, id: &WaitId, answer: Answer) -> Option<&AskedQuestion> {
        let asked = self.0.get_mut(id)?;
        asked.answer = Some(answer);
        Some(asked)
    }

    pub(super) fn drop_those_of(&mut self, task: &TaskId) {
        for asked in self.0.values_mut().filter(|asked| asked.task == *task) {
            asked.is_dropped = true;
        }
    }
}

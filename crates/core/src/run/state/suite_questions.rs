//! What a person has been asked about old failures and empty suites, and what they have said.

use crate::{approval::FrontEnd, cause::SuiteQuestion};
use greenrail_types::{ids::WaitId, test_results::TestName};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SuiteQuestions {
    /// Oldest first. Only the last can be open.
    asked: Vec<AskedSuiteQuestion>,
    count: usize,
    /// For each old failure that was asked about in this run, whether the goal includes it.
    in_goal: BTreeMap<TestName, bool>,
    /// The old failures that were no part of an earlier run's goal.
    remembered: BTreeSet<TestName>,
    may_lack_tests: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AskedSuiteQuestion {
    pub id: WaitId,
    pub question: SuiteQuestion,
    /// Whether it was yes, and where it came from.
    pub answer: Option<(bool, FrontEnd)>,
}

impl SuiteQuestions {
    pub fn all(&self) -> &[AskedSuiteQuestion] {
        &self.asked
    }

    pub fn get(&self, id: &WaitId) -> Option<&AskedSuiteQuestion> {
        self.asked.iter().find(|asked| asked.id == *id)
    }

    pub fn open(&self) -> Option<&AskedSuiteQuestion> {
        self.asked.last().filter(|asked| asked.answer.is_none())
    }

    /// `None` if nobody has said so in this run.
    pub fn is_in_goal(&self, test: &TestName) -> Option<bool> {
        self.in_goal.get(test).copied()
    }

    /// Whether this failure was no part of an earlier run's goal.
    pub fn is_remembered(&self, test: &TestName) -> bool {
        self.remembered.contains(test)
    }

    /// `None` if nobody has said.
    pub fn may_lack_tests(&self) -> Option<bool> {
        self.may_lack_tests
    }

    /// `t1` for the first question. The id of a dropped one is not used again.
    pub(crate) fn next_id(&self) -> WaitId {
        WaitId::new(format!("t{}", self.count + 1))
    }

    pub(super) fn ask(&mut self, id: &WaitId, question: &SuiteQuestion) {
        self.count += 1;
        self.asked.push(AskedSuiteQuestion { id: id.clone(), question: question.clone(), answer: None });
    }

    /// A question lasts only as long as the car or the gate that asked it waits for the answer.
    pub(super) fn drop_open(&mut self) {
        self.asked.pop_if(|asked| asked.answer.is_none());
    }

    pub(super) fn decide(&mut self, question: &SuiteQuestion, is_yes: bool, via: Option<FrontEnd>) {
        if let Some((asked, via)) = self.asked.last_mut().zip(via) {
            asked.answer.get_or_insert((is_yes, via));
        }
        match question {
            SuiteQuestion::OldFailures { tests } if via.is_none() => self.remembered.extend(tests.iter().cloned()),
            SuiteQuestion::OldFailures { tests } => self.in_goal.extend(tests.iter().map(|it| (it.clone(), is_yes))),
            SuiteQuestion::NoTests { .. } => self.may_lack_tests = Some(is_yes),
        }
    }
}

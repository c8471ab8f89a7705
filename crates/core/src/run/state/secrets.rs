//! What a person has been asked about withheld secrets, and what they have said.

use crate::cause::Need;
use greenrail_types::{
    ids::{JobId, WaitId},
    withheld::Withheld,
};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Secrets {
    /// Oldest first. Only the last can be open.
    questions: Vec<SecretsQuestion>,
    /// Whether each is let through.
    decided: BTreeMap<Withheld, bool>,
    /// The first job that started after the latest yes.
    first_informed_job: Option<JobId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SecretsQuestion {
    pub id: WaitId,
    pub needs: Vec<Need>,
    pub answer: Option<bool>,
}

impl SecretsQuestion {
    pub fn secrets(&self) -> Vec<Withheld> {
        self.needs.iter().flat_map(|need| need.secrets.clone()).collect()
    }
}

impl Secrets {
    pub fn question(&self, id: &WaitId) -> Option<&SecretsQuestion> {
        self.questions.iter().find(|question| question.id == *id)
    }

    pub fn open_question(&self) -> Option<&SecretsQuestion> {
        self.questions.last().filter(|question| question.answer.is_none())
    }

    /// `None` if nobody has said.
    pub fn is_allowed(&self, secret: &Withheld) -> Option<bool> {
        self.decided.get(secret).copied()
    }

    pub fn allowed(&self) -> impl Iterator<Item = &Withheld> {
        self.decided.iter().filter(|(_, allowed)| **allowed).map(|(secret, _)| secret)
    }

    /// Whether a person said no in this run, knowing that something fails without the secret.
    pub fn was_refused_despite_failure(&self, secret: &Withheld) -> bool {
        let refused = self.questions.iter().filter(|question| question.answer == Some(false));
        refused.flat_map(|question| &question.needs).any(|need| need.sign.is_failure() && need.secrets.contains(secret))
    }

    /// Whether the job started without a secret that is now let through.
    pub fn is_outdated(&self, job: JobId) -> bool {
        self.first_informed_job.is_some_and(|first| job.0 < first.0)
    }

    /// `s1` for the first question.
    pub(crate) fn next_id(&self) -> WaitId {
        WaitId::new(format!("s{}", self.questions.len() + 1))
    }

    pub(super) fn ask(&mut self, id: &WaitId, needs: &[Need]) {
        self.questions.push(SecretsQuestion { id: id.clone(), needs: needs.to_vec(), answer: None });
    }

    pub(super) fn decide(&mut self, secrets: &[Withheld], allowed: bool, next_job: JobId) {
        if let Some(question) = self.questions.last_mut() {
            question.answer.get_or_insert(allowed);
        }
        self.decided.extend(secrets.iter().map(|secret| (secret.clone(), allowed)));
        if allowed {
            self.first_informed_job = Some(next_job);
        }
    }
}

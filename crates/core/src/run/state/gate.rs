//! Whether the run branch has passed the final gate, and which judge was asked about which patch.

use crate::{
    cause::Failure,
    run::task_kind::{JudgeKind, Subject},
};
use greenrail_types::ids::TaskId;
use std::{
    collections::HashMap,
    mem::{self, Discriminant},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gate {
    state: GateState,
    /// The gate has called a reviewer of changes to tests, and has not passed since.
    suspects_tampering: bool,
    /// The checks, the workspace settings or the tamper guard's findings have changed since the gate last passed.
    has_new_rules: bool,
    /// The internal task that gives each verdict.
    judges: HashMap<VerdictKey, TaskId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum GateState {
    /// The gate has yet to run on the run branch's tip.
    #[default]
    Open,
    Passed,
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct VerdictKey {
    subject: Subject,
    kind: Discriminant<JudgeKind>,
    patch_key: String,
}

impl VerdictKey {
    fn new(subject: &Subject, kind: &JudgeKind, patch_key: &str) -> Self {
        Self { subject: subject.clone(), kind: mem::discriminant(kind), patch_key: patch_key.to_owned() }
    }
}

impl Gate {
    pub fn is_open(&self) -> bool {
        matches!(self.state, GateState::Open)
    }

    /// Whether the run is verified.
    pub fn has_passed(&self) -> bool {
        matches!(self.state, GateState::Passed)
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.state {
            GateState::Failed(failure) => Some(failure),
            GateState::Open | GateState::Passed => None,
        }
    }

    pub fn suspects_tampering(&self) -> bool {
        self.suspects_tampering
    }

    pub fn has_new_rules(&self) -> bool {
        self.has_new_rules
    }

    /// The internal task that was asked for this kind of verdict on this patch.
    pub(crate) fn judge(&self, subject: &Subject, kind: &JudgeKind, patch_key: &str) -> Option<&TaskId> {
        self.judges.get(&VerdictKey::new(subject, kind, patch_key))
    }

    /// Every judge of a subject, with the key of the patch that it was asked about.
    pub(crate) fn judges_of(&self, subject: &Subject) -> impl Iterator<Item = (&str, &TaskId)> {
        let judges = self.judges.iter().filter(move |(key, _)| key.subject == *subject);
        judges.map(|(key, judge)| (key.patch_key.as_str(), judge))
    }

    pub(super) fn pass(&mut self) {
        self.state = GateState::Passed;
        self.suspects_tampering = false;
        self.has_new_rules = false;
    }

    pub(super) fn fail(&mut self, failure: &Failure) {
        self.state = GateState::Failed(failure.clone());
    }

    pub(super) fn reopen(&mut self) {
        self.state = GateState::Open;
    }

    pub(super) fn note_new_rules(&mut self) {
        self.has_new_rules = true;
    }

    pub(super) fn add_judge(&mut self, subject: &Subject, kind: &JudgeKind, patch_key: &str, judge: &TaskId) {
        self.judges.insert(VerdictKey::new(subject, kind, patch_key), judge.clone());
        self.suspects_tampering |= *subject == Subject::Run && matches!(kind, JudgeKind::Tampering { .. });
    }

    /// `is_forgotten` is given the key of a patch, and its judge.
    pub(super) fn forget_verdicts(&mut self, is_forgotten: impl Fn(&str, &TaskId) -> bool) {
        self.judges.retain(|key, judge| !is_forgotten(&key.patch_key, judge));
    }
}

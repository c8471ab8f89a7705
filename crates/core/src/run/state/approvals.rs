//! The approvals that a run needs, and those that it has been given.

use crate::approval::{Approval, FrontEnd};
use greenrail_types::time::Timestamp;

#[derive(Clone, Debug, PartialEq)]
pub struct Approvals {
    required: Vec<Approval>,
    /// Those that were given, and that no later work has voided.
    in_force: Vec<Approval>,
    history: Vec<GivenApproval>,
    /// The commit message of an approved delivery, until the run branch has been squashed with it.
    squash_message: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GivenApproval {
    pub approval: Approval,
    /// `None` in a journal of format 1.
    pub via: Option<FrontEnd>,
    pub at: Timestamp,
}

impl Approvals {
    pub(super) fn new(required: &[Approval]) -> Self {
        Self { required: required.to_vec(), in_force: Vec::new(), history: Vec::new(), squash_message: None }
    }

    /// Whether the run needs this approval and does not have it.
    pub fn is_missing(&self, approval: Approval) -> bool {
        self.required.contains(&approval) && !self.in_force.contains(&approval)
    }

    /// Every approval that was given, oldest first, also those that later work voided.
    pub fn history(&self) -> &[GivenApproval] {
        &self.history
    }

    pub fn squash_message(&self) -> Option<&str> {
        self.squash_message.as_deref()
    }

    pub(super) fn add_to_history(&mut self, given: GivenApproval) {
        self.history.push(given);
    }

    pub(super) fn put_in_force(&mut self, approval: Approval) {
        self.in_force.push(approval);
    }

    pub(super) fn set_squash_message(&mut self, message: Option<String>) {
        self.squash_message = message;
    }

    /// The message of a delivery goes with its approval.
    pub(super) fn void(&mut self, voided: &[Approval]) {
        self.in_force.retain(|approval| !voided.contains(approval));
        if voided.contains(&Approval::Delivery) {
            self.squash_message = None;
        }
    }

    pub(super) fn stop_requiring(&mut self, approval: Approval) {
        self.required.retain(|required| *required != approval);
    }
}

//! What decides whether a run's programs have the whole network.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    /// Whether agents are given text from a ticket or a review, which a stranger may have written.
    pub(super) has_outside_text: bool,
    /// Whether a person has agreed to go on where the network cannot be limited.
    pub(super) may_stay_open: bool,
}

impl Network {
    pub fn has_outside_text(&self) -> bool {
        self.has_outside_text
    }

    pub fn may_stay_open(&self) -> bool {
        self.may_stay_open
    }
}

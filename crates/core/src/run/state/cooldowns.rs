//! The models that this run does not call for a while, because their providers have refused.

use crate::cause::ModelCooldown;

/// Holds at most one cooldown for each model: the latest. One that has run out stays, to show when its outage began.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cooldowns(Vec<ModelCooldown>);

impl Cooldowns {
    pub fn all(&self) -> &[ModelCooldown] {
        &self.0
    }

    pub(super) fn start(&mut self, cooldown: &ModelCooldown) {
        self.0.retain(|known| known.key != cooldown.key);
        self.0.push(cooldown.clone());
    }

    pub(super) fn lift(&mut self, keys: &[String]) {
        self.0.retain(|cooldown| !keys.contains(&cooldown.key));
    }

    /// A cooldown with no end lasts until a person resumes the run.
    pub(super) fn resume(&mut self) {
        self.0.retain(|cooldown| cooldown.until.is_some());
    }
}

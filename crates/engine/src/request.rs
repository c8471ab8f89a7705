//! The commands that a front end sends to the process that holds a run, and its reply.

use greenrail_core::{decisions::Scope, run::Command};
use greenrail_types::time::Millis;
use serde::{Deserialize, Serialize};

/// Commands for a run, from this process or through the store from another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    pub commands: Vec<Command>,
    pub remember: Option<Remember>,
}

impl Request {
    pub(crate) fn aborts(&self) -> bool {
        self.commands.iter().any(|command| matches!(command, Command::Abort { .. }))
    }
}

/// The holder's answer to a [`Request`]: `None` if it was accepted, or else the reason for the refusal.
pub(crate) type Reply = Option<String>;

/// Asks for an answer to be remembered: where it applies, and for how long.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Remember {
    pub scope: Scope,
    pub expires_in: Option<Millis>,
}

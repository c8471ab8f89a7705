//! Judges from an agent's tool calls whether it is making progress or going in circles. New calls are progress.
//! Repeating a call with nothing new in between is not.

use crate::event::ToolCall;
use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
};

/// An agent that makes the same call, and no other, in this many turns in a row is in a loop.
const LOOP_TURNS: u32 = 6;
/// Ten times the default limit on tool calls. Past it, the tracker forgets all calls, to keep its memory bounded.
const REMEMBERED_CALLS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(super) struct ProgressTracker {
    /// The hash of each call, with the value that `new_calls` had when it was last made.
    calls: BTreeMap<u64, u64>,
    /// The hashes of the files and commands that calls were about.
    subjects: BTreeSet<u64>,
    /// How many new calls there have been.
    new_calls: u64,
    /// New calls, files and commands since the last extension.
    gains: u32,
    /// Calls since the last extension that were made again with nothing new in between.
    repeats: u32,
    extended: bool,
    streak: Option<Streak>,
}

/// The latest call, the turn in which it was last made, and in how many turns in a row.
#[derive(Clone, Copy, Debug)]
struct Streak {
    call: u64,
    turn: u32,
    turns: u32,
}

impl ProgressTracker {
    pub(super) fn record(&mut self, call: &ToolCall, turn: u32) {
        if self.calls.len() >= REMEMBERED_CALLS {
            self.calls.clear();
            self.subjects.clear();
        }
        let key = digest((&call.name, &call.detail, call.fingerprint));
        let streak = self.streak.filter(|streak| streak.call == key);
        let turns = streak.map_or(1, |streak| streak.turns.saturating_add(u32::from(streak.turn != turn)));
        self.streak = Some(Streak { call: key, turn, turns });

        let last_made = self.calls.get(&key).copied();
        if last_made.is_none() || (streak.is_none() && may_be_another_edit(call)) {
            let new_subject = self.subjects.insert(digest(&call.detail));
            self.new_calls = self.new_calls.wrapping_add(1);
            self.gains = self.gains.saturating_add(1 + u32::from(new_subject));
        } else if last_made == Some(self.new_calls) {
            self.repeats = self.repeats.saturating_add(1);
        }
        self.calls.insert(key, self.new_calls);
    }

    pub(super) fn is_looping(&self) -> bool {
        self.streak.is_some_and(|streak| streak.turns >= LOOP_TURNS)
    }

    /// Whether there was enough progress since the last extension of the turn limit to earn another. If so, counting
    /// starts again.
    pub(super) fn earn_extension(&mut self) -> bool {
        let earned = self.gains > self.repeats;
        if earned {
            self.gains = 0;
            self.repeats = 0;
            self.extended = true;
        }
        earned
    }

    /// Whether the agent was getting somewhere when it was cut off. Just after an extension nothing has been counted
    /// yet, which does not speak against it.
    pub(super) fn is_making_progress(&self) -> bool {
        self.gains > self.repeats || (self.extended && self.repeats == 0)
    }
}

/// Without a fingerprint, two different edits of one file look the same. They are assumed to differ.
fn may_be_another_edit(call: &ToolCall) -> bool {
    let name = call.name.to_ascii_lowercase();
    call.fingerprint.is_none() && ["edit", "write", "patch"].iter().any(|verb| name.contains(verb))
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
#[test]
fn memory_is_bounded() {
    let mut progress = ProgressTracker::default();
    for n in 0..3 * REMEMBERED_CALLS {
        progress.record(&ToolCall { name: "read".into(), detail: n.to_string(), fingerprint: None }, 0);
        assert!(progress.calls.len().max(progress.subjects.len()) <= REMEMBERED_CALLS);
    }
}

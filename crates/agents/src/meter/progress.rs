//! Whether an agent's tool calls lead anywhere.

use crate::event::ToolCall;
use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
};

/// One call, and no other, in this many turns running is a loop.
const LOOP_TURNS: u32 = 6;
/// Ten times the default ceiling on tool calls. Past it, memory starts afresh.
const REMEMBERED_CALLS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(super) struct Progress {
    /// Each call, with the count of `novelties` when it was last made.
    calls: BTreeMap<u64, u64>,
    /// Files and commands.
    subjects: BTreeSet<u64>,
    novelties: u64,
    /// New calls, files and commands since the last extension.
    gains: u32,
    /// Calls since the last extension that were made again with nothing new in between.
    repeats: u32,
    extended: bool,
    streak: Option<Streak>,
}

/// The latest call, and in how many turns running it was made.
#[derive(Clone, Copy, Debug)]
struct Streak {
    call: u64,
    turn: u32,
    turns: u32,
}

impl Progress {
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
            self.novelties = self.novelties.wrapping_add(1);
            self.gains = self.gains.saturating_add(1 + u32::from(new_subject));
        } else if last_made == Some(self.novelties) {
            self.repeats = self.repeats.saturating_add(1);
        }
        self.calls.insert(key, self.novelties);
    }

    pub(super) fn is_looping(&self) -> bool {
        self.streak.is_some_and(|streak| streak.turns >= LOOP_TURNS)
    }

    /// Spends the progress made since the last extension on another, if there was any.
    pub(super) fn earn_extension(&mut self) -> bool {
        let earned = self.gains > self.repeats;
        if earned {
            self.gains = 0;
            self.repeats = 0;
            self.extended = true;
        }
        earned
    }

    /// For a call that is cut off, perhaps just after an extension.
    pub(super) fn is_under_way(&self) -> bool {
        self.gains > self.repeats || (self.extended && self.repeats == 0)
    }
}

/// Without a fingerprint, two edits of one file look alike. They get the benefit of the doubt.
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
    let mut progress = Progress::default();
    for n in 0..3 * REMEMBERED_CALLS {
        progress.record(&ToolCall { name: "read".into(), detail: n.to_string(), fingerprint: None }, 0);
        assert!(progress.calls.len().max(progress.subjects.len()) <= REMEMBERED_CALLS);
    }
}

//! How long this run's calls and checks have taken, and so how long the next ones will.

use crate::job::Call;
use greenrail_types::{
    check::{Check, CheckKey},
    graph::TaskSpec,
    ids::{RoleName, Tier},
    time::Millis,
};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Durations {
    /// How many calls of each kind were timed, and what they took in all.
    calls: BTreeMap<CallKind, (u64, Millis)>,
    /// The latest pass of each check, and of any.
    checks: HashMap<CheckKey, Millis>,
    latest_check: Option<Millis>,
}

/// Calls that are taken to last alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct CallKind {
    role: RoleName,
    tier: Tier,
    writes: bool,
}

impl CallKind {
    /// How many minutes such a call is assumed to take. Once any call has been timed, only the proportions matter.
    fn guess(&self) -> u64 {
        let by_tier = match self.tier.as_str() {
            "fast" => 1,
            "frontier" => 3,
            _ => 2,
        };
        if self.writes { 3 * by_tier } else { by_tier }
    }
}

impl Durations {
    /// Records how long a call took, and says whether the tasks should be ranked anew. Ranking reads the whole graph, so
    /// it is done only after the 1st, 2nd, 4th, 8th, … call of a kind.
    pub(super) fn time_call(&mut self, call: &Call, took: Millis) -> bool {
        let kind = CallKind { role: call.role.clone(), tier: call.tier.clone(), writes: call.save_as.is_some() };
        let (count, total) = self.calls.entry(kind).or_default();
        *count += 1;
        *total = *total + took;
        count.is_power_of_two()
    }

    /// Records how long a check took to pass, and says whether that is its first time.
    pub(super) fn time_check(&mut self, check: CheckKey, took: Millis) -> bool {
        self.latest_check = Some(took);
        self.checks.insert(check, took).is_none()
    }

    /// What these checks take one after another. One that has not been timed is taken to be like the latest that was.
    pub(super) fn of_checks<'a>(&self, checks: impl IntoIterator<Item = &'a Check>) -> Option<Millis> {
        let took = |check: &Check| self.checks.get(&check.key()).copied().or(self.latest_check);
        checks.into_iter().try_fold(Millis(0), |sum, check| Some(sum + took(check)?))
    }

    /// What a task takes if all goes well: its call, its own checks, and its judge.
    pub(super) fn of_task(&self, task: &TaskSpec) -> Millis {
        let own = CallKind { role: task.role.clone(), tier: task.first_tier(), writes: task.is_changeset() };
        let judge =
            task.judgment.as_ref().map(|by| CallKind { role: by.role.clone(), tier: by.tier.clone(), writes: false });
        let checks = self.of_checks(task.checks.iter().filter(|check| !check.final_only));
        self.of_call(&own) + judge.map(|judge| self.of_call(&judge)).unwrap_or_default() + checks.unwrap_or_default()
    }

    /// The mean of its kind. For a kind that has not been timed, a guess, scaled by how far off the others' were.
    fn of_call(&self, kind: &CallKind) -> Millis {
        let mean = match self.calls.get(kind) {
            Some((count, total)) => total.0 / count,
            None => {
                let guessed: u64 = self.calls.iter().map(|(kind, (count, _))| kind.guess() * count).sum();
                let took = self.calls.values().fold(Millis(0), |sum, (_, total)| sum + *total);
                took.0.saturating_mul(kind.guess()).checked_div(guessed).unwrap_or(Millis::minutes(kind.guess()).0)
            }
        };
        // However quick the calls, a longer chain of them is a longer path.
        Millis(mean.max(1))
    }
}

//! The commits that a run's state names, which git must keep until the run is deleted.

use super::state::Run;
use crate::brief::Range;
use greenrail_types::ids::Oid;
use std::collections::BTreeSet;

impl Run {
    /// The base, each head, the tasks' work and what they merge in, the cars, and both ends of each landing.
    pub fn commits(&self) -> BTreeSet<&Oid> {
        let mut commits = BTreeSet::from([&self.spec.base, &self.head, &self.unlanded_from]);
        let mut ranges: Vec<&Range> = Vec::new();
        commits.extend(&self.spec.target_tip);
        commits.extend(self.tips.keys());
        for task in self.tasks.values() {
            commits.extend(task.work.as_ref().map(|work| &work.commit));
            commits.extend(task.merges());
        }
        commits.extend(self.cars.iter().flat_map(|car| &car.merged).map(|merged| &merged.commit));
        if let Some(landing) = &self.landing {
            commits.extend(&landing.upstream);
            ranges.extend(landing.staged.as_ref().map(|(moved, _)| moved));
        }
        ranges.extend(self.landings.iter().flat_map(|landed| [&landed.moved, &landed.work]));
        commits.extend(ranges.into_iter().flat_map(|range| [&range.from, &range.to]));
        commits
    }
}

//! The repository's checks on the base, which run while the first agents work.

use super::{
    Step,
    checks::{IF_MISTYPED, Verdict, describe, subject},
};
use crate::{
    brief::RedCheck,
    job::{CheckEnd, CheckOutcome},
    run::{
        Approval, Event,
        state::{Run, Trial},
    },
};
use greenrail_types::check::Check;

fn has_run(end: CheckEnd) -> bool {
    matches!(end, CheckEnd::Passed | CheckEnd::Failed)
}

impl Run {
    /// The repository's checks that cars run.
    pub(in crate::run) fn repository_checks(&self) -> impl Iterator<Item = &Check> {
        self.config().checks.iter().filter(|check| !check.final_only)
    }

    fn trial_at_base(&self, check: &Check) -> Trial {
        Trial { tree: self.spec.base_tree.clone(), check: check.key(), restore: None }
    }

    pub(super) fn outcome_at_base(&self, check: &Check) -> Option<&CheckOutcome> {
        self.settled_outcome(&self.trial_at_base(check), self.config().limits.flake_reruns)
    }

    /// The checks that were red on the base, and have passed nowhere since.
    pub(crate) fn red_at_base(&self) -> Vec<RedCheck> {
        let unproven = self.repository_checks().filter(|check| !self.passed_once.contains(&check.key()));
        let red = unproven.filter_map(|check| Some((check, self.trials.get(&self.trial_at_base(check))?)));
        red.map(|(check, tally)| RedCheck { name: check.name.clone(), output: tally.last.output.clone() }).collect()
    }

    /// Only a run that is changing files, or is about to, has use for the base's checks.
    fn wants_base_checks(&self) -> bool {
        if !self.planned {
            return !self.spec.options.read_only;
        }
        !self.awaits(Approval::Plan) && self.roster.unsettled_changesets > 0
    }
}

impl Step<'_> {
    /// A check that could not run on the base halts the run, and is tried again after `resume`. This also applies to
    /// a run that has halted already, or the user would mend the cause and then be told of it once more.
    pub(super) fn mind_base(&mut self) {
        let run = &*self.run;
        let obstacle = run.repository_checks().find_map(|check| {
            let last = &run.trials.get(&run.trial_at_base(check))?.last;
            let may_be_mistyped = last.end == CheckEnd::CannotStart && !run.spec.options.flags.checks.is_empty();
            let way_on = if may_be_mistyped { format!("\n{IF_MISTYPED}") } else { String::new() };
            (!has_run(last.end)).then(|| format!("On the base, {}{way_on}", describe(check, last)))
        });
        if let Some(reason) = obstacle.filter(|_| run.wants_base_checks()) {
            self.emit(Event::VerdictsForgotten { tree: Some(self.run.spec.base_tree.clone()) });
            self.halt(reason);
        }
    }

    pub(super) fn check_base(&mut self) {
        let wanted = self.run.wants_base_checks();
        let job = subject(&self.run.spec.base, &self.run.spec.base_tree);
        for check in self.run.repository_checks().cloned().collect::<Vec<_>>() {
            let tally = self.run.trials.get(&self.run.trial_at_base(&check));
            // A check that was red once is seen through, so that the report can tell red from flaky.
            if !tally.map_or(wanted, |tally| has_run(tally.last.end)) {
                return;
            }
            match self.prove(job(&check), self.run.config().limits.flake_reruns) {
                Verdict::Green => {}
                Verdict::Red(_) => self.warn(format!("check `{}` is red on the base, before any change", check.name)),
                Verdict::Open => return,
            }
        }
    }
}

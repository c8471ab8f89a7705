//! What is known of a check on a tree, and running it until that is settled.

use super::Step;
use crate::{
    failure::{Failure, FailureClass},
    job::{CheckEnd, CheckJob, CheckOutcome, Job},
    run::state::{Run, Trial},
};
use greenrail_types::{check::Check, ids::Oid, text};

/// The way on from a check that could not start.
pub(super) const IF_MISTYPED: &str = "Mend that, and resume. A mistyped check from a graph or --check cannot be changed in \
    this run: start another with the right one.";

/// How a list of checks, or a judge, stands on a tree.
pub(super) enum Verdict {
    Green,
    Red(Failure),
    /// Something has yet to run or to end.
    Open,
}

/// A tree to check, with everything of a [`CheckJob`] but the check.
pub(super) fn subject(commit: &Oid, tree: &Oid) -> impl Fn(&Check) -> CheckJob + use<> {
    let commit = commit.clone();
    let tree = tree.clone();
    move |check| CheckJob {
        check: check.clone(),
        commit: commit.clone(),
        tree: tree.clone(),
        restore: None,
        tasks: Vec::new(),
        behind: Vec::new(),
    }
}

pub(super) fn describe(check: &Check, outcome: &CheckOutcome) -> String {
    let name = &check.name;
    let what = match outcome.end {
        CheckEnd::Passed => format!("check `{name}` passed"),
        CheckEnd::Failed => format!("check `{name}` failed"),
        CheckEnd::TimedOut => format!("check `{name}` ran past its timeout of {}", check.timeout),
        CheckEnd::CannotStart => format!("check `{name}` could not start"),
        CheckEnd::SetupFailed => format!("set-up failed before check `{name}`"),
    };
    format!("{what}\n$ {}\n{}", check.command, outcome.output.trim_end())
}

impl Run {
    /// Whether the check's program is missing from the machine, which is no verdict on a tree. A change could bring
    /// one that is named by its path, or found through a `PATH` that set-up fills. The base has a rule of its own.
    pub(in crate::run) fn is_not_installed(&self, job: &CheckJob, outcome: &CheckOutcome) -> bool {
        let check = &job.check;
        outcome.end == CheckEnd::CannotStart
            && job.tree != self.spec.base_tree
            && !self.passed_once.contains(&check.key())
            && check.command.0.first().is_some_and(|program| !program.contains('/'))
            && [&check.env, &self.config().workspace.env].iter().all(|env| !env.contains_key("PATH"))
    }

    /// The outcome that stands: a pass, or a red that was run again `reruns` times.
    pub(super) fn settled_outcome(&self, trial: &Trial, reruns: u32) -> Option<&CheckOutcome> {
        let tally = self.trials.get(trial)?;
        (tally.last.end == CheckEnd::Passed || tally.reds > reruns).then_some(&tally.last)
    }

    pub(super) fn has_check_slot(&self) -> bool {
        let busy = self.jobs.values().filter(|open| matches!(open.job, Job::Check(_) | Job::Hooks { .. }));
        busy.count() < self.config().run.check_parallel
    }
}

impl Step<'_> {
    /// The verdict of one check. If there is none yet, this starts it when it can.
    pub(super) fn prove(&mut self, job: CheckJob, reruns: u32) -> Verdict {
        let trial = Trial::of(&job);
        match self.run.settled_outcome(&trial, reruns) {
            Some(outcome) if outcome.end == CheckEnd::Passed => Verdict::Green,
            Some(outcome) => {
                let output = text::tail(&outcome.output, self.run.config().limits.output_chars).to_owned();
                let message = describe(&job.check, &CheckOutcome { output, ..outcome.clone() });
                Verdict::Red(Failure::new(FailureClass::CheckFailed, message))
            }
            None => {
                let running = self
                    .run
                    .jobs
                    .values()
                    .any(|open| matches!(&open.job, Job::Check(other) if Trial::of(other) == trial));
                if !running && self.run.has_check_slot() {
                    self.start_job(Job::Check(Box::new(job)));
                }
                Verdict::Open
            }
        }
    }

    /// Runs checks one at a time, up to the first that is red.
    pub(super) fn prove_all(&mut self, checks: &[Check], job: impl Fn(&Check) -> CheckJob) -> Verdict {
        self.prove_each(checks, self.run.config().limits.flake_reruns, job)
    }

    pub(super) fn prove_each(&mut self, checks: &[Check], reruns: u32, job: impl Fn(&Check) -> CheckJob) -> Verdict {
        let mut verdicts = checks.iter().map(|check| self.prove(job(check), reruns));
        verdicts.find(|verdict| !matches!(verdict, Verdict::Green)).unwrap_or(Verdict::Green)
    }

    pub(super) fn note_check(&mut self, job: &CheckJob) {
        let Some(run) = self.run.check_runs.last() else { return };
        if self.run.is_not_installed(job, &run.outcome) {
            let task = job.tasks.first().map(|task| format!(" {task}")).unwrap_or_default();
            self.halt(format!(
                "The {}\n{IF_MISTYPED} greenrail diff {}{task} gives the work so far, for `git apply`.",
                describe(&job.check, &run.outcome),
                self.run.spec.id
            ));
        } else if run.flaky {
            self.warn(format!("check `{}` is flaky: it failed and then passed on the same tree", job.check.name));
        }
    }
}

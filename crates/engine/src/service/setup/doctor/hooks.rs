//! The part of `doctor` that runs the commit hooks, on HEAD with nothing staged.

use super::{
    Findings, Severity, Topic,
    trials::{TrialRunner, reason},
};
use crate::{error::Result, log::OrLog, worker::RunConfig};
use greenrail_core::{
    brief::CommitRange,
    cause::Output,
    job::{HooksJob, HooksOutcome, Job, Outcome},
};
use greenrail_git::Repo;
use greenrail_messages::Describe;
use greenrail_types::{ids::TaskId, role::Roles};

const MESSAGE: &str = "chore: try the commit hooks";

impl TrialRunner<'_> {
    /// Returns false if a signal cut it short.
    pub(super) fn hooks(&self, repo: &Repo, findings: &mut Findings) -> Result<bool> {
        if repo.commit_hooks()?.is_empty() {
            return Ok(true);
        }
        findings.observer.trying("Running the commit hooks");
        let task = TaskId::new("hooks");
        let work = CommitRange { from: self.base.clone(), to: self.base.clone() };
        let job = HooksJob { save_as: self.id.saved_ref(&task, 1), task, work, message: MESSAGE.to_owned() };
        let run_config = RunConfig { config: self.config.clone(), roles: Roles::new(), base: Some(self.base.clone()) };
        let outcome = self.run(Job::Hooks(job), None, run_config);
        let refs: Vec<_> = repo.list_refs(&self.id.refs())?.into_iter().map(|(name, _)| name).collect();
        repo.delete_refs(&refs).or_log("delete the refs of the trial");
        match outcome {
            None => return Ok(false),
            Some(Outcome::Hooks(HooksOutcome::Passed { .. })) => {
                findings.add(Topic::Hooks, Severity::Ok, "the commit hooks pass with nothing staged");
            }
            Some(Outcome::Hooks(HooksOutcome::Failed { output, .. })) => report_failure(&output, findings),
            Some(other) => findings.add(Topic::Hooks, Severity::Problem, reason(other)),
        }
        Ok(true)
    }
}

fn report_failure(output: &Output, findings: &mut Findings) {
    let (severity, text) = match (output, output.fault()) {
        // Set-up has a finding of its own.
        (Output::Setup { .. }, _) => return,
        (_, Some(_)) => (Severity::Problem, "a commit hook cannot work here, so no change can pass it".to_owned()),
        (Output::Hook { hook, .. }, None) if hook == "pre-commit" => (
            Severity::Warning,
            "the pre-commit hook fails with nothing staged; see that a change can pass it".to_owned(),
        ),
        (_, None) => (Severity::Note, format!("a hook refuses the message \"{MESSAGE}\", and may refuse a task's too")),
    };
    findings.with_output(Topic::Hooks, severity, text, &output.in_english());
    if let Some(fault) = output.fault() {
        findings.diagnosis(Topic::Hooks, fault);
    }
}

//! The part of `doctor` that runs the set-up and the repository's checks on the commit at HEAD.

use super::{Findings, Severity, Topic, trials::TrialRunner};
use greenrail_core::{cause::CheckEnd, job::CheckOutcome};
use greenrail_messages::Describe;
use greenrail_types::check::{Argv, Check};

impl TrialRunner<'_> {
    pub(super) fn setup_and_checks(&self, findings: &mut Findings) -> Option<()> {
        let setup: Vec<_> = self.config.workspace.setup.iter().map(|command| format!("`{command}`")).collect();
        if !setup.is_empty() {
            let setup = setup.join(", ");
            findings.observer.trying(&findings.masker.mask(&format!("Setting a workspace up: {setup}")));
            let nothing = Check::new(Argv(["/bin/sh", "-c", ":"].map(String::from).into()));
            let outcome = self.check(&nothing, self.config.clone())?;
            if outcome.end != CheckEnd::Passed {
                let text = "it fails, so no check is tried; fix it, or `setup` in [workspace]";
                self.failed(Topic::Setup, text, &outcome, findings);
                return Some(());
            }
            findings.add(Topic::Setup, Severity::Ok, format!("a workspace is set up by {setup}"));
        }
        if self.config.checks.is_empty() {
            let text =
                "none is given or could be inferred; add [[checks]] to greenrail.toml, or give each run --check CMD";
            findings.add(Topic::Check, Severity::Problem, text);
        }
        for check in &self.config.checks {
            self.try_check(check, findings)?;
        }
        Some(())
    }

    fn try_check(&self, check: &Check, findings: &mut Findings) -> Option<()> {
        let name = &check.name;
        findings.observer.trying(&findings.masker.mask(&format!("Running `{}`", check.command_line())));
        let outcome = self.check(check, self.config.clone())?;
        let text = match outcome.end {
            CheckEnd::Passed => {
                findings.add(Topic::Check, Severity::Ok, format!("`{name}` passes ({})", outcome.took));
                return Some(());
            }
            CheckEnd::Failed | CheckEnd::TimedOut | CheckEnd::CannotStart
                if check.is_optional() && !self.config.checks.iter().all(Check::is_optional) =>
            {
                let text = format!("`{name}` does not pass on HEAD, so a run leaves it out");
                findings.with_output(Topic::Check, Severity::Warning, &text, &outcome.output.in_english());
                return Some(());
            }
            CheckEnd::Failed => format!("`{name}` fails on HEAD, so only a run that fixes it can be verified"),
            CheckEnd::TimedOut => format!("`{name}` ran past {}; give it a longer `timeout`", check.timeout),
            CheckEnd::CannotStart => format!("`{name}` cannot start; fix the cause below, by hand or in `setup`"),
            CheckEnd::SetupFailed => format!("set-up failed before `{name}`, though it had passed; make it repeatable"),
        };
        self.failed(Topic::Check, &text, &outcome, findings);
        Some(())
    }

    fn failed(&self, topic: Topic, text: &str, outcome: &CheckOutcome, findings: &mut Findings) {
        let output = outcome.output.in_english();
        findings.with_output(topic, Severity::Problem, text, &output);
        if let Some(fault) = outcome.output.fault() {
            findings.diagnosis(topic, fault);
        } else if outcome.end != CheckEnd::TimedOut && outcome.end != CheckEnd::CannotStart {
            let hint =
                "A workspace holds committed files only. Name ignored ones that it needs in `copy` in [workspace].";
            findings.add(topic, Severity::Note, hint);
        }
    }
}

//! The part of `doctor` that runs the set-up and the repository's checks on the commit at HEAD.

use super::{Findings, Severity, Topic, trials::TrialRunner};
use greenrail_core::{cause::CheckEnd, job::CheckOutcome};
use greenrail_messages::Describe;
use greenrail_types::{
    check::{Argv, Check},
    test_results::{TestName, TestStatus},
};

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
        let listed = outcome.tests.iter().filter(|listed| !listed.has_load_errors).flat_map(|listed| &listed.tests);
        let red: Vec<_> = listed.filter(|(_, status)| status.is_some_and(TestStatus::is_red)).map(|it| it.0).collect();
        let is_known = |test: &&TestName| self.config.tests.known_failures.iter().any(|known| test.is_meant_by(known));
        let text = match outcome.end {
            CheckEnd::Passed => {
                findings.add(Topic::Check, Severity::Ok, format!("`{name}` passes ({})", outcome.took));
                return Some(());
            }
            CheckEnd::Failed if !red.is_empty() && red.iter().all(is_known) => {
                let text = format!("`{name}` fails only tests in `known_failures` ({})", outcome.took);
                findings.add(Topic::Check, Severity::Ok, text);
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
        if !red.is_empty() && outcome.output.fault().is_none() {
            let names = serde_json::json!(red);
            let offer = format!("If no goal has to fix these tests, put this under [tests]: known_failures = {names}");
            findings.add(Topic::Check, Severity::Note, offer);
        }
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

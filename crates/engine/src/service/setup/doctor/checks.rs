//! Trying the set-up and the repository's checks on the commit at HEAD.

use super::{Findings, Severity, Topic, trials::TrialRunner};
use greenrail_core::job::{CheckEnd, CheckOutcome};
use greenrail_types::{
    check::{Argv, Check},
    config::SandboxMode,
    keywords::contains_any,
};

impl TrialRunner<'_> {
    pub(super) fn setup_and_checks(&self, notes: &mut Findings) -> Option<()> {
        let setup: Vec<_> = self.config.workspace.setup.iter().map(|command| format!("`{command}`")).collect();
        if !setup.is_empty() {
            let setup = setup.join(", ");
            notes.observer.trying(&notes.masker.mask(&format!("Setting a workspace up: {setup}")));
            let nothing = Check::new(Argv(["/bin/sh", "-c", ":"].map(String::from).into()));
            let outcome = self.check(&nothing, self.config.clone())?;
            if outcome.end != CheckEnd::Passed {
                let text = "it fails, so no check is tried; mend it, or `setup` in [workspace]";
                self.failed(Topic::Setup, text, &outcome, notes);
                return Some(());
            }
            notes.add(Topic::Setup, Severity::Ok, format!("a workspace is set up by {setup}"));
        }
        if self.config.checks.is_empty() {
            let text =
                "none is given or could be inferred; add [[checks]] to greenrail.toml, or give each run --check CMD";
            notes.add(Topic::Check, Severity::Problem, text);
        }
        self.config.checks.iter().try_for_each(|check| self.try_check(check, notes))
    }

    fn try_check(&self, check: &Check, notes: &mut Findings) -> Option<()> {
        let name = &check.name;
        notes.observer.trying(&notes.masker.mask(&format!("Running `{}`", check.command)));
        let outcome = self.check(check, self.config.clone())?;
        let text = match outcome.end {
            CheckEnd::Passed => {
                notes.add(Topic::Check, Severity::Ok, format!("`{name}` passes ({})", outcome.took));
                return Some(());
            }
            CheckEnd::Failed => format!("`{name}` fails on HEAD, so only a run that mends it can be verified"),
            CheckEnd::TimedOut => format!("`{name}` ran past {}; give it a longer `timeout`", check.timeout),
            CheckEnd::CannotStart => format!("`{name}` cannot start; mend the cause below, by hand or in `setup`"),
            CheckEnd::SetupFailed => format!("set-up failed before `{name}`, though it had passed; make it repeatable"),
        };
        self.failed(Topic::Check, &text, &outcome, notes);
        Some(())
    }

    fn failed(&self, topic: Topic, text: &str, outcome: &CheckOutcome, notes: &mut Findings) {
        notes.with_output(topic, Severity::Problem, text, &outcome.output);
        let denials = ["permission denied", "operation not permitted", "eacces"];
        let hint = if self.config.sandbox.mode != SandboxMode::Off && contains_any(&outcome.output, denials) {
            "The sandbox may have refused a write. Point the program at $TMPDIR, or add the path to `writable` in [sandbox]."
        } else {
            "A workspace holds committed files only. Name ignored ones that it needs, such as .env, in `copy` in [workspace]."
        };
        if outcome.end != CheckEnd::TimedOut && outcome.end != CheckEnd::CannotStart {
            notes.add(topic, Severity::Note, hint);
        }
    }
}

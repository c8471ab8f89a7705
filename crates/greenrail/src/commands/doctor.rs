//! The `doctor` command, which tests whether a run could work in this repository on this machine.

use crate::{
    context::Context,
    document::{Document, Style},
    exit::{Error, Exit, Result},
    output, pages,
};
use greenrail_engine::{DoctorObserver, Finding, Kind, Severity, SignIn};
use serde_json::json;

/// Say what would stop a run here, and how to fix it
#[derive(clap::Args)]
#[command(after_help = "It runs the set-up and the checks in a workspace, inside the sandbox, and asks each agent's \
    cheapest model for one word, which its provider charges for. It exits with 1 if it finds a problem.")]
pub(crate) struct DoctorArgs {
    /// Call no model, and so spend nothing; the sign-in is then not proven
    #[arg(long)]
    no_calls: bool,
}

/// Collects the findings, and prints each as it comes, because checks can take minutes.
struct FindingPrinter {
    json: bool,
    all: Vec<Finding>,
}

impl DoctorObserver for FindingPrinter {
    fn found(&mut self, finding: Finding) {
        // If stdout is broken, printing the summary at the end fails too, and that error reaches the user.
        if !self.json
            && let Err(error) = output::document(&pages::setup::finding(&finding))
        {
            tracing::debug!(?error, "cannot print a finding");
        }
        self.all.push(finding);
    }

    fn trying(&mut self, what: &str) {
        output::document_to_stderr(&Document::line(Style::Faint.on(format!("{:<24}{what}", "…"))));
    }
}

impl DoctorArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let sign_in = if self.no_calls { SignIn::Look } else { SignIn::Call };
        let mut findings = FindingPrinter { json: context.json, all: Vec::new() };
        let has_finished = context.signals.deferred(|| context.service.doctor(sign_in, &mut findings))?;
        if !has_finished {
            return Err(Error::failed(
                Kind::Interrupted,
                "doctor was interrupted, and has stopped what it started; run it again",
            ));
        }
        let problems = findings.all.iter().filter(|finding| finding.severity == Severity::Problem).count();
        context
            .show(&json!({"ok": problems == 0, "findings": findings.all}), || pages::setup::doctor_summary(problems))?;
        Ok(if problems == 0 { Exit::Done } else { Exit::Failed })
    }
}

//! `doctor`.

use crate::{
    context::Context,
    document::{Document, Style},
    exit::{Exit, Result},
    output, pages,
};
use greenrail_engine::{DoctorObserver, Finding, Severity, SignIn};
use serde_json::json;

/// Say what would stop a run here, and how to mend it
#[derive(clap::Args)]
#[command(after_help = "It runs the set-up and the checks in a workspace, inside the sandbox, and asks each agent's \
    cheapest model for one word, which its provider charges for. It exits with 1 if it finds a problem.")]
pub(crate) struct DoctorArgs {
    /// Call no model, and so spend nothing; the sign-in is then not proven
    #[arg(long)]
    no_calls: bool,
}

/// Shows each finding as it comes, since checks can take minutes.
struct Findings {
    json: bool,
    all: Vec<Finding>,
}

impl DoctorObserver for Findings {
    fn found(&mut self, finding: Finding) {
        if !self.json {
            // If stdout fails, so does the verdict, which reports it.
            let _ = output::document(&pages::setup::finding(&finding));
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
        let mut findings = Findings { json: context.json, all: Vec::new() };
        if !context.signals.deferred(|| context.service.doctor(sign_in, &mut findings))? {
            return Err(crate::exit::Error::new(
                Exit::Interrupted,
                "doctor was interrupted, and has stopped what it started; run it again",
            ));
        }
        let problems = findings.all.iter().filter(|finding| finding.severity == Severity::Problem).count();
        context.show(&json!({"ok": problems == 0, "findings": findings.all}), || pages::setup::verdict(problems))?;
        Ok(if problems == 0 { Exit::Done } else { Exit::Failed })
    }
}

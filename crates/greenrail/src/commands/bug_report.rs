//! `bug-report`: writes one masked file about a run, to attach to an issue.

use super::WhichRun;
use crate::{
    context::Context,
    document::{Document, Section},
    exit::{Exit, Result},
};
use std::path::PathBuf;

/// Write one masked file about a run, to attach to an issue
#[derive(clap::Args)]
#[command(after_help = "The file holds versions, the sandbox, the run's configuration, status, events and log, and
the end of what its failed jobs printed. Nothing is sent anywhere. Read it before you share it.

Examples:
  greenrail bug-report
  greenrail bug-report RUN --output report.txt")]
pub(crate) struct BugReportArgs {
    #[command(flatten)]
    run: WhichRun,
    /// Write to FILE, which must not exist [default: greenrail-bug-report-RUN.txt]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl BugReportArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        let report = context.service.write_bug_report(&id, self.output.as_deref())?;
        context.show(&report, || {
            let mut section = Section::default();
            section.line(format!("Wrote {}, with these sections:", report.path.display()));
            for heading in &report.sections {
                section.item(heading.as_str());
            }
            section.line("Known secrets are masked, but it may quote your code. Read it before you share it.");
            Document::of([section])
        })
    }
}

//! The commands that prepare a repository: `init` writes its configuration, and `trust` accepts its sensitive settings.

use crate::{
    context::Context,
    document::{Document, Style},
    exit::{Error, Exit, Result},
    output, pages, tty,
};
use greenrail_engine::{Existing, Kind};
use std::path::PathBuf;

/// Find agents, checks and set-up, and write greenrail.toml
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail init --dry-run
  greenrail init && greenrail doctor
  greenrail init --import ~/src/ludi-agent-kit")]
pub(crate) struct InitArgs {
    /// Take models, roles, checks and policy from Codex Orchestrator, ludi-agent-kit or pi-orchestrator: from these
    /// files or folders, or else from their usual places
    #[arg(long, value_name = "PATH", num_args = 0..)]
    import: Option<Vec<PathBuf>>,
    /// Replace the files that are there, and keep a copy of each
    #[arg(long)]
    force: bool,
    /// Print the files, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl InitArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let existing = if self.dry_run {
            Existing::Preview
        } else if self.force {
            Existing::Replace
        } else {
            Existing::Refuse
        };
        let init = context.service.init(existing, self.import.as_deref())?;
        context.show(&init, || if self.dry_run { pages::setup::init_preview(&init) } else { pages::setup::init(&init) })
    }
}

/// Accept this repository's sensitive settings, as they are now
#[derive(clap::Args)]
#[command(after_help = "These settings can run programs, widen the sandbox or send secrets elsewhere, so they count \
    only once you have accepted them. At a terminal you are asked first. An edit to one has to be accepted again.")]
pub(crate) struct TrustArgs {
    /// Show them, and accept nothing
    #[arg(long)]
    dry_run: bool,
}

impl TrustArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let mut request = context.service.trust_request()?;
        if self.dry_run || request.files.iter().all(|file| file.trusted) {
            return context.show(&request, || pages::setup::trust_request(&request));
        }
        let is_asked = !context.json && tty::can_prompt();
        if is_asked {
            output::document_to_stderr(&pages::setup::trust_request(&request));
            output::to_stderr(
                "\nThese can raise or hide spending, run programs, widen the sandbox or send secrets elsewhere. Trust them? [y/N] ",
            );
            if !user_says_yes() {
                return Err(Error::failed(
                    Kind::NotConfirmed,
                    "nothing was trusted, so runs go without these settings; to accept them, run greenrail trust again",
                ));
            }
        }
        context.service.trust(&mut request)?;
        context.show(&request, || {
            let mut page = if is_asked { Document::default() } else { pages::setup::trust_request(&request) };
            let done = Style::Good.on("Trusted. An edit to any of these has to be accepted again.");
            page.sections.extend(Document::line(done).sections);
            page
        })
    }
}

/// Reads one line from the terminal. A line that cannot be read counts as no.
pub(super) fn user_says_yes() -> bool {
    let mut answer = String::new();
    if let Err(error) = std::io::stdin().read_line(&mut answer) {
        tracing::debug!(%error, "cannot read the answer from the terminal");
        return false;
    }
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

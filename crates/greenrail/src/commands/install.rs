//! The `install` command, which sets up pi, Claude Code or Codex to use greenrail.

use crate::{
    assistants::{Assistant, Edited, Installed, Outcome},
    context::Context,
    document::{Document, Section, Style},
    exit::{Error, Exit, Result},
};
use clap::ValueEnum;
use greenrail_engine::Kind;
use std::collections::BTreeSet;

/// Give your assistants the skill, and pi its extension
#[derive(clap::Args)]
#[command(after_help = "Run it again after you update or move greenrail. A file that you have edited is kept.

Examples:
  greenrail install
  greenrail install pi codex")]
pub(crate) struct InstallArgs {
    /// Which ones [default: those that have a folder of settings]
    #[arg(value_name = "ASSISTANT", ignore_case = true)]
    assistants: Vec<Assistant>,
    /// Replace files that you have edited, and keep a copy of each
    #[arg(long)]
    force: bool,
}

impl InstallArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let mut assistants = BTreeSet::from_iter(self.assistants);
        if assistants.is_empty() {
            let is_used = |assistant: &&Assistant| assistant.folder().is_ok_and(|folder| folder.is_dir());
            assistants.extend(Assistant::value_variants().iter().filter(is_used));
        }
        if assistants.is_empty() {
            return Err(Error::refused(
                Kind::NoAgent,
                "found no settings of pi, Claude Code or Codex; name yours, as in greenrail install pi",
            ));
        }
        let edited = if self.force { Edited::Replace } else { Edited::Keep };
        let mut files = Vec::new();
        for assistant in &assistants {
            files.extend(assistant.install(edited)?);
        }
        context.show(&files, || Document::of(assistants.iter().map(|assistant| section(*assistant, &files))))
    }
}

/// Lists what was done with one assistant's files, and what the user should do next.
fn section(assistant: Assistant, files: &[Installed]) -> Section {
    let (name, next) = match assistant {
        Assistant::Pi => ("pi", "Start pi, or type /reload in it. Then try /orchestrate."),
        Assistant::Claude => ("Claude Code", "For the tools, run: claude mcp add greenrail -- greenrail mcp"),
        Assistant::Codex => ("Codex", "For the tools, run: codex mcp add greenrail -- greenrail mcp"),
    };
    let row = |file: &Installed| {
        let (outcome, note) = match file.outcome {
            Outcome::Created => (Style::Good.on("created"), ""),
            Outcome::Updated => (Style::Good.on("updated"), ""),
            Outcome::Unchanged => (Style::Faint.on("unchanged"), ""),
            Outcome::Kept => (Style::Warning.on("kept"), ": you have edited it; --force replaces it and keeps a copy"),
            Outcome::Replaced => (Style::Warning.on("replaced"), ": yours is now "),
        };
        let copy = file.copy.as_deref().unwrap_or("".as_ref());
        vec![outcome, format!("{}{note}{}", file.path.display(), copy.display()).into()]
    };
    let mut section = Section::new(name);
    section.table(&[], files.iter().filter(|file| file.assistant == assistant).map(row));
    section.line(next);
    section
}

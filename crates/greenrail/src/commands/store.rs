//! The `store` command, which copies this machine's SQLite store to a shared PostgreSQL store.

use crate::{
    context::Context,
    document::{Document, Section},
    exit::{Exit, Result},
};
use greenrail_engine::StoreCopy;

/// Bring this machine's history to the shared store, in PostgreSQL
#[derive(clap::Args)]
#[command(after_help = "Examples:
  export GREENRAIL_STORE=postgres://greenrail@db.example.com/greenrail
  greenrail store copy")]
pub(crate) struct StoreArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Copy runs, remembered answers and model health from SQLite to the shared store; safe to repeat
    Copy,
}

impl StoreArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let Action::Copy = self.action;
        let copy = context.service.copy_store()?;
        context.show(&copy, || summary(&copy))?;
        Ok(if copy.left_out.is_empty() { Exit::Done } else { Exit::Failed })
    }
}

fn summary(StoreCopy { to, copied, already_there, left_out, answers }: &StoreCopy) -> Document {
    let mut section = Section::default();
    section.line(format!("Copied to {to}"));
    section.item(format!("runs: {} copied, {} already there", copied.len(), already_there.len()));
    section.item(format!("remembered answers: {answers} copied"));
    for run in left_out {
        section.item(format!("{} was left out: {}", run.id, run.reason));
    }
    Document::of([section])
}

//! The `repo` command, which manages the list of repositories that `serve` and `mcp` may use.

use crate::{
    context::Context,
    document::{Document, Section},
    exit::{Exit, Result},
};
use greenrail_engine::{NewRepository, Reach, Repository};
use greenrail_types::text;
use std::path::PathBuf;

/// Register the repositories that serve and mcp may use
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail repo add --name shop --path ~/src/shop --default-branch main")]
pub(crate) struct RepoArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Let clients of serve and mcp start runs in a repository
    Add {
        /// What clients call it
        #[arg(long)]
        name: String,
        /// Its checkout
        #[arg(long)]
        path: PathBuf,
        /// The branch that runs start from and land on [default: whichever is checked out]
        #[arg(long, value_name = "BRANCH")]
        default_branch: Option<String>,
        /// A JSON list of checks, beside those of its own configuration; it is copied now
        #[arg(long, value_name = "FILE")]
        verification_config: Option<PathBuf>,
    },
    /// List the registered repositories
    List,
    /// Unregister one; its files and runs stay
    Remove {
        /// Its name in the list
        name: String,
    },
}

impl RepoArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        match self.action {
            Action::Add { name, path, default_branch, verification_config: checks_file } => {
                let added =
                    context.service.add_repository(NewRepository { name, path, default_branch, checks_file })?;
                context.show(&added, || table(std::slice::from_ref(&added)))
            }
            Action::List => {
                let all = context.service.repositories(Reach::Registered)?;
                context.show(&all, || table(&all))
            }
            Action::Remove { name } => {
                context.service.remove_repository(&name)?;
                context.show(&serde_json::json!({ "removed": name }), || Document::line(format!("Removed {name}.")))
            }
        }
    }
}

fn table(repositories: &[Repository]) -> Document {
    if repositories.is_empty() {
        return Document::line("No repository is registered. Add one with greenrail repo add --name NAME --path PATH.");
    }
    let row = |it: &Repository| {
        let checks = text::list(it.checks.iter().map(|check| &check.name));
        [it.name.clone(), it.path.clone(), it.default_branch.clone().unwrap_or_default(), checks].map(Into::into).into()
    };
    let mut section = Section::default();
    section.table(&["name", "path", "branch", "checks"], repositories.iter().map(row));
    Document::of([section])
}

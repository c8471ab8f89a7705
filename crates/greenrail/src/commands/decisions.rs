//! The commands for agents' questions: `decisions` lists them, `answer` answers one, and `memory` manages the
//! remembered answers.

use super::send::DetachFlag;
use crate::{
    context::Context,
    document::Document,
    exit::{Exit, Result},
    pages,
};
use greenrail_core::{approval::FrontEnd, decisions::Scope, run::Command};
use greenrail_engine::{OpenDecision, Remember, RunScope};
use greenrail_input::parse_duration;
use greenrail_types::{ids::WaitId, time::Millis};

/// List the questions that wait for you
#[derive(clap::Args)]
pub(crate) struct DecisionsArgs {
    /// A run's id, or a unique prefix of it [default: all of this repository's runs]
    run: Option<String>,
    /// List every repository's questions
    #[arg(long, conflicts_with = "run")]
    all: bool,
}

impl DecisionsArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let only = self.run.map(|name| context.service.resolve(Some(&name))).transpose()?;
        let (open, unreadable) = match only {
            Some(id) => (OpenDecision::all_of(context.service.report(&id)?.run), Vec::new()),
            None => context.service.decisions(RunScope::all_if(self.all))?,
        };
        crate::output::document_to_stderr(&pages::lists::unreadable_runs(&unreadable));
        context.show(&open, || pages::lists::decisions(&open))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RememberScope {
    Repo,
    Project,
    Global,
    No,
}

/// Answer a question, and carry on
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail answer RUN d1 \"Use SQLite\" --remember project --expires 30d")]
pub(crate) struct AnswerArgs {
    /// A run's id, or a unique prefix of it
    run: String,
    /// The question's id, such as d1, as greenrail decisions lists it
    decision: String,
    /// An option or your own words, which reach the agent as they are
    #[arg(allow_negative_numbers = true)]
    text: String,
    /// Where the answer also settles later questions like this one
    #[arg(long, value_name = "SCOPE", default_value = "repo", ignore_case = true)]
    remember: RememberScope,
    /// Forget the answer after this long, such as 30d
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    expires: Option<Millis>,
    #[command(flatten)]
    detach: DetachFlag,
}

impl AnswerArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let scope = match self.remember {
            RememberScope::Repo => Some(Scope::Repo),
            RememberScope::Project => Some(Scope::Project),
            RememberScope::Global => Some(Scope::Global),
            RememberScope::No => None,
        };
        let remember = scope.map(|scope| Remember { scope, expires_in: self.expires });
        let command =
            Command::Answer { decision: WaitId::new(self.decision), text: self.text, via: FrontEnd::CommandLine };
        self.detach.send(context, &context.service.resolve(Some(&self.run))?, command, remember)
    }
}

/// List or forget remembered answers
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail memory
  greenrail memory forget 3")]
pub(crate) struct MemoryArgs {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the remembered answers, oldest first (the default)
    List,
    /// Forget one, so that its question is asked again
    Forget {
        /// Its number in the list
        id: i64,
    },
}

impl MemoryArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        if let Some(Action::Forget { id }) = self.action {
            context.service.forget(id)?;
            return context
                .show(&serde_json::json!({ "forgotten": id }), || Document::line(format!("Forgot answer {id}.")));
        }
        let answers = context.service.memories()?;
        context.show(&answers, || pages::lists::memories(&answers))
    }
}

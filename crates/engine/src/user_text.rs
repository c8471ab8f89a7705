//! Masks the secrets in what a user writes. That text goes into the store, which others may share, and from there into
//! prompts, reports and commit messages.

use crate::{dotenv, environment::Environment, log::OrLog};
use greenrail_core::{cause::AbortReason, run::Command};
use greenrail_exec::Masker;
use greenrail_git::Repo;
use greenrail_types::{config::Config, graph::Graph};
use std::path::Path;

/// The secrets in the environment, the configuration and the `.env` files that are copied.
pub(crate) fn known_secrets(checkout: &Path, repo: Option<&Repo>, config: &Config) -> Vec<String> {
    let mut secrets = Environment::for_lookups(checkout, config).secrets;
    if let Some(repo) = repo {
        // A job reports it if the files cannot be listed.
        let files = dotenv::find(repo, &config.workspace.copy).or_log("list the .env files");
        secrets.extend(dotenv::secrets_in(repo, &files.unwrap_or_default()));
    }
    secrets
}

pub(crate) fn masker(repo: &Repo, config: &Config) -> Masker {
    Masker::new(known_secrets(repo.root(), Some(repo), config))
}

pub(crate) fn mask<'a>(texts: impl IntoIterator<Item = &'a mut String>, masker: &Masker) {
    for text in texts {
        *text = masker.mask(text);
    }
}

pub(crate) fn in_graph(graph: &mut Graph) -> Vec<&mut String> {
    let mut texts = vec![&mut graph.goal];
    texts.extend(graph.final_judgment.as_mut().map(|judgment| &mut judgment.criterion));
    for task in &mut graph.tasks {
        texts.push(&mut task.requirements);
        texts.extend(&mut task.deliverable);
        texts.extend(&mut task.acceptance);
        texts.extend(task.judgment.as_mut().map(|judgment| &mut judgment.criterion));
    }
    texts
}

pub(crate) fn in_commands(commands: &mut [Command]) -> Vec<&mut String> {
    commands.iter_mut().flat_map(in_command).collect()
}

fn in_command(command: &mut Command) -> Vec<&mut String> {
    match command {
        Command::Followup { text, .. }
        | Command::FollowupNow { text, .. }
        | Command::Answer { text, .. }
        | Command::Abort { reason: AbortReason::Given(text), .. } => vec![text],
        Command::Retry { requirements: text, .. } | Command::Approve { message: text, .. } => text.iter_mut().collect(),
        Command::Review(review) => {
            let of_comments = review.comments.iter_mut().flat_map(|it| [&mut it.text, &mut it.code]);
            of_comments.chain([&mut review.note]).collect()
        }
        Command::Land(request) => request.message.iter_mut().collect(),
        Command::ReplacePlan { graph, .. } => in_graph(graph),
        // A draft's title and a reviewer's remarks were masked when the command was made, with the forge's token too.
        Command::Publish { .. } | Command::TakeRemarks { .. } => Vec::new(),
        Command::Reconcile(_)
        | Command::Once { .. }
        | Command::Dismiss { .. }
        | Command::Resume { .. }
        | Command::SetCaps { .. }
        | Command::Reload { .. }
        | Command::Reinspect { .. }
        | Command::Verify { .. }
        | Command::Skip { .. }
        | Command::Finalize
        | Command::Finish { .. }
        | Command::JoinBacklog { .. }
        | Command::Stop { .. }
        | Command::TakeOver { .. }
        | Command::LandedWith { .. }
        | Command::Undo
        | Command::Abort { .. }
        | Command::Interrupt => Vec::new(),
    }
}

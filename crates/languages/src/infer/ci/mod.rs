//! Reads what a project runs in CI, as a list of single commands. Which of them become checks is up to each language.

mod command;
mod github;
mod gitlab;
mod launchers;
mod pre_commit;
mod step;
mod tox;
mod words;

pub(super) use command::CiCommand;
pub(super) use launchers::without_launchers;
pub(super) use words::{is_check_name, obstacle_in, obstacle_in_name};

use super::tree::TrackedFiles;

/// More commands than this are not read.
const MOST_COMMANDS: usize = 3000;

/// Workflows come first, since they decide whether a change is accepted.
pub(super) fn commands(tree: &TrackedFiles) -> Vec<CiCommand> {
    let steps = [github::steps(tree), gitlab::steps(tree), tox::steps(tree), pre_commit::steps(tree)];
    steps.iter().flatten().flat_map(|step| step.commands(tree)).take(MOST_COMMANDS).collect()
}

//! Git, for the repositories that a replay makes.

use crate::process::{self, command};
use anyhow::Result;
use std::path::Path;

/// Runs git without the user's settings, whoever owns the repository.
pub(crate) fn git(repository: &Path, args: &[&str]) -> Result<String> {
    let mut git = command("git");
    git.current_dir(repository).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=Upstream", "-c", "user.email=upstream@example.com", "-c", "safe.directory=*"]);
    Ok(process::read(git.args(args))?.trim_end().to_owned())
}

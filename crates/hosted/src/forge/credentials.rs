//! Fetches a forge's token from the place that `token.rs` chose: an environment variable, or GitHub's `gh` program.

use super::token;
use crate::{environment::env_variable, error::Result};
use greenrail_types::publication::{Project, TokenSource};
use std::{
    process::{Command, Stdio},
    time::Instant,
};
use tracing::debug;

/// The token for a project. The error says how to provide one.
pub fn find_token(project: &Project) -> Result<String> {
    let found = match &project.token {
        Some(TokenSource::Variable(name)) => env_variable(name),
        Some(TokenSource::Gh { host }) => stored_by_gh(host),
        None => None,
    };
    debug!(source = ?project.token, found = found.is_some(), "looked for the forge's token");
    found.ok_or_else(|| token::no_token_error(project))
}

fn stored_by_gh(host: &str) -> Option<String> {
    let mut gh = Command::new("gh");
    gh.args(["auth", "token"]).arg(format!("--hostname={host}")).stdin(Stdio::null());
    // `gh` would answer with the token in one of these variables, whichever host it is asked about.
    for name in token::github_variables() {
        gh.env_remove(name);
    }
    let started = Instant::now();
    let output = match gh.output() {
        Ok(output) => output,
        Err(error) => {
            debug!(host, %error, "cannot start `gh auth token`");
            return None;
        }
    };
    debug!(host, status = %output.status, elapsed = ?started.elapsed(), "ran `gh auth token`");
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if output.status.success() && !token.is_empty() { Some(token) } else { None }
}

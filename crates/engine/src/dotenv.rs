//! Finds the secrets in the `.env` files that the `copy` setting takes from the checkout into each workspace.

use crate::{
    files::path_text,
    log::{self, OrLog},
};
use greenrail_exec::env;
use greenrail_git::Repo;
use std::{fs, path::Path};

const MAX_FILE_BYTES: u64 = 1 << 20;

pub(crate) fn is_dotenv(path: &Path) -> bool {
    path.file_name().is_some_and(|name| path_text(name).contains("env"))
}

/// The `.env` files that match the `copy` patterns, relative to the checkout.
pub(crate) fn find(repo: &Repo, patterns: &[String]) -> greenrail_git::Result<Vec<String>> {
    Ok(repo.files_to_copy(patterns)?.iter().filter(|path| is_dotenv(path)).map(path_text).collect())
}

/// Reads the files in the user's checkout, and not their copies, which an agent may have changed.
pub(crate) fn secrets_in(repo: &Repo, files: &[String]) -> Vec<String> {
    let mut secrets = Vec::new();
    for file in files {
        let path = repo.root().join(file);
        if path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)
            && let Some(bytes) = fs::read(path).or_log("read a .env file for its secrets")
        {
            secrets.extend(env::dotenv_secrets(&String::from_utf8_lossy(&bytes)));
        }
    }
    log::add_secrets(&secrets);
    secrets
}

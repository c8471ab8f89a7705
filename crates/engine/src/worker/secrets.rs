//! Collects the secrets that a run knows of, and masks them in commit messages and errors.

use super::{
    RunConfig, WorkerInner,
    error::{JobError, Result},
};
use crate::{dotenv, log::OrLog, threads::lock};
use greenrail_core::{
    cause::Problem,
    job::{Intent, NewCommit, StageJob},
};
use greenrail_exec::{Masker, env::secrets_of};
use greenrail_messages::Describe;

/// The `.env` files that some `copy` patterns take. Listing them costs a git process.
pub(super) struct DotenvFiles {
    patterns: Vec<String>,
    paths: Vec<String>,
}

impl WorkerInner {
    /// The secrets in the environment, the configuration and the `copy` files.
    pub(super) fn known_secrets(&self, run_config: &RunConfig) -> Result<Vec<String>> {
        let mut secrets = self.environment(run_config, &[]).secrets;
        secrets.extend(dotenv::secrets_in(&self.repo, &self.dotenv_files(&run_config.config.workspace.copy)?));
        Ok(secrets)
    }

    fn dotenv_files(&self, patterns: &[String]) -> Result<Vec<String>> {
        let mut known = lock(&self.dotenv_files);
        if let Some(known) = known.as_ref().filter(|known| known.patterns == patterns) {
            return Ok(known.paths.clone());
        }
        let paths = dotenv::find(&self.repo, patterns)?;
        *known = Some(DotenvFiles { patterns: patterns.to_vec(), paths: paths.clone() });
        Ok(paths)
    }

    pub(super) fn masker(&self, run_config: &RunConfig) -> Result<Masker> {
        Ok(Masker::new(self.known_secrets(run_config)?))
    }

    /// Masks the secrets in an error, which may quote the name of a file that an agent made.
    pub(super) fn mask_error(&self, error: JobError, run_config: &RunConfig) -> JobError {
        let JobError::Failed(problem) = error else { return error };
        let masker = self
            .masker(run_config)
            .or_log("find the secrets of the `copy` files")
            .unwrap_or_else(|| self.environment(run_config, &[]).masker());
        // git may also quote a URL with a password that no setting names.
        let in_urls = Masker::new(problem.in_english().split_whitespace().flat_map(|word| secrets_of("", word)));
        masked_problem(&masked_problem(&problem, &masker), &in_urls).into()
    }
}

/// Masks every text in a problem.
pub(super) fn masked_problem(problem: &Problem, masker: &Masker) -> Problem {
    let mut value = serde_json::json!(problem);
    masker.mask_json(&mut value);
    // The masked value cannot be read back if a secret is part of a variant's name or of a commit's id.
    serde_json::from_value(value).unwrap_or_else(|_| Problem::Other { detail: masker.mask(&problem.in_english()) })
}

/// Masks the commit messages. They are made from a goal, a title or a summary, any of which may quote a secret.
pub(super) fn masked_commits(commits: &[NewCommit], masker: &Masker) -> Vec<NewCommit> {
    let masked = |commit: &NewCommit| NewCommit { message: masker.mask_shortened(&commit.message), ..commit.clone() };
    commits.iter().map(masked).collect()
}

pub(super) fn masked_stage(stage: &StageJob, masker: &Masker) -> StageJob {
    let mut stage = stage.clone();
    for intent in [&mut stage.intent].into_iter().chain(stage.companions.iter_mut().map(|other| &mut other.intent)) {
        let messages = match intent {
            Intent::Deliver { squash, fallback, .. } => squash.iter_mut().chain(fallback).collect(),
            Intent::Undo { message, .. } => vec![message],
        };
        for message in messages {
            *message = masker.mask_shortened(message);
        }
    }
    stage
}

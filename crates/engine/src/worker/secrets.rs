//! The secrets that a run knows, and keeping them out of its commit messages.

use greenrail_core::job::{Intent, NewCommit};
use greenrail_exec::{Masker, env};
use std::path::Path;

use super::{
    Rules, Shared,
    control::lock,
    error::{Halt, Result, path_text},
};

const LONGEST_DOTENV: u64 = 1 << 20;

/// The `.env` files that some `copy` patterns take. Listing them costs a git process.
pub(super) struct DotenvFiles {
    patterns: Vec<String>,
    paths: Vec<String>,
}

pub(super) fn is_dotenv(path: &Path) -> bool {
    path.file_name().is_some_and(|name| path_text(name).contains("env"))
}

impl Shared {
    /// Those of the environment, the configuration and the `copy` files.
    pub(super) fn known_secrets(&self, rules: &Rules) -> Result<Vec<String>> {
        let mut secrets = self.environment(rules, &[]).secrets;
        secrets.extend(self.secrets_in(&self.dotenv_files(&rules.config.workspace.copy)?));
        Ok(secrets)
    }

    /// Reads the user's own files, which no agent can have changed.
    pub(super) fn secrets_in(&self, dotenv_files: &[String]) -> Vec<String> {
        let files = dotenv_files.iter().map(|path| self.repo.root().join(path));
        let small = files.filter(|path| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST_DOTENV));
        let texts = small.filter_map(|path| std::fs::read(path).ok());
        texts.flat_map(|text| env::dotenv_secrets(&String::from_utf8_lossy(&text))).collect()
    }

    fn dotenv_files(&self, patterns: &[String]) -> Result<Vec<String>> {
        let mut known = lock(&self.dotenv_files);
        if let Some(known) = known.as_ref().filter(|known| known.patterns == patterns) {
            return Ok(known.paths.clone());
        }
        let copied = self.repo.files_to_copy(patterns)?;
        let paths: Vec<String> = copied.iter().filter(|path| is_dotenv(path)).map(path_text).collect();
        *known = Some(DotenvFiles { patterns: patterns.to_vec(), paths: paths.clone() });
        Ok(paths)
    }

    pub(super) fn masker(&self, rules: &Rules) -> Result<Masker> {
        Ok(Masker::new(self.known_secrets(rules)?))
    }

    /// An error may quote the name of a file that an agent made.
    pub(super) fn masked_halt(&self, halt: Halt, rules: &Rules) -> Halt {
        let Halt::Failed(reason) = halt else { return halt };
        let masker = self.masker(rules).unwrap_or_else(|_| self.environment(rules, &[]).masker());
        Halt::Failed(masker.mask(&reason))
    }
}

/// A message is made of a goal, a title or a summary, any of which may quote a secret.
pub(super) fn masked_commits(commits: &[NewCommit], masker: &Masker) -> Vec<NewCommit> {
    let masked = |commit: &NewCommit| NewCommit { message: masker.mask_shortened(&commit.message), ..commit.clone() };
    commits.iter().map(masked).collect()
}

pub(super) fn masked_intent(intent: &Intent, masker: &Masker) -> Intent {
    let mut intent = intent.clone();
    match &mut intent {
        Intent::Deliver { squash: None, fallback: None, .. } => {}
        Intent::Deliver { squash: Some(message), .. }
        | Intent::Deliver { fallback: Some(message), .. }
        | Intent::Undo { message, .. } => {
            *message = masker.mask_shortened(message);
        }
    }
    intent
}

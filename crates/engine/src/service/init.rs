//! `init`: writing down what a run would otherwise work out for itself.

use super::{
    Service, refuse_inside_a_run,
    settings::{REPOSITORY_FILE, infer_from},
};
use crate::error::{Error, Result};
use greenrail_core::{input::config::Overrides, text};
use greenrail_git::Repo;
use serde::Serialize;
use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

/// What to do about a file that is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Replace,
    /// Nothing is written, whether or not there is one.
    Preview,
}

#[derive(Clone, Debug, Serialize)]
pub struct Init {
    pub path: PathBuf,
    pub outcome: InitOutcome,
    /// Where the file that was replaced is now.
    pub backup: Option<PathBuf>,
    pub content: String,
    pub agents: Vec<String>,
    pub checks: Vec<String>,
    pub setup: Vec<String>,
    /// What was found and why.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InitOutcome {
    Written,
    Unchanged,
    Previewed,
}

impl Service {
    pub fn init(&self, existing: Existing) -> Result<Init> {
        let repo = self.repo()?;
        let mut init = self.draft(&repo)?;
        if existing == Existing::Preview {
            return Ok(init);
        }
        refuse_inside_a_run()?;
        let path = &init.path;
        if fs::read(path).is_ok_and(|old| old == init.content.as_bytes()) {
            init.outcome = InitOutcome::Unchanged;
        } else if existing == Existing::Refuse && path.symlink_metadata().is_ok() {
            return Err(Error::Refused(format!(
                "{} is there already; greenrail init --dry-run shows what would be written, and --force replaces it and keeps a copy",
                path.display()
            )));
        } else {
            init.backup = write_keeping_old(path, &init.content).map_err(|cause| Error::file(path, &cause))?;
            init.outcome = InitOutcome::Written;
        }
        Ok(init)
    }

    fn draft(&self, repo: &Repo) -> Result<Init> {
        let mut inferred = infer_from(repo, &repo.head().map_err(Error::refused)?)?;
        // Without the repository's file, which is about to be replaced and may be broken.
        let config = self.settings(None, Overrides::default())?.config;
        let agents: Vec<_> = config.agents.keys().map(ToString::to_string).collect();
        let found = if agents.is_empty() { "none".into() } else { text::list(&agents) };
        // Agents are not declared, which would turn away a colleague who has another. So nothing here needs trust.
        let content = format!(
            "# Written by greenrail init. Try it with greenrail doctor; greenrail schema config lists every key.\n{}\n\
             # With no [agents] here, everyone uses their own. Found on this machine: {found}.\n",
            inferred.to_toml()
        );
        if inferred.checks.is_empty() && !repo.dirty_paths()?.iter().all(|path| path == Path::new(REPOSITORY_FILE)) {
            inferred.notes.push("Only committed files were looked at, as only those are in a run.".into());
        }
        Ok(Init {
            path: repo.root().join(REPOSITORY_FILE),
            outcome: InitOutcome::Previewed,
            backup: None,
            content,
            agents,
            checks: inferred.checks.iter().map(|check| check.command.to_string()).collect(),
            setup: inferred.setup.iter().map(ToString::to_string).collect(),
            notes: inferred.notes,
        })
    }
}

/// Gives the name under which an earlier file is kept. No earlier copy is replaced, and no link is written through.
fn write_keeping_old(path: &Path, content: &str) -> io::Result<Option<PathBuf>> {
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    let name = |number: u64| path.with_added_extension(if number == 1 { "bak".into() } else { format!("bak{number}") });
    let backup = is_there(path).then(|| (1..).map(name).find(|name| !is_there(name))).flatten();
    backup.iter().try_for_each(|backup| fs::rename(path, backup))?;
    fs::File::create_new(path)?.write_all(content.as_bytes())?;
    Ok(backup)
}

//! Where greenrail keeps its state, and the user's own configuration.

use greenrail_core::ids::{JobId, RunId};
use std::path::{Path, PathBuf};

/// `$GREENRAIL_HOME`.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(root: PathBuf) -> Self {
        Self(root)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// All the files of one run.
    pub fn run(&self, run: &RunId) -> PathBuf {
        self.0.join("runs").join(run.as_str())
    }

    /// Prompts, transcripts and output of one job.
    pub fn job(&self, run: &RunId, job: JobId) -> PathBuf {
        self.run(run).join("jobs").join(job.to_string())
    }

    /// The workspaces of every repository.
    pub fn pools(&self) -> PathBuf {
        self.0.join("pools")
    }
}

//! Where greenrail keeps its state, and the user's own configuration.

use crate::{
    error::{Error, Kind, Result},
    files::{create_private, entries, remove, resolved, short_digest},
};
use greenrail_types::ids::{JobId, RunId};
use std::{
    env,
    path::{self, Path, PathBuf},
};

const STORE: &str = "store";
/// The repository's own configuration, at its root.
pub(crate) const REPOSITORY_FILE: &str = "greenrail.toml";

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// `$XDG_CONFIG_HOME`, on every system.
pub(crate) fn config_dir() -> Option<PathBuf> {
    variable("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")))
}

/// The default folder for state, which is the same on every system. Its path has no space, because workspaces lie under
/// it and build tools such as node-gyp fail on a space. If only the `former` folder has a store, that folder stays in
/// use.
fn default_root(home: &Path, former: Option<&str>) -> PathBuf {
    let usual = home.join(".local/state/greenrail");
    match former.map(|former| home.join(former)) {
        Some(former) if former.join(STORE).exists() && !usual.join(STORE).exists() => former,
        _ => usual,
    }
}

/// The folder that holds greenrail's state, `$GREENRAIL_HOME`, and the paths inside it.
#[derive(Clone, Debug)]
pub(crate) struct Home(PathBuf);

impl Home {
    pub(crate) fn at(root: PathBuf) -> Self {
        Self(root)
    }

    pub(crate) fn from_environment() -> Result<Self> {
        let root = variable("GREENRAIL_HOME")
            .or_else(|| Some(variable("XDG_STATE_HOME")?.join("greenrail")))
            .or_else(|| Some(default_root(&env::home_dir()?, greenrail_os::FOLDERS.former_state)));
        let root = root.and_then(|root| path::absolute(root).ok());
        root.map(|root| Self::at(resolved(&root))).ok_or_else(|| {
            Error::refused(
                Kind::InvalidConfiguration,
                "there is no folder for greenrail's state; set HOME or GREENRAIL_HOME",
            )
        })
    }

    /// Refuses a state folder inside the checkout. Build tools search parent folders for their settings, so a workspace
    /// there would be built with the checkout's settings.
    pub(crate) fn require_outside(&self, checkout: &Path) -> Result<()> {
        if self.0.starts_with(checkout) {
            return Err(Error::refused(
                Kind::InvalidConfiguration,
                format!(
                    "greenrail's state ({}) would lie inside the repository; set GREENRAIL_HOME to a folder outside it",
                    self.0.display()
                ),
            ));
        }
        Ok(())
    }

    /// Creates the folder, readable by its owner only.
    pub(crate) fn create(&self) -> Result<()> {
        create_private(&self.0).map_err(|cause| Error::file(&self.0, cause))
    }

    pub(crate) fn create_run(&self, run: &RunId) -> Result<PathBuf> {
        let dir = self.run(run);
        create_private(&dir).map_err(|cause| Error::file(&dir, cause))?;
        Ok(dir)
    }

    pub(crate) fn store(&self) -> PathBuf {
        self.0.join(STORE)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.0
    }

    /// All the files of one run.
    pub(crate) fn run(&self, run: &RunId) -> PathBuf {
        self.0.join("runs").join(run.as_str())
    }

    pub(crate) fn backlog_request(&self, member: &RunId) -> PathBuf {
        self.root().join("backlogs").join(format!("{member}.json"))
    }

    pub(crate) fn attachments(&self, run: &RunId) -> PathBuf {
        self.run(run).join("attachments")
    }

    /// A folder like a job's for each task that a person has taken over.
    pub(crate) fn takeovers(&self, run: &RunId) -> PathBuf {
        self.run(run).join("takeovers")
    }

    /// Prompts, transcripts and output of one job.
    pub(crate) fn job(&self, run: &RunId, job: JobId) -> PathBuf {
        self.run(run).join("jobs").join(job.to_string())
    }

    /// Wrapper scripts that sandboxed programs find on `PATH` before the system's own tools.
    pub(crate) fn shims(&self) -> PathBuf {
        self.0.join("shims")
    }

    /// The workspaces of every repository.
    /// The files outside this folder that hold greenrail's tokens or configuration. Each has a link in `private/`.
    pub(crate) fn private_files(&self) -> Vec<PathBuf> {
        entries(&self.root().join("private")).filter_map(|link| link.canonicalize().ok()).collect()
    }

    pub(crate) fn add_private_file(&self, file: &Path) -> std::io::Result<()> {
        let file = file.canonicalize()?;
        let dir = self.root().join("private");
        create_private(&dir)?;
        for stale in entries(&dir).filter(|link| !link.exists()) {
            remove(&stale)?;
        }
        match std::os::unix::fs::symlink(&file, dir.join(short_digest(&file))) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(()),
            linked => linked,
        }
    }

    pub(crate) fn pools(&self) -> PathBuf {
        self.0.join("pools")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn a_macs_state_has_no_space_in_its_path_unless_it_is_there_already() {
        let home = tempfile::tempdir().unwrap();
        let usual = home.path().join(".local/state/greenrail");
        let former = home.path().join("Library/Application Support/greenrail");
        let on_a_mac = || default_root(home.path(), greenrail_os::macos::FOLDERS.former_state);
        assert_eq!(on_a_mac(), usual);
        fs::create_dir_all(Home::at(former.clone()).store()).unwrap();
        assert_eq!(on_a_mac(), former);
        fs::create_dir_all(Home::at(usual.clone()).store()).unwrap();
        assert_eq!(on_a_mac(), usual);
    }
}

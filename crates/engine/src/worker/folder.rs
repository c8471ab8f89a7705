//! A job's folder. It also records the steps that are done, so that a job that is ordered again skips them.

use super::error::Result;
use crate::files::{cannot, create_private, read_json, remove, write_atomically};
use greenrail_exec as exec;
use serde::{Serialize, de::DeserializeOwned};
use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
};

/// The directories of a job's supervised programs are named by one of these, and a number if there are several.
pub(super) const SETUP: &str = "setup";
pub(super) const AGENT: &str = "agent";
pub(super) const CHECK: &str = "check";
pub(super) const PRE_COMMIT: &str = "pre-commit";
pub(super) const PREPARE_COMMIT_MSG: &str = "prepare-commit-msg";
pub(super) const COMMIT_MSG: &str = "commit-msg";
pub(super) const TEARDOWN: &str = "teardown";
pub(super) const PROMPT: &str = "prompt.md";
/// The user's commit hooks, on a worker that has no checkout.
pub(super) const UNPACKED_HOOKS: &str = "hooks";

/// The name of a job's `TMPDIR` is this prefix followed by `TEMP_LETTERS` random letters.
const TEMP_PREFIX: &str = "gr-";
const TEMP_LETTERS: usize = 6;

#[derive(Clone, Debug)]
pub(super) struct JobFolder(PathBuf);

impl JobFolder {
    pub(super) fn at(dir: PathBuf) -> Self {
        Self(dir)
    }

    pub(super) fn dir(&self) -> &std::path::Path {
        &self.0
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub(super) fn call(&self, name: &str) -> exec::SupervisedCall {
        exec::SupervisedCall::at(self.path(name))
    }

    /// The only part of the folder that the sandbox lets a program write to.
    pub(super) fn outbox(&self) -> Result<PathBuf> {
        let dir = self.path("out");
        create_private(&dir)?;
        Ok(dir)
    }

    pub(super) fn read_step<T: DeserializeOwned>(&self, step: &str) -> Option<T> {
        read_json(&self.path(&format!("{step}.json")))
    }

    pub(super) fn record(&self, step: &str, value: &impl Serialize) -> Result<()> {
        Ok(write_atomically(&self.path(&format!("{step}.json")), &serde_json::to_vec(value)?)?)
    }

    /// Does a step unless it has been done to its end before.
    pub(super) fn once<T: Serialize + DeserializeOwned>(
        &self,
        step: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(done) = self.read_step(step) {
            return Ok(done);
        }
        let done = work()?;
        self.record(step, &done)?;
        Ok(done)
    }

    /// The job's own `TMPDIR`.
    pub(super) fn temp_dir(&self) -> Result<PathBuf> {
        let link = self.path("tmp");
        if let Some(dir) = fs::read_link(&link).ok().filter(|dir| dir.is_dir()) {
            return Ok(dir);
        }
        let root = temp_root(std::env::temp_dir(), greenrail_os::LONGEST_TEMP_DIR);
        let mut builder = tempfile::Builder::new();
        builder.prefix(TEMP_PREFIX).rand_bytes(TEMP_LETTERS).permissions(Permissions::from_mode(0o700));
        let dir = builder.tempdir_in(&root).map_err(cannot("create a folder in", &root))?;
        create_private(&self.0)?;
        remove(&link)?;
        symlink(dir.path(), &link).map_err(cannot("create", &link))?;
        Ok(dir.keep())
    }

    pub(super) fn has_temp_dir(&self) -> bool {
        self.path("tmp").is_symlink()
    }

    pub(super) fn remove_temp_dir(&self) -> io::Result<()> {
        let link = self.path("tmp");
        fs::read_link(&link).map_or(Ok(()), |dir| remove(&dir).and_then(|()| remove(&link)))
    }
}

/// The user's temporary folder, unless a job's folder in it would have more than `longest` bytes in its path.
fn temp_root(users: PathBuf, longest: usize) -> PathBuf {
    let length = users.join(TEMP_PREFIX).as_os_str().len() + TEMP_LETTERS;
    if users.is_absolute() && length <= longest { users } else { "/tmp".into() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    #[test]
    fn a_job_on_a_mac_has_as_much_room_for_a_socket_as_other_programs_have() {
        let on_a_mac = |users: &str| temp_root(users.into(), greenrail_os::macos::LONGEST_TEMP_DIR);
        let systems_own = "/var/folders/10/6wq7rrd57qx334gglsl_cfs00000gq/T/";
        assert_eq!(on_a_mac(systems_own), Path::new("/tmp"));
        assert_eq!(on_a_mac("relative"), Path::new("/tmp"));

        let longest_kept = format!("/{}", "x".repeat(37));
        assert_eq!(on_a_mac(&longest_kept), Path::new(&longest_kept));
        assert_eq!(format!("{longest_kept}/gr-AbC123/").len(), systems_own.len());
        assert_eq!(on_a_mac(&format!("{longest_kept}x")), Path::new("/tmp"));
    }
}

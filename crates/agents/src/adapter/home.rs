//! A private home folder for an agent's state, with links to the user's settings.
//!
//! Agents keep their state and their settings in one folder, and a sandbox cannot allow writing to the one while
//! denying the other. So each task gets a writable folder of its own. Through the links the user's settings still
//! apply, and the sandbox still protects them.

use super::{
    error::{FileContext, LaunchError},
    request::{CallRequest, create_private_dir},
    user_files::list_optional,
};
use crate::event::AgentEvent;
use greenrail_core::job::Session;
use serde_json::{Value, json};
use std::{
    fs, io,
    os::unix::fs::{OpenOptionsExt, symlink},
    path::{Path, PathBuf},
};

#[derive(Clone)]
pub(super) struct PrivateHome(pub(super) PathBuf);

impl PrivateHome {
    /// A session stays in the home where it began, even if another task carries it on.
    pub(super) fn of(request: &CallRequest) -> Self {
        let session_home =
            request.session.as_ref().and_then(|session| session.state["home"].as_str()).map(PathBuf::from);
        let task_home = || request.task_dir.join(format!("{}-{}", request.agent.kind, request.role.name));
        Self(session_home.filter(|dir| dir.is_dir()).unwrap_or_else(task_home))
    }

    /// Links each entry of the user's folder `user_dir` that is a setting. First it removes whatever an earlier call left
    /// under such names.
    pub(super) fn link_settings(&self, user_dir: &Path, is_setting: impl Fn(&str) -> bool) -> Result<(), LaunchError> {
        create_private_dir(&self.0)?;
        let is_setting = |entry: &fs::DirEntry| entry.file_name().to_str().is_some_and(&is_setting);
        for entry in list_optional(&self.0).into_iter().filter(is_setting) {
            remove(&entry.path())?;
        }
        for entry in list_optional(user_dir).into_iter().filter(is_setting) {
            let link = self.0.join(entry.file_name());
            symlink(entry.path(), &link).file_context("create", &link)?;
        }
        Ok(())
    }

    /// Links `name` to the call's copy of the user's sign-in, which need not exist.
    pub(super) fn link_sign_in(&self, request: &CallRequest, name: &str) -> Result<(), LaunchError> {
        let link = self.0.join(name);
        remove(&link)?;
        symlink(request.sign_in_dir().join(name), &link).file_context("create", &link)
    }

    /// Replaces a file in the home. It never writes through a link, which the agent may have put there.
    pub(super) fn write_file(&self, name: &str, content: &[u8]) -> Result<(), LaunchError> {
        let path = self.0.join(name);
        remove(&path)?;
        let file = fs::File::options().write(true).create_new(true).mode(0o600).open(&path);
        file.and_then(|mut file| io::Write::write_all(&mut file, content)).file_context("write", &path)
    }

    /// The event that records a session in this home. `state` is a JSON object with whatever else the adapter needs to
    /// resume it.
    pub(super) fn session_event(&self, id: &str, mut state: Value) -> AgentEvent {
        state["home"] = json!(self.0.to_str());
        AgentEvent::Session(Session { id: id.to_owned(), state })
    }
}

/// Removes a file, a link or a folder, if it exists.
pub(super) fn remove(path: &Path) -> Result<(), LaunchError> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).file_context("remove", path),
        Ok(_) => fs::remove_file(path).file_context("remove", path),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error).file_context("remove", path),
    }
}

//! A private home for an agent's state, with links to the user's settings.
//!
//! Agents keep state and settings in one folder, and a sandbox cannot allow the one and deny the other. Through a link
//! the settings still apply, and the sandbox still protects them.

use super::request::{CallRequest, Doing, LaunchError, create_private_dir};
use crate::event::AgentEvent;
use greenrail_core::agent::Session;
use serde_json::{Value, json};
use std::{
    fs,
    io::{self, Read},
    os::unix::fs::{OpenOptionsExt, symlink},
    path::{Path, PathBuf},
};

/// The most of a repository's instruction file that is passed on.
const GUIDANCE_BYTES: u64 = 128 << 10;

#[derive(Clone)]
pub(super) struct Home(pub(super) PathBuf);

impl Home {
    /// A session stays in the home where it began, even if another task carries it on.
    pub(super) fn of(request: &CallRequest) -> Self {
        let began = request.session.as_ref().and_then(|session| session.state["home"].as_str()).map(PathBuf::from);
        let own = || request.task_dir.join(format!("{}-{}", request.agent.kind, request.role.name));
        Self(began.filter(|dir| dir.is_dir()).unwrap_or_else(own))
    }

    /// Links the entries of `users` that are settings, after removing whatever an earlier call left under such names.
    pub(super) fn link(&self, users: &Path, is_setting: impl Fn(&str) -> bool) -> Result<(), LaunchError> {
        create_private_dir(&self.0)?;
        let settings = |dir: &Path| {
            let entries = fs::read_dir(dir).into_iter().flatten().flatten();
            entries.filter(|entry| entry.file_name().to_str().is_some_and(&is_setting))
        };
        settings(&self.0).try_for_each(|entry| remove(&entry.path()))?;
        settings(users).try_for_each(|entry| {
            let link = self.0.join(entry.file_name());
            symlink(entry.path(), &link).doing("create", &link)
        })
    }

    /// Links `name` to the call's copy of the user's sign-in, which need not exist.
    pub(super) fn link_sign_in(&self, request: &CallRequest, name: &str) -> Result<(), LaunchError> {
        let link = self.0.join(name);
        remove(&link)?;
        symlink(request.sign_in_dir().join(name), &link).doing("create", &link)
    }

    /// Never writes through a link, which the agent may have put there.
    pub(super) fn put(&self, name: &str, content: &[u8]) -> Result<(), LaunchError> {
        let path = self.0.join(name);
        remove(&path)?;
        let file = fs::File::options().write(true).create_new(true).mode(0o600).open(&path);
        file.and_then(|mut file| io::Write::write_all(&mut file, content)).doing("write", &path)
    }

    /// `state` is an object with whatever else the adapter needs to resume.
    pub(super) fn session(&self, id: &str, mut state: Value) -> AgentEvent {
        state["home"] = json!(self.0.to_str());
        AgentEvent::Session(Session { id: id.to_owned(), state })
    }
}

pub(super) fn remove(path: &Path) -> Result<(), LaunchError> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).doing("remove", path),
        Ok(_) => fs::remove_file(path).doing("remove", path),
        Err(_) => Ok(()),
    }
}

/// One of the agent's JSON files, which may have comments, or null: the agent itself says what is wrong with it.
pub fn read_json(path: &Path) -> Value {
    let bytes = fs::read(path).unwrap_or_default();
    jsonc_parser::parse_to_serde_value(&encoding_rs::UTF_8.decode(&bytes).0, &Default::default()).unwrap_or_default()
}

/// Lays one file of settings over another, table by table. Null changes nothing.
pub(super) fn merge(settings: &mut Value, layer: Value) {
    match (settings, layer) {
        (_, Value::Null) => {}
        (Value::Object(settings), Value::Object(layer)) => {
            for (name, value) in layer {
                merge(settings.entry(name).or_insert(Value::Null), value);
            }
        }
        (settings, layer) => *settings = layer,
    }
}

/// The repository's instruction files, for agents that stop reading them when the repository's settings are off.
pub(super) fn guidance(workspace: &Path) -> String {
    guidance_in(workspace, &["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"])
}

pub(super) fn guidance_in(workspace: &Path, names: &[&str]) -> String {
    let root = workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned());
    let mut seen = Vec::new();
    let mut read = |name: &str| {
        // A link must not bring a file from outside the repository into the prompt.
        let path = root.join(name).canonicalize().ok().filter(|path| path.starts_with(&root) && path.is_file())?;
        let mut bytes = Vec::new();
        fs::File::open(&path).ok()?.take(GUIDANCE_BYTES).read_to_end(&mut bytes).ok()?;
        let is_new = !seen.contains(&path);
        seen.push(path);
        is_new.then(|| format!("\n\n# The repository's {name}\n\n{}", encoding_rs::UTF_8.decode(&bytes).0))
    };
    names.iter().copied().filter_map(&mut read).collect()
}

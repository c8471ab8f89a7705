//! Finds the user's commit hooks, and turns all hooks off for greenrail's own git commands. A hook is a file in the
//! hooks folder or, since git 2.54, a command in git's configuration.

use crate::{
    Repo, Result,
    error::IoContext,
    files,
    git_text::{line, path_from},
};
use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

const FIRST_WITH_CONFIGURED_HOOKS: (u32, u32) = (2, 54);
pub(crate) const EVENTS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
/// The folder for hook files, inside a commit made by [`Repo::pack_hooks`].
pub(crate) const PACKED_FILES: &str = "hooks";
/// The folder for configured hooks in such a commit. It has one file for each event, with a NUL after each command.
const PACKED_COMMANDS: &str = "configured";

/// The hooks that `git commit` would run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommitHooks {
    pub pre_commit: Hooks,
    pub prepare_commit_msg: Hooks,
    pub commit_msg: Hooks,
}

/// The hooks of one event. Git runs the commands first, and then the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hooks {
    /// Shell commands from git's configuration.
    pub commands: Vec<String>,
    /// The absolute path of an executable file.
    pub file: Option<PathBuf>,
}

impl Hooks {
    fn new(commands: Vec<String>, dir: &Path, event: &str) -> Self {
        let path = dir.join(event);
        let is_program = path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0);
        Self { commands, file: is_program.then_some(path) }
    }

    fn unpacked(dir: &Path, event: &str) -> Result<Self> {
        // Packing writes this file for every event, even if it is empty.
        let path = dir.join(PACKED_COMMANDS).join(event);
        let commands = fs::read_to_string(&path).cannot("read", &path)?;
        // `new` takes a file that it cannot inspect for one that is not there.
        let hook_files = dir.join(PACKED_FILES);
        files::inspect(&hook_files.join(event))?;
        Ok(Self::new(commands.split_terminator('\0').map(str::to_owned).collect(), &hook_files, event))
    }

    /// A command line that runs all these hooks, and fails if any of them does. `None` if there are no hooks. Append
    /// the hooks' arguments to it.
    ///
    /// Like git, it adds `"$@"` to a command only if there are arguments, because a command may end in `;`, `fi` or
    /// `)`.
    pub fn argv(&self) -> Option<Vec<String>> {
        let file = self.file.as_ref().map(|path| path.to_string_lossy().into_owned());
        if self.commands.is_empty() {
            return file.map(|file| vec![file]);
        }
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let commands =
            self.commands.iter().map(|command| format!(r#"sh -c {}"${{1+ \"\$@\"}}" hook"#, quoted(command)));
        let programs = commands.chain(file.as_deref().map(quoted));
        let script: String = programs.map(|program| format!("{program} \"$@\" || failed=1\n")).collect();
        Some(["sh", "-c", &format!("failed=0\n{script}exit $failed"), "hooks"].map(str::to_owned).into())
    }
}

impl CommitHooks {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The hooks' files, for a caller that runs them by another path.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let Self { pre_commit, prepare_commit_msg, commit_msg } = self;
        [pre_commit, prepare_commit_msg, commit_msg].into_iter().filter_map(|hooks| hooks.file.as_mut())
    }

    /// Reads the hooks that [`Repo::unpack_hooks`] wrote to `dir`. `None` if nothing was unpacked there.
    ///
    /// A file that cannot be read is an error, because a change must not pass without its hooks.
    pub fn unpacked(dir: &Path) -> Result<Option<Self>> {
        if files::inspect(dir)?.is_none() {
            return Ok(None);
        }
        let [pre_commit, prepare_commit_msg, commit_msg] = EVENTS.map(|event| Hooks::unpacked(dir, event));
        Ok(Some(Self { pre_commit: pre_commit?, prepare_commit_msg: prepare_commit_msg?, commit_msg: commit_msg? }))
    }
}

impl Repo {
    /// The user's commit hooks. This honours `core.hooksPath`; a relative path there starts at the user's checkout.
    pub fn commit_hooks(&self) -> Result<CommitHooks> {
        let dir = self.hooks_dir()?;
        let [pre_commit, prepare_commit_msg, commit_msg] =
            EVENTS.map(|event| Hooks::new(self.configured_hooks(event), &dir, event));
        Ok(CommitHooks { pre_commit, prepare_commit_msg, commit_msg })
    }

    pub(crate) fn hooks_dir(&self) -> Result<PathBuf> {
        let dir = self.git_with_hooks().args(["rev-parse", "--git-path", "hooks"]).run()?;
        Ok(self.root().join(path_from(line(&dir))))
    }

    /// Writes the configured commit hooks under `dir`, for [`CommitHooks::unpacked`].
    pub(crate) fn pack_configured_hooks(&self, dir: &Path) -> Result<()> {
        for event in EVENTS {
            let commands: String = self.configured_hooks(event).iter().map(|command| format!("{command}\0")).collect();
            let path = dir.join(PACKED_COMMANDS).join(event);
            files::create_parent(&path)?;
            files::write(&path, commands)?;
        }
        Ok(())
    }

    fn configured_hooks(&self, event: &str) -> Vec<String> {
        let config = self.config();
        let is_enabled = |name: &str| config.flag(&format!("hook.{name}.enabled")) != Some(false);
        if self.version() < FIRST_WITH_CONFIGURED_HOOKS || !is_enabled(event) {
            return Vec::new();
        }
        let mut names = Vec::new();
        for (name, key, value) in config.section("hook") {
            // An empty value clears a hook's events, and naming the event again moves the hook to the end.
            if key == "event" && (value.is_empty() || value == event) {
                names.retain(|known| *known != name);
                if value == event {
                    names.push(name);
                }
            }
        }
        names.retain(|name| is_enabled(name));
        names.iter().filter_map(|name| config.get(&format!("hook.{name}.command"))).map(str::to_owned).collect()
    }

    /// The settings that keep every hook from running. `core.hooksPath` affects only hook files, so each configured
    /// hook is disabled by name.
    pub(crate) fn no_hooks(&self) -> Vec<String> {
        let configured = self.config().section("hook").filter(|(_, key, _)| *key == "event");
        let switches = configured.map(|(name, ..)| format!("hook.{name}.enabled=false"));
        switches.chain(["core.hooksPath=/dev/null".to_owned()]).collect()
    }
}

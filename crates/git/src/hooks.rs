//! The user's hooks: files in the hooks folder and, since git 2.54, commands in git's configuration.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::process::{line, path_from};
use crate::{Repo, Result};

const FIRST_WITH_CONFIGURED_HOOKS: (u32, u32) = (2, 54);
const EVENTS: [&str; 2] = ["pre-commit", "commit-msg"];
/// Where packed hooks keep their files, and the commands of each event, with a NUL after each.
pub(crate) const PACKED_FILES: &str = "hooks";
const PACKED_COMMANDS: &str = "configured";

/// The hooks that `git commit` would run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommitHooks {
    pub pre_commit: Hooks,
    pub commit_msg: Hooks,
}

/// Those of one event, in the order in which git runs them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hooks {
    /// Pieces of shell.
    pub commands: Vec<String>,
    /// The absolute path of an executable file.
    pub file: Option<PathBuf>,
}

impl Hooks {
    fn of(commands: Vec<String>, dir: &Path, event: &str) -> Self {
        let path = dir.join(event);
        let is_program = path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0);
        Self { commands, file: is_program.then_some(path) }
    }

    /// A command line that runs them all, and fails if any does. The hooks' arguments go after it. As git does, it adds
    /// `"$@"` to a command only if there are any: a command may end in `;`, `fi` or `)`.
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

    /// `None` if nothing was unpacked to `dir`.
    pub fn unpacked(dir: &Path) -> Option<Self> {
        let [pre_commit, commit_msg] = EVENTS.map(|event| {
            let commands = fs::read_to_string(dir.join(PACKED_COMMANDS).join(event)).unwrap_or_default();
            Hooks::of(commands.split_terminator('\0').map(str::to_owned).collect(), &dir.join(PACKED_FILES), event)
        });
        dir.is_dir().then_some(Self { pre_commit, commit_msg })
    }
}

impl Repo {
    /// Honours `core.hooksPath`; a relative one is taken in the user's checkout.
    pub fn commit_hooks(&self) -> Result<CommitHooks> {
        let dir = self.hooks_dir()?;
        let [pre_commit, commit_msg] = EVENTS.map(|event| Hooks::of(self.configured_hooks(event), &dir, event));
        Ok(CommitHooks { pre_commit, commit_msg })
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
            crate::files::create_parent(&path)?;
            crate::files::write(&path, commands)?;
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
                names.extend((value == event).then_some(name));
            }
        }
        names.retain(|name| is_enabled(name));
        names.iter().filter_map(|name| config.get(&format!("hook.{name}.command"))).map(str::to_owned).collect()
    }

    /// The settings that keep every hook from running. `core.hooksPath` does not reach the configured ones.
    pub(crate) fn no_hooks(&self) -> Vec<String> {
        let configured = self.config().section("hook").filter(|(_, key, _)| *key == "event");
        let switches = configured.map(|(name, ..)| format!("hook.{name}.enabled=false"));
        switches.chain(["core.hooksPath=/dev/null".to_owned()]).collect()
    }
}
